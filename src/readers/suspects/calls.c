#include "readers/suspects/calls.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/scan.h"
#include "readers/fds/fd_dir.h"

/* The calls whose first arguments say which file they are about. */
static const char by_descriptor[] =
	"read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 fsync fdatasync "
	"syncfs fallocate ftruncate getdents64 fstatfs ioctl flock fcntl fcntl64 recvfrom recvmsg "
	"recvmmsg sendto sendmsg sendmmsg accept accept4 connect";
static const char by_name[] = "open stat lstat access mkdir rename unlink statfs chdir umount2";
static const char by_directory_and_name[] =
	"newfstatat openat openat2 statx faccessat mkdirat unlinkat renameat2";

static bool scan_argument(const char **cursor, uint64_t *value)
{
	enum { MOST_DIGITS = 16 };

	if (strncmp(*cursor, " 0x", 3) != 0)
		return false;
	size_t digits = strspn(*cursor + 3, "0123456789abcdef");

	*value = strtoull(*cursor, NULL, 16);
	*cursor += 3 + digits;
	return digits && digits <= MOST_DIGITS;
}

/*
 * A 32-bit program has other numbers for its calls, and the file does not say which it has. Its
 * stack and its code both lie in the first 4 GiB, whereas a 64-bit program's stack does not.
 */
static bool has_our_numbers(uint64_t stack, uint64_t code)
{
	bool is_wide = (stack | code) > UINT32_MAX;

	return stack && is_wide == (UINTPTR_MAX > UINT32_MAX);
}

/* The number, and then as "0x3" six arguments, the stack pointer and the program counter. */
struct call call_parse(const char *text)
{
	enum { MOST_DIGITS = 9 };
	size_t digits = strspn(text, "0123456789");
	const char *cursor = text + digits;
	struct call call = { 0 };
	uint64_t stack, code;
	bool whole = digits && digits <= MOST_DIGITS;

	for (int i = 0; whole && i < CALL_ARGUMENTS; i++)
		whole = scan_argument(&cursor, &call.arguments[i]);
	whole = whole && scan_argument(&cursor, &stack) && scan_argument(&cursor, &code);
	if (!whole || *cursor != '\n' || !has_our_numbers(stack, code))
		return (struct call){ 0 };
	unsigned long number = strtoul(text, NULL, 10);

	for (const struct call_name *known = call_names; *known->name && !call.name; known++)
		if (known->number == number)
			call.name = known->name;
	return call;
}

bool call_is(const struct call *call, const char *names)
{
	if (!call->name)
		return false;
	size_t len = strlen(call->name);

	for (const char *at = names; (at = strstr(at, call->name)); at += len)
		if ((at == names || at[-1] == ' ') && (!at[len] || at[len] == ' '))
			return true;
	return false;
}

int call_descriptor(const struct call *call)
{
	return call_is(call, by_descriptor) ? MAX((int)call->arguments[0], -1) : -1;
}

int call_read(const struct thread_at *thread, struct call *call, struct buf *text)
{
	int problem = root_read(thread->root, THREAD_FILE(thread, "syscall"), text);

	*call = call_parse(problem ? "" : text->data);
	return problem;
}

int call_read_wchan(const struct thread_at *thread, char *wchan, size_t size, struct buf *text)
{
	int problem = root_read(thread->root, THREAD_FILE(thread, "wchan"), text);

	snprintf(wchan, size, "%s", problem || *text->data == '0' ? "" : scan_trim(text->data));
	return problem;
}

size_t call_read_memory(const struct thread_at *thread, uint64_t address, void *out, size_t size)
{
	int memory = thread->root->real_proc && address <= INT64_MAX
			     ? root_open_file(thread->root, THREAD_FILE(thread, "mem"), O_RDONLY)
			     : -1;

	if (memory < 0)
		return 0;
	ssize_t len = pread(memory, out, size, (off_t)address);

	close(memory);
	return (size_t)MAX(len, 0);
}

/* Leaves in `path` the whole of a name that starts from a directory, unless it is whole already. */
static bool resolve_name(const struct thread_at *thread, int directory, const char *name,
			 struct buf *path)
{
	buf_truncate(path, 0);
	if (*name != '/') {
		int problem =
			directory == AT_FDCWD
				? root_read_link(thread->root, THREAD_FILE(thread, "cwd"), path)
				: fd_dir_target(thread->root, NULL, thread->tid, directory, path);

		if (problem)
			return false;
		buf_puts(path, *name && path->len > 1 ? "/" : "");
	}
	buf_puts(path, name);
	return true;
}

bool call_read_file(const struct thread_at *thread, const struct call *call, struct buf *file)
{
	bool has_directory = call_is(call, by_directory_and_name);
	int fd = call_descriptor(call);
	char name[PATH_MAX];

	if (fd >= 0)
		return !fd_dir_target(thread->root, NULL, thread->tid, fd, file);
	if (!has_directory && !call_is(call, by_name))
		return false;
	size_t len = call_read_memory(thread, call->arguments[has_directory], name, sizeof(name));

	return len && memchr(name, '\0', len) &&
	       resolve_name(thread, has_directory ? (int)call->arguments[0] : AT_FDCWD, name, file);
}
