#include "readers/fds/walk.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "model/freshness.h"
#include "readers/fds/census.h"
#include "readers/fds/mappings.h"

/* The budget and what is charged to it, all in descriptors. Each takes some microseconds. */
enum {
	BUDGET = 30000,     /* in every FRESH_LIMIT. What is not spent is saved, up to as much */
	PER_PROCESS = 16,   /* more for each process; and so many of a new one's are free */
	SCREEN_DRAW = 2000, /* the most that one sample for a screen takes from the savings */
	OPEN_COST = 4,      /* of opening fd/ or maps */
	MAPPINGS_PER_DESCRIPTOR = 4,
};

/* Those that the first screen waits for. */
enum { OPENING_SAMPLES = 2 };

/* Small, since there is one for every process. */
struct process {
	pid_t pid;          /* 0 in a free slot */
	int next_fd;        /* where its search goes on; 0 between searches */
	uint32_t count;     /* of descriptors, when its last search began; 0 if unknown */
	bool is_new : 1;    /* its first search has not begun */
	bool ran : 1;       /* since its last turn */
	bool fds_due : 1;   /* it is in `fd_queue` */
	bool maps_due : 1;  /* it is in `map_queue` */
	bool due_again : 1; /* when the search under way has ended */
	bool zombie : 1;
	bool denied : 1, failed : 1; /* its last search */
	int64_t began_at;            /* its last search */
	int64_t searched_at;         /* when its last whole search began; 0 if there was none */
	struct slow_read *mappings;  /* while they are being read, or have been late */
};

struct member {
	const struct fd_client *client;
	void *context;
};

/* Slots, in the order in which they are served. */
struct queue {
	ARRAY(uint32_t) slots;
};

struct fd_walk {
	ARRAY(struct member) members;
	struct census census;
	ARRAY(struct process) processes; /* by slot */
	uint32_t process_count, failed_count;
	struct queue fd_queue, map_queue;
	double savings; /* below 0 after a slice or a list of mappings that was too much */
	struct fd_progress progress;
	uint32_t frame; /* of the last walk */

	/* In this sample. */
	const struct sample *sample;
	pid_t own_pid; /* 0 if it is to be searched like any other */
	bool watched;
	bool unlimited;
	int64_t spent;
};

static void queue_remove(struct queue *queue, size_t index, size_t count)
{
	queue->slots.count -= count;
	if (count)
		memmove(queue->slots.at + index, queue->slots.at + index + count,
			(queue->slots.count - index) * sizeof(*queue->slots.at));
}

static void queue_remove_slot(struct queue *queue, uint32_t slot)
{
	size_t index = 0;

	while (queue->slots.at[index] != slot)
		index++;
	queue_remove(queue, index, 1);
}

static void want_descriptors(struct fd_walk *walk, uint32_t slot)
{
	struct process *process = &walk->processes.at[slot];

	if (!process->fds_due)
		ARRAY_PUSH(walk->fd_queue.slots, slot);
	process->fds_due = true;
	process->due_again = process->next_fd;
}

static void want_search(struct fd_walk *walk, uint32_t slot)
{
	struct process *process = &walk->processes.at[slot];

	if (!process->maps_due)
		ARRAY_PUSH(walk->map_queue.slots, slot);
	process->maps_due = true;
	want_descriptors(walk, slot);
}

void fd_walk_join(struct store *store, const struct fd_client *client, void *context)
{
	if (!store->fd_walk) {
		store->fd_walk = mem_zero(1, sizeof(*store->fd_walk));
		store->fd_walk->savings = BUDGET;
	}
	struct fd_walk *walk = store->fd_walk;

	ARRAY_PUSH(walk->members, (struct member){ client, context });
	/* Its handlers have missed the searches so far. */
	for (uint32_t slot = 0; slot < walk->processes.count; slot++) {
		walk->processes.at[slot].searched_at = 0;
		if (walk->processes.at[slot].pid)
			want_search(walk, slot);
	}
}

