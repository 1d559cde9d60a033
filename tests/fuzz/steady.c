/*
 * An input must take the same path on every machine, or two runs with one seed would part. So the
 * clocks move only as they are read, chance is fixed, and directories are listed by name.
 */
#include <dirent.h>
#include <stdatomic.h>
#include <string.h>

#include "fuzz.h"
#include "os/words.h"

int64_t fuzz_clock_boot(void) WRAPS(clock_boot);
int64_t fuzz_clock_wall(void) WRAPS(clock_wall);
int64_t fuzz_clock_thread(void) WRAPS(clock_thread);
ssize_t fuzz_getrandom(void *to, size_t size, unsigned flags) WRAPS(getrandom);
struct dirent *fuzz_readdir(DIR *dir) WRAPS(readdir);
int fuzz_closedir(DIR *dir) WRAPS(closedir);
struct dirent *real_readdir(DIR *dir) REAL(readdir);
int real_closedir(DIR *dir) REAL(closedir);
enum words_result fuzz_words_expand(const char *command, struct buf *words) WRAPS(words_expand);
enum words_result real_words_expand(const char *command, struct buf *words) REAL(words_expand);

/* What is done here depends on the file system, so the fuzzer must not see it. */
#define UNSEEN __attribute__((no_sanitize("coverage")))

static _Atomic int64_t elapsed;

void fuzz_reset_clocks(void)
{
	elapsed = 0;
}

int64_t fuzz_clock_thread(void)
{
	return atomic_fetch_add(&elapsed, 1000);
}

int64_t fuzz_clock_boot(void)
{
	return 1000 * NS_PER_SEC + fuzz_clock_thread();
}

int64_t fuzz_clock_wall(void)
{
	return 1767225600 * NS_PER_SEC + fuzz_clock_thread();
}

ssize_t fuzz_getrandom(void *to, size_t size, unsigned flags)
{
	(void)flags;
	memset(to, 0x5a, size);
	return (ssize_t)size;
}

/* What could expand to this machine's files, or to our arguments or variables, stays one word. */
enum words_result fuzz_words_expand(const char *command, struct buf *words)
{
	bool varies = strpbrk(command, "/~*@0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") ||
		      strstr(command, "$$");

	/* Under ASan, a fork for the default command would take most of a run's time. */
	if (!varies && strcmp(command, "ssh") != 0)
		return real_words_expand(command, words);
	buf_add(words, command, strlen(command) + 1);
	return WORDS_OK;
}

/* The entry that was last given of each directory that is being listed. */
static struct listing {
	DIR *dir;
	struct dirent last;
} listings[16];

UNSEEN static struct listing *listing_of(const DIR *dir)
{
	for (size_t i = 0; i < COUNT_OF(listings); i++)
		if (listings[i].dir == dir)
			return &listings[i];
	return NULL;
}

/* The trees are small, so it reads all of the directory for each entry. */
UNSEEN struct dirent *fuzz_readdir(DIR *dir)
{
	struct listing *listing = listing_of(dir) ? listing_of(dir) : listing_of(NULL);
	struct dirent next = { 0 };

	REQUIRE(listing);
	listing->dir = dir;
	rewinddir(dir);
	for (const struct dirent *entry; (entry = real_readdir(dir));)
		if (strcmp(entry->d_name, listing->last.d_name) > 0 &&
		    (!*next.d_name || strcmp(entry->d_name, next.d_name) < 0))
			memcpy(&next, entry,
			       offsetof(struct dirent, d_name) + strlen(entry->d_name) + 1);
	if (!*next.d_name)
		return NULL;
	listing->last = next;
	return &listing->last;
}

UNSEEN int fuzz_closedir(DIR *dir)
{
	struct listing *listing = listing_of(dir);

	if (listing)
		*listing = (struct listing){ 0 };
	return real_closedir(dir);
}
