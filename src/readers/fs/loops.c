#include "readers/fs/loops.h"

#include <fcntl.h>
#include <linux/loop.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/scan.h"
#include "base/text.h"
#include "readers/fs/fs.h"

/* Each line has a device's number, and then what file_facts_print() writes. */
#define CAPTURED "proc/self/" TREE_FOLDER "/loops"

enum { SECTOR_SIZE = 512 };

struct job {
	struct root root;
	bool has_root;
	struct buf text;
	struct loop_list found;
};

/* The path would not do: it may be one of another mount namespace. */
static bool ask_device(const char *name, struct loop_info64 *info)
{
	int fd = open(PATH_OF("/dev/%s", name), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	bool answered = fd >= 0 && !ioctl(fd, LOOP_GET_STATUS64, info);

	if (fd >= 0)
		close(fd);
	return answered;
}

static void note_device(void *context, const char *name)
{
	struct job *job = context;
	struct loop_info64 info = { 0 };
	uint64_t number, sectors;

	if (strncmp(name, "loop", strlen("loop")) != 0 ||
	    !scan_is_uint(name + strlen("loop"), &number))
		return;
	if (root_read(&job->root, PATH_OF("sys/block/%s/loop/backing_file", name), &job->text) ||
	    !text_ends_with(job->text.data, " (deleted)\n"))
		return;
	if (!root_read_uint(&job->root, PATH_OF("sys/block/%s/size", name), &sectors) ||
	    !ask_device(name, &info))
		return;
	struct file_facts facts = { mount_device(major(info.lo_device), minor(info.lo_device)),
				    info.lo_inode, .bytes = sectors * SECTOR_SIZE,
				    .deleted = true };

	ARRAY_PUSH(job->found.all, (struct loop){ number, facts });
}

static void read_captured(struct job *job)
{
	struct loop loop;

	if (root_read(&job->root, CAPTURED, &job->text))
		return;
	for (char *cursor = job->text.data, *line; (line = scan_line(&cursor));)
		if (scan_uint(&line, &loop.number) && file_facts_scan(&line, &loop.facts) &&
		    loop.facts.bytes != MISSING)
			ARRAY_PUSH(job->found.all, loop);
}

static void search(void *data)
{
	struct job *job = data;

	if (job->root.real_proc)
		root_list(&job->root, "sys/block", note_device, job);
	else
		read_captured(job);
}

static void clear_job(void *data)
{
	struct job *job = data;

	if (job->has_root)
		root_close(&job->root);
	buf_free(&job->text);
	free(job->found.all.at);
	*job = (struct job){ 0 };
}

static const struct slow_kind search_kind = { N_("loop devices"), sizeof(struct job), search,
					      clear_job };

void loops_update(struct loops *loops, const struct root *root, struct slow_pool *pool)
{
	if (!loops->read)
		loops->read = slow_new(pool, &search_kind, 0, NULL);
	struct job *job = slow_prepare(loops->read);

	if (job) {
		clear_job(job);
		job->has_root = true;
		root_copy(&job->root, root);
		slow_start(loops->read);
		slow_wait(pool);
	}
	if (slow_take(loops->read) != SLOW_DONE)
		return;
	job = slow_data(loops->read);
	free(loops->found.all.at);
	loops->found = job->found;
	job->found = (struct loop_list){ 0 };
}

void loops_free(struct loops *loops)
{
	slow_free(loops->read);
	free(loops->found.all.at);
}

void loops_capture(struct capture *capture)
{
	struct loops loops = { 0 };
	struct buf out = { 0 };

	loops_update(&loops, capture->from, capture->pool);
	for (size_t i = 0; i < loops.found.all.count; i++) {
		buf_printf(&out, "%ju ", (uintmax_t)loops.found.all.at[i].number);
		file_facts_print(&out, &loops.found.all.at[i].facts);
	}
	if (out.len)
		capture_write(capture, CAPTURED, out.data, out.len);
	buf_free(&out);
	loops_free(&loops);
}
