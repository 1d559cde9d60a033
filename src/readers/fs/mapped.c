#include "readers/fs/mapped.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/scan.h"
#include "base/text.h"
#include "model/freshness.h"
#include "readers/fds/fd_dir.h"
#include "readers/fds/lines.h"

/* It has a line for each file, as file_facts_print() writes it. */
#define CAPTURED(pid) PATH_OF("proc/%d/" TREE_FOLDER "/mapped", pid)

enum {
	/* So many processes are read together, and for the screen in one sample. */
	BATCH = 256,
	/* While the figures are in use, up to so many processes are all read in each sample. */
	FEW_PROCESSES = 100,
};

/* While they are not, a process that does not run is read this seldom. */
#define IDLE_LIMIT (10 * FRESH_LIMIT)

struct job {
	char *path;              /* of the process's directory, or in a tree of its list */
	const struct root *tree; /* which is read in place; or NULL */
	int directory;
	uint64_t last_inode; /* a file's mappings come together */
	struct facts_list deleted;
};

/* To follow a link in map_files takes CAP_SYS_ADMIN, but anyone may follow their own `exe`. */
static struct file_facts measure(const struct job *job, const char *range, struct file_facts listed)
{
	char *rest;
	uintmax_t start = strtoull(range, &rest, 16),
		  end = *rest ? strtoull(rest + 1, NULL, 16) : 0;
	struct file_facts facts = { 0 };

	if (file_facts_read(job->directory, PATH_OF("map_files/%jx-%jx", start, end), &facts))
		return facts;
	if (file_facts_read(job->directory, "exe", &facts) && facts.inode == listed.inode)
		return facts;
	return listed;
}

/* RANGE MODE OFFSET DEVICE INODE NAME */
static void parse_mapping(void *context, char *line)
{
	struct job *job = context;
	struct file_facts listed = { .bytes = MISSING, .deleted = true };
	char *words[4], *minor;

	if (!text_ends_with(line, " (deleted)"))
		return;
	for (size_t i = 0; i < COUNT_OF(words); i++)
		words[i] = scan_word(&line);
	if (!words[3] || !scan_uint(&line, &listed.inode) || listed.inode == job->last_inode ||
	    !open_file_may_be_stored(scan_trim(line)))
		return;
	uint64_t major = strtoull(words[3], &minor, 16);

	listed.device = mount_device(major, *minor ? strtoull(minor + 1, NULL, 16) : 0);
	job->last_inode = listed.inode;
	struct file_facts facts = measure(job, words[0], listed);

	if (facts.deleted)
		ARRAY_PUSH(job->deleted.all, facts);
}

static void parse_captured(void *context, char *line)
{
	struct job *job = context;
	struct file_facts facts;

	if (file_facts_scan(&line, &facts))
		ARRAY_PUSH(job->deleted.all, facts);
}

static void search(void *data)
{
	struct job *job = data;

	job->directory = job->tree ? -1 : open(job->path, O_PATH | O_CLOEXEC);
	int fd = job->tree ? root_open_file(job->tree, job->path, O_RDONLY)
			   : openat(job->directory, "maps", O_RDONLY | O_CLOEXEC);

	if (fd >= 0) {
		lines_of_fd(fd, job->tree ? parse_captured : parse_mapping, job);
		close(fd);
	}
	if (job->directory >= 0)
		close(job->directory);
}

static void clear_job(void *data)
{
	struct job *job = data;

	free(job->deleted.all.at);
	free(job->path);
	*job = (struct job){ 0 };
}

static const struct slow_kind search_kind = { N_("memory map"), sizeof(struct job), search,
					      clear_job };

static void start(struct mapper *mapper, const struct root *root, struct slow_pool *pool)
{
	if (!mapper->read)
		mapper->read = slow_new(pool, &search_kind, mapper->pid, NULL);
	struct job *job = slow_prepare(mapper->read);

	if (!job)
		return;
	pid_t via = mapper->is_zombie ? fd_dir_live_thread(root, mapper->pid) : mapper->pid;

	clear_job(job);
	job->tree = root->real_proc ? NULL : root;
	job->path = job->tree ? mem_string(CAPTURED(mapper->pid))
			      : fd_dir_full_path(root, PATH_OF("proc/%d", via));
	slow_start(mapper->read);
}

