#include "readers/uring/finder.h"

#include <dirent.h>
#include <drilltop/counters.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/scan.h"
#include "model/blob.h"
#include "readers/uring/fdinfo.h"
#include "readers/uring/lines.h"

const char *const finder_names[FIND_KINDS] = {
	[FIND_RING] = "anon_inode:[io_uring]",
	[FIND_BLOCK] = "/memfd:" DRILLTOP_MEMFD_NAME " (deleted)",
};

/* A directory entry takes 24 bytes, or 32 if its name has more than four digits. */
enum { ENTRY_SIZE = 24, ENTRY_LIMIT = 32, DOT_ENTRIES = 2, LINK_SIZE = 48 };

static bool kind_of(const char *name, enum find_kind *kind)
{
	for (*kind = 0; *kind < FIND_KINDS; ++*kind)
		if (!strcmp(name, finder_names[*kind]))
			return true;
	return false;
}

static uint64_t own_inode(struct finder *finder, enum find_kind kind, uint64_t inode)
{
	int fd = finder->shared_inode || !finder->root->real_proc ? -1 : eventfd(0, EFD_CLOEXEC);
	struct stat status;

	if (fd >= 0 && !fstat(fd, &status))
		finder->shared_inode = status.st_ino;
	if (fd >= 0)
		close(fd);
	return kind == FIND_RING && inode == finder->shared_inode ? 0 : inode;
}

static int identify_live(struct finder *finder, int dir, const char *path, struct find *find)
{
	char link[LINK_SIZE];
	struct stat status;
	ssize_t len = readlinkat(dir, path, link, sizeof(link) - 1);

	if (len < 0)
		return errno;
	link[len] = '\0';
	if (!kind_of(link, &find->kind))
		return ENOENT;
	if (fstatat(dir, path, &status, 0))
		return errno;
	find->inode = own_inode(finder, find->kind, status.st_ino);
	return 0;
}

static int identify_in_tree(const struct root *root, pid_t pid, struct find *find)
{
	struct buf link = { 0 };
	struct fdinfo info;

	if (root_read_link(root, PATH_OF("proc/%d/fd/%d", pid, find->fd), &link))
		root_read(root, PATH_OF("proc/%d/" FINDER_LINKS "/%d", pid, find->fd), &link);
	bool known = kind_of(buf_text(&link), &find->kind);

	buf_free(&link);
	if (!known)
		return ENOENT;
	find->inode = 0;
	if (!fdinfo_read_path(root, PATH_OF("proc/%d/fdinfo/%d", pid, find->fd), &info) &&
	    info.form != FDINFO_OLD && info.value[FDINFO_INODE] != MISSING)
		find->inode = info.value[FDINFO_INODE];
	return 0;
}

int finder_check(struct finder *finder, pid_t pid, const struct find *find)
{
	const struct root *root = finder->root;
	struct find now = *find;
	int problem = root->real_proc ? identify_live(finder, root->proc_fd,
						      PATH_OF("%d/fd/%d", pid, find->fd), &now)
				      : identify_in_tree(root, pid, &now);

	return !problem && (now.kind != find->kind || now.inode != find->inode) ? ENOENT : problem;
}

static bool number_of(const char *name, int *number)
{
	uint64_t value;

	if (!scan_is_uint(name, &value) || value >= INT_MAX)
		return false;
	*number = (int)value;
	return true;
}

struct visit {
	struct finder *finder;
	pid_t pid;
};

static void visit_in_tree(void *context, const char *name)
{
	const struct visit *visit = context;
	struct find find;

	if (number_of(name, &find.fd) && !identify_in_tree(visit->finder->root, visit->pid, &find))
		visit->finder->found(visit->finder->context, &find);
}

/* The kernel makes an inode for each entry that it lists, so readdir()'s buffer is too large. */
static int walk_live(struct finder *finder, int dir, int *next)
{
	uint64_t entries[FINDER_SLICE * ENTRY_SIZE / sizeof(uint64_t)];
	long size = *next && lseek(dir, (off_t)*next + DOT_ENTRIES, SEEK_SET) < 0
			    ? -1
			    : syscall(SYS_getdents64, dir, entries, sizeof(entries));
	struct find find = { .fd = -1 };

	*next = 0;
	if (size < 0)
		return errno;
	for (long at = 0; at < size;) {
		const char *entry = (const char *)entries + at;
		const char *name = entry + offsetof(struct dirent64, d_name);
		unsigned short len;
		int problem = number_of(name, &find.fd) ? identify_live(finder, dir, name, &find)
							: ENOENT;

		if (problem == EACCES || problem == EPERM)
			return problem;
		if (!problem)
			finder->found(finder->context, &find);
		memcpy(&len, entry + offsetof(struct dirent64, d_reclen), sizeof(len));
		at += len;
	}
	if (size > (long)sizeof(entries) - ENTRY_LIMIT)
		*next = find.fd + 1;
	return 0;
}

