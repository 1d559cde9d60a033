#include "readers/waits/suspicion.h"

#include <unistd.h>

/* On the screen, a process that wakes more often than this is never glanced at. */
#define SETTLING (2 * NS_PER_SEC)
/* A glance reads every thread, so the next waits for this long for each of them. */
#define RESTING_THREAD_PAUSE (100 * NS_PER_MS)
#define BUSY_THREAD_PAUSE NS_PER_SEC
/* A process's pace is its CPU use over about this long. */
#define PACE_SPAN (10 * NS_PER_SEC)

enum {
	/* The screen's budgets, in threads. Their savings cover an ordinary server at once. */
	EARNED_PER_SECOND = 15,
	MOST_SAVED = 500,
	/* Processes with one thread that the screen's first sweep takes in a sample. */
	SWEEP_STEP = 2500,
	/* A report glances at a process whenever it has run, if it has no more threads. */
	FEW_THREADS = 64,
};

void suspicion_note_denied(struct suspicion *suspicion, uint32_t task, bool is_denied)
{
	struct watch *watch = &suspicion->watches.at[task];

	suspicion->denied += is_denied - watch->is_denied;
	watch->is_denied = is_denied;
}

bool suspicion_is_denied(const struct suspicion *suspicion, uint32_t task)
{
	return suspicion->watches.at[task].is_denied;
}

static void make_pending(struct suspicion *suspicion, uint32_t task)
{
	if (!suspicion->watches.at[task].is_pending)
		ARRAY_PUSH(suspicion->pending, task);
	suspicion->watches.at[task].is_pending = true;
}

/* A burst lifts the pace but little, or its end would count as slowing down. */
static void note_pace(struct watch *watch, float use, int64_t now)
{
	float weight = MIN((float)(now - watch->ran_at) / PACE_SPAN, 0.5F);

	if (use >= watch->pace / 2)
		watch->kept_pace_at = now;
	bool has_slowed = now - watch->kept_pace_at >= SETTLING;

	watch->has_slowed |= has_slowed;
	if (has_slowed || !watch->pace)
		watch->pace = use;
	else
		watch->pace += (MIN(use, 2 * watch->pace) - watch->pace) * weight;
}

/* When some threads get stuck, their process does less, or starts others in their place. */
static void note_signs(struct watch *watch, const struct processes *processes, uint32_t task)
{
	uint64_t cpu_time = table_number(processes->table, task, processes->cpu_time);
	uint32_t threads = process_threads(processes, task);
	int64_t now = processes_now(processes), span = now - watch->ran_at;

	if (watch->has_run && span > 0 && cpu_time != MISSING && cpu_time > watch->cpu_time)
		note_pace(watch, (float)(cpu_time - watch->cpu_time) / (float)span, now);
	if (threads > watch->most_threads && watch->growth != GROWTH_UNSEEN) {
		watch->growth = GROWTH_UNSEEN;
		watch->grew_at = now;
	}
	watch->most_threads = MAX(watch->most_threads, threads);
	watch->cpu_time = cpu_time;
}

static void note_change(struct suspicion *suspicion, const struct processes *processes,
			uint32_t task)
{
	const struct row *row = &processes->table->rows[task];
	struct watch *watch = &suspicion->watches.at[task];

	if (!row->id || row->birth != BORN_EARLIER) {
		suspicion_note_denied(suspicion, task, false);
		*watch = (struct watch){ .is_pending = watch->is_pending };
	}
	if (!row->id || !process_has_run(processes, task))
		return;
	note_signs(watch, processes, task);
	watch->ran_at = processes_now(processes);
	watch->has_run = true;
	make_pending(suspicion, task);
}

void suspicion_update(struct suspicion *suspicion, const struct processes *processes)
{
	const struct table *table = processes->table;
	const struct sample *sample = processes->sample;

	ARRAY_RESERVE(suspicion->watches, table->slot_count);
	while (suspicion->watches.count < table->slot_count)
		ARRAY_PUSH(suspicion->watches, (struct watch){ 0 });
	if (!suspicion->samples++) {
		suspicion->began_at = processes_now(processes);
		suspicion->first_slots = table->slot_count;
		suspicion->for_sweep = suspicion->for_threads = MOST_SAVED;
		table_for_each(task, table)
			suspicion->watches.at[task].most_threads = process_threads(processes, task);
		suspicion->own_pid = sample->root->own_pids ? getpid() : 0;
		return;
	}
	double earned = EARNED_PER_SECOND * (double)sample->store->interval / NS_PER_SEC;

	suspicion->for_sweep = MIN(suspicion->for_sweep + earned, MOST_SAVED);
	suspicion->for_threads = MIN(suspicion->for_threads + earned, MOST_SAVED);
	for (size_t i = 0; i < table->touched.count; i++)
		note_change(suspicion, processes, table->touched.at[i]);
	/* Without its CPU clock, a process can have run unseen. */
	for (uint32_t task = 0; !sample->root->own_pids && task < table->slot_count; task++)
		if (fresh_turn(sample->store, task))
			make_pending(suspicion, task);
}

int64_t suspicion_rests_since(const struct suspicion *suspicion, uint32_t task)
{
	const struct watch *watch = &suspicion->watches.at[task];

	return watch->has_run ? watch->ran_at : suspicion->began_at;
}