static void take(struct mapper *mapper, int64_t now)
{
	if (!mapper->read || slow_take(mapper->read) != SLOW_DONE)
		return;
	struct job *job = slow_data(mapper->read);

	free(mapper->deleted.all.at);
	mapper->deleted = job->deleted;
	job->deleted = (struct facts_list){ 0 };
	mapper->read_at = MAX(now, 1);
	mapper->is_due = mapper->has_run = false;
	if (slow_is_settled(mapper->read)) {
		slow_free(mapper->read);
		mapper->read = NULL;
	}
}

static void forget(struct mapper *mapper)
{
	slow_free(mapper->read);
	free(mapper->deleted.all.at);
	*mapper = (struct mapper){ 0 };
}

static void note_news(void *context, uint32_t slot, pid_t pid, unsigned news)
{
	struct mappers *mappers = context;

	while (mappers->all.count <= slot)
		ARRAY_PUSH(mappers->all, (struct mapper){ 0 });
	struct mapper *mapper = &mappers->all.at[slot];

	if (news & (CENSUS_GONE | CENSUS_NEW))
		forget(mapper);
	if (news & CENSUS_GONE)
		return;
	mapper->pid = pid;
	mapper->is_zombie = news & CENSUS_ZOMBIE;
	mapper->has_run = true;
	mapper->is_due |= !mapper->read_at || mapper->deleted.all.count;
}

/* Anyone can delete a file that it has mapped, so that it has not run proves nothing. */
static bool has_turn(const struct mapper *mapper, const struct store *store, uint32_t slot,
		     bool watched)
{
	return fresh_turn(store, slot) &&
	       (watched || mapper->has_run || store->now.boot - mapper->read_at > IDLE_LIMIT);
}

/* Goes on from the slot `first`. Returns where the batch has ended. */
static uint32_t read_batch(struct mappers *mappers, const struct sample *sample, uint32_t first)
{
	uint32_t end = first;

	for (int started = 0; end < mappers->all.count && started < BATCH; end++) {
		if (!mappers->all.at[end].is_due)
			continue;
		start(&mappers->all.at[end], sample->root, sample_slow_pool(sample));
		started++;
	}
	slow_wait(sample_slow_pool(sample));
	for (uint32_t slot = first; slot < end; slot++)
		take(&mappers->all.at[slot], sample->store->now.boot);
	return end;
}

uint32_t mapped_update(struct mappers *mappers, const struct sample *sample, bool watched)
{
	enum freshness freshness = sample->demand->freshness;
	uint32_t processes = 0, unsearched = 0;

	census_take(&mappers->census, sample, note_news, mappers);
	for (size_t slot = 0; slot < mappers->all.count; slot++)
		processes += mappers->all.at[slot].pid != 0;
	bool all = freshness == FRESH_EXACT || (watched && processes <= FEW_PROCESSES);

	for (uint32_t slot = 0; slot < mappers->all.count; slot++) {
		struct mapper *mapper = &mappers->all.at[slot];

		mapper->is_due |=
			mapper->pid && (all || has_turn(mapper, sample->store, slot, watched));
	}
	for (uint32_t end = read_batch(mappers, sample, 0);
	     end < mappers->all.count && freshness != FRESH_SHOWN;)
		end = read_batch(mappers, sample, end);
	for (size_t slot = 0; slot < mappers->all.count; slot++)
		unsearched += mappers->all.at[slot].pid && !mappers->all.at[slot].read_at;
	return unsearched;
}

void mapped_list(const struct mappers *mappers, struct held_list *list)
{
	for (size_t slot = 0; slot < mappers->all.count; slot++) {
		const struct mapper *mapper = &mappers->all.at[slot];

		for (size_t i = 0; i < mapper->deleted.all.count; i++) {
			struct measured file = { mapper->pid, mapper->pid, .fd = -1,
						 .facts = mapper->deleted.all.at[i] };

			file.facts.writable = false;
			ARRAY_PUSH(list->all, (struct held){ .file = file });
		}
	}
}

void mapped_free(struct mappers *mappers)
{
	for (size_t slot = 0; slot < mappers->all.count; slot++)
		forget(&mappers->all.at[slot]);
	free(mappers->all.at);
	census_free(&mappers->census);
}

void mapped_capture(struct capture *capture, pid_t pid)
{
	struct mapper mapper = { .pid = pid };
	struct buf out = { 0 };

	start(&mapper, capture->from, capture->pool);
	slow_wait(capture->pool);
	take(&mapper, 0);
	for (size_t i = 0; i < mapper.deleted.all.count; i++)
		file_facts_print(&out, &mapper.deleted.all.at[i]);
	if (out.len)
		capture_write(capture, CAPTURED(pid), out.data, out.len);
	buf_free(&out);
	forget(&mapper);
}