int finder_walk(struct finder *finder, pid_t pid, int *next)
{
	const struct root *root = finder->root;
	struct visit visit = { finder, pid };

	if (!root->real_proc) {
		*next = 0;
		root_list(root, PATH_OF("proc/%d/" FINDER_LINKS, pid), visit_in_tree, &visit);
		return root_list(root, PATH_OF("proc/%d/fd", pid), visit_in_tree, &visit);
	}
	int dir = root_open_file(root, PATH_OF("proc/%d/fd", pid), O_RDONLY | O_DIRECTORY);

	if (dir < 0) {
		*next = 0;
		return -dir;
	}
	int problem = walk_live(finder, dir, next);

	close(dir);
	return problem;
}

static void note_mapping(struct finder *finder, const char *name, uint64_t inode)
{
	struct find find = { .fd = -1 };

	if (kind_of(name, &find.kind) && (find.inode = own_inode(finder, find.kind, inode)))
		finder->found(finder->context, &find);
}

/* RANGE MODE OFFSET DEVICE INODE NAME */
static void parse_mapping(void *finder, char *line)
{
	const char *mode = scan_word(&line) ? scan_word(&line) : NULL;
	uint64_t inode;

	if (mode && !strcmp(mode, "rw-s") && scan_word(&line) && scan_word(&line) &&
	    scan_uint(&line, &inode) && inode < MISSING)
		note_mapping(finder, scan_trim(line), inode);
}

/* Linux 6.11's struct procmap_query, which older headers lack. */
struct map_query {
	uint64_t size, query_flags, query_address;
	uint64_t start, end, flags, page_size, offset, inode;
	uint32_t device_major, device_minor, name_size, build_id_size;
	uint64_t name_address, build_id_address;
};

enum { QUERY_WRITABLE = 0x02, QUERY_SHARED = 0x08, QUERY_OR_NEXT = 0x10, QUERY_FILE = 0x20 };
#define MAP_QUERY _IOWR('f', 17, struct map_query)

/* Asks for the few mappings that matter, which spares the kernel printing all the others. */
static int query_mappings(struct finder *finder, int fd)
{
	char name[LINK_SIZE] = "";

	for (uint64_t address = 0;;) {
		struct map_query query = {
			.size = sizeof(query),
			.query_flags = QUERY_WRITABLE | QUERY_SHARED | QUERY_OR_NEXT | QUERY_FILE,
			.query_address = address,
			.name_size = sizeof(name),
			.name_address = (uintptr_t)name,
		};
		int failed = ioctl(fd, MAP_QUERY, &query);

		if (!failed) {
			note_mapping(finder, name, query.inode);
		} else if (errno == ENAMETOOLONG) {
			query.name_address = query.name_size = 0;
			failed = ioctl(fd, MAP_QUERY, &query);
		}
		if (failed)
			return errno == ENOENT || errno == ESRCH ? 0 : errno;
		address = query.end;
	}
}

int finder_mappings(struct finder *finder, pid_t pid)
{
	int fd = root_open_file(finder->root, PATH_OF("proc/%d/maps", pid), O_RDONLY);

	if (fd < 0)
		return -fd;
	bool query = finder->root->real_proc && !finder->cannot_query;
	int problem = query ? query_mappings(finder, fd) : 0;

	finder->cannot_query |= problem == ENOTTY;
	if (problem || !query)
		problem = lines_of_fd(fd, parse_mapping, finder);
	close(fd);
	return problem;
}

uint32_t finder_count(const struct root *root, pid_t pid)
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

pid_t finder_live_thread(const struct root *root, pid_t pid)
{
	struct thread_choice choice = { pid, pid };

	if (root->real_proc)
		root_list(root, PATH_OF("proc/%d/task", pid), offer_thread, &choice);
	return choice.chosen;
}
