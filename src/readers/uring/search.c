#include "readers/uring/search.h"

#include <errno.h>
#include <unistd.h>

#include "os/clock.h"
#include "readers/uring/census.h"

enum { DENIED, UNSEARCHED, PROGRESS_STORED };

static const struct field_spec progress_fields[] = {
	[DENIED] = GAUGE("uring.denied", "DENIED", UNIT_COUNT,
			 N_("Processes that may not be searched for rings")),
	[UNSEARCHED] = GAUGE("uring.unsearched", "UNSEARCHED", UNIT_COUNT,
			     N_("Processes whose first search for rings has not ended")),
};

static const struct group_spec progress_group =
	GROUP("system", "uring", progress_fields, "ring/id");

/* How likely a look is to find something. Each level has a budget of its own. */
enum urgency {
	URGENCY_NONE,
	URGENCY_REMOTE,  /* as the next, but the look is a costly one */
	URGENCY_ROUTINE, /* it ran, and that is all */
	URGENCY_BACKLOG, /* as the next, but it takes many turns or a long one */
	URGENCY_LIKELY,  /* it is new, or has more or fewer descriptors or mapped bytes */
	URGENCY_CERTAIN, /* a ring is mapped whose descriptor has not been found */
	URGENCIES,
};

/* CPU time in each sample. */
static const int64_t budgets[URGENCIES] = {
	[URGENCY_REMOTE] = 300 * NS_PER_US, [URGENCY_ROUTINE] = 800 * NS_PER_US,
	[URGENCY_BACKLOG] = 10 * NS_PER_MS, [URGENCY_LIKELY] = 10 * NS_PER_MS,
	[URGENCY_CERTAIN] = 30 * NS_PER_MS,
};

/* New processes bring their own time, so that a crowd is searched in a few samples. */
#define NEWCOMER_BUDGET (50 * NS_PER_US)
#define NEWCOMERS_LIMIT (200 * NS_PER_MS)
/* For each of the samples that the first screen waits for, unless it is to show rings. */
#define OPENING_BUDGET NS_PER_MS
#define COSTLY_MAPPINGS (2 * NS_PER_MS)

enum { OPENING_SAMPLES = 2, HURRIED_SAMPLES = 10, HIGHEST_DESCRIPTORS = 32, ROUTINE_SAMPLES = 16 };

/* Small, since there is one for every process. */
struct subject {
	pid_t pid;       /* 0 in a free slot */
	int next_fd;     /* where its walk goes on */
	uint32_t count;  /* of descriptors, when it last ran; 0 if unknown */
	uint8_t walk;    /* the urgency of going through all its descriptors */
	uint8_t glance;  /* and of looking at its mappings and its highest descriptors */
	bool again : 1;  /* it ran in the middle of a walk */
	bool large : 1;  /* a walk takes more than one slice */
	bool costly : 1; /* its mappings are slow to read */
	bool zombie : 1, denied : 1;
	bool untouched : 1, unsearched : 1; /* its first walk has not begun; not ended */
};

/* How many subjects there are of each kind, so that no sample has to go through them all. */
struct tally {
	int due[URGENCIES]; /* walks and glances */
	int untouched, unsearched, denied;
};

struct search {
	const struct store *store;
	struct group_ref progress;
	struct census census;
	struct finder finder;
	struct holders holders;
	ARRAY(struct subject) subjects; /* by slot */
	uint32_t turn[URGENCIES];       /* the slot to go on from */
	int64_t debt[URGENCIES];
	struct tally tally;
	pid_t own_pid;    /* 0 if it is to be searched like any other */
	bool thorough;    /* this sample has no budgets */
	uint32_t current; /* the slot that the finder is looking in */
};

void search_declare(struct schema *schema, const char *reader)
{
	if (schema_table(schema, progress_group.table))
		schema_add_group(schema, reader, &progress_group);
}

/* Called with -1 before a subject is changed, and with 1 after. */
static void count_subject(struct tally *tally, const struct subject *subject, int step)
{
	tally->due[subject->walk] += step;
	tally->due[subject->glance] += step;
	tally->untouched += step * subject->untouched;
	tally->unsearched += step * subject->unsearched;
	tally->denied += step * subject->denied;
}

static void raise_to(uint8_t *urgency, enum urgency least)
{
	*urgency = (uint8_t)MAX(*urgency, least);
}

static void note_found(void *context, const struct find *find)
{
	struct search *search = context;
	struct subject *subject = &search->subjects.at[search->current];

	if (holders_note(&search->holders, search->finder.root, search->current, subject->pid,
			 find) &&
	    find->fd < 0) {
		subject->walk = URGENCY_CERTAIN;
		subject->next_fd = 0;
	}
}

struct search *search_open(struct store *store)
{
	struct search *search = mem_zero(1, sizeof(*search));

