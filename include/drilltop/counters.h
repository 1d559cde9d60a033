/*
 * Per-worker counters for a C11 or C++11 program, which drilltop finds by itself. There is nothing
 * to link and no global state. docs/counters.md has the layout, for writers in other languages.
 *
 *	struct drilltop_counters *counters = drilltop_counters_open(4);
 *
 * and then on each worker's own thread:
 *
 *	struct drilltop_worker *worker = drilltop_counters_join(counters, "0");
 *	drilltop_counters_add(worker, DRILLTOP_RX_DATAGRAMS, 1);
 *	drilltop_counters_leave(worker);
 *
 * No result needs checking: every function takes NULL, and a field of -1, and does nothing.
 * Define DRILLTOP_COUNTERS_DISABLE to compile it all away.
 *
 * SPDX-License-Identifier: MIT
 */
#ifndef DRILLTOP_COUNTERS_H
#define DRILLTOP_COUNTERS_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The counters that every worker has. */
enum {
	DRILLTOP_RX_DATAGRAMS,
	DRILLTOP_RX_RECEIVES,
	DRILLTOP_RX_ENOBUFS,
	DRILLTOP_RX_EXHAUSTED,
	DRILLTOP_TX_DATAGRAMS,
	DRILLTOP_TX_SENDS,
	DRILLTOP_TX_STALLS,
	DRILLTOP_SUBMISSIONS,
	DRILLTOP_COMPLETIONS,
	DRILLTOP_ENTERS,
	DRILLTOP_PARKS,
	DRILLTOP_WAKES,
	DRILLTOP_TIMERS_ARMED,
	DRILLTOP_TIMERS_FIRED,
	DRILLTOP_TIMERS_CANCELLED,
	DRILLTOP_STANDARD_FIELDS
};

enum {
	DRILLTOP_MAX_WORKERS = 4096,
	DRILLTOP_MAX_FIELDS = 64, /* with the standard ones */
	DRILLTOP_NAME_SIZE = 48   /* with the NUL */
};

enum drilltop_kind { DRILLTOP_COUNTER = 1, DRILLTOP_GAUGE = 2 };

/* One worker at one moment. Two of its values may be a few operations apart. */
struct drilltop_snapshot {
	char name[DRILLTOP_NAME_SIZE];
	uint32_t pid, tid;
	uint64_t values[DRILLTOP_MAX_FIELDS]; /* by field; a gauge is an int64_t */
};

struct drilltop_counters;
struct drilltop_worker;

/*
 * Makes room for `workers` workers at a time. If the kernel will not share the memory, counting
 * and snapshots still work. A child of fork() may go on to use it; exec() closes it.
 */
static inline struct drilltop_counters *drilltop_counters_open(unsigned workers);
/* 0 if drilltop can find the counters, or else the errno value that says why not. */
static inline int drilltop_counters_error(const struct drilltop_counters *counters);
/* For when this process's workers have stopped counting. */
static inline void drilltop_counters_close(struct drilltop_counters *counters);

/*
 * Gives every worker a further field, at any time and from any thread, and returns its number. The
 * name is a lower-case letter followed by more of them, digits and '_'. The same name gets the same
 * number. Returns -1 if the name is bad or of another kind, or if no number is left.
 */
static inline int drilltop_counters_register(struct drilltop_counters *counters, const char *name,
					     enum drilltop_kind kind);

/*
 * Makes the calling thread a worker, with every value at zero; NULL if there is no room. With no
 * name it is called by its number. Only one thread at a time may write to a worker, so a child of
 * fork() joins for itself.
 */
static inline struct drilltop_worker *drilltop_counters_join(struct drilltop_counters *counters,
							     const char *name);
static inline void drilltop_counters_leave(struct drilltop_worker *worker);

/* To lower a gauge, add a negative amount. */
static inline void drilltop_counters_add(struct drilltop_worker *worker, int field, int64_t amount);
static inline void drilltop_counters_set(struct drilltop_worker *worker, int field, int64_t value);

