#include "readers/suspects/parents.h"

#include <math.h>
#include <unistd.h>

#include "os/ending.h"
#include "os/failures.h"

enum {
	MOST_WATCHED = 8,
	/* So many children in a row that do not fail clear a parent. */
	CLEARING = 12,
	/* In naps, each of some microseconds. A shell's pauses are children, so it needs few. */
	SHORT_PATIENCE = 100,
	LONG_PATIENCE = 4000,
	START_COST = 20,
	/* Beyond these naps in vain, no more stakeouts of that patience begin. */
	ALLOWANCE = 8000,
	NAPS_A_SECOND = 2,
};

/* From one child to the next. */
#define SLOWEST_BEAT (60 * NS_PER_SEC)

/* Its own, or else the one that is least needed. It also counts those that are watched. */
static struct parent *find_parent(struct parents *parents, uint64_t task, size_t *watched)
{
	struct parent *own = NULL, *stalest = NULL;

	for (struct parent *each = parents->at; each < parents->at + COUNT_OF(parents->at);
	     each++) {
		*watched += each->is_watched;
		if (each->task == task)
			own = each;
		if (!each->is_watched && (!stalest || each->reaped_at < stalest->reaped_at))
			stalest = each;
	}
	return own ? own : stalest;
}

/* Each thread has its own list of children. */
static bool may_run_a_loop(const struct pass *pass, uint32_t task)
{
	const char *comm = pass_text(pass, task, IN_COMM);

	return comm && pass_number(pass, task, IN_THREADS) == 1 && !program_is_builder(comm) &&
	       !program_is_doorkeeper(comm);
}

static void begin_watch(struct parents *parents, struct parent *parent, const struct pass *pass,
			const char *comm)
{
	parent->is_patient =
		!pass->afresh && !program_is_shell(comm) && parents->long_naps < ALLOWANCE;
	if (!parent->is_patient && parents->short_naps >= ALLOWANCE)
		return;
	parent->stakeout = stakeout_start(parent->pid, comm,
					  parent->is_patient ? LONG_PATIENCE : SHORT_PATIENCE);
	parent->is_watched = parent->stakeout >= 0;
	parent->heard_at = pass->sample->store->now.boot;
	parent->rests_until = parent->heard_at + (parent->is_watched ? 0 : FRESH_LIMIT);
	/* The first sample only guesses who reaps, so that must not cost a parent its turn. */
	parent->deserves_another = pass->afresh;
	parent->naps = parent->glimpses = 0;
	parents->short_naps += START_COST;
}

void parents_note(struct parents *parents, const struct pass *pass, uint32_t task)
{
	uint64_t id = pass->tasks->rows[task].id;
	int64_t now = pass->sample->store->now.boot;
	size_t watched = 0;
	struct parent *parent =
		may_run_a_loop(pass, task) ? find_parent(parents, id, &watched) : NULL;

	if (!parent)
		return;
	/* A report may not last long enough to see it twice. */
	bool is_suspect = pass_is_report(pass) ||
			  (parent->task == id && now - parent->reaped_at <= SLOWEST_BEAT);
	bool is_free = !parent->is_watched && watched < MOST_WATCHED;

	if (parent->task != id)
		*parent = (struct parent){ id, .pid = (pid_t)pass_number(pass, task, IN_PID) };
	parent->reaped_at = now;
	if (is_suspect && is_free && now >= parent->rests_until)
		begin_watch(parents, parent, pass, pass_text(pass, task, IN_COMM));
}

/* One whose children come at odd times would take its full patience for each of them. */
static bool is_cleared(const struct parent *parent)
{
	return parent->glimpses >= CLEARING ||
	       (parent->glimpses > 1 && parent->naps >= LONG_PATIENCE);
}

static void end_watch(struct parents *parents, struct parent *parent, int64_t now)
{
	int64_t rest = parent->naps * NS_PER_SEC / NAPS_A_SECOND;

	close(parent->stakeout);
	parent->is_watched = false;
	if (!parent->deserves_another || is_cleared(parent))
		parent->rests_until = now + MAX(rest, FRESH_LIMIT);
	if (parent->is_patient)
		parents->long_naps += parent->naps;
	else
		parents->short_naps += parent->naps;
}

static bool has_failed(const struct glimpse *glimpse)
{
	struct ending ending = ending_of(glimpse->code);

	return *glimpse->comm && glimpse->code > 0 &&
	       outcome_of(glimpse->comm, ending.signal, ending.status) != OUTCOME_FINE;
}

/* Says whether the stakeout goes on. */
static bool hear(struct parent *parent, const struct pass *pass, const struct exit_codes *codes,
		 glimpse_visitor *visit, void *context)
{
	int64_t now = pass->sample->store->now.boot;

	for (struct glimpse glimpse; stakeout_next(parent->stakeout, &glimpse);) {
		parent->naps += glimpse.naps;
		if (!glimpse.pid)
			return false;
		if (glimpse.code == EXIT_CODE_UNKNOWN)
			glimpse.code = exit_codes_find(codes, glimpse.pid);
		parent->heard_at = now;
		parent->glimpses++;
		if (has_failed(&glimpse)) {
			parent->naps = parent->glimpses = 0;
			parent->deserves_another = true;
		}
		if (*glimpse.comm)
			visit(context, pass, parent->pid, &glimpse);
	}
	return !is_cleared(parent) && now - parent->heard_at <= SLOWEST_BEAT;
}

void parents_collect(struct parents *parents, const struct pass *pass,
		     const struct exit_codes *codes, glimpse_visitor *visit, void *context)
{
	const struct store *store = pass->sample->store;
	double made_up = NAPS_A_SECOND * (double)store->interval / NS_PER_SEC;

	parents->long_naps = fmax(parents->long_naps - made_up, 0);
	parents->short_naps = fmax(parents->short_naps - made_up, 0);
	for (struct parent *each = parents->at; each < parents->at + COUNT_OF(parents->at);
	     each++) {
		if (!each->is_watched)
			continue;
		if (!hear(each, pass, codes, visit, context) ||
		    table_find(pass->tasks, each->task) == NONE)
			end_watch(parents, each, store->now.boot);
	}
}

void parents_free(struct parents *parents)
{
	for (size_t i = 0; i < COUNT_OF(parents->at); i++)
		if (parents->at[i].is_watched)
			close(parents->at[i].stakeout);
	*parents = (struct parents){ 0 };
}
