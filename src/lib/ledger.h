/*
 * The core takes memory without checking, and the program aborts when there is none. The library
 * must not, so it runs the core under a ledger of all that it holds: memory, descriptors, mappings.
 * When an allocation fails, the work is left where it stands and everything in the ledger is
 * released. Nothing half-made is ever looked at again.
 */
#ifndef DRILLTOP_LIB_LEDGER_H
#define DRILLTOP_LIB_LEDGER_H

#include "base/util.h"

/* Gives back one thing. Together with `handle`, it also tells that thing from any other. */
typedef void ledger_release(uintptr_t handle, size_t size);

/* A zeroed one is empty. */
struct ledger {
	struct ledger_entry *entries; /* a hash table */
	size_t count, cap;
};

/* Returns false if memory ran out. The ledger is then empty. Calls do not nest. */
bool ledger_run(struct ledger *ledger, void (*work)(void *), void *argument);
/* Releases all that it holds. Not for use inside ledger_run(). */
void ledger_clear(struct ledger *ledger);

/* These concern the ledger that this thread is running under, and do nothing if there is none. */
void ledger_note(ledger_release *release, uintptr_t handle, size_t size);
void ledger_forget(ledger_release *release, uintptr_t handle);
/* Makes ledger_run() return false. */
void ledger_give_up(void);

/* intercept.c: hands memory that was taken under a ledger to the library's caller. */
void ledger_disown(void *memory);

#endif
