#include "readers/uring/block_file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/mem.h"
#include "os/descriptor.h"

enum { SIZE_LIMIT = 16 << 20, WORKER_ALIGNMENT = 64 };

static bool cannot_open(int problem, struct error *error)
{
	return FAIL(error, _("cannot open its counter block: %s"), strerror(problem));
}

static bool check_size(off_t size, struct error *error)
{
	if (size > SIZE_LIMIT)
		return FAIL(error, _("its counter block is larger than %d MiB"), SIZE_LIMIT >> 20);
	return size >= (off_t)sizeof(struct drilltop_header) ||
	       FAIL(error, _("its counter block is corrupt: it is too short for a header"));
}

/* A mapping raises SIGBUS past the end of a file that has shrunk. */
static bool map_sealed(struct block_file *block, int fd, struct error *error)
{
	int seals = fcntl(fd, F_GET_SEALS);
	struct stat status;

	if (seals < 0 || !(seals & F_SEAL_SHRINK))
		return FAIL(error, _("its counter block is not sealed against shrinking"));
	if (fstat(fd, &status))
		return cannot_open(errno, error);
	if (!check_size(status.st_size, error))
		return false;
	void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_SHARED, fd, 0);

	if (data == MAP_FAILED)
		return cannot_open(errno, error);
	block->data = data;
	block->size = (size_t)status.st_size;
	return true;
}

/* It also does so where a huge page cannot be had, which is why only plain memory will do. */
static bool check_file(int handle, uint64_t inode, struct error *error)
{
	struct statfs filesystem;
	struct stat status;

	if (fstat(handle, &status) || fstatfs(handle, &filesystem))
		return cannot_open(errno, error);
	if (status.st_ino != inode)
		return cannot_open(ENOENT, error);
	return (S_ISREG(status.st_mode) && filesystem.f_type == TMPFS_MAGIC) ||
	       FAIL(error, _("its counter block is not in ordinary memory"));
}

/* The descriptor may have become a device's by now, so it is looked at before it is opened. */
static bool open_live(struct block_file *block, const char *path, uint64_t inode,
		      struct error *error)
{
	int handle = descriptor_opened(open(path, O_PATH | O_CLOEXEC));

	if (handle < 0)
		return cannot_open(errno, error);
	bool ok = check_file(handle, inode, error);
	int fd = ok ? open(PATH_OF("/proc/self/fd/%d", handle), O_RDONLY | O_NONBLOCK | O_CLOEXEC)
		    : -1;

	ok = ok &&
	     (fd < 0 ? cannot_open(errno, error) : map_sealed(block, descriptor_opened(fd), error));
	if (fd >= 0)
		close(fd);
	close(handle);
	return ok;
}

static bool open_in_tree(struct block_file *block, const struct root *root, const char *path,
			 struct error *error)
{
	int problem = root_read(root, path, &block->copy);

	if (problem)
		return cannot_open(problem, error);
	if (!check_size((off_t)block->copy.len, error))
		return false;
	block->data = block->copy.data;
	block->size = block->copy.len;
	return true;
}

struct opening {
	char *path;
	uint64_t inode;
	const struct root *tree; /* which is read in place; or NULL */
	struct block_file block;
	struct error error;
};

static void open_block(void *data)
{
	struct opening *opening = data;

	if (opening->tree)
		open_in_tree(&opening->block, opening->tree, opening->path, &opening->error);
	else
		open_live(&opening->block, opening->path, opening->inode, &opening->error);
}

static void clear_opening(void *data)
{
	struct opening *opening = data;

	block_file_close(&opening->block);
	free(opening->path);
}

static const struct slow_kind opening_kind = { .what = N_("counter block"),
					       .size = sizeof(struct opening),
					       .work = open_block,
					       .release = clear_opening };

void block_file_begin_open(struct block_file *block, struct slow_pool *pool,
			   const struct root *root, pid_t pid, const struct find *find)
{
	if (!block->opening)
		block->opening = slow_new(pool, &opening_kind, pid, NULL);
	struct opening *opening = slow_prepare(block->opening);

	if (!opening)
		return;
	clear_opening(opening);
	opening->inode = find->inode;
	opening->tree = root->real_proc ? NULL : root;
	opening->path =
		opening->tree
			? mem_string(PATH_OF("proc/%d/" BLOCK_FILE_CAPTURED "/%d", pid, find->fd))
			: fd_dir_full_path(root, PATH_OF("proc/%d/fd/%d", pid, find->fd));
	slow_start(block->opening);
}

