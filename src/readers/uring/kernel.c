#include "readers/uring/kernel.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/scan.h"
#include "os/taskstat.h"
#include "readers/uring/block.h"
#include "readers/uring/block_file.h"
#include "readers/uring/ring.h"
#include "readers/uring/ring_read.h"
#include "readers/uring/search.h"

struct kernel {
	struct search *search;
	struct rings *rings;
	struct blocks *blocks;
};

void kernel_declare(struct schema *schema, const char *reader)
{
	ring_declare(schema, reader);
	search_declare(schema, reader);
}

struct kernel *kernel_open(struct store *store, struct origins *origins, struct workers *workers)
{
	struct kernel *kernel = mem_zero(1, sizeof(*kernel));

	kernel->search = search_open(store);
	kernel->rings = ring_open(store, origins);
	kernel->blocks = block_open(store, origins, workers);
	return kernel;
}

void kernel_sample(struct kernel *kernel, const struct sample *sample)
{
	const struct holders *holders = search_sample(kernel->search, sample);

	block_sample(kernel->blocks, sample, holders);
	ring_sample(kernel->rings, sample, holders);
}

bool kernel_needs_root(const struct kernel *kernel, const struct sample *sample)
{
	return sample->root->real_proc && search_was_denied(kernel->search) && geteuid();
}

void kernel_close(struct kernel *kernel)
{
	block_close(kernel->blocks);
	ring_close(kernel->rings);
	search_close(kernel->search);
	free(kernel);
}

struct copier {
	struct capture *capture;
	struct finder finder;
	pid_t pid, via;
	struct buf maps;
};

static void copy_descriptor(struct copier *copier, const struct find *find)
{
	struct capture *capture = copier->capture;
	struct sample sample = { capture->from, &(struct store){ 0 },
				 &(struct demand){ .freshness = FRESH_REPORT } };
	struct ring_reads reads = { .sample = &sample };
	struct ring_reader reader = { 0 };
	struct block_file block = { 0 };
	struct fdinfo info;
	struct error ignored;

	capture_write(capture, PATH_OF("proc/%d/" FINDER_LINKS "/%d", copier->pid, find->fd),
		      finder_names[find->kind], strlen(finder_names[find->kind]));
	if (!ring_read(&reader, &reads, copier->via, find->fd, false, &info))
		fdinfo_capture(capture, PATH_OF("proc/%d/fdinfo/%d", copier->pid, find->fd), &info);
	ring_read_close(&reader, &reads);
	if (find->kind == FIND_BLOCK &&
	    block_file_open(&block, capture->from, copier->via, find, &ignored))
		capture_write(capture,
			      PATH_OF("proc/%d/" FINDER_CONTENTS "/%d", copier->pid, find->fd),
			      block.data, block.size);
	block_file_close(&block);
}

static void copy_find(void *context, const struct find *find)
{
	struct copier *copier = context;

	if (find->fd >= 0)
		copy_descriptor(copier, find);
	else
		buf_printf(&copier->maps, "0-0 rw-s 0 00:00 %ju %s\n", (uintmax_t)find->inode,
			   finder_names[find->kind]);
}

static void copy_process(void *context, const char *name)
{
	struct copier *copier = context;
	struct capture *capture = copier->capture;
	const struct root *root = capture->from;
	struct taskstat stat;
	uint64_t pid;
	int next = 0;

	if (!scan_is_uint(name, &pid) || pid > INT_MAX || capture->failed)
		return;
	copier->via = copier->pid = (pid_t)pid;
	if (!root_read(root, PATH_OF("proc/%s/stat", name), &capture->text) &&
	    taskstat_parse(capture->text.data, &stat) && stat.state[0] == 'Z')
		copier->via = finder_live_thread(root, copier->pid);
	while (!finder_walk(&copier->finder, copier->via, &next) && next)
		continue;
	buf_truncate(&copier->maps, 0);
	finder_mappings(&copier->finder, copier->via);
	if (copier->maps.len)
		capture_write(capture, PATH_OF("proc/%s/maps", name), copier->maps.data,
			      copier->maps.len);
}

void kernel_capture(struct capture *capture)
{
	struct copier copier = { .capture = capture };

	copier.finder =
		(struct finder){ .root = capture->from, .found = copy_find, .context = &copier };
	root_list(capture->from, "proc", copy_process, &copier);
	buf_free(&copier.maps);
}
