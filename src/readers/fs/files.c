/*
 * The open files on each filesystem: who writes most, and who holds those that were deleted. It is
 * a client of the walk over descriptors only while space is short, or while someone looks.
 */
#include <string.h>

#include "model/freshness.h"
#include "readers/fds/walk.h"
#include "readers/fs/fs.h"
#include "readers/fs/measure.h"

/* A pane that is open has up to so many files looked at in each sample. */
enum { FEW_FILES = 1000 };

enum {
	DELETED,
	UNSEARCHED,
	HOLDER,
	HOLDER_SIZE,
	WRITER,
	WRITER_FILE,
	WRITER_SIZE,
	WRITER_RATE,
	STORED
};

static const struct field_spec fields[] = {
	[DELETED] = GAUGE("deleted", "DELETED", UNIT_BYTES,
			  N_("Space in deleted files that the searched processes still have open")),
	[UNSEARCHED] = GAUGE("unsearched", "UNSEARCHED", UNIT_COUNT,
			     N_("Processes that could not be searched for open files"),
			     .flags = FIELD_NOT_EXPORTED),
	[HOLDER] = NUMBER("holder", "HOLDER", 7, N_("The PID that holds the largest of them"),
			  .flags = FIELD_NOT_EXPORTED),
	[HOLDER_SIZE] = GAUGE("holder.size", "HELD", UNIT_BYTES,
			      N_("Space in all the deleted files that it holds there"),
			      .flags = FIELD_NOT_EXPORTED),
	[WRITER] = NUMBER("writer", "WRITER", 7,
			  N_("The PID whose file grows fastest, or else writes to the largest"),
			  .flags = FIELD_NOT_EXPORTED),
	[WRITER_FILE] =
		TEXT("writer.file", "FILE", 20, N_("That file's path, as its writer sees it"),
		     .flags = FIELD_NOT_EXPORTED),
	[WRITER_SIZE] = GAUGE("writer.size", "FSIZE", UNIT_BYTES,
			      N_("Space that the file takes up"), .flags = FIELD_NOT_EXPORTED),
	[WRITER_RATE] = GAUGE("writer.rate", "GROWS/s", UNIT_BYTES,
			      N_("Bytes a second by which the file grows"),
			      .flags = FIELD_NOT_EXPORTED | FIELD_INTERVAL),
};

const struct group_spec files_group = GROUP("fs", "files", fields, NULL);

/* One descriptor. */
struct held {
	struct measured file;
	uint32_t slot;       /* of its process, in the walk */
	bool found_again;    /* by a search, since it was measured */
	int64_t measured_at; /* 0 if it is yet to be */
	double rate;         /* of its growth; below 0 if that is not known */
};

struct process {
	pid_t pid; /* 0 once it has ended */
	uint32_t ran_in;
};

struct files {
	struct store *store;
	struct fd_client client;
	ARRAY(struct held) all;
	struct map position_of;          /* by key_of() */
	ARRAY(struct process) processes; /* by slot */
	struct slow_read *read;
	int64_t needed_at;
};

static uint64_t key_of(const struct measured *file)
{
	return (uint64_t)file->pid << 32 | (uint32_t)file->fd;
}

static void found_file(void *context, const struct fd_process *process,
		       const struct open_file *open)
{
	struct files *files = context;
	struct held held = { .file = { .pid = process->pid, .via = process->via, .fd = open->fd },
			     .slot = process->slot,
			     .rate = -1 };
	uint32_t at = map_get(&files->position_of, key_of(&held.file));

	if (open->fd < 0)
		return;
	while (files->processes.count <= process->slot)
		ARRAY_PUSH(files->processes, (struct process){ 0 });
	files->processes.at[process->slot].pid = process->pid;
	if (at == NONE) {
		map_put(&files->position_of, key_of(&held.file), (uint32_t)files->all.count);
		ARRAY_PUSH(files->all, held);
		return;
	}
	files->all.at[at].slot = process->slot;
	files->all.at[at].file.via = process->via;
	files->all.at[at].found_again = true;
}

static bool note_run(void *context, const struct sample *sample, uint32_t slot)
{
	struct files *files = context;

	if (slot < files->processes.count)
		files->processes.at[slot].ran_in = sample->store->frame;
	return false;
}

static void forget_process(void *context, uint32_t slot)
{
	struct files *files = context;

	if (slot < files->processes.count)
		files->processes.at[slot] = (struct process){ 0 };
}

static bool is_watched(const struct sample *sample)
{
	const struct table *table = store_table(sample->store, files_group.table);

	return mask_has(fresh_watched(sample, table, true),
			schema_group(table->def, files_group.name));
}

static const struct fd_handler handlers[] = { { open_file_may_be_stored, found_file } };

static struct files *start(const struct sample *sample)
{
	struct files *files = mem_zero(1, sizeof(*files));

