#include "os/root.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>
#if HAVE_LINUX_OPENAT2_H
#include <linux/openat2.h>
#endif

#include "base/mem.h"
#include "base/scan.h"
#include "os/descriptor.h"

/* Far above any kernel file; it stops a sysroot's link to an endless device. */
enum { FILE_LIMIT = 64 << 20, READ_SIZE = 4096, KEPT_LIMIT = 24 };

struct kept_reads {
	int shortage; /* see root_take_shortage() */
	size_t count, limit;
	struct {
		const char *path;
		int fd;
	} files[KEPT_LIMIT];
};

static const char proc_prefix[] = "proc/";

/* /proc may have been mounted in an outer PID namespace, where we have another number too. */
static bool proc_is_ours(const struct root *root)
{
	struct buf status = { 0 };
	bool ours = false;

	if (!root_read(root, "proc/self/status", &status)) {
		const char *label = strstr(status.data, "\nNSpid:") ? "\nNSpid:" : "\nPid:";
		uint64_t pids[2];

		ours = scan_labelled(status.data, label, pids, 2) == 1 &&
		       pids[0] == (uint64_t)getpid();
	}
	buf_free(&status);
	return ours;
}

bool root_open(struct root *root, const char *path, struct error *error)
{
	*root = (struct root){ .path = path ? mem_string(path) : NULL, .proc_fd = -1 };
	root->fd = descriptor_opened(open(path ? path : "/", O_PATH | O_DIRECTORY | O_CLOEXEC));
	if (root->fd < 0) {
		error_set(error, _("cannot open '%s': %s"), path ? path : "/", strerror(errno));
		root_close(root);
		return false;
	}
	root->proc_fd = root_open_file(root, "proc", O_PATH | O_DIRECTORY);
	root->real_proc = root_is_procfs(root, "proc");

	int stat_fd = root_open_file(root, "proc/stat", O_RDONLY);

	if (stat_fd < 0) {
		error_set(error, _("cannot read '%s/proc/stat': %s"), path ? path : "",
			  strerror(-stat_fd));
		root_close(root);
		return false;
	}
	close(stat_fd);
	root->own_pids = !path && root->real_proc && proc_is_ours(root);
	return true;
}

bool root_copy(struct root *to, const struct root *from)
{
	*to = *from;
	to->path = from->path ? mem_string(from->path) : NULL;
	to->kept = NULL;
	to->fd = descriptor_opened(fcntl(from->fd, F_DUPFD_CLOEXEC, 0));
	to->proc_fd = to->fd < 0 ? -1 : descriptor_opened(fcntl(from->proc_fd, F_DUPFD_CLOEXEC, 0));
	return to->proc_fd >= 0;
}

void root_close(struct root *root)
{
	if (root->fd >= 0)
		close(root->fd);
	if (root->proc_fd >= 0)
		close(root->proc_fd);
	for (size_t i = 0; root->kept && i < root->kept->count; i++)
		close(root->kept->files[i].fd);
	free(root->kept);
	free(root->path);
	*root = (struct root){ .fd = -1, .proc_fd = -1 };
}

static int open_in_sysroot(const struct root *root, const char *path, int flags)
{
	/* A FIFO in a tree must not hang us. */
	if (!(flags & O_PATH))
		flags |= O_NONBLOCK | O_NOCTTY;
#if HAVE_LINUX_OPENAT2_H && defined(SYS_openat2)
	struct open_how how = { .flags = (uint64_t)flags, .resolve = RESOLVE_IN_ROOT };
	int fd, tries = 0;

	/* EAGAIN: something was renamed or mounted while ".." was being followed. */
	do
		fd = (int)syscall(SYS_openat2, root->fd, path, &how, sizeof(how));
	while (fd < 0 && errno == EAGAIN && ++tries < 8);
	/* Kernels before 5.6 lack the call, and older seccomp profiles refuse it. */
	if (fd >= 0 || (errno != ENOSYS && errno != EPERM))
		return fd;
#endif
	return openat(root->fd, path, flags);
}

int root_open_file(const struct root *root, const char *path, int flags)
{
	int fd;

	flags |= O_CLOEXEC;
	if (root->real_proc && !strncmp(path, proc_prefix, strlen(proc_prefix)))
		fd = openat(root->proc_fd, path + strlen(proc_prefix), flags);
	else if (root->path)
		fd = open_in_sysroot(root, path, flags);
	else
		fd = openat(root->fd, path, flags);
	if (fd < 0 && root->kept && (errno == EMFILE || errno == ENFILE))
		root->kept->shortage = errno;
	return fd < 0 ? -errno : descriptor_opened(fd);
}

int root_take_shortage(const struct root *root)
{
	if (!root->kept)
		return 0;
	int problem = root->kept->shortage;

	root->kept->shortage = 0;
	return problem;
}

/* pread() lets a thread be cancelled, which none of ours is, for two atomic operations a call. */
static ssize_t read_at(int fd, void *to, size_t size, size_t offset)
{
#ifdef __LP64__
	return syscall(SYS_pread64, fd, to, size, offset);
#else
	return pread(fd, to, size, (off_t)offset);
#endif
}

