#include "readers/fds/walk.h"

#include <errno.h>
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

/* So many lists of mappings are read before any is taken in, which bounds their memory. */
enum { MAPPINGS_BATCH = 512 };

/* Small, since there is one for every process. */
struct process {
	pid_t pid;         /* 0 in a free slot */
	int next_fd;       /* where its search goes on; 0 between searches */
	uint32_t count;    /* of descriptors, when its last search began; 0 if unknown */
	uint32_t mapped;   /* a sum over the mappings that handlers have accepted */
	bool has_clue : 1; /* those have changed, or a file has closed, since its last whole search
			    */
	bool is_new : 1;   /* its first search has not begun */
	bool ran : 1;      /* since its last turn */
	bool fds_due : 1, maps_due : 1;
	bool due_again : 1; /* when the search under way has ended */
	bool zombie : 1;
	bool denied : 1, failed : 1; /* its last search */
	int64_t began_at;            /* the same */
	int64_t searched_at;         /* when its last whole search began; 0 if there was none */
	struct slow_read *mappings;  /* while they are being read, or have been late */
};

struct fd_walk {
	struct fd_client *clients;
	struct census census;
	ARRAY(struct process) processes; /* by slot */
	uint32_t process_count;
	ARRAY(uint32_t) to_recheck; /* the slots of those that ran */
	uint32_t cursor;            /* the slot that is first in line for the budget */
	double savings; /* below 0 after a slice or a list of mappings that was too much */
	struct fd_progress progress;
	uint32_t frame; /* of the last walk */
	bool joined;    /* by a client, since then */

	/* In this sample. */
	const struct sample *sample;
	pid_t own_pid; /* 0 if it is to be searched like any other */
	bool watched, unlimited;
	bool thorough; /* large processes are searched without a clue too */
	double allowance;
	int64_t spent;
};

static void want_descriptors(struct process *process)
{
	process->fds_due = true;
	process->due_again = process->next_fd;
}

static void want_search(struct process *process)
{
	process->maps_due = true;
	want_descriptors(process);
}

static void note_clue(struct process *process)
{
	process->has_clue = true;
	want_descriptors(process);
}

/* A server's many sockets would take the whole budget, again and again. */
static bool is_put_off(const struct fd_walk *walk, const struct process *process)
{
	uint32_t known = process->count ? process->count : (uint32_t)process->next_fd;

	return known > FD_DIR_SLICE && !process->has_clue && !walk->thorough;
}

static bool awaits_search(const struct fd_walk *walk, const struct process *process)
{
	return process->fds_due && !is_put_off(walk, process);
}

void fd_walk_join(struct store *store, struct fd_client *client)
{
	if (!store->fd_walk) {
		store->fd_walk = mem_zero(1, sizeof(*store->fd_walk));
		store->fd_walk->savings = BUDGET;
	}
	struct fd_walk *walk = store->fd_walk;

	client->next = walk->clients;
	walk->clients = client;
	walk->joined = true;
	/* Its handlers have missed the searches so far. */
	for (size_t slot = 0; slot < walk->processes.count; slot++) {
		struct process *process = &walk->processes.at[slot];

		if (!process->pid)
			continue;
		process->searched_at = 0;
		process->maps_due |= client->mappings_done != NULL;
		want_descriptors(process);
	}
}

void fd_walk_leave(struct store *store, struct fd_client *client)
{
	struct fd_walk *walk = store->fd_walk;
	struct fd_client **link = &walk->clients;

	while (*link != client)
		link = &(*link)->next;
	*link = client->next;
	if (walk->clients)
		return;
	for (size_t slot = 0; slot < walk->processes.count; slot++)
		slow_free(walk->processes.at[slot].mappings);
	census_free(&walk->census);
	free(walk->processes.at);
	free(walk->to_recheck.at);
	free(walk);
	store->fd_walk = NULL;
}

/* The BPF iterator tells it for nothing; otherwise it takes a system call. 0 is unknown. */
static uint32_t count_descriptors(const struct fd_walk *walk, uint32_t slot, bool worth_a_call)
{
	uint32_t told = store_task_signs(walk->sample->store, slot).descriptors;

	if (told && !walk->census.listing)
		return told - 1;
	return worth_a_call ? fd_dir_count(walk->sample->root, walk->processes.at[slot].pid) : 0;
}

/*
 * The cheap probe. A system call for each process that ran is too much where nobody is watching,
 * so then it waits for a page fault. That is also the only sign where the kernel has no count.
 */
static bool count_has_moved(const struct fd_walk *walk, uint32_t slot, bool faulted)
{
	uint32_t count = count_descriptors(walk, slot, walk->watched || faulted);

	return count ? count != walk->processes.at[slot].count : faulted;
}

