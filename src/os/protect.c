#include "os/protect.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "os/file.h"

/* A sanitizer's shadow memory is no part of what is worth keeping. */
#ifdef __SANITIZE_ADDRESS__
enum { SANITIZED = true };
#else
enum { SANITIZED = false };
#endif

#define OOM_SCORE_PATH "/proc/self/oom_score_adj"
/* The OOM killer overlooks a tenth of the memory in our size. Beyond that, we are fair game. */
#define OOM_DISCOUNT "-100"

static bool is_over_a_tenth_of_memory(size_t bytes)
{
	return bytes / (size_t)sysconf(_SC_PAGESIZE) > (size_t)sysconf(_SC_PHYS_PAGES) / 10;
}

/*
 * Under a limit on locked memory, allocations would begin to fail. With the limit at zero, the
 * kernel agrees only if no limit applies to us. Pages that are never used are not brought in.
 */
static void lock_memory(bool future_too)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_MEMLOCK, &limit))
		return;
	if (limit.rlim_cur != RLIM_INFINITY &&
	    setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 0, limit.rlim_max }))
		return;
	mlockall(MCL_CURRENT | MCL_ONFAULT | (future_too ? MCL_FUTURE : 0));
	setrlimit(RLIMIT_MEMLOCK, &limit);
}

static bool has_usual_oom_score(void)
{
	char text[8] = "";
	int fd = open(OOM_SCORE_PATH, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return false;
	bool usual = read(fd, text, sizeof(text) - 1) > 0 && !strcmp(text, "0\n");

	close(fd);
	return usual;
}

static bool set_oom_score(const char *text)
{
	int fd = open(OOM_SCORE_PATH, O_WRONLY | O_CLOEXEC);

	if (fd < 0)
		return false;
	bool set = !file_write_all(fd, text, strlen(text));

	close(fd);
	return set;
}

static void reset_oom_score(void)
{
	set_oom_score("0");
}

void protect_from_shortage(size_t history)
{
	if (!SANITIZED)
		lock_memory(!is_over_a_tenth_of_memory(history));
	/* Any other score is someone's choice. A child inherits the score, though not the locks. */
	if (has_usual_oom_score() && set_oom_score(OOM_DISCOUNT))
		pthread_atfork(NULL, NULL, reset_oom_score);
}