bool block_file_end_open(struct block_file *block, struct error *error)
{
	if (slow_take(block->opening) != SLOW_DONE)
		return cannot_open(ETIME, error);
	struct opening *opening = slow_data(block->opening);
	struct block_file opened = opening->block;

	if (!opened.data) {
		*error = opening->error;
		return false;
	}
	opening->block = (struct block_file){ 0 };
	block_file_close(block);
	*block = opened;
	return true;
}

void block_file_close(struct block_file *block)
{
	if (block->data && !block->copy.data)
		munmap((void *)block->data, block->size);
	buf_free(&block->copy);
	slow_free(block->opening);
	*block = (struct block_file){ 0 };
}

static uint32_t load_word(const char *at)
{
	return __atomic_load_n((const uint32_t *)(const void *)at, __ATOMIC_ACQUIRE);
}

/* Unlike memcpy(), this cannot be turned back into a second look at the original. */
static void copy_words(void *to, const char *from, size_t size)
{
	for (size_t at = 0; at < size; at += sizeof(uint32_t))
		memcpy((char *)to + at, &(uint32_t){ load_word(from + at) }, sizeof(uint32_t));
}

/* The name of the first member that is out of bounds, or NULL. */
static const char *find_flaw(const struct drilltop_header *header, size_t size)
{
	uint64_t fields = (uint64_t)header->field_size * header->field_count;
	uint64_t workers = (uint64_t)header->worker_size * header->worker_count;

	if (header->header_size < sizeof(*header) || header->header_size > size)
		return "header_size";
	if (header->field_size < sizeof(struct drilltop_field) || header->field_size % 8)
		return "field_size";
	if (header->field_count > BLOCK_FIELD_LIMIT)
		return "field_count";
	if (header->field_offset < header->header_size || header->field_offset % 8 ||
	    header->field_offset + fields > size)
		return "field_offset";
	if (header->value_offset < WORKER_ALIGNMENT || header->value_offset % 8)
		return "value_offset";
	if (header->worker_size % WORKER_ALIGNMENT ||
	    header->worker_size < header->value_offset + UINT64_C(8) * header->field_count)
		return "worker_size";
	if (header->worker_count > DRILLTOP_MAX_WORKERS)
		return "worker_count";
	if (header->worker_offset < header->field_offset + fields ||
	    header->worker_offset % WORKER_ALIGNMENT || header->worker_offset + workers > size)
		return "worker_offset";
	return NULL;
}

bool block_file_layout(const struct block_file *block, struct block_layout *layout,
		       struct error *error)
{
	struct drilltop_header *header = &layout->header;
	uint32_t version = load_word(block->data + offsetof(struct drilltop_header, version));

	copy_words(header, block->data, sizeof(*header));
	if (!version)
		return FAIL(error, _("its counter block has not been filled in"));
	if (memcmp(header->magic, DRILLTOP_MAGIC, sizeof(header->magic)) != 0)
		return FAIL(error, _("its counter block is corrupt: %s is wrong"), "magic");
	if (version > DRILLTOP_LAYOUT_VERSION)
		return FAIL(error, _("its counter block is of version %u; this drilltop reads %d"),
			    version, DRILLTOP_LAYOUT_VERSION);
	const char *flaw = find_flaw(header, block->size);

	if (flaw)
		return FAIL(error, _("its counter block is corrupt: %s is wrong"), flaw);
	for (size_t i = 0; i < header->field_count; i++) {
		struct drilltop_field *field = &layout->fields[i];

		copy_words(field, block->data + header->field_offset + i * header->field_size,
			   sizeof(*field));
		field->name[sizeof(field->name) - 1] = '\0';
		if (field->state != DRILLTOP_READY)
			field->kind = 0;
	}
	return true;
}

bool block_file_worker(const struct block_file *block, const struct block_layout *layout,
		       uint32_t number, struct block_worker *worker)
{
	const struct drilltop_header *header = &layout->header;
	const char *at = block->data + header->worker_offset + (size_t)number * header->worker_size;
	const uint64_t *values = (const void *)(at + header->value_offset);

	worker->state = load_word(at);
	if (worker->state % DRILLTOP_STATES != DRILLTOP_READY)
		return false;
	worker->pid = load_word(at + offsetof(struct drilltop_worker, pid));
	worker->tid = load_word(at + offsetof(struct drilltop_worker, tid));
	copy_words(worker->name, at + offsetof(struct drilltop_worker, name), sizeof(worker->name));
	worker->name[sizeof(worker->name) - 1] = '\0';
	for (size_t i = 0; i < header->field_count; i++)
		worker->values[i] = __atomic_load_n(&values[i], __ATOMIC_RELAXED);
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return load_word(at) == worker->state;
}
