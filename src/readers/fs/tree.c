/*
 * Filesystems in a capture. It has proc/PID/fs/mountinfo for self and for a process of each
 * container, and in proc/self/fs/statfs a line for each filesystem, with "-" for no disk:
 *
 *	MAJOR:MINOR DISK ok BLOCK_SIZE BLOCKS FREE AVAILABLE INODES FREE_INODES
 *	MAJOR:MINOR DISK failed ERRNO NANOSECONDS
 *	MAJOR:MINOR DISK hung NANOSECONDS [WAITERS [PID]]
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/scan.h"
#include "readers/fds/fd_dir.h"
#include "readers/fs/mapped.h"

#define ANSWERS "proc/self/" TREE_FOLDER "/statfs"
/* It holds how many processes could not be searched for open files. */
#define UNSEARCHED "proc/self/" TREE_FOLDER "/unsearched"

/* A capture has one look, so that must be long enough to tell a dead server from a slow one. */
#define PATIENCE (2500 * NS_PER_MS)

/* Smaller files fill nothing, and would only make the capture large. */
enum { SMALLEST_FILE = 64 << 10 };
enum { MOST_NUMBERS = 6 };

static void parse_answer(struct filesystem *fs, char *line, int64_t now)
{
	const char *disk = scan_word(&line), *outcome = scan_word(&line);
	uint64_t n[MOST_NUMBERS];

	if (!outcome)
		return;
	values_clear(n, MOST_NUMBERS);
	size_t count = scan_uints(&line, n, MOST_NUMBERS);

	snprintf(fs->disk, sizeof(fs->disk), "%s", strcmp(disk, "-") ? disk : "");
	if (!strcmp(outcome, "ok") && count == MOST_NUMBERS) {
		space_note(fs, (struct space){ 0, n[0], n[1], n[2], n[3], n[4], n[5] }, now);
	} else if (!strcmp(outcome, "failed") && n[0] <= INT_MAX && n[1] < MISSING) {
		space_note(fs, (struct space){ .problem = (int)n[0] }, now);
		fs->hung = (int64_t)n[1];
	} else if (!strcmp(outcome, "hung") && n[0] < MISSING) {
		space_note(fs, (struct space){ .problem = EAGAIN }, now);
		fs->hung = (int64_t)n[0];
		fs->waiters = (struct waiters){ n[1], n[2] };
	}
}

void tree_read_answers(struct filesystems *state)
{
	int64_t now = MAX(sample_time(state->sample), 0);
	struct buf text = { 0 };
	uint64_t device;

	for (size_t i = 0; i < state->all.count; i++) {
		state->all.at[i]->hung = 0;
		state->all.at[i]->waiters = (struct waiters){ MISSING, MISSING };
		state->all.at[i]->relisted = true;
	}
	root_read(state->sample->root, ANSWERS, &text);
	for (char *cursor = text.data, *line; (line = scan_line(&cursor));) {
		struct filesystem *fs =
			mount_scan_device(&line, &device) ? list_find(state, device) : NULL;

		if (fs && !fs->news)
			parse_answer(fs, line, now);
	}
	for (size_t i = 0; i < state->all.count; i++)
		if (!state->all.at[i]->news)
			space_note(state->all.at[i], (struct space){ .problem = ENODATA }, now);
	buf_free(&text);
}

uint64_t tree_unsearched(const struct root *root)
{
	uint64_t count;

	return root_read_uint(root, UNSEARCHED, &count) && count < MISSING ? count : MISSING;
}

static void put_numbers(struct buf *out, const char *outcome, const uint64_t *numbers, size_t count)
{
	buf_puts(out, outcome);
	for (size_t i = 0; i < count; i++)
		buf_printf(out, " %ju", (uintmax_t)numbers[i]);
	buf_putc(out, '\n');
}

static void put_answer(struct buf *out, const struct filesystem *fs)
{
	const struct space *space = &fs->space;
	const struct waiters *waiters = &fs->waiters;
	uint64_t hung = (uint64_t)fs->hung;

	buf_printf(out, "%u:%u %s ", (unsigned)(fs->mount.device >> 32), (unsigned)fs->mount.device,
		   *fs->disk ? fs->disk : "-");
	if (hung && !space_is_dead(space->problem))
		put_numbers(out, "hung", (uint64_t[]){ hung, waiters->count, waiters->lowest },
			    1 + (waiters->count != MISSING) + (waiters->lowest != MISSING));
	else if (space->problem)
		put_numbers(out, "failed", (uint64_t[]){ (uint64_t)space->problem, hung }, 2);
	else
		put_numbers(out, "ok",
			    (uint64_t[]){ space->block_size, space->blocks, space->free,
					  space->available, space->inodes, space->free_inodes },
			    MOST_NUMBERS);
}