void fd_walk_leave(struct store *store, const struct fd_client *client)
{
	struct fd_walk *walk = store->fd_walk;
	struct member *member = walk->members.at;

	while (member->client != client)
		member++;
	*member = walk->members.at[--walk->members.count];
	if (walk->members.count)
		return;
	for (size_t slot = 0; slot < walk->processes.count; slot++)
		slow_free(walk->processes.at[slot].mappings);
	census_free(&walk->census);
	free(walk->members.at);
	free(walk->processes.at);
	free(walk->fd_queue.slots.at);
	free(walk->map_queue.slots.at);
	free(walk);
	store->fd_walk = NULL;
}

static void forget(struct fd_walk *walk, uint32_t slot)
{
	struct process *process = &walk->processes.at[slot];

	for (size_t i = 0; i < walk->members.count; i++)
		walk->members.at[i].client->forget(walk->members.at[i].context, slot);
	if (process->fds_due)
		queue_remove_slot(&walk->fd_queue, slot);
	if (process->maps_due)
		queue_remove_slot(&walk->map_queue, slot);
	slow_free(process->mappings);
	walk->progress.denied -= process->denied;
	walk->failed_count -= process->failed;
	walk->process_count--;
	*process = (struct process){ 0 };
}

/* The BPF iterator tells it for nothing. 0 if it did not. */
static uint32_t told_count(const struct fd_walk *walk, uint32_t slot)
{
	uint32_t told = store_task_signs(walk->sample->store, slot).descriptors;

	return told && !walk->census.listing ? told - 1 : 0;
}

static uint32_t count_descriptors(const struct fd_walk *walk, uint32_t slot)
{
	uint32_t told = told_count(walk, slot);

	return told ? told : fd_dir_count(walk->sample->root, walk->processes.at[slot].pid);
}

/*
 * The cheap probe. A system call for each process that ran is too much where nobody is watching,
 * so then it waits for a page fault. That is also the only sign where the kernel has no count.
 */
static bool count_has_moved(const struct fd_walk *walk, uint32_t slot, bool faulted)
{
	uint32_t count =
		walk->watched || faulted ? count_descriptors(walk, slot) : told_count(walk, slot);

	return count ? count != walk->processes.at[slot].count : faulted;
}

static void note_run(struct fd_walk *walk, uint32_t slot, unsigned news)
{
	bool closed = false;

	walk->processes.at[slot].ran = true;
	for (size_t i = 0; i < walk->members.count; i++)
		closed |= walk->members.at[i].client->recheck(walk->members.at[i].context,
							      walk->sample, slot);
	if (closed || news & CENSUS_RESIZED)
		want_search(walk, slot);
	else if (count_has_moved(walk, slot, news & CENSUS_FAULTED))
		want_descriptors(walk, slot);
}

static void note_news(void *context, uint32_t slot, pid_t pid, unsigned news)
{
	struct fd_walk *walk = context;

	while (walk->processes.count <= slot)
		ARRAY_PUSH(walk->processes, (struct process){ 0 });
	struct process *process = &walk->processes.at[slot];

	if (process->pid && news & (CENSUS_GONE | CENSUS_NEW))
		forget(walk, slot);
	/* This program has many descriptors that come and go, and none of interest. */
	if (news & CENSUS_GONE || pid == walk->own_pid)
		return;
	if (!process->pid) {
		*process = (struct process){ .pid = pid, .is_new = true };
		walk->process_count++;
		want_search(walk, slot);
	} else if (!process->is_new) {
		note_run(walk, slot, news);
	}
	process->zombie = news & CENSUS_ZOMBIE;
}

/* A process that has not run cannot have opened anything, so it needs no turn. */
static void give_turns(struct fd_walk *walk)
{
	for (uint32_t slot = 0; slot < walk->processes.count; slot++) {
		if (!fresh_turn(walk->sample->store, slot) || !walk->processes.at[slot].ran)
			continue;
		walk->processes.at[slot].ran = false;
		want_search(walk, slot);
	}
}

struct visit {
	struct fd_walk *walk;
	struct fd_process process;
	int count;
};

static struct visit visit_of(struct fd_walk *walk, uint32_t slot)
{
	const struct process *process = &walk->processes.at[slot];
	pid_t via = process->zombie ? fd_dir_live_thread(walk->sample->root, process->pid)
				    : process->pid;