static void note_run(struct fd_walk *walk, uint32_t slot, unsigned news)
{
	struct process *process = &walk->processes.at[slot];

	process->ran = true;
	ARRAY_PUSH(walk->to_recheck, slot);
	if (news & CENSUS_RESIZED)
		want_search(process);
	else if (count_has_moved(walk, slot, news & CENSUS_FAULTED))
		want_descriptors(process);
}

/* A pass of os/slow_pass.h. */
static void recheck_all(void *context)
{
	struct fd_walk *walk = context;

	for (; walk->to_recheck.count; walk->to_recheck.count--) {
		uint32_t slot = walk->to_recheck.at[walk->to_recheck.count - 1];

		for (struct fd_client *client = walk->clients; client; client = client->next) {
			if (!client->recheck(client->context, walk->sample, slot))
				continue;
			walk->processes.at[slot].maps_due = true;
			note_clue(&walk->processes.at[slot]);
		}
	}
}

static void forget(struct fd_walk *walk, uint32_t slot)
{
	for (struct fd_client *client = walk->clients; client; client = client->next)
		client->forget(client->context, slot);
	slow_free(walk->processes.at[slot].mappings);
	walk->processes.at[slot] = (struct process){ 0 };
	walk->process_count--;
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
		want_search(process);
	} else if (!process->is_new) {
		note_run(walk, slot, news);
	}
	process->zombie = news & CENSUS_ZOMBIE;
}

/* A process that has not run cannot have opened anything, so it needs no turn. */
static void give_turns(struct fd_walk *walk)
{
	for (uint32_t slot = 0; slot < walk->processes.count; slot++) {
		struct process *process = &walk->processes.at[slot];

		if (!process->ran || !fresh_turn(walk->sample->store, slot))
			continue;
		process->ran = false;
		want_search(process);
		if (is_put_off(walk, process))
			process->count = count_descriptors(walk, slot, true);
	}
}

static pid_t thread_to_read(const struct fd_walk *walk, const struct process *process)
{
	return process->zombie ? fd_dir_live_thread(walk->sample->root, process->pid)
			       : process->pid;
}

static struct fd_process describe(const struct fd_walk *walk, uint32_t slot)
{
	const struct process *process = &walk->processes.at[slot];

	return (struct fd_process){ walk->sample, slot, process->pid,
				    thread_to_read(walk, process) };
}

static void offer_to_handlers(void *context, const struct open_file *file)
{
	const struct fd_process *process = context;
	struct fd_walk *walk = process->sample->store->fd_walk;

	struct process *own = &walk->processes.at[process->slot];

	walk->spent += file->fd >= 0 && !own->is_new;
	for (struct fd_client *client = walk->clients; client; client = client->next) {
		for (size_t i = 0; i < client->handler_count; i++) {
			if (!client->handlers[i].accepts(file->target))
				continue;
			own->mapped += file->fd < 0 ? (uint32_t)file->inode : 0;
			client->handlers[i].found(client->context, process, file);
		}
	}
}

static void start_mappings(struct fd_walk *walk, struct process *process)
{
	if (!process->mappings)
		process->mappings = slow_new(sample_slow_pool(walk->sample), &mappings_kind,
					     process->pid, NULL);
	mappings_start(process->mappings, walk->sample->root, thread_to_read(walk, process));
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
	struct fd_process about = describe(walk, slot);
	uint32_t mapped_before = process->mapped;

	process->mapped = 0;
	int count = mappings_visit(process->mappings, offer_to_handlers, &about);

	if (process->mapped != mapped_before)
		note_clue(process);
	for (struct fd_client *client = walk->clients; client; client = client->next)
		if (client->mappings_done)
			client->mappings_done(client->context, slot);
	walk->spent += process->is_new ? 0 : count / MAPPINGS_PER_DESCRIPTOR;
	process->maps_due = false;
	if (slow_is_settled(process->mappings)) {
		slow_free(process->mappings);
		process->mappings = NULL;
	}
}

static void note_problem(const struct fd_walk *walk, struct process *process, int problem)
{
	bool refused = problem == EACCES || problem == EPERM;
	bool gone = problem == ENOENT || problem == ESRCH;

	/* A zombie's fd/ is root's, and empty. */
	process->denied = refused && !process->zombie;
	/* As when we have run out of descriptors ourselves. It is tried again at its turn. */
	process->failed = problem && !refused && !gone && walk->sample->root->real_proc;
	process->ran |= process->failed;
}

static void search_slice(struct fd_walk *walk, uint32_t slot)
{
	struct process *process = &walk->processes.at[slot];
	struct fd_process about = describe(walk, slot);
	int limit = process->is_new ? PER_PROCESS : FD_DIR_SLICE;

	if (!process->next_fd) {
		process->count = count_descriptors(walk, slot, true);
		process->began_at = walk->sample->store->now.boot;
		process->due_again = false;
	}
	int problem = fd_dir_list(walk->sample->root, sample_slow_pool(walk->sample), about.via,
				  &process->next_fd, limit, offer_to_handlers, &about);

	note_problem(walk, process, problem);
	walk->spent += process->is_new ? 0 : OPEN_COST;
	process->is_new = false;
	process->fds_due = process->next_fd || process->due_again;
	process->has_clue &= process->fds_due;
	if (!process->next_fd && !process->maps_due)
		process->searched_at = process->began_at;
}

