#include "readers/uring/ring.h"

#include <errno.h>

#include "model/freshness.h"
#include "model/roster.h"
#include "readers/uring/release.h"
#include "readers/uring/ring_fields.h"
#include "readers/uring/ring_read.h"

/* In microseconds. A running thread's time is brought up to date only at timer ticks. */
enum { POLLER_SLACK = 20000 };

struct ring {
	uint64_t key; /* 0 in a free slot */
	struct ring_reader reader;
	uint64_t counted[2];    /* submissions and completions, as of the last reading */
	uint64_t overflow;      /* the same */
	uint64_t poller;        /* the kernel's number for its polling thread, once seen */
	uint64_t workers_of;    /* the ID of the origin whose threads were counted */
	int64_t skipped_at;     /* the last time that it was taken to be idle */
	const char *stale;      /* or NULL */
	bool settled;           /* the last reading showed no change */
	bool asks_about_poller; /* its process has a polling thread that no ring has owned up to */

	/* In this frame. */
	struct holder *owner, *opener; /* its oldest holder, and the oldest with a descriptor */
	struct find find;              /* the opener's */
	bool ran, searching, unsafe;   /* any holder */
};

struct rings {
	struct group_ref groups[RING_GROUPS];
	struct origins *origins;
	const struct table *sums; /* the `uring` table */
	struct roster roster;
	ARRAY(struct ring) all; /* by slot */
	ARRAY(uint32_t) owned;  /* slots, with those of one owner together */
	struct ring_reads reads;
	struct uring_release release;
	bool release_known;
	struct buf text;
};

void ring_declare(struct schema *schema, const char *reader)
{
	schema_add_table(schema, &ring_table);
	for (int i = 0; i < RING_GROUPS; i++)
		schema_add_group(schema, reader, &ring_groups[i]);
}

struct rings *ring_open(struct store *store, struct origins *origins)
{
	struct rings *rings = mem_zero(1, sizeof(*rings));

	for (int i = 0; i < RING_GROUPS; i++)
		rings->groups[i] = group_of(store, &ring_groups[i]);
	rings->origins = origins;
	rings->sums = store_table(store, "uring");
	return rings;
}

void ring_close(struct rings *rings)
{
	for (size_t i = 0; i < rings->all.count; i++)
		ring_read_close(&rings->all.at[i].reader, &rings->reads);
	roster_free(&rings->roster);
	free(rings->all.at);
	free(rings->owned.at);
	buf_free(&rings->text);
	free(rings);
}

/* Once in a frame. Threads are followed only from one frame to the next. */
static const struct iothreads *follow_threads(struct rings *rings, struct holder *holder)
{
	const struct sample *sample = rings->reads.sample;
	struct iothreads *threads = &holder->iothreads;
	uint32_t frame = sample->store->frame;

	if (threads->known && threads->frame == frame)
		return threads;
	/* Where it is a matter of safety, the list must be newer than any ring that was found. */
	if (rings->release.polled_is_unsafe)
		iothreads_read(threads, sample->root, sample_slow_pool(sample), holder->pid, 0,
			       &rings->text);
	else if (holder->ran_in == frame || threads->frame + 1 != frame)
		iothreads_read(threads, sample->root, sample_slow_pool(sample), holder->pid,
			       holder->thread_count, &rings->text);
	threads->frame = frame;
	threads->read_at = sample_time(sample);
	return threads;
}

static void claim(struct rings *rings, struct holder *holder, const struct holding *holding)
{
	uint32_t slot = roster_claim(&rings->roster, rings->groups->table, holding->key);
	bool first = slot != NONE;

	if (!first)
		slot = map_get(&rings->roster.slot_of, holding->key);
	while (rings->all.count <= slot)
		ARRAY_PUSH(rings->all, (struct ring){ 0 });
	struct ring *ring = &rings->all.at[slot];

	if (first) {
		ring->key = holding->key;
		ring->owner = holder;
		ring->opener = NULL;
		ring->ran = ring->searching = ring->unsafe = false;
		ARRAY_PUSH(rings->owned, slot);
	}
	if (!ring->opener && holding->find.fd >= 0) {
		ring->opener = holder;
		ring->find = holding->find;
	}
	ring->ran |= holder->ran_in == rings->reads.sample->store->frame;
	ring->searching |= holder->searching;
	if (rings->release.polled_is_unsafe)
		ring->unsafe |= iothreads_may_poll(follow_threads(rings, holder));
}

