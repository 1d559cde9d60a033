#include "readers/profile/jit_file.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/scan.h"
#include "os/clock.h"
#include "os/taskstat.h"
#include "readers/profile/foreign.h"

/* It is read again this often: for code that it lacks, and for code that may have been replaced. */
#define AFTER_MISS (50 * NS_PER_MS)
#define AFTER_HIT (250 * NS_PER_MS)

struct job {
	pid_t pid;
	uint64_t inode, from; /* `from` becomes 0 if the file is another, or has been cut */
	struct buf bytes;
};

/* What decides which file is the process's. */
struct writer {
	uint64_t uid, inner_pid;
	int64_t started; /* wall time */
};

static bool read_writer(pid_t pid, struct writer *writer)
{
	const struct root anywhere = { .fd = AT_FDCWD };
	uint64_t uids[2], pids[32] = { (uint64_t)pid };
	struct buf text = { 0 };
	struct taskstat stat;
	bool ok = !root_read(&anywhere, PATH_OF("/proc/%d/stat", pid), &text) &&
		  taskstat_parse(text.data, &stat) &&
		  !root_read(&anywhere, PATH_OF("/proc/%d/status", pid), &text);

	/* The later line goes first, since each is cut off at its end. */
	size_t depth = ok ? scan_labelled(text.data, "\nNSpid:", pids, COUNT_OF(pids)) : 0;

	ok = ok && scan_labelled(text.data, "\nUid:", uids, 2) == 2;
	if (ok)
		*writer = (struct writer){ uids[1], pids[depth ? depth - 1 : 0],
					   clock_wall() - clock_boot() +
						   stat.column[STAT_START] * NS_PER_TICK };
	buf_free(&text);
	return ok;
}

/* Anyone can write to /tmp, and an earlier process with this PID may have left its file there. */
static bool is_own(const struct stat *status, const struct writer *writer)
{
	return status->st_uid == writer->uid &&
	       status->st_mtime + 2 >= writer->started / NS_PER_SEC;
}

static void read_more(void *data)
{
	struct job *job = data;
	struct writer writer;
	struct stat status;

	if (!read_writer(job->pid, &writer))
		return;
	int fd = foreign_open(foreign_thread(job->pid),
			      PATH_OF("/tmp/perf-%ju.map", (uintmax_t)writer.inner_pid), &status);

	if (fd < 0)
		return;
	bool usable = is_own(&status, &writer) && status.st_size <= JIT_MAP_LIMIT;

	if (!usable || status.st_ino != job->inode || (uint64_t)status.st_size < job->from)
		job->from = 0;
	job->inode = status.st_ino;
	size_t size = usable ? (size_t)((uint64_t)status.st_size - job->from) : 0;
	ssize_t got = pread(fd, buf_room(&job->bytes, size), size, (off_t)job->from);

	buf_commit(&job->bytes, got > 0 ? (size_t)got : 0);
	close(fd);
}

static void release_job(void *data)
{
	buf_free(&((struct job *)data)->bytes);
}

static const struct slow_kind kind = { "JIT map", sizeof(struct job), read_more, release_job };

static void take_answer(struct jit_file *file)
{
	if (slow_take(file->read) != SLOW_DONE)
		return;
	struct job *job = slow_data(file->read);

	if (!job->from)
		jit_map_free(&file->map);
	file->inode = job->inode;
	jit_map_add(&file->map, buf_text(&job->bytes), job->bytes.len);
	release_job(job);
}

const char *jit_file_name(struct jit_file *file, struct slow_pool *pool, pid_t pid,
			  uint64_t address)
{
	const char *name = jit_map_name(&file->map, address);
	struct job *job;

	if (clock_boot() - file->read_at < (name ? AFTER_HIT : AFTER_MISS))
		return name;
	if (!file->read)
		file->read = slow_new(pool, &kind, pid, NULL);
	take_answer(file);
	if ((job = slow_prepare(file->read))) {
		release_job(job);
		*job = (struct job){ pid, file->inode, .from = file->map.taken };
		slow_start(file->read);
		slow_wait(pool);
		take_answer(file);
	}
	file->read_at = clock_boot();
	return jit_map_name(&file->map, address);
}

void jit_file_free(struct jit_file *file)
{
	slow_free(file->read);
	jit_map_free(&file->map);
	*file = (struct jit_file){ 0 };
}
