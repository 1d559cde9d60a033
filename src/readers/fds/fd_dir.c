#include "readers/fds/fd_dir.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/scan.h"

/* A directory entry takes 24 bytes, or 32 if its name has more than four digits. */
enum { SHORT_ENTRY = 24, LONG_ENTRY = 32, DOT_ENTRIES = 2 };

struct listing {
	const struct root *root;
	struct slow_pool *pool;
	pid_t pid;
	open_file_visitor *visit;
	void *context;
	int from, limit;
	int visited, last_fd, problem;
	int next; /* where a later listing goes on; 0 if this one has seen the last */
};

static bool number_of(const char *name, int *number)
{
	uint64_t value;

	if (!scan_is_uint(name, &value) || value >= INT_MAX)
		return false;
	*number = (int)value;
	return true;
}

static int read_link(int dir, const char *path, char target[PATH_MAX])
{
	ssize_t len = readlinkat(dir, path, target, PATH_MAX - 1);

	target[MAX(len, 0)] = '\0';
	return len < 0 ? errno : 0;
}

static int read_link_in_proc(const struct root *root, const char *path, struct buf *out)
{
	char target[PATH_MAX];
	int problem = read_link(root->proc_fd, path, target);

	buf_truncate(out, 0);
	buf_puts(out, target);
	return problem;
}

int fd_dir_target(const struct root *root, struct slow_pool *pool, pid_t pid, int fd,
		  struct buf *out)
{
	if (!root->real_proc)
		return root_read_link(root, PATH_OF("proc/%d/fd/%d", pid, fd), out)
			       ? root_read(root, PATH_OF("proc/%d/" FD_DIR_CAPTURED "/%d", pid, fd),
					   out)
			       : 0;
	return slow_read_path(pool, pid, read_link_in_proc, root, PATH_OF("%d/fd/%d", pid, fd),
			      out);
}

static void visit_in_tree(void *context, const char *name)
{
	const struct listing *listing = context;
	struct buf target = { 0 };
	int fd;

	if (number_of(name, &fd) && !fd_dir_target(listing->root, NULL, listing->pid, fd, &target))
		listing->visit(listing->context,
			       &(struct open_file){ .target = buf_text(&target), .fd = fd });
	buf_free(&target);
}

struct link_call {
	int dir;
	const char *name;
	char *target;
	int problem;
};

static void call_read_link(void *data)
{
	struct link_call *call = data;

	call->problem = read_link(call->dir, call->name, call->target);
}

static const struct slow_kind link_kind = { .what = N_("state"), .work = call_read_link };

/* Fails only if the process hangs or may not be inspected, not if a descriptor has closed. */
static int visit_entries(struct listing *listing, int dir, const char *entries, long size)
{
	char target[PATH_MAX];
	unsigned short len;

	for (const char *entry = entries; entry < entries + size; entry += len) {
		const char *name = entry + offsetof(struct dirent64, d_name);

		memcpy(&len, entry + offsetof(struct dirent64, d_reclen), sizeof(len));
		if (!number_of(name, &listing->last_fd))
			continue;
		struct link_call call = { dir, name, target, 0 };

		if (!slow_call(listing->pool, &link_kind, listing->pid, &call))
			return ETIMEDOUT;
		listing->visited++;
		if (call.problem == EACCES || call.problem == EPERM)
			return call.problem;
		if (!call.problem || call.problem == ENAMETOOLONG)
			listing->visit(
				listing->context,
				&(struct open_file){ .target = target, .fd = listing->last_fd });
	}
	return 0;
}

/* The kernel makes an inode for each entry that it lists, so readdir()'s buffer is too large. */
static int list_live(struct listing *listing, int dir)
{
	uint64_t entries[FD_DIR_SLICE * SHORT_ENTRY / sizeof(uint64_t)];

	if (listing->from && lseek(dir, (off_t)listing->from + DOT_ENTRIES, SEEK_SET) < 0)
		return errno;
	while (listing->visited < listing->limit) {
		size_t room =
			(size_t)(listing->limit - listing->visited) * SHORT_ENTRY + LONG_ENTRY;
		long size = syscall(SYS_getdents64, dir, entries, MIN(room, sizeof(entries)));
		int problem =
			size < 0 ? errno : visit_entries(listing, dir, (const char *)entries, size);

		if (problem || !size)
			return problem;
	}
	listing->next = listing->last_fd + 1;
	return 0;
}

/* A pass of os/slow_pass.h. */
static void open_and_list(void *context)
{
	struct listing *listing = context;

	slow_pass_move(listing->pool);
	int dir = root_open_file(listing->root, PATH_OF("proc/%d/fd", listing->pid),
				 O_RDONLY | O_DIRECTORY);

	listing->visited = 0;
	slow_pass_hold(listing->pool, dir);
	listing->problem = dir < 0 ? -dir : list_live(listing, dir);
	slow_pass_hold(listing->pool, -1);
	if (dir >= 0)
		close(dir);
}

int fd_dir_list(const struct root *root, struct slow_pool *pool, pid_t pid, int *next, int limit,
		open_file_visitor *visit, void *context)
{
	struct listing listing = { root, pool, pid, visit, context, .from = *next, .limit = limit };

	if (!root->real_proc) {
		*next = 0;
		root_list(root, PATH_OF("proc/%d/" FD_DIR_CAPTURED, pid), visit_in_tree, &listing);
		return root_list(root, PATH_OF("proc/%d/fd", pid), visit_in_tree, &listing);
	}
	slow_pass(pool, open_and_list, &listing);
	*next = listing.next;
	return listing.problem;
}

uint32_t fd_dir_count(const struct root *root, pid_t pid)
{
	struct stat status;

	return root->real_proc && !fstatat(root->proc_fd, PATH_OF("%d/fd", pid), &status, 0)
		       ? (uint32_t)status.st_size
		       : 0;
}

struct thread_choice {
	pid_t leader, chosen;
};

static void offer_thread(void *context, const char *name)
{
	struct thread_choice *choice = context;

	if (choice->chosen == choice->leader)
		number_of(name, &choice->chosen);
}

pid_t fd_dir_live_thread(const struct root *root, pid_t pid)
{
	struct thread_choice choice = { pid, pid };

	if (root->real_proc)
		root_list(root, PATH_OF("proc/%d/task", pid), offer_thread, &choice);
	return choice.chosen;
}

char *fd_dir_full_path(const struct root *root, const char *path)
{
	struct buf full = { 0 };

	buf_printf(&full, "%s/%s", root->path ? root->path : "", path);
	return full.data;
}