int root_read_fd(int fd, struct buf *out, size_t limit, bool at_once)
{
	buf_truncate(out, 0);
	while (out->len < limit) {
		char *room = buf_room(out, READ_SIZE);
		size_t want = MIN(out->cap - out->len - 1, limit - out->len);
		ssize_t got = read_at(fd, room, want, out->len);

		if (got < 0 && errno == EINTR)
			continue;
		if (got < 0) {
			buf_truncate(out, 0);
			return errno;
		}
		buf_commit(out, (size_t)got);
		if (got == 0 || (at_once && (size_t)got < want))
			break;
	}
	return 0;
}

int root_read(const struct root *root, const char *path, struct buf *out)
{
	int fd = root_open_file(root, path, O_RDONLY);

	if (fd < 0) {
		buf_truncate(out, 0);
		buf_add(out, "", 0);
		return -fd;
	}
	int problem = root_read_fd(fd, out, FILE_LIMIT, false);

	close(fd);
	return problem ? problem : out->len < FILE_LIMIT ? 0 : EFBIG;
}

void root_keep_files(struct root *root)
{
	if (root->path || root->kept)
		return;
	root->kept = mem_zero(1, sizeof(*root->kept));
	/* Under a low limit, they would take the descriptors that the other reads need. */
	root->kept->limit = sysconf(_SC_OPEN_MAX) >= 4L * KEPT_LIMIT ? KEPT_LIMIT : 0;
}

int root_read_often(const struct root *root, const char *path, struct buf *out)
{
	struct kept_reads *kept = root->kept;
	size_t i = 0;

	while (kept && i < kept->count && kept->files[i].path != path)
		i++;
	if (!kept || i == kept->limit)
		return root_read(root, path, out);
	if (i == kept->count) {
		kept->files[i].path = path;
		kept->files[i].fd = root_open_file(root, path, O_RDONLY);
		if (kept->files[i].fd < 0)
			return root_read(root, path, out);
		kept->count++;
	}
	if (!root_read_fd(kept->files[i].fd, out, FILE_LIMIT, false) && out->len < FILE_LIMIT)
		return 0;
	close(kept->files[i].fd);
	kept->files[i] = kept->files[--kept->count];
	return root_read(root, path, out);
}

bool root_read_uint(const struct root *root, const char *path, uint64_t *value)
{
	struct buf text = { 0 };
	bool ok = !root_read(root, path, &text) && scan_is_uint(scan_trim(text.data), value);

	buf_free(&text);
	return ok;
}

int root_read_link(const struct root *root, const char *path, struct buf *out)
{
	int fd = root_open_file(root, path, O_PATH | O_NOFOLLOW);

	buf_truncate(out, 0);
	char *room = buf_room(out, PATH_MAX);

	if (fd < 0)
		return -fd;
	ssize_t len = readlinkat(fd, "", room, PATH_MAX);
	int problem = len < 0 ? errno : 0;

	buf_commit(out, (size_t)MAX(len, 0));
	close(fd);
	return problem;
}

const char *root_net_directory(const struct root *root)
{
	return root->path && root->real_proc ? "proc/1/net" : "proc/net";
}

bool root_exists(const struct root *root, const char *path)
{
	int fd = root_open_file(root, path, O_PATH | O_NOFOLLOW);

	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

bool root_is_procfs(const struct root *root, const char *path)
{
	struct statfs filesystem;
	int fd = root_open_file(root, path, O_PATH);
	bool is = fd >= 0 && !fstatfs(fd, &filesystem) && filesystem.f_type == PROC_SUPER_MAGIC;

	if (fd >= 0)
		close(fd);
	return is;
}

int root_owner(const struct root *root, const char *path, uint64_t *uid)
{
	struct stat status;

	if (fstatat(root->proc_fd, path + strlen(proc_prefix), &status, 0))
		return errno;
	*uid = status.st_uid;
	return 0;
}

int root_list(const struct root *root, const char *path, void (*visit)(void *, const char *),
	      void *context)
{
	int fd = root_open_file(root, path, O_RDONLY | O_DIRECTORY);

	if (fd < 0)
		return -fd;
	DIR *dir = fdopendir(fd);
	struct dirent *entry;

	if (!dir) {
		close(fd);
		return ENOMEM;
	}
	for (errno = 0; (entry = readdir(dir)); errno = 0)
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			visit(context, entry->d_name);
	int problem = errno;

	closedir(dir);
	return problem;
}

static void count_entry(void *count, const char *name)
{
	(void)name;
	++*(uint64_t *)count;
}

int root_count(const struct root *root, const char *path, uint64_t *entries)
{
	*entries = 0;
	return root_list(root, path, count_entry, entries);
}

const char *root_format_path(char *path, size_t size, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	/* A cut path could name another file; an empty one names none. */
	if (vsnprintf(path, size, format, args) >= (int)size)
		path[0] = '\0';
	va_end(args);
	return path;
}
