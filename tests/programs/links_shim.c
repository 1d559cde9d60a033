/*
 * For LD_PRELOAD: the links in $HUNG_DIRECTORY give no answer for 40 s, or until the file
 * $HUNG_WHILE is removed. So it is when an exec hangs just after the process's stat was read.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_HOLD_MS = 40000, NAP_MS = 20 };

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
ssize_t readlinkat(int dir, const char *path, char *target, size_t size)
{
	__typeof__(readlinkat) *real = (__typeof__(readlinkat) *)dlsym(RTLD_NEXT, "readlinkat");
	const char *directory = getenv("HUNG_DIRECTORY"), *flag = getenv("HUNG_WHILE");
	char link[PATH_MAX], full[PATH_MAX];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", dir);
	ssize_t len = real(AT_FDCWD, link, full, sizeof(full) - 1);

	if (len < 0 || !directory || !flag)
		return real(dir, path, target, size);
	snprintf(full + len, sizeof(full) - (size_t)len, "/%s", path);
	if (!strncmp(full, directory, strlen(directory)))
		for (int waited = 0; waited < LONGEST_HOLD_MS && !access(flag, F_OK);
		     waited += NAP_MS)
			usleep(NAP_MS * 1000);
	return real(dir, path, target, size);
}
