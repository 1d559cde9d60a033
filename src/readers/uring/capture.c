#include "readers/uring/capture.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "base/scan.h"
#include "os/taskstat.h"
#include "readers/fds/mappings.h"
#include "readers/uring/block_file.h"
#include "readers/uring/iothreads.h"
#include "readers/uring/release.h"
#include "readers/uring/ring_read.h"

struct copier {
	struct capture *capture;
	struct finder finder;
	pid_t pid, via;
	struct buf maps;
	/* Where polled rings are unsafe to read: by inode, whether any holder may have a poller. */
	bool avoids_polled;
	struct map may_be_polled;
};

static void note_ring(void *context, const struct open_file *file)
{
	struct copier *copier = context;
	const struct root *root = copier->capture->from;
	struct find find = { .kind = FIND_RING };
	struct iothreads threads = { 0 };

	if (strcmp(file->target, finder_names[FIND_RING]) != 0 ||
	    !finder_identify(&copier->finder, root, copier->via, file, &find))
		return;
	iothreads_read(&threads, root, copier->capture->pool, copier->pid, 0,
		       &copier->capture->text);
	if (map_get(&copier->may_be_polled, find.inode) != true)
		map_put(&copier->may_be_polled, find.inode, iothreads_may_poll(&threads));
	iothreads_free(&threads);
}

/* One that was made since the rings were noted is not known to be safe. */
static bool is_safe(const struct copier *copier, const struct find *find)
{
	return find->kind != FIND_RING || !copier->avoids_polled ||
	       map_get(&copier->may_be_polled, find->inode) == false;
}

static void copy_block(struct copier *copier, const struct find *find)
{
	struct block_file block = { 0 };
	struct error ignored;

	block_file_begin_open(&block, copier->capture->pool, copier->capture->from, copier->via,
			      find);
	slow_wait(copier->capture->pool);
	if (block_file_end_open(&block, &ignored))
		capture_write(copier->capture,
			      PATH_OF("proc/%d/" BLOCK_FILE_CAPTURED "/%d", copier->pid, find->fd),
			      block.data, block.size);
	block_file_close(&block);
}

static void copy_descriptor(struct copier *copier, const struct find *find)
{
	struct capture *capture = copier->capture;
	struct sample sample = { capture->from, &(struct store){ 0 },
				 &(struct demand){ .freshness = FRESH_REPORT } };
	struct ring_reads reads = { .sample = &sample };
	struct ring_reader reader = { 0 };
	struct fdinfo info;

	capture_write(capture, PATH_OF("proc/%d/" FD_DIR_CAPTURED "/%d", copier->pid, find->fd),
		      finder_names[find->kind], strlen(finder_names[find->kind]));
	values_clear(info.value, FDINFO_VALUES);
	info.value[FDINFO_INODE] = find->inode;
	if (!is_safe(copier, find) ||
	    !ring_read(&reader, &reads, copier->via, find->fd, false, &info))
		fdinfo_capture(capture, PATH_OF("proc/%d/fdinfo/%d", copier->pid, find->fd), &info);
	ring_read_close(&reader, &reads);
	if (find->kind == FIND_BLOCK)
		copy_block(copier, find);
}

static void copy_file(void *context, const struct open_file *file)
{
	struct copier *copier = context;
	struct find find = { 0 };

	while (find.kind < FIND_KINDS && strcmp(file->target, finder_names[find.kind]) != 0)
		find.kind++;
	if (find.kind == FIND_KINDS ||
	    !finder_identify(&copier->finder, copier->capture->from, copier->via, file, &find))
		return;
	if (find.fd >= 0)
		copy_descriptor(copier, &find);
	else
		buf_printf(&copier->maps, "0-0 rw-s 0 00:00 %ju %s\n", (uintmax_t)find.inode,
			   file->target);
}

static void copy_mappings(struct copier *copier)
{
	struct slow_read *read = slow_new(copier->capture->pool, &mappings_kind, copier->pid, NULL);

	buf_truncate(&copier->maps, 0);
	mappings_start(read, copier->capture->from, copier->via);
	slow_wait(copier->capture->pool);
	if (slow_take(read) == SLOW_DONE)
		mappings_visit(read, copy_file, copier);
	slow_free(read);
	if (copier->maps.len)
		capture_write(copier->capture, PATH_OF("proc/%d/maps", copier->pid),
			      copier->maps.data, copier->maps.len);
}

/* Sets `pid` and `via`. False if that entry of /proc is no process, or gives no answer. */
static bool turn_to(struct copier *copier, const char *name)
{
	struct capture *capture = copier->capture;
	const struct root *root = capture->from;
	struct taskstat stat;
	uint64_t pid;

	if (!scan_is_uint(name, &pid) || pid > INT_MAX || capture->failed)
		return false;
	copier->via = copier->pid = (pid_t)pid;
	int problem = capture_read(capture, root_read, PATH_OF("proc/%s/stat", name));

	if (!problem && taskstat_parse(capture->text.data, &stat) && stat.state[0] == 'Z')
		copier->via = fd_dir_live_thread(root, copier->pid);
	return problem != ETIMEDOUT;
}

static void note_rings(void *context, const char *name)
{
	struct copier *copier = context;

	if (turn_to(copier, name))
		fd_dir_list(copier->capture->from, copier->capture->pool, copier->via, &(int){ 0 },
			    INT_MAX, note_ring, copier);
}

static void copy_process(void *context, const char *name)
{
	struct copier *copier = context;

	if (!turn_to(copier, name))
		return;
	fd_dir_list(copier->capture->from, copier->capture->pool, copier->via, &(int){ 0 }, INT_MAX,
		    copy_file, copier);
	copy_mappings(copier);
}

void uring_capture(struct capture *capture)
{
	struct copier copier = { .capture = capture,
				 .finder.pool = capture->pool,
				 .avoids_polled =
					 uring_release_of(capture->from).polled_is_unsafe };

	if (copier.avoids_polled)
		root_list(capture->from, "proc", note_rings, &copier);
	root_list(capture->from, "proc", copy_process, &copier);
	map_free(&copier.may_be_polled);
	buf_free(&copier.maps);
}
