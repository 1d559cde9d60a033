#include "lib/ledger.h"

#include <locale.h>
#include <pthread.h>
#include <setjmp.h>

#include "lib/intercept.h"

enum { FIRST_CAP = 256 };

struct ledger_entry {
	ledger_release *release; /* NULL in a free entry */
	uintptr_t handle;
	size_t size;
};

struct run {
	struct ledger *ledger;
	jmp_buf escape;
};

/* glibc would otherwise allocate this on first use after dlopen(), and abort if it could not. */
#ifdef __GLIBC__
#define PREALLOCATED __attribute__((tls_model("initial-exec")))
#else
#define PREALLOCATED
#endif

/* The library's only variable. It is NULL between calls. */
static _Thread_local struct run *running PREALLOCATED;

static size_t home_of(const struct ledger *ledger, uintptr_t handle)
{
	return (size_t)(handle * UINT64_C(0x9E3779B97F4A7C15) >> 32) & (ledger->cap - 1);
}

/* The thing's entry, or the free one where it would go. */
static struct ledger_entry *find(const struct ledger *ledger, ledger_release *release,
				 uintptr_t handle)
{
	for (size_t at = home_of(ledger, handle);; at = (at + 1) & (ledger->cap - 1)) {
		struct ledger_entry *entry = &ledger->entries[at];

		if (!entry->release || (entry->release == release && entry->handle == handle))
			return entry;
	}
}

static bool grow(struct ledger *ledger)
{
	struct ledger larger = { .count = ledger->count, .cap = MAX(ledger->cap * 2, FIRST_CAP) };

	larger.entries = REAL(calloc)(larger.cap, sizeof(*larger.entries));
	if (!larger.entries)
		return false;
	for (size_t i = 0; i < ledger->cap; i++) {
		const struct ledger_entry *entry = &ledger->entries[i];

		if (entry->release)
			*find(&larger, entry->release, entry->handle) = *entry;
	}
	REAL(free)(ledger->entries);
	*ledger = larger;
	return true;
}

void ledger_note(ledger_release *release, uintptr_t handle, size_t size)
{
	if (!running)
		return;
	struct ledger *ledger = running->ledger;

	if (ledger->count * 2 >= ledger->cap && !grow(ledger)) {
		release(handle, size);
		longjmp(running->escape, 1);
	}
	struct ledger_entry *entry = find(ledger, release, handle);

	ledger->count += !entry->release;
	*entry = (struct ledger_entry){ release, handle, size };
}

void ledger_forget(ledger_release *release, uintptr_t handle)
{
	if (!running || !running->ledger->count)
		return;
	struct ledger *ledger = running->ledger;
	size_t mask = ledger->cap - 1;
	size_t gap = (size_t)(find(ledger, release, handle) - ledger->entries);

	if (!ledger->entries[gap].release)
		return;
	/* An entry that was pushed past the gap moves back into it, or it would not be found. */
	for (size_t at = (gap + 1) & mask; ledger->entries[at].release; at = (at + 1) & mask) {
		size_t home = home_of(ledger, ledger->entries[at].handle);

		if (((at - home) & mask) >= ((at - gap) & mask)) {
			ledger->entries[gap] = ledger->entries[at];
			gap = at;
		}
	}
	ledger->entries[gap].release = NULL;
	ledger->count--;
}

void ledger_give_up(void)
{
	if (running)
		longjmp(running->escape, 1);
}

void ledger_clear(struct ledger *ledger)
{
	int cancellation;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
	for (size_t i = 0; i < ledger->cap; i++)
		if (ledger->entries[i].release)
			ledger->entries[i].release(ledger->entries[i].handle,
						   ledger->entries[i].size);
	REAL(free)(ledger->entries);
	*ledger = (struct ledger){ 0 };
	pthread_setcancelstate(cancellation, NULL);
}

static bool attempt(struct run *run, void (*work)(void *), void *argument)
{
	if (setjmp(run->escape))
		return false;
	work(argument);
	return true;
}

bool ledger_run(struct ledger *ledger, void (*work)(void *), void *argument)
{
	struct run run = { .ledger = ledger };
	locale_t locale = uselocale((locale_t)0);
	int cancellation;

	/* Every read is a cancellation point, and would leave the work half done. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
	running = &run;
	bool finished = attempt(&run, work, argument);

	running = NULL;
	if (!finished) {
		ledger_clear(ledger);
		/* It may have been cut off after untranslated_begin(). */
		uselocale(locale);
	}
	pthread_setcancelstate(cancellation, NULL);
	return finished;
}