	if (store_table(store, progress_group.table))
		search->progress = group_of(store, &progress_group);
	search->store = store;
	search->finder = (struct finder){ .found = note_found, .context = search };
	return search;
}

void search_close(struct search *search)
{
	census_free(&search->census);
	holders_free(&search->holders);
	free(search->subjects.at);
	free(search);
}

/* A new ring takes a descriptor and is mapped. Either shows at far less cost than a walk has. */
static bool shows_signs(struct search *search, struct subject *subject, uint32_t told,
			unsigned news)
{
	uint32_t before = subject->count;
	uint32_t count = told ? told - 1 : finder_count(search->finder.root, subject->pid);

	if (count)
		subject->count = count;
	return news & CENSUS_RESIZED || (count ? count != before : news & CENSUS_FAULTED);
}

static void note_run(struct search *search, uint32_t slot, unsigned news)
{
	struct subject *subject = &search->subjects.at[slot];
	struct holder *holder = holders_find(&search->holders, slot);
	bool lost = holder && holder_refresh(&search->holders, holder, &search->finder);
	uint32_t told = store_task_signs(search->store, slot).descriptors;
	bool likely = search->thorough || shows_signs(search, subject, told, news) || lost;

	subject->large |= subject->count > FINDER_SLICE;
	subject->again = subject->next_fd;
	raise_to(&subject->walk, subject->large ? URGENCY_REMOTE
				 : likely       ? URGENCY_LIKELY
						: URGENCY_ROUTINE);
	if (search->thorough || lost || news & CENSUS_RESIZED || (likely && subject->large) ||
	    (holder && holder_lacks_descriptor(holder)))
		raise_to(&subject->glance, !subject->costly || lost ? URGENCY_LIKELY
					   : subject->large         ? URGENCY_BACKLOG
								    : URGENCY_REMOTE);
}

static void note_news(void *context, uint32_t slot, pid_t pid, unsigned news)
{
	struct search *search = context;
	struct holder *holder = holders_find(&search->holders, slot);

	while (search->subjects.count <= slot)
		ARRAY_PUSH(search->subjects, (struct subject){ 0 });
	struct subject *subject = &search->subjects.at[slot];

	count_subject(&search->tally, subject, -1);
	if (holder && news & (CENSUS_GONE | CENSUS_NEW))
		holder->holdings.count = 0;
	/* This program has no rings, and many descriptors that come and go. */
	if (news & CENSUS_GONE || pid == search->own_pid)
		*subject = (struct subject){ 0 };
	else if (news & CENSUS_NEW || !subject->pid)
		*subject = (struct subject){ .pid = pid,
					     .walk = URGENCY_LIKELY,
					     .glance = URGENCY_LIKELY,
					     .untouched = true,
					     .unsearched = true };
	else if (!subject->untouched)
		note_run(search, slot, news);
	subject->zombie = news & CENSUS_ZOMBIE;
	count_subject(&search->tally, subject, 1);
}

static void walk(struct search *search, struct subject *subject, pid_t via)
{
	bool from_start = !subject->next_fd;
	int problem = finder_walk(&search->finder, via, &subject->next_fd);

	subject->denied = !subject->zombie && (problem == EACCES || problem == EPERM);
	subject->untouched = false;
	if (from_start) {
		subject->large = subject->next_fd;
		subject->again = false;
	}
	if (subject->next_fd) {
		if (subject->walk == URGENCY_LIKELY)
			subject->walk = URGENCY_BACKLOG;
		return;
	}
	subject->walk = subject->again ? URGENCY_REMOTE : URGENCY_NONE;
	subject->unsearched = false;
}

/* A new descriptor is the lowest that is free, so it is often among the highest that are open. */
static void walk_highest(struct search *search, struct subject *subject, pid_t via)
{
	uint32_t count = finder_count(search->finder.root, via);
	int from = (int)(count - HIGHEST_DESCRIPTORS);

	subject->count = count;
	if (count > FINDER_SLICE)
		finder_walk(&search->finder, via, &from);
}

static void glance(struct search *search, struct subject *subject, pid_t via)
{
	struct holder *holder = holders_find(&search->holders, search->current);

	subject->glance = URGENCY_NONE;
	if (subject->large && !subject->denied)
		walk_highest(search, subject, via);
	for (size_t i = 0; holder && i < holder->holdings.count; i++)
		holder->holdings.at[i].mapped = false;
	int64_t began = clock_thread();

	if (!subject->denied)
		finder_mappings(&search->finder, via);
	subject->costly = clock_thread() - began > COSTLY_MAPPINGS;
	if (holder)
		holder_drop_unmapped(holder);
}