	return (struct visit){ .walk = walk, .process = { walk->sample, slot, process->pid, via } };
}

static void offer_to_handlers(void *context, const struct open_file *file)
{
	struct visit *visit = context;

	visit->count++;
	for (size_t m = 0; m < visit->walk->members.count; m++) {
		const struct member *member = &visit->walk->members.at[m];
		const struct fd_handler *handlers = member->client->handlers;

		for (size_t i = 0; i < member->client->handler_count; i++)
			if (handlers[i].accepts(file->target))
				handlers[i].found(member->context, &visit->process, file);
	}
}

static void start_mappings(struct fd_walk *walk, uint32_t slot)
{
	struct process *process = &walk->processes.at[slot];

	if (!process->mappings)
		process->mappings = slow_new(sample_slow_pool(walk->sample), &mappings_kind,
					     process->pid, NULL);
	mappings_start(process->mappings, walk->sample->root, visit_of(walk, slot).process.via);
	walk->spent += process->is_new ? 0 : OPEN_COST;
}

static void take_mappings(struct fd_walk *walk, uint32_t slot)
{
	struct process *process = &walk->processes.at[slot];

	if (slow_take(process->mappings) != SLOW_DONE) {
		/* A late answer may be out of date when it comes. */
		process->ran = true;
		return;
	}
	struct visit visit = visit_of(walk, slot);
	int count = mappings_visit(process->mappings, offer_to_handlers, &visit);

	for (size_t i = 0; i < walk->members.count; i++)
		walk->members.at[i].client->mappings_done(walk->members.at[i].context, slot);
	walk->spent += process->is_new ? 0 : count / MAPPINGS_PER_DESCRIPTOR;
	process->maps_due = false;
	if (slow_is_settled(process->mappings)) {
		slow_free(process->mappings);
		process->mappings = NULL;
	}
}

static bool can_spend(const struct fd_walk *walk, double allowance)
{
	return walk->unlimited || (double)walk->spent < allowance;
}

static void search_mappings(struct fd_walk *walk, double allowance)
{
	uint32_t *slots = walk->map_queue.slots.at;
	size_t kept = 0;

	for (size_t i = 0; i < walk->map_queue.slots.count; i++)
		if (walk->processes.at[slots[i]].is_new || can_spend(walk, allowance))
			start_mappings(walk, slots[i]);
	slow_wait(sample_slow_pool(walk->sample));
	for (size_t i = 0; i < walk->map_queue.slots.count; i++) {
		if (walk->processes.at[slots[i]].mappings)
			take_mappings(walk, slots[i]);
		if (walk->processes.at[slots[i]].maps_due)
			slots[kept++] = slots[i];
	}
	walk->map_queue.slots.count = kept;
}

static void note_problem(struct fd_walk *walk, struct process *process, int problem)
{
	bool refused = problem == EACCES || problem == EPERM;
	bool gone = problem == ENOENT || problem == ESRCH;
	/* A zombie's fd/ is root's, and empty. */
	bool denied = refused && !process->zombie;
	/* As when we have run out of descriptors ourselves. It is tried again at its turn. */
	bool failed = problem && !refused && !gone && walk->sample->root->real_proc;

	walk->progress.denied += (uint32_t)(denied - process->denied);
	walk->failed_count += (uint32_t)(failed - process->failed);
	process->denied = denied;
	process->failed = failed;
	process->ran |= failed;
}

/* Goes on with a process's descriptors, and returns how many it looked at. */
static int search_slice(struct fd_walk *walk, uint32_t slot, int limit)
{
	struct process *process = &walk->processes.at[slot];
	struct visit visit = visit_of(walk, slot);

	if (!process->next_fd) {
		process->count = count_descriptors(walk, slot);
		process->began_at = walk->sample->store->now.boot;
		process->is_new = process->due_again = false;
	}
	int problem = fd_dir_list(walk->sample->root, visit.process.via, &process->next_fd, limit,
				  offer_to_handlers, &visit);

	note_problem(walk, process, problem);
	process->fds_due = process->next_fd || process->due_again;
	if (!process->next_fd && !process->maps_due)
		process->searched_at = process->began_at;
	return visit.count;
}