	files->store = sample->store;
	files->read = slow_new(sample_slow_pool(sample), &measuring_kind, 0, NULL);
	files->client = (struct fd_client){
		.handlers = handlers,
		.handler_count = COUNT_OF(handlers),
		.is_watched = is_watched,
		.recheck = note_run,
		.forget = forget_process,
		.context = files,
	};
	fd_walk_join(files->store, &files->client);
	return files;
}

void files_stop(struct filesystems *state)
{
	struct files *files = state->files;

	if (!files)
		return;
	fd_walk_leave(files->store, &files->client);
	slow_free(files->read);
	map_free(&files->position_of);
	free(files->all.at);
	free(files->processes.at);
	free(files);
	state->files = NULL;
}

static void drop(struct files *files, uint32_t at)
{
	uint64_t key = key_of(&files->all.at[at].file);

	files->all.at[at] = files->all.at[--files->all.count];
	map_put(&files->position_of, key_of(&files->all.at[at].file), at);
	map_remove(&files->position_of, key);
}

static bool has_run(const struct files *files, const struct held *held)
{
	return files->processes.at[held->slot].ran_in == files->store->frame;
}

/* Anyone can delete a file, but it grows only while a process that writes to it runs. */
static bool may_have_changed(const struct files *files, const struct held *held)
{
	if (!held->measured_at || held->found_again || held->file.facts.deleted)
		return true;
	return held->file.facts.writable && has_run(files, held);
}

static void note_measured(struct files *files, const struct measured *now, int64_t time)
{
	const struct store *store = files->store;
	uint32_t at = map_get(&files->position_of, key_of(now));

	if (at != NONE && !now->is_open)
		drop(files, at);
	if (at == NONE || !now->is_open)
		return;
	struct held *held = &files->all.at[at];
	const struct file_facts *before = &held->file.facts, *facts = &now->facts;
	bool same = before->inode == facts->inode && before->device == facts->device &&
		    before->born == facts->born;
	double bytes = (double)facts->bytes;

	if (same && held->measured_at && time > held->measured_at)
		held->rate = MAX(bytes - (double)before->bytes, 0) * NS_PER_SEC /
			     (double)(time - held->measured_at);
	else if (store->interval && facts->born && facts->born > store->now.wall - store->interval)
		held->rate = bytes * NS_PER_SEC / (double)store->interval;
	else
		held->rate = -1;
	held->file.facts = *facts;
	held->measured_at = time;
	held->found_again = false;
}

/* Returns whether there was an answer in time. */
static bool measure(struct files *files, const struct sample *sample)
{
	bool all = fresh_common_turn(sample->store) || sample->demand->freshness != FRESH_SHOWN ||
		   (is_watched(sample) && files->all.count <= FEW_FILES);
	struct measuring *job = measuring_prepare(files->read, sample->root);
	int64_t time = sample_time(sample);

	for (uint32_t i = (uint32_t)files->all.count; i-- > 0;) {
		struct held *held = &files->all.at[i];

		if (files->processes.at[held->slot].pid != held->file.pid) {
			drop(files, i);
		} else if (!all && !may_have_changed(files, held)) {
			held->rate = 0;
			held->measured_at = time;
		} else if (job) {
			ARRAY_PUSH(job->files, held->file);
		}
	}
	if (job && !job->files.count)
		return true;
	if (job) {
		slow_start(files->read);
		slow_wait(sample_slow_pool(sample));
	}
	if (slow_take(files->read) != SLOW_DONE)
		return false;
	job = slow_data(files->read);
	for (size_t i = 0; i < job->files.count; i++)
		note_measured(files, &job->files.at[i], time);
	return true;
}

/* What the files of one filesystem come to. */
struct sum {
	uint64_t deleted, held;
	const struct held *largest_deleted, *largest, *fastest;
};

/* The position of its filesystem, or NONE. On btrfs, a file's device is its subvolume's. */
static uint32_t position_of(const struct filesystems *state, const struct file_facts *facts)
{
	uint32_t at = map_get(&state->by_device, facts->device);

	if (at == NONE && facts->mount)
		at = map_get(&state->by_mount, facts->mount);
	if (at != NONE && state->all.at[at]->twin)
		at = map_get(&state->by_device, state->all.at[at]->twin);
	return at;
}

/* A file counts once, however many descriptors lead to it. */
static uint64_t bytes_if_new(struct map *counted, const struct file_facts *facts)
{
	uint64_t key = map_bytes_key((uint64_t[]){ facts->device, facts->inode }, 2 * sizeof(key));
	bool is_new = map_get(counted, key) == NONE;

	map_put(counted, key, 0);
	return is_new ? facts->bytes : 0;
}

static bool is_larger(const struct held *held, const struct held *than)
{
	return !than || held->file.facts.bytes > than->file.facts.bytes;
}

/* A shell that waits for its command has the command's output open too, but has not run. */
static bool is_faster(const struct files *files, const struct held *held, const struct held *than)
{
	if (!than || held->rate != than->rate)
		return held->rate > (than ? than->rate : 0);
	return has_run(files, held);
}