static void take_turn(struct search *search, uint32_t slot, enum urgency urgency)
{
	struct subject *subject = &search->subjects.at[slot];
	pid_t via = subject->zombie ? finder_live_thread(search->finder.root, subject->pid)
				    : subject->pid;

	search->current = slot;
	count_subject(&search->tally, subject, -1);
	if (subject->walk >= urgency)
		walk(search, subject, via);
	if (subject->glance >= urgency)
		glance(search, subject, via);
	struct holder *holder = holders_find(&search->holders, slot);

	if (subject->walk == URGENCY_CERTAIN && !(holder && holder_lacks_descriptor(holder)))
		subject->walk = subject->unsearched ? URGENCY_BACKLOG : URGENCY_REMOTE;
	if (holder)
		holder->searching = subject->walk == URGENCY_CERTAIN;
	count_subject(&search->tally, subject, 1);
}

/* Gives turns all round, until none is due or the budget is spent. Returns what is left of it. */
static int64_t serve(struct search *search, enum urgency urgency, int64_t budget)
{
	uint32_t *slot = &search->turn[urgency], count = (uint32_t)search->subjects.count;
	int64_t began = 0, spent = 0;

	for (uint32_t passed = 0; passed < count && spent < budget; passed++, ++*slot) {
		if (!search->thorough && !search->tally.due[urgency])
			break;
		if (*slot >= count)
			*slot = 0;
		if (urgency == URGENCY_ROUTINE &&
		    !store_gives_turn(search->store, *slot, ROUTINE_SAMPLES)) {
			uint32_t others = MIN(*slot | (TURN_NEIGHBOURS - 1), count - 1) - *slot;

			passed += others;
			*slot += others;
			continue;
		}
		const struct subject *subject = &search->subjects.at[*slot];
		uint8_t due = MAX(subject->walk, subject->glance);

		if (search->thorough ? due == URGENCY_NONE
				     : subject->walk != urgency && subject->glance != urgency)
			continue;
		began = began ? began : clock_thread();
		take_turn(search, *slot, urgency);
		spent = search->thorough ? 0 : clock_thread() - began;
		passed = UINT32_MAX;
	}
	return budget - spent;
}

/* Where one turn can cost many times the budget, the samples after it pay for that. */
static void serve_on_credit(struct search *search, enum urgency urgency)
{
	int64_t left = serve(search, urgency, budgets[urgency] - search->debt[urgency]);

	search->debt[urgency] = MAX(-left, 0);
}

static bool is_in_sight(const struct sample *sample)
{
	const struct table_def *table = schema_table(sample->store->schema, "ring");

	return sample->demand->tables[table->index].groups[REACH_ALL];
}

static void serve_within_budgets(struct search *search, const struct sample *sample)
{
	int64_t extra = MIN(search->tally.untouched * NEWCOMER_BUDGET, NEWCOMERS_LIMIT);
	bool opening = sample->store->frame <= OPENING_SAMPLES;

	if (opening && !is_in_sight(sample)) {
		serve(search, URGENCY_LIKELY, sample->store->provisional ? 0 : OPENING_BUDGET);
		return;
	}
	serve(search, URGENCY_LIKELY, budgets[URGENCY_LIKELY] + extra);
	if (opening)
		return;
	serve(search, URGENCY_CERTAIN, budgets[URGENCY_CERTAIN]);
	serve_on_credit(search, URGENCY_BACKLOG);
	serve(search, URGENCY_ROUTINE, budgets[URGENCY_ROUTINE]);
	serve_on_credit(search, URGENCY_REMOTE);
	if (sample->store->frame < HURRIED_SAMPLES && search->tally.untouched)
		sample->store->provisional = true;
}

static void put_progress(const struct search *search, const struct sample *sample)
{
	uint64_t values[PROGRESS_STORED] = { [DENIED] = (uint64_t)search->tally.denied,
					     [UNSEARCHED] = (uint64_t)search->tally.unsearched };

	if (!search->progress.table || !group_wanted(&search->progress, sample))
		return;
	/* A tree does not say what its maker could not search. */
	if (!sample->root->real_proc)
		values_clear(values, PROGRESS_STORED);
	group_put(&search->progress, row_only(search->progress.table), 0, values);
}

struct holders *search_sample(struct search *search, const struct sample *sample)
{
	search->finder.root = sample->root;
	search->own_pid = sample->root->own_pids && !sample->store->frugal ? getpid() : 0;
	search->thorough = sample->demand->freshness != FRESH_SHOWN || !sample->root->real_proc;
	for (size_t i = 0; i < search->holders.all.count; i++)
		search->holders.all.at[i]->ran = false;
	census_take(&search->census, sample, note_news, search);
	if (search->thorough)
		serve(search, URGENCY_REMOTE, INT64_MAX);
	else
		serve_within_budgets(search, sample);
	holders_settle(&search->holders);
	put_progress(search, sample);
	return &search->holders;
}

bool search_was_denied(const struct search *search)
{
	return search->tally.denied;
}