static void claim_all(struct rings *rings, const struct holders *holders)
{
	struct table *table = rings->groups->table;

	rings->owned.count = 0;
	for (size_t i = 0; i < holders->all.count; i++) {
		struct holder *holder = holders->all.at[i];

		for (size_t j = 0; j < holder->holdings.count; j++)
			if (holder->holdings.at[j].find.kind == FIND_RING)
				claim(rings, holder, &holder->holdings.at[j]);
	}
	roster_drop_unclaimed(&rings->roster, table);
	for (size_t slot = 0; slot < rings->all.count; slot++) {
		if (table->rows[slot].id || !rings->all.at[slot].key)
			continue;
		ring_read_close(&rings->all.at[slot].reader, &rings->reads);
		rings->all.at[slot] = (struct ring){ 0 };
	}
}

static void mark_stale(struct rings *rings, uint32_t slot, const char *why, int problem)
{
	rings->all.at[slot].stale = why;
	rings->all.at[slot].settled = false;
	group_fail(&rings->groups[RING_QUEUES], slot, problem);
	group_fail(&rings->groups[RING_SQPOLL], slot, problem);
}

/* The model extends a counter from its last value, which a stale row does not have. */
static uint64_t count_on(uint64_t *counted, uint64_t raw)
{
	uint32_t step = (uint32_t)raw - (uint32_t)*counted;

	*counted = raw >= (uint32_t)*counted || step <= INT32_MAX ? *counted + step : raw;
	return *counted;
}

/* The kernel reads the head and then the tail, while both move. */
static uint64_t pending(uint64_t head, uint64_t tail, uint64_t size)
{
	uint32_t between = (uint32_t)tail - (uint32_t)head;

	return between <= INT32_MAX ? MIN(between, size) : MISSING;
}

static void put_polling(struct rings *rings, uint32_t slot, int64_t time, const uint64_t *value)
{
	const struct group_ref *group = &rings->groups[RING_SQPOLL];
	uint64_t tid = value[FDINFO_SQ_THREAD], total = value[FDINFO_SQ_TOTAL];

	if (tid == MISSING || total == MISSING) {
		group_fail(group, slot, EOPNOTSUPP);
		return;
	}
	if (!rings->release.times_poller) {
		uint64_t own = iothreads_poller_time(&rings->all.at[slot].owner->iothreads, tid);

		total = own == MISSING ? MISSING : own / NS_PER_US;
	}
	group_put(group, slot, time, (uint64_t[]){ total, value[FDINFO_SQ_WORK] });
	uint64_t ran = group_gain(group, slot, SQPOLL_TIME);

	if (ran == MISSING || group_gain(group, slot, SQPOLL_WORK) <= ran + POLLER_SLACK)
		return;
	/*
	 * Work is booked when the poller's pass ends, which may have begun in an earlier interval.
	 * But where it is timed by the whole process's clock, other threads can swell it.
	 */
	if (rings->release.times_poller && value[FDINFO_SQ_WORK] <= total)
		group_withhold_rate(group, slot, SQPOLL_WORK);
	else
		group_reject_gain(group, slot, SQPOLL_WORK);
}

/* With IORING_SETUP_SQ_REWIND the head stays at zero. fdinfo shows no flags, so that is the sign.
 */
static bool hides_submissions(const uint64_t *queues)
{
	return !queues[RING_SUBMISSIONS] && queues[RING_COMPLETIONS];
}