/* From any thread: copies worker `number`, counting from 0. False if there is none just now. */
static inline bool drilltop_counters_snapshot(const struct drilltop_counters *counters,
					      unsigned number, struct drilltop_snapshot *snapshot);
/* NULL if no field has that number. */
static inline const char *drilltop_counters_name(const struct drilltop_counters *counters,
						 int field);

/* The rest is the implementation. */

#ifdef DRILLTOP_COUNTERS_DISABLE

static inline struct drilltop_counters *drilltop_counters_open(unsigned workers)
{
	return (void)workers, (struct drilltop_counters *)NULL;
}

static inline int drilltop_counters_error(const struct drilltop_counters *counters)
{
	return (void)counters, ENOSYS;
}

static inline void drilltop_counters_close(struct drilltop_counters *counters)
{
	(void)counters;
}

static inline int drilltop_counters_register(struct drilltop_counters *counters, const char *name,
					     enum drilltop_kind kind)
{
	return (void)counters, (void)name, (void)kind, -1;
}

static inline struct drilltop_worker *drilltop_counters_join(struct drilltop_counters *counters,
							     const char *name)
{
	return (void)counters, (void)name, (struct drilltop_worker *)NULL;
}

static inline void drilltop_counters_leave(struct drilltop_worker *worker)
{
	(void)worker;
}

static inline void drilltop_counters_add(struct drilltop_worker *worker, int field, int64_t amount)
{
	(void)worker, (void)field, (void)amount;
}

static inline void drilltop_counters_set(struct drilltop_worker *worker, int field, int64_t value)
{
	(void)worker, (void)field, (void)value;
}

static inline bool drilltop_counters_snapshot(const struct drilltop_counters *counters,
					      unsigned number, struct drilltop_snapshot *snapshot)
{
	return (void)counters, (void)number, (void)snapshot, false;
}

static inline const char *drilltop_counters_name(const struct drilltop_counters *counters,
						 int field)
{
	return (void)counters, (void)field, (const char *)NULL;
}

#else

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The C library declares these two, and the constants below, only under a feature macro. */
extern long drilltop_libc_syscall(long number, ...) __asm__("syscall");
extern int drilltop_libc_kill(int pid, int number) __asm__("kill");

enum {
	DRILLTOP_MFD_FLAGS = 1 | 2, /* MFD_CLOEXEC, MFD_ALLOW_SEALING */
	DRILLTOP_MFD_NOEXEC_SEAL = 8,
	DRILLTOP_F_DUPFD_CLOEXEC = 1030,
	DRILLTOP_F_ADD_SEALS = 1033,
	DRILLTOP_SEALS = 1 | 2 | 4, /* F_SEAL_SEAL, F_SEAL_SHRINK, F_SEAL_GROW */
	DRILLTOP_SEAL_FUTURE_WRITE = 16
};

#define DRILLTOP_MEMFD_NAME "drilltop-counters"
#define DRILLTOP_MAGIC "DRILLTOP"

/* A `state` is one of these in its two lowest bits, and only ever rises. */
enum { DRILLTOP_FREE, DRILLTOP_CLAIMED, DRILLTOP_READY, DRILLTOP_STATES = 4 };
/* Some CPUs have lines of 128 bytes, and others fetch theirs in pairs. */
enum { DRILLTOP_LAYOUT_VERSION = 1, DRILLTOP_LINE_SIZE = 128 };

struct drilltop_header {
	char magic[8];
	uint32_t version, header_size;
	uint32_t field_offset, field_size, field_count;
	uint32_t worker_offset, worker_size, worker_count;
	uint32_t value_offset;
	uint32_t reserved[21];
};

struct drilltop_field {
	uint32_t state;
	uint32_t kind;
	uint32_t reserved[2];
	char name[DRILLTOP_NAME_SIZE];
};