bool suspicion_never_ran(const struct suspicion *suspicion, uint32_t task)
{
	return !suspicion->watches.at[task].has_run;
}

/* `task` has the state of the main thread alone, and none for a process whose files hang. */
static bool is_candidate(const struct suspicion *suspicion, const struct processes *processes,
			 uint32_t task)
{
	const struct table *table = processes->table;

	if (!table->rows[task].id || table_number(table, task, processes->kthread) == 1)
		return false;
	const char *state = blob_text(table_blob(table, task, processes->state));

	return state && (*state == 'S' || process_threads(processes, task) > 1) &&
	       process_pid(processes, task) != suspicion->own_pid;
}

static bool is_due(const struct suspicion *suspicion, const struct processes *processes,
		   uint32_t task)
{
	const struct watch *watch = &suspicion->watches.at[task];
	int64_t now = processes_now(processes), threads = process_threads(processes, task);
	int64_t rested = now - suspicion_rests_since(suspicion, task);
	int64_t paused = now - (watch->has_glance ? watch->glanced_at : suspicion->began_at);
	bool is_report = processes_are_reported(processes);

	if (threads <= 1)
		return is_report ? rested > 0 : rested >= SETTLING;
	if (is_report && threads <= FEW_THREADS)
		return true;
	if (!is_report && suspicion->for_threads <= 0)
		return false;
	if (rested >= SETTLING || watch->has_slowed ||
	    (watch->growth == GROWTH_UNSEEN && now - watch->grew_at >= SETTLING))
		return paused >= threads * RESTING_THREAD_PAUSE;
	/* One thread may be stuck while others go on as before. */
	bool has_turn = paused >= MAX(threads * BUSY_THREAD_PAUSE, FRESH_LIMIT);

	if (is_report || (has_turn && watch->growth == GROWTH_SEEN_ONCE))
		return has_turn;
	return suspicion->hidden_at < now &&
	       (has_turn || watch->glanced_at <= suspicion->hidden_at);
}

struct round {
	struct suspicion *suspicion;
	const struct processes *processes;
	void (*visit)(void *context, uint32_t task);
	void *context;
};

static bool glance(const struct round *round, uint32_t task)
{
	struct watch *watch = &round->suspicion->watches.at[task];

	if (!is_candidate(round->suspicion, round->processes, task))
		return false;
	watch->glanced_at = processes_now(round->processes);
	watch->has_glance = true;
	watch->has_slowed = false;
	watch->growth = watch->growth == GROWTH_UNSEEN ? GROWTH_SEEN_ONCE : GROWTH_NONE;
	round->visit(round->context, task);
	return true;
}

/* Processes with one thread. Those that have run are left out: they are due when they rest. */
static void sweep_singles(const struct round *round, bool at_once)
{
	struct suspicion *suspicion = round->suspicion;
	uint32_t *task = &suspicion->singles_swept;

	for (int glances = 0; *task < suspicion->first_slots && (at_once || glances < SWEEP_STEP);
	     ++*task)
		if (process_threads(round->processes, *task) <= 1 &&
		    !suspicion->watches.at[*task].has_run)
			glances += glance(round, *task);
}

/* Processes with several threads. After its first round, the screen skips those that have run. */
static void sweep_others(const struct round *round, bool at_once)
{
	struct suspicion *suspicion = round->suspicion;
	bool takes_busy = at_once || suspicion->samples == OPENING_SAMPLES + 1;

	for (uint32_t *task = &suspicion->others_swept; *task < suspicion->first_slots; ++*task) {
		uint32_t threads = process_threads(round->processes, *task);

		if (threads <= 1 || (suspicion->watches.at[*task].has_run && !takes_busy))
			continue;
		if (!at_once && suspicion->for_sweep <= 0)
			return;
		if (glance(round, *task))
			suspicion->for_sweep -= threads;
	}
}

/* For what was already under way. A report takes all at once; the first screen waits for none. */
static void sweep(const struct round *round)
{
	const struct processes *processes = round->processes;
	bool at_once = processes_are_reported(processes) || !processes->sample->root->real_proc;

	if (!at_once && round->suspicion->samples <= OPENING_SAMPLES)
		return;
	sweep_singles(round, at_once);
	sweep_others(round, at_once);
}

void suspicion_each_due(struct suspicion *suspicion, const struct processes *processes,
			void (*visit)(void *context, uint32_t task), void *context)
{
	struct round round = { suspicion, processes, visit, context };
	size_t kept = 0;

	sweep(&round);
	for (size_t i = 0; i < suspicion->pending.count; i++) {
		uint32_t task = suspicion->pending.at[i];

		if (processes->table->rows[task].id && !is_due(suspicion, processes, task)) {
			suspicion->pending.at[kept++] = task;
			continue;
		}
		suspicion->watches.at[task].is_pending = false;
		if (glance(&round, task) && process_threads(processes, task) > 1)
			suspicion->for_threads -= process_threads(processes, task);
	}
	suspicion->pending.count = kept;
}

void suspicion_free(struct suspicion *suspicion)
{
	free(suspicion->watches.at);
	free(suspicion->pending.at);
}