static void add_writer(struct sum *sum, const struct files *files, const struct held *held)
{
	if (is_larger(held, sum->largest))
		sum->largest = held;
	if (is_faster(files, held, sum->fastest))
		sum->fastest = held;
}

static void add_up(const struct filesystems *state, struct sum *sums)
{
	const struct files *files = state->files;
	struct map counted = { 0 };

	for (size_t i = 0; i < files->all.count; i++) {
		const struct held *held = &files->all.at[i];
		const struct file_facts *facts = &held->file.facts;
		uint32_t at = facts->bytes ? position_of(state, facts) : NONE;

		if (at != NONE && facts->writable)
			add_writer(&sums[at], files, held);
		if (at == NONE || !facts->deleted)
			continue;
		sums[at].deleted += bytes_if_new(&counted, facts);
		if (is_larger(held, sums[at].largest_deleted))
			sums[at].largest_deleted = held;
	}
	map_clear(&counted);
	for (size_t i = 0; i < files->all.count; i++) {
		const struct measured *file = &files->all.at[i].file;
		uint32_t at = file->facts.deleted ? position_of(state, &file->facts) : NONE;
		const struct held *largest = at == NONE ? NULL : sums[at].largest_deleted;

		if (largest && largest->file.pid == file->pid)
			sums[at].held += bytes_if_new(&counted, &file->facts);
	}
	map_free(&counted);
}

/* A log that gains a line is not what fills it. */
static const struct held *main_writer(const struct filesystem *fs, const struct sum *sum)
{
	bool matters =
		sum->fastest && fs->trend.rate > 0 && sum->fastest->rate >= fs->trend.rate / 10;

	return matters ? sum->fastest : sum->largest;
}

static void put_sum(const struct filesystems *state, const struct filesystem *fs,
		    const struct sum *sum, uint64_t unsearched)
{
	const struct group_ref *group = &state->groups[FS_FILES];
	const struct held *writer = main_writer(fs, sum);
	struct buf path = { 0 };
	uint64_t values[STORED];

	values_clear(values, STORED);
	values[UNSEARCHED] = unsearched;
	/* To have found none in some of the processes is not to know that there are none. */
	if (sum->deleted || !unsearched)
		values[DELETED] = sum->deleted;
	if (sum->largest_deleted) {
		values[HOLDER] = (uint64_t)sum->largest_deleted->file.pid;
		values[HOLDER_SIZE] = sum->held;
	}
	if (writer) {
		values[WRITER] = (uint64_t)writer->file.pid;
		values[WRITER_SIZE] = writer->file.facts.bytes;
		values[WRITER_RATE] =
			writer->rate < 0 ? MISSING : (uint64_t)MIN(writer->rate, 1e18);
		fd_dir_target(state->sample->root, writer->file.via, writer->file.fd, &path);
	}
	group_put(group, fs->slot, sample_time(state->sample), values);
	group_put_text(group, fs->slot, WRITER_FILE,
		       path.len > strlen(TREE_NO_PATH) ? path.data : NULL);
	buf_free(&path);
}

static void set_all_missing(const struct filesystems *state, enum status status)
{
	const struct group_ref *group = &state->groups[FS_FILES];

	table_for_each(slot, group->table)
		table_set_status(group->table, slot, group->index, status);
}

static bool is_needed(const struct filesystems *state)
{
	for (size_t i = 0; i < state->all.count; i++)
		if (state->all.at[i]->slot != NONE && space_is_short(state->all.at[i]))
			return true;
	return state->all.count && is_watched(state->sample);
}

void files_update(struct filesystems *state)
{
	const struct sample *sample = state->sample;
	int64_t now = sample->store->now.boot;
	bool wanted = group_wanted(&state->groups[FS_FILES], sample);

	if (wanted && is_needed(state)) {
		state->files = state->files ? state->files : start(sample);
		state->files->needed_at = now;
	}
	if (!state->files)
		return;
	/* To start again costs a search of every process, so it goes on for a while. */
	if (!wanted || now - state->files->needed_at > FRESH_LIMIT) {
		files_stop(state);
		set_all_missing(state, STATUS_UNASKED);
		return;
	}
	struct fd_progress progress = fd_walk_sample(sample);

	if (!measure(state->files, sample)) {
		set_all_missing(state, STATUS_FAILED);
		return;
	}
	uint64_t unsearched = sample->root->real_proc ? progress.denied + progress.overdue
						      : tree_unsearched(sample->root);
	struct sum *sums = mem_zero(state->all.count + 1, sizeof(*sums));

	add_up(state, sums);
	for (size_t i = 0; i < state->all.count; i++)
		if (state->all.at[i]->slot != NONE)
			put_sum(state, state->all.at[i], &sums[i], unsearched);
	free(sums);
}