struct drilltop_worker {
	uint32_t state;
	uint32_t pid, tid;
	uint32_t reserved;
	char name[DRILLTOP_NAME_SIZE];
	uint64_t reserved_too[8];
	uint64_t values[DRILLTOP_MAX_FIELDS] __attribute__((aligned(8)));
};

struct drilltop_counters {
	struct drilltop_header *header;
	struct drilltop_field *fields;
	struct drilltop_worker *workers;
	size_t size;
	unsigned worker_count;
	int fd, error;
};

/* Returns a descriptor of `size` zeros, or -1. */
static inline int drilltop_make_memfd(size_t size)
{
	static const char zeros[4096] = { 0 };
	struct rlimit limit;

	/* Passing this limit would raise SIGXFSZ. */
	if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur < size)
		return errno = EFBIG, -1;
	int fd = (int)drilltop_libc_syscall(SYS_memfd_create, DRILLTOP_MEMFD_NAME,
					    DRILLTOP_MFD_FLAGS | DRILLTOP_MFD_NOEXEC_SEAL);

	if (fd < 0 && errno == EINVAL) /* before Linux 6.3 */
		fd = (int)drilltop_libc_syscall(SYS_memfd_create, DRILLTOP_MEMFD_NAME,
						DRILLTOP_MFD_FLAGS);
	if (fd >= 0 && fd <= STDERR_FILENO) { /* A daemon reopens those. */
		int higher = fcntl(fd, DRILLTOP_F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

		close(fd);
		fd = higher;
	}
	/* A page that is allocated only when it is first counted in could raise SIGBUS. */
	while (fd >= 0 && size) {
		ssize_t done = write(fd, zeros, size < sizeof(zeros) ? size : sizeof(zeros));

		if (done > 0) {
			size -= (size_t)done;
		} else if (errno != EINTR) {
			close(fd);
			return -1;
		}
	}
	return fd;
}