static void put_reading(struct rings *rings, uint32_t slot, const uint64_t *value)
{
	struct ring *ring = &rings->all.at[slot];
	struct table *table = rings->groups->table;
	int64_t time = sample_time(rings->reads.sample);
	uint64_t sizes[] = { value[FDINFO_SQ_MASK] + 1, value[FDINFO_CQ_MASK] + 1 };
	uint64_t queues[] = {
		[RING_SUBMISSIONS] = count_on(&ring->counted[0], value[FDINFO_SQ_HEAD]),
		[RING_COMPLETIONS] = count_on(&ring->counted[1], value[FDINFO_CQ_TAIL]),
		[RING_SQ_PENDING] = pending(value[FDINFO_SQ_HEAD], value[FDINFO_SQ_TAIL], sizes[0]),
		[RING_CQ_PENDING] = pending(value[FDINFO_CQ_HEAD], value[FDINFO_CQ_TAIL], sizes[1]),
		[RING_OVERFLOW] = value[FDINFO_OVERFLOW],
	};

	if (hides_submissions(queues))
		queues[RING_SUBMISSIONS] = queues[RING_SQ_PENDING] = MISSING;
	/* What moved while no holder ran may have done so at any time since the last reading. */
	if (ring->ran)
		row_confirm(table, slot, ring->skipped_at);
	group_put(&rings->groups[RING_SIZES], slot, time, sizes);
	group_put(&rings->groups[RING_QUEUES], slot, time, queues);
	ring->stale = NULL;
	ring->overflow = value[FDINFO_OVERFLOW];
	ring->settled = ring->ran || table->rows[slot].changes == NONE;
	if (value[FDINFO_SQ_THREAD] != MISSING)
		ring->poller = value[FDINFO_SQ_THREAD];
	put_polling(rings, slot, time, value);
}

/* The cheap probe is whether a holder ran. A ring is also watched through its process's sums. */
static bool is_due(const struct rings *rings, uint32_t slot)
{
	const struct sample *sample = rings->reads.sample;
	const struct ring *ring = &rings->all.at[slot];

	return ring->ran || !ring->settled ||
	       fresh_is_due(sample, &rings->groups[RING_QUEUES], slot) ||
	       fresh_watched(sample, rings->sums, true);
}

/* Since the search saw it, a moment ago. Its number may already be another file's. */
static bool was_closed(const struct ring *ring, int problem, const struct fdinfo *info)
{
	if (problem)
		return problem == ENOENT || problem == ESRCH;
	return info->value[FDINFO_INODE] != ring->find.inode;
}

static void read_ring(struct rings *rings, uint32_t slot)
{
	struct ring *ring = &rings->all.at[slot];
	struct fdinfo info;

	if (!ring->opener) {
		mark_stale(rings, slot, ring->searching ? "seeking" : "no-fd", EOPNOTSUPP);
		return;
	}
	/* Such a kernel has no figures, and before 5.9 it would wait for the ring's lock. */
	if (!ring->find.inode && rings->reads.sample->root->real_proc) {
		mark_stale(rings, slot, "old", EOPNOTSUPP);
		return;
	}
	if (ring->unsafe) {
		mark_stale(rings, slot, "unsafe", EOPNOTSUPP);
		return;
	}
	if (!is_due(rings, slot)) {
		ring->skipped_at = rings->reads.sample->store->now.boot;
		return;
	}
	if (ring_read_rests(&ring->reader, &rings->reads)) {
		mark_stale(rings, slot, "slow", EBUSY);
		return;
	}
	int problem = ring_read(&ring->reader, &rings->reads, ring->opener->via, ring->find.fd,
				ring->poller || ring->asks_about_poller, &info);

	if (problem == EACCES || problem == EPERM)
		mark_stale(rings, slot, "denied", problem);
	else if (rings->reads.sample->root->real_proc && was_closed(ring, problem, &info))
		mark_stale(rings, slot, "closed", ESRCH);
	else if (problem || info.form == FDINFO_DAMAGED)
		mark_stale(rings, slot, "failed", EIO);
	else if (info.form == FDINFO_LOCKED)
		mark_stale(rings, slot, "locked", EBUSY);
	else if (info.form == FDINFO_OLD)
		mark_stale(rings, slot, "old", EOPNOTSUPP);
	else
		put_reading(rings, slot, info.value);
}

/*
 * Whether the rings that have not shown a polling thread have one. Linux 6.1 shows it only while
 * it sleeps, so the answer comes from how many such threads the process has.
 */