static void search_new_processes(struct fd_walk *walk)
{
	uint32_t *slots = walk->fd_queue.slots.at;
	size_t kept = 0;

	for (size_t i = 0; i < walk->fd_queue.slots.count; i++) {
		if (walk->processes.at[slots[i]].is_new)
			search_slice(walk, slots[i], PER_PROCESS);
		if (walk->processes.at[slots[i]].fds_due)
			slots[kept++] = slots[i];
	}
	walk->fd_queue.slots.count = kept;
}

/* A slice for each in turn, so that a large process does not keep the others waiting. */
static void search_descriptors(struct fd_walk *walk, double allowance)
{
	size_t served = 0;

	while (served < walk->fd_queue.slots.count && can_spend(walk, allowance)) {
		uint32_t slot = walk->fd_queue.slots.at[served++];

		walk->spent += OPEN_COST + search_slice(walk, slot, FD_DIR_SLICE);
		if (walk->processes.at[slot].fds_due)
			ARRAY_PUSH(walk->fd_queue.slots, slot);
	}
	queue_remove(&walk->fd_queue, 0, served);
}

/* Adds the last interval's part of the budget to the savings. Returns what may be spent now. */
static double earn_allowance(struct fd_walk *walk)
{
	double budget = BUDGET + (double)PER_PROCESS * walk->process_count;
	double earned = budget * (double)walk->sample->store->interval / FRESH_LIMIT;

	walk->savings = MIN(walk->savings + earned, budget);
	return walk->sample->demand->freshness == FRESH_SHOWN
		       ? MIN(walk->savings, earned + SCREEN_DRAW)
		       : walk->savings;
}

static void search_within_budget(struct fd_walk *walk)
{
	double allowance = earn_allowance(walk);

	walk->spent = 0;
	/* Mappings come first, so that the descriptor of whatever is found mapped is seen too. */
	search_mappings(walk, allowance / 2);
	search_new_processes(walk);
	search_descriptors(walk, allowance);
	if (!walk->unlimited)
		walk->savings -= (double)walk->spent;
}

/* Of one that is still due. A report has no later sample to make up for it. */
static bool is_overdue(const struct fd_walk *walk, const struct process *process)
{
	const struct store *store = walk->sample->store;

	if (process->failed)
		return false; /* it has been counted */
	return walk->sample->demand->freshness != FRESH_SHOWN || !process->searched_at ||
	       store->now.boot + store->interval - process->searched_at > FRESH_LIMIT;
}

static uint32_t count_overdue(const struct fd_walk *walk)
{
	uint32_t count = walk->failed_count;

	for (size_t i = 0; i < walk->fd_queue.slots.count; i++)
		count += is_overdue(walk, &walk->processes.at[walk->fd_queue.slots.at[i]]);
	for (size_t i = 0; i < walk->map_queue.slots.count; i++) {
		const struct process *process = &walk->processes.at[walk->map_queue.slots.at[i]];

		count += !process->fds_due && is_overdue(walk, process);
	}
	return count;
}

struct fd_progress fd_walk_sample(const struct sample *sample)
{
	const struct store *store = sample->store;
	struct fd_walk *walk = store->fd_walk;

	if (walk->frame == store->frame)
		return walk->progress;
	walk->frame = store->frame;
	walk->sample = sample;
	walk->own_pid = sample->root->own_pids && !store->frugal ? getpid() : 0;
	walk->unlimited = sample->demand->freshness == FRESH_EXACT || !sample->root->real_proc;
	walk->watched = sample->demand->freshness != FRESH_SHOWN;
	for (size_t i = 0; i < walk->members.count; i++)
		walk->watched |= walk->members.at[i].client->is_watched(sample);
	census_take(&walk->census, sample, note_news, walk);
	give_turns(walk);
	if (walk->watched || walk->unlimited || store->frame > OPENING_SAMPLES)
		search_within_budget(walk);
	walk->progress.overdue = count_overdue(walk);
	return walk->progress;
}

bool fd_walk_is_searching(const struct store *store, uint32_t slot)
{
	return store->fd_walk->processes.at[slot].fds_due;
}