static bool can_spend(const struct fd_walk *walk, double allowance)
{
	return walk->unlimited || (double)walk->spent < allowance;
}

static uint32_t slot_after(const struct fd_walk *walk, uint32_t slot)
{
	return slot + 1 < walk->processes.count ? slot + 1 : 0;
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

/* A pass of os/slow_pass.h. If it begins again, so does the slice that it was at. */
static void search_descriptors(void *context)
{
	struct fd_walk *walk = context;
	struct process *all = walk->processes.at;
	size_t count = walk->processes.count;

	for (uint32_t slot = 0; slot < count; slot++)
		if (all[slot].is_new)
			search_slice(walk, slot);
	/* A slice for each in turn, so that a large process does not keep the others waiting. */
	for (size_t passed = 0; passed < count && can_spend(walk, walk->allowance);) {
		bool due = awaits_search(walk, &all[walk->cursor]);

		passed = due ? 0 : passed + 1;
		if (due)
			search_slice(walk, walk->cursor);
		walk->cursor = slot_after(walk, walk->cursor);
	}
}

/* Goes on in line from the place `first` after the cursor. Returns where the batch has ended. */
static uint32_t read_mappings(struct fd_walk *walk, uint32_t first)
{
	struct process *all = walk->processes.at;
	uint32_t count = (uint32_t)walk->processes.count, start = (walk->cursor + first) % count;
	uint32_t end = first, started = 0;

	for (uint32_t slot = start; end < count && started < MAPPINGS_BATCH; end++) {
		if (all[slot].maps_due &&
		    (all[slot].is_new || can_spend(walk, walk->allowance / 2))) {
			start_mappings(walk, &all[slot]);
			started++;
		}
		slot = slot_after(walk, slot);
	}
	slow_wait(sample_slow_pool(walk->sample));
	for (uint32_t i = first, slot = start; i < end; i++, slot = slot_after(walk, slot))
		if (all[slot].maps_due && all[slot].mappings)
			take_mappings(walk, slot);
	return end;
}

static void search_within_budget(struct fd_walk *walk)
{
	walk->allowance = earn_allowance(walk);
	walk->spent = 0;
	/* Mappings come first, so that the descriptor of whatever is found mapped is seen too. */
	for (uint32_t place = 0; place < walk->processes.count;)
		place = read_mappings(walk, place);
	slow_pass(sample_slow_pool(walk->sample), search_descriptors, walk);
	if (!walk->unlimited)
		walk->savings -= (double)walk->spent;
}

static bool is_overdue(const struct sample *sample, const struct process *process)
{
	const struct store *store = sample->store;

	if (!process->fds_due && !process->maps_due)
		return process->failed;
	/* A report has no later sample to make up for it. */
	return sample->demand->freshness != FRESH_SHOWN || !process->searched_at ||
	       store->now.boot + store->interval - process->searched_at > FRESH_LIMIT;
}

struct fd_progress fd_walk_sample(const struct sample *sample)
{
	const struct store *store = sample->store;
	struct fd_walk *walk = store->fd_walk;

	if (walk->frame == store->frame && !walk->joined)
		return walk->progress;
	walk->joined = false;
	walk->sample = sample;
	walk->own_pid = sample->root->own_pids && !store->frugal ? getpid() : 0;
	walk->unlimited = sample->demand->freshness == FRESH_EXACT || !sample->root->real_proc;
	walk->watched = sample->demand->freshness != FRESH_SHOWN;
	walk->thorough = walk->unlimited || walk->watched;
	for (struct fd_client *client = walk->clients; client; client = client->next) {
		walk->watched |= client->is_watched(sample);
		walk->thorough |= walk->watched || !client->mappings_done;
	}
	if (walk->frame != store->frame) {
		census_take(&walk->census, sample, note_news, walk);
		slow_pass(sample_slow_pool(sample), recheck_all, walk);
		give_turns(walk);
	}
	walk->frame = store->frame;
	if (walk->watched || walk->unlimited || store->frame > OPENING_SAMPLES)
		search_within_budget(walk);
	walk->progress = (struct fd_progress){ 0 };
	for (size_t slot = 0; slot < walk->processes.count; slot++) {
		walk->progress.denied += walk->processes.at[slot].denied;
		walk->progress.overdue += is_overdue(sample, &walk->processes.at[slot]);
	}
	return walk->progress;
}

void fd_walk_charge(const struct store *store, uint32_t links)
{
	if (store->fd_walk)
		store->fd_walk->savings -= links;
}

bool fd_walk_is_searching(const struct store *store, uint32_t slot)
{
	return awaits_search(store->fd_walk, &store->fd_walk->processes.at[slot]);
}