static uint64_t others_polled(const struct rings *rings, const uint32_t *slots, size_t count)
{
	const struct iothreads *threads = &rings->all.at[*slots].owner->iothreads;
	struct map pollers = { 0 };
	size_t silent = 0;

	for (size_t i = 0; i < count; i++) {
		if (rings->all.at[slots[i]].poller)
			map_put(&pollers, rings->all.at[slots[i]].poller, 0);
		else
			silent++;
	}
	size_t spare = threads->pollers - MIN(threads->pollers, pollers.count);

	map_free(&pollers);
	return !threads->known ? MISSING : !spare ? 0 : spare >= silent ? 1 : MISSING;
}

static void put_workers(struct rings *rings, uint32_t slot, uint32_t origin)
{
	const struct group_ref *group = &rings->groups[RING_WORKERS];
	struct ring *ring = &rings->all.at[slot];
	const struct iothreads *threads = &ring->owner->iothreads;

	if (!threads->known) {
		group_fail(group, slot, ENOENT);
		return;
	}
	group_put(group, slot, threads->read_at,
		  (uint64_t[WORKERS_FIELDS]){ [WORKERS_COUNT] = threads->count,
					      [WORKERS_TIME] = threads->time,
					      [WORKERS_POLLERS] = threads->pollers,
					      [WORKERS_POLLING] = threads->polling });
	if (ring->workers_of != origin_id(rings->origins, origin))
		group_restart(group, slot);
	ring->workers_of = origin_id(rings->origins, origin);
}

static void put_identity(struct rings *rings, uint32_t slot, uint32_t origin, uint64_t polled)
{
	const struct group_ref *group = &rings->groups[RING_ID];
	const struct ring *ring = &rings->all.at[slot];
	uint64_t values[RING_IDS] = {
		[RING_INODE] = ring->key,
		[RING_PID] = (uint64_t)ring->owner->pid,
		[RING_FD] = ring->opener == ring->owner ? (uint64_t)ring->find.fd : MISSING,
		[RING_POLLED] = ring->poller ? 1 : polled,
	};

	group_put(group, slot, 0, values);
	group_put_text(group, slot, RING_SOURCE, origin_source(rings->origins, origin));
	group_put_text(group, slot, RING_COMM, ring->owner->comm);
	group_put_text(group, slot, RING_STALE, ring->stale);
	/* A long overflow list is what makes a ring slow, so it would hide its own alarm. */
	if (ring->stale && ring->overflow && ring->overflow != MISSING)
		origin_problem(rings->origins, origin,
			       _("ring %ju had an overflow of %ju when it was last read"),
			       (uintmax_t)ring->key, (uintmax_t)ring->overflow);
}

/* Reads the rings of one owner. */
static void read_owned(struct rings *rings, const uint32_t *slots, size_t count)
{
	struct holder *owner = rings->all.at[*slots].owner;
	uint32_t origin = holder_origin(owner, rings->origins);

	follow_threads(rings, owner);
	bool asks = others_polled(rings, slots, count) == 1;

	for (size_t i = 0; i < count; i++) {
		rings->all.at[slots[i]].asks_about_poller = asks;
		read_ring(rings, slots[i]);
	}
	uint64_t polled = others_polled(rings, slots, count);

	for (size_t i = 0; i < count; i++) {
		put_identity(rings, slots[i], origin, polled);
		put_workers(rings, slots[i], origin);
		origin_add(rings->origins, origin, ORIGIN_RING, &rings->groups[RING_QUEUES],
			   slots[i], RING_SUBMISSIONS, RING_COMPLETIONS);
	}
}

void ring_sample(struct rings *rings, const struct sample *sample, const struct holders *holders)
{
	rings->reads.sample = sample;
	rings->reads.waited = 0;
	/* The next tree may be of another kernel. */
	if (holders->all.count && !rings->release_known) {
		rings->release = uring_release_of(sample->root);
		rings->release_known = sample->root->real_proc;
	}
	claim_all(rings, holders);
	for (size_t first = 0, end = 0; first < rings->owned.count; first = end) {
		const uint32_t *slots = rings->owned.at;

		while (end < rings->owned.count &&
		       rings->all.at[slots[end]].owner == rings->all.at[slots[first]].owner)
			end++;
		read_owned(rings, slots + first, end - first);
	}
}
