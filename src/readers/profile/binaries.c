#include "readers/profile/binaries.h"

#include <string.h>
#include <unistd.h>

#include "readers/profile/foreign.h"

struct known_file {
	uint64_t key;
	uint64_t stamp; /* of the contents that were loaded; 0 if none were */
	struct binary *binary;
	struct slow_read *read; /* while one is out */
	bool used;
};

struct job {
	pid_t pid;
	struct mapping mapping; /* with a path of its own */
	uint64_t stamp;
	bool loaded; /* the contents had another stamp */
	struct binary *binary;
};

/*
 * A path may lead to another file by now, as after an upgrade, whose names would be wrong. An
 * overlay may put its layer in the high bits of an inode's number.
 */
static int keep_if_same(int fd, const struct stat *status, const struct mapping *mapping)
{
	if (fd < 0 || (uint32_t)status->st_ino == (uint32_t)mapping->inode)
		return fd;
	close(fd);
	return -1;
}

/* The links lead to a deleted file too, and our own root to that of a process which has ended. */
static int open_mapped(pid_t tid, const struct mapping *mapping, struct stat *status)
{
	const char *links[] = { PATH_OF("/proc/%d/exe", tid),
				PATH_OF("/proc/%d/map_files/%jx-%jx", tid,
					(uintmax_t)mapping->start, (uintmax_t)mapping->end) };
	int fd = keep_if_same(foreign_open(tid, mapping->path, status), status, mapping);

	for (size_t i = 0; fd < 0 && i < COUNT_OF(links); i++)
		fd = keep_if_same(foreign_open_link(links[i], status), status, mapping);
	return fd >= 0 ? fd : keep_if_same(foreign_open(0, mapping->path, status), status, mapping);
}

static void load_debug_names(struct binary *binary, pid_t tid)
{
	struct stat status;
	int fd = foreign_open(tid, binary->debug_path, &status);

	if (fd < 0)
		fd = foreign_open(0, binary->debug_path, &status);
	if (fd < 0)
		return;
	binary_load_names(binary, fd);
	close(fd);
}

/* A file can be written anew under the same inode, so each mapping has it checked. */
static void load(void *data)
{
	struct job *job = data;
	struct stat status;
	pid_t tid = foreign_thread(job->pid);
	int fd = open_mapped(tid, &job->mapping, &status);

	if (fd < 0)
		return;
	int64_t facts[] = { status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec };
	uint64_t stamp = map_bytes_key(facts, sizeof(facts));

	job->loaded = stamp != job->stamp;
	job->stamp = stamp;
	job->binary = job->loaded ? binary_load(fd) : NULL;
	close(fd);
	if (job->binary && *job->binary->debug_path)
		load_debug_names(job->binary, tid);
}

static void release_job(void *data)
{
	struct job *job = data;

	free(job->mapping.path);
	binary_release(job->binary);
}

static const struct slow_kind kind = { "symbols", sizeof(struct job), load, release_job };

static struct known_file *file_of(struct binaries *binaries, const struct mapping *mapping)
{
	uint64_t facts[] = { mapping->device, mapping->inode, map_text_key(mapping->path) };
	uint64_t key = map_bytes_key(facts, sizeof(facts));

	if (map_get(&binaries->position_of, key) == NONE) {
		map_put(&binaries->position_of, key, (uint32_t)binaries->files.count);
		ARRAY_PUSH(binaries->files, (struct known_file){ .key = key });
	}
	return &binaries->files.at[map_get(&binaries->position_of, key)];
}

/* False while the read hangs. */
static bool refresh(struct binaries *binaries, struct known_file *file, pid_t pid,
		    const struct mapping *mapping)
{
	struct job *job;

	if (!file->read)
		file->read = slow_new(binaries->pool, &kind, pid, NULL);
	enum slow_result result = slow_take(file->read);

	if (result != SLOW_DONE && (job = slow_prepare(file->read))) {
		release_job(job);
		*job = (struct job){ pid, *mapping, .stamp = file->stamp };
		job->mapping.path = mem_string(mapping->path);
		slow_start(file->read);
		slow_wait(binaries->pool);
		result = slow_take(file->read);
	}
	if (result != SLOW_DONE)
		return false;
	job = slow_data(file->read);
	if (job->loaded) {
		binary_release(file->binary);
		file->binary = job->binary;
		file->stamp = job->stamp;
		job->binary = NULL;
	}
	slow_free(file->read);
	file->read = NULL;
	return true;
}

void binaries_seek(struct binaries *binaries, pid_t pid, struct mapping *mapping)
{
	if (mapping->sought)
		return;
	if (mapping->inode) {
		struct known_file *file = file_of(binaries, mapping);

		file->used = true;
		if (!refresh(binaries, file, pid, mapping) && !file->binary)
			return;
		mapping->binary = file->binary;
	} else if (!strcmp(mapping->path, "[vdso]") && mapping->start > UINT32_MAX) {
		/* A 32-bit process has another. */
		mapping->binary = binaries->vdso;
	}
	mapping->sought = true;
	if (mapping->binary)
		mapping->binary->users++;
}

static void release_file(struct known_file *file)
{
	slow_free(file->read);
	binary_release(file->binary);
}

void binaries_sweep(struct binaries *binaries)
{
	size_t kept = 0;

	map_clear(&binaries->position_of);
	for (size_t i = 0; i < binaries->files.count; i++) {
		struct known_file file = binaries->files.at[i];

		if (!file.used && !file.read && !(file.binary && file.binary->users > 1)) {
			release_file(&file);
			continue;
		}
		file.used = false;
		map_put(&binaries->position_of, file.key, (uint32_t)kept);
		binaries->files.at[kept++] = file;
	}
	binaries->files.count = kept;
}

void binaries_free(struct binaries *binaries)
{
	for (size_t i = 0; i < binaries->files.count; i++)
		release_file(&binaries->files.at[i]);
	free(binaries->files.at);
	map_free(&binaries->position_of);
	binary_release(binaries->vdso);
}