/* A filesystem's options can name users and keys, so only the first is kept: "ro" or "rw". */
static bool copy_mountinfo(struct capture *capture, pid_t from_pid, pid_t to_pid)
{
	char path[ROOT_PATH_SIZE];
	struct buf out = { 0 };

	if (root_read(capture->from, list_mountinfo_path(path, capture->from, from_pid),
		      &capture->text))
		return false;
	for (char *cursor = capture->text.data, *line; (line = scan_line(&cursor));) {
		char *options = strrchr(line, ' ');

		if (!options)
			continue;
		*options++ = '\0';
		buf_printf(&out, "%s %.2s\n", line,
			   strstr(options, "emergency_ro") ? "ro" : options);
	}
	capture_write(capture, list_mountinfo_path(path, &(struct root){ 0 }, to_pid),
		      buf_text(&out), out.len);
	buf_free(&out);
	return true;
}

struct copier {
	struct capture *capture;
	ARRAY(pid_t) members; /* a process of each container */
	struct measuring *job;
	pid_t pid;
	uint64_t unsearched;
};

static void note_file(void *context, const struct open_file *file)
{
	struct copier *copier = context;

	if (open_file_may_be_stored(file->target))
		ARRAY_PUSH(copier->job->files, (struct measured){ .pid = copier->pid,
								  .via = copier->pid,
								  .fd = file->fd });
}

static void note_process(void *context, const char *name)
{
	struct copier *copier = context;
	struct capture *capture = copier->capture;
	uint64_t pid;

	if (!scan_is_uint(name, &pid) || pid > INT_MAX)
		return;
	/* It began after the processes were copied, and would be a row with nothing in it. */
	if (faccessat(capture->fd, PATH_OF("proc/%s/stat", name), F_OK, 0))
		return;
	copier->pid = (pid_t)pid;
	/* The cgroup reader has just captured this for PID 1, and for one in each container. */
	if (pid > 1 && !faccessat(capture->fd, PATH_OF("proc/%s/ns/net", name), F_OK, 0))
		ARRAY_PUSH(copier->members, copier->pid);
	int problem = copier->job ? fd_dir_list(capture->from, capture->pool, copier->pid,
						&(int){ 0 }, INT_MAX, note_file, copier)
				  : EMFILE;

	if (!problem)
		mapped_capture(capture, copier->pid);
	copier->unsearched += problem && problem != ENOENT && problem != ESRCH;
}

static bool is_telling(const struct measured *file)
{
	const struct file_facts *facts = &file->facts;

	return file->is_open &&
	       (facts->deleted || (facts->writable && facts->bytes >= SMALLEST_FILE));
}

static void copy_files(struct capture *capture, const struct measuring *job)
{
	for (size_t i = 0; i < job->files.count; i++) {
		const struct measured *file = &job->files.at[i];

		if (!is_telling(file) || fd_dir_target(capture->from, capture->pool, file->pid,
						       file->fd, &capture->text))
			continue;
		/* Like a command line, a path can say too much. */
		if (!capture->with_cmdline)
			buf_truncate(&capture->text, strlen(TREE_NO_PATH));
		capture_write(capture,
			      PATH_OF("proc/%d/" FD_DIR_CAPTURED "/%d", file->pid, file->fd),
			      capture->text.data, capture->text.len);
		open_file_capture(capture, file->pid, file->fd, &file->facts);
	}
}

/* Copies the open files, and finds the containers' processes on the way. */
static void search_processes(struct copier *copier)
{
	struct capture *capture = copier->capture;
	const struct root *root = capture->from;
	struct slow_pool *pool = root->real_proc ? slow_pool_new() : NULL;
	struct slow_read *read = slow_new(pool, &measuring_kind, 0, NULL);

	copier->job = measuring_prepare(read, root);
	root_list(root, "proc", note_process, copier);
	if (pool)
		slow_pool_set_limits(pool, PATIENCE, INT64_MAX);
	if (copier->job)
		slow_start(read);
	slow_wait(pool);
	if (slow_take(read) == SLOW_DONE) {
		copy_files(capture, slow_data(read));
		if (!root->real_proc)
			capture_file(capture, UNSEARCHED);
		else if (!files_holders_are_hidden(root))
			capture_number(capture, UNSEARCHED, copier->unsearched);
	}
	slow_free(read);
	slow_pool_free(pool);
}

static void write_answers(struct capture *capture, const struct copier *copier)
{
	struct store *store = mem_zero(1, sizeof(*store));
	struct sample sample = { capture->from, store,
				 &(struct demand){ .freshness = FRESH_REPORT } };
	struct filesystems state = { .sample = &sample, .changes_fd = -1 };
	struct buf out = { 0 };

	list_for_processes(&state, copier->members.at, copier->members.count);
	space_update(&state, PATIENCE);
	waiters_update(&state);
	for (size_t i = 0; i < state.all.count; i++) {
		put_answer(&out, state.all.at[i]);
		errors_capture(capture, state.all.at[i]);
	}
	capture_write(capture, ANSWERS, buf_text(&out), out.len);
	buf_free(&out);
	slow_free(state.waiter_search);
	list_free(&state);
	slow_pool_free(state.pool);
	free(store);
}

void tree_capture(struct capture *capture)
{
	struct copier copier = { .capture = capture };

	if (!copy_mountinfo(capture, list_host_pid(capture->from), 0))
		return;
	search_processes(&copier);
	loops_capture(capture);
	for (size_t i = 0; i < copier.members.count; i++)
		copy_mountinfo(capture, copier.members.at[i], copier.members.at[i]);
	write_answers(capture, &copier);
	free(copier.members.at);
}