/* Returns zeroed memory, which is shared if it can be. */
static inline void *drilltop_make_memory(struct drilltop_counters *counters)
{
	int fd = drilltop_make_memfd(counters->size);
	void *memory =
		fd < 0 ? MAP_FAILED
		       : mmap(NULL, counters->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (memory != MAP_FAILED &&
	    (!fcntl(fd, DRILLTOP_F_ADD_SEALS, DRILLTOP_SEALS | DRILLTOP_SEAL_FUTURE_WRITE) ||
	     !fcntl(fd, DRILLTOP_F_ADD_SEALS, DRILLTOP_SEALS))) {
		counters->fd = fd;
		return memory;
	}
	counters->error = errno;
	if (memory != MAP_FAILED)
		munmap(memory, counters->size);
	if (fd >= 0)
		close(fd);
	memory = aligned_alloc(DRILLTOP_LINE_SIZE, counters->size);
	return memory ? memset(memory, 0, counters->size) : NULL;
}

static inline struct drilltop_counters *drilltop_counters_open(unsigned workers)
{
	static const char *const names[DRILLTOP_STANDARD_FIELDS] = {
		"rx_datagrams", "rx_receives", "rx_enobufs",   "rx_exhausted", "tx_datagrams",
		"tx_sends",     "tx_stalls",   "submissions",  "completions",  "enters",
		"parks",        "wakes",       "timers_armed", "timers_fired", "timers_cancelled",
	};
	const size_t worker_offset = sizeof(struct drilltop_header) +
				     DRILLTOP_MAX_FIELDS * sizeof(struct drilltop_field);
	struct drilltop_counters *counters =
		(struct drilltop_counters *)calloc(1, sizeof(*counters));

	if (!counters)
		return NULL;
	counters->worker_count =
		workers < DRILLTOP_MAX_WORKERS ? workers : (unsigned)DRILLTOP_MAX_WORKERS;
	counters->size = worker_offset + counters->worker_count * sizeof(struct drilltop_worker);
	struct drilltop_header *header = (struct drilltop_header *)drilltop_make_memory(counters);

	if (!header) {
		free(counters);
		return NULL;
	}
	counters->header = header;
	counters->fields = (struct drilltop_field *)(void *)(header + 1);
	counters->workers =
		(struct drilltop_worker *)(void *)(counters->fields + DRILLTOP_MAX_FIELDS);
	for (int i = 0; i < DRILLTOP_STANDARD_FIELDS; i++)
		drilltop_counters_register(counters, names[i], DRILLTOP_COUNTER);
	memcpy(header->magic, DRILLTOP_MAGIC, sizeof(header->magic));
	header->header_size = header->field_offset = sizeof(*header);
	header->field_size = sizeof(struct drilltop_field);
	header->field_count = DRILLTOP_MAX_FIELDS;
	header->worker_offset = (uint32_t)worker_offset;
	header->worker_size = sizeof(struct drilltop_worker);
	header->worker_count = counters->worker_count;
	header->value_offset = offsetof(struct drilltop_worker, values);
	__atomic_store_n(&header->version, DRILLTOP_LAYOUT_VERSION, __ATOMIC_RELEASE);
	return counters;
}

static inline int drilltop_counters_error(const struct drilltop_counters *counters)
{
	return counters ? counters->error : ENOMEM;
}

static inline void drilltop_counters_close(struct drilltop_counters *counters)
{
	if (!counters)
		return;
	if (counters->error) {
		free(counters->header);
	} else {
		munmap(counters->header, counters->size);
		close(counters->fd);
	}
	free(counters);
}

static inline bool drilltop_claim(uint32_t *state, uint32_t from, uint32_t to)
{
	return __atomic_compare_exchange_n(state, &from, to, false, __ATOMIC_ACQ_REL,
					   __ATOMIC_ACQUIRE);
}

/* Waits for whoever is filling in the field, but not for good: that process may have died. */
static inline bool drilltop_await_field(const struct drilltop_field *field)
{
	for (int tries = 0; tries < 100000; tries++, sched_yield())
		if (__atomic_load_n(&field->state, __ATOMIC_ACQUIRE) == DRILLTOP_READY)
			return true;
	return false;
}

static inline int drilltop_counters_register(struct drilltop_counters *counters, const char *name,
					     enum drilltop_kind kind)
{
	if (!counters || !name || *name < 'a' || *name > 'z' ||
	    strlen(name) >= DRILLTOP_NAME_SIZE ||
	    name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")])
		return -1;
	for (int i = 0; i < DRILLTOP_MAX_FIELDS; i++) {
		struct drilltop_field *field = &counters->fields[i];

		if (drilltop_claim(&field->state, DRILLTOP_FREE, DRILLTOP_CLAIMED)) {
			field->kind = (uint32_t)kind;
			memcpy(field->name, name, strlen(name) + 1);
			__atomic_store_n(&field->state, DRILLTOP_READY, __ATOMIC_RELEASE);
			return i;
		}
		if (drilltop_await_field(field) && !strcmp(field->name, name))
			return field->kind == (uint32_t)kind ? i : -1;
	}
	return -1;
}

/* Takes a free block, or with `orphans` that of a process which ended without leaving. */
static inline bool drilltop_claim_worker(struct drilltop_worker *worker, bool orphans)
{
	uint32_t state = __atomic_load_n(&worker->state, __ATOMIC_ACQUIRE);
	int pid = (int)__atomic_load_n(&worker->pid, __ATOMIC_RELAXED);

	if (state % DRILLTOP_STATES == DRILLTOP_FREE)
		return !orphans && drilltop_claim(&worker->state, state, state + DRILLTOP_CLAIMED);
	return orphans && state % DRILLTOP_STATES == DRILLTOP_READY && drilltop_libc_kill(pid, 0) &&
	       errno == ESRCH && drilltop_claim(&worker->state, state, state + DRILLTOP_STATES - 1);
}

static inline struct drilltop_worker *drilltop_counters_join(struct drilltop_counters *counters,
							     const char *name)
{
	unsigned count = counters ? counters->worker_count : 0;

	for (unsigned i = 0; i < 2 * count; i++) {
		unsigned number = i < count ? i : i - count;
		struct drilltop_worker *worker = &counters->workers[number];
		char text[DRILLTOP_NAME_SIZE] = { 0 };

		if (!drilltop_claim_worker(worker, i >= count))
			continue;
		/* A reader that sees any of the stores below must see the claim too. */
		__atomic_thread_fence(__ATOMIC_RELEASE);
		if (!name || !*name)
			snprintf(text, sizeof(text), "%u", number);
		for (int at = 0; name && name[at] && at < DRILLTOP_NAME_SIZE - 1; at++)
			text[at] = name[at];
		for (int at = 0; at < DRILLTOP_NAME_SIZE; at++)
			__atomic_store_n(&worker->name[at], text[at], __ATOMIC_RELAXED);
		for (int field = 0; field < DRILLTOP_MAX_FIELDS; field++)
			drilltop_counters_set(worker, field, 0);
		__atomic_store_n(&worker->pid, (uint32_t)getpid(), __ATOMIC_RELAXED);
		__atomic_store_n(&worker->tid, (uint32_t)drilltop_libc_syscall(SYS_gettid),
				 __ATOMIC_RELAXED);
		__atomic_fetch_add(&worker->state, 1, __ATOMIC_RELEASE);
		return worker;
	}
	return NULL;
}

static inline void drilltop_counters_leave(struct drilltop_worker *worker)
{
	if (worker)
		__atomic_fetch_add(&worker->state, DRILLTOP_STATES - DRILLTOP_READY,
				   __ATOMIC_RELEASE);
}

/* With one writer, a load and a store do what would otherwise take a locked instruction. */
static inline void drilltop_counters_add(struct drilltop_worker *worker, int field, int64_t amount)
{
	if (worker && (unsigned)field < DRILLTOP_MAX_FIELDS)
		__atomic_store_n(&worker->values[field],
				 __atomic_load_n(&worker->values[field], __ATOMIC_RELAXED) +
					 (uint64_t)amount,
				 __ATOMIC_RELAXED);
}

static inline void drilltop_counters_set(struct drilltop_worker *worker, int field, int64_t value)
{
	if (worker && (unsigned)field < DRILLTOP_MAX_FIELDS)
		__atomic_store_n(&worker->values[field], (uint64_t)value, __ATOMIC_RELAXED);
}

static inline bool drilltop_counters_snapshot(const struct drilltop_counters *counters,
					      unsigned number, struct drilltop_snapshot *snapshot)
{
	if (!counters || number >= counters->worker_count)
		return false;
	const struct drilltop_worker *worker = &counters->workers[number];
	uint32_t state = __atomic_load_n(&worker->state, __ATOMIC_ACQUIRE);

	for (int at = 0; at < DRILLTOP_NAME_SIZE; at++)
		snapshot->name[at] = __atomic_load_n(&worker->name[at], __ATOMIC_RELAXED);
	snapshot->pid = __atomic_load_n(&worker->pid, __ATOMIC_RELAXED);
	snapshot->tid = __atomic_load_n(&worker->tid, __ATOMIC_RELAXED);
	for (int field = 0; field < DRILLTOP_MAX_FIELDS; field++)
		snapshot->values[field] = __atomic_load_n(&worker->values[field], __ATOMIC_RELAXED);
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return state % DRILLTOP_STATES == DRILLTOP_READY &&
	       state == __atomic_load_n(&worker->state, __ATOMIC_RELAXED);
}

static inline const char *drilltop_counters_name(const struct drilltop_counters *counters,
						 int field)
{
	if (!counters || (unsigned)field >= DRILLTOP_MAX_FIELDS ||
	    __atomic_load_n(&counters->fields[field].state, __ATOMIC_ACQUIRE) != DRILLTOP_READY)
		return NULL;
	return counters->fields[field].name;
}

#endif
#endif
