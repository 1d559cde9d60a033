/*
 * For LD_PRELOAD: statx() of the path $HUNG_PATH gives no answer for 40 s, or until the file
 * $HUNG_WHILE is removed. So it is on a dead mount of a type that always asks its server.
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_NAPS = 2000, NAP_US = 20000 };

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int statx(int dir, const char *path, int flags, unsigned mask, struct statx *status)
{
	const char *hung = getenv("HUNG_PATH"), *flag = getenv("HUNG_WHILE");
	int naps = hung && flag && !strcmp(path, hung) ? MOST_NAPS : 0;

	while (naps-- && !access(flag, F_OK))
		usleep(NAP_US);
	return ((__typeof__(statx) *)dlsym(RTLD_NEXT, "statx"))(dir, path, flags, mask, status);
}
