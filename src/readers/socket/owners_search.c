/*
 * The search goes in rounds, each over the processes that could have the sockets which were waiting
 * when it began. The likely ones come first, and the oldest first. Each gets a glance before any is
 * read whole, so that large ones do not delay the finding of a listener. It ends when all are
 * found.
 */
#include <errno.h>
#include <limits.h>
#include <string.h>

#include "readers/fds/walk.h"
#include "readers/socket/holdings.h"

/* In descriptors. Each takes some microseconds. A report has no later sample, and so no limit. */
enum {
	SKIM_BUDGET = 2000, /* in one sample */
	THOROUGH_BUDGET = 20000,
	OPEN_COST = 4,
	GLANCE = 64,
	SKIM_DEPTH = 1024, /* a server opens its listeners before its connections */
};

/* What the sockets of a round have in common. */
struct clues {
	struct map cgroups, namespaces;
	bool any_cgroup;
	uint32_t absent_in;
};

static const struct sample *sample_of(const struct owners *owners)
{
	return owners->processes.pass->sample;
}

static void take_waiting(struct owners *owners, struct clues *clues)
{
	for (size_t i = 0; i < owners->holdings.count; i++) {
		struct holding *holding = &owners->holdings.at[i];

		if (holding->stage != STAGE_WAITING)
			continue;
		holdings_set_stage(owners, holding, STAGE_SOUGHT);
		owners->round.is_thorough |= holding->insisted_in == owners->round.began_in;
		clues->absent_in = MIN(clues->absent_in, holding->absent_in);
		clues->any_cgroup |= holding->cgroup == MISSING;
		map_put(&clues->cgroups, holding->cgroup, 0);
		map_put(&clues->namespaces, holding->netns, 0);
	}
}

static bool is_likely(struct owners *owners, const struct clues *clues, uint32_t task)
{
	struct processes *processes = &owners->processes;
	const struct net_namespace *namespace = namespaces_of_task(processes->pass, task);

	if (namespace && map_get(&clues->namespaces, namespace->id) == NONE)
		return false;
	uint64_t cgroup = clues->any_cgroup ? MISSING : processes_cgroup_id(processes, task);

	return cgroup == MISSING || map_get(&clues->cgroups, cgroup) != NONE;
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (a->is_likely != b->is_likely)
		return b->is_likely - a->is_likely;
	if (a->is_glance != b->is_glance)
		return b->is_glance - a->is_glance;
	return a->start == b->start ? COMPARE(a->pid, b->pid) : COMPARE(a->start, b->start);
}

static void add_candidate(struct owners *owners, const struct clues *clues, uint32_t task)
{
	const struct processes *processes = &owners->processes;
	const char *name = processes_text(processes, task, PROCESS_COMM);
	/* It keeps a copy of each socket that it has opened for a service, so it comes last. */
	bool is_manager = name && !strcmp(name, "systemd");
	struct candidate candidate = {
		.id = processes->tasks->rows[task].id,
		.start = is_manager ? UINT64_MAX : processes_number(processes, task, PROCESS_START),
		.task = task,
		.pid = (pid_t)processes_number(processes, task, PROCESS_PID),
		.is_likely = !is_manager && is_likely(owners, clues, task),
	};

	ARRAY_PUSH(owners->round.candidates, candidate);
	candidate.is_glance = true;
	if (!is_manager)
		ARRAY_PUSH(owners->round.candidates, candidate);
}

static void begin_round(struct owners *owners)
{
	const struct sample *sample = sample_of(owners);
	struct round *round = &owners->round;
	struct clues clues = { .absent_in = sample->root->own_pids ? UINT32_MAX : 0 };

	round->began_in = sample->store->frame;
	round->is_thorough = sample->demand->freshness != FRESH_SHOWN;
	take_waiting(owners, &clues);
	table_for_each(task, owners->processes.tasks) {
		const struct process_note *note = &owners->notes.at[task];

		if (note->ran_in < clues.absent_in ||
		    processes_number(&owners->processes, task, PROCESS_KTHREAD) == 1)
			continue;
		if (note->is_denied)
			round->was_denied = true;
		else
			add_candidate(owners, &clues, task);
	}
	if (round->candidates.count)
		qsort(round->candidates.at, round->candidates.count, sizeof(struct candidate),
		      compare_candidates);
	map_free(&clues.cgroups);
	map_free(&clues.namespaces);
}

static void end_round(struct owners *owners)
{
	struct round *round = &owners->round;
	enum stage stage = round->was_denied ? STAGE_DENIED : STAGE_ABSENT;

	for (size_t i = 0; owners->counts[STAGE_SOUGHT]; i++) {
		struct holding *holding = &owners->holdings.at[i];

		if (holding->stage != STAGE_SOUGHT)
			continue;
		holdings_set_stage(owners, holding, round->was_cut_short ? STAGE_SKIMMED : stage);
		/* Its process may have begun, or woken, after this sample had listed them. */
		holding->is_doubted =
			!holding->was_missed && (holding->absent_in || !round->was_cut_short);
		holding->was_missed = true;
		if (!round->was_cut_short)
			holding->absent_in = round->began_in;
	}
	free(round->candidates.at);
	*round = (struct round){ 0 };
}

static void offer_file(void *context, const struct open_file *file)
{
	struct owners *owners = context;
	uint32_t handle = map_get(&owners->by_inode, socket_inode_in(file->target));

	owners->spent++;
	if (handle != NONE && owners->holdings.at[handle].stage == STAGE_SOUGHT)
		holdings_set_owner(owners, &owners->holdings.at[handle],
				   owners->round.candidates.at[owners->round.next].task, file->fd);
}

static bool is_known(const struct owners *owners, uint32_t task, int fd)
{
	return map_get(&owners->by_descriptor, descriptor_key(task, fd)) != NONE;
}

/* Moves past the descriptors whose sockets are known. Returns how many to read from there on. */
static int plan_slice(struct owners *owners, uint32_t task)
{
	int *fd = &owners->round.next_fd, length = 1;

	if (!owners->notes.at[task].holdings)
		return FD_DIR_SLICE;
	while (is_known(owners, task, *fd))
		++*fd;
	while (length < MIN(FD_DIR_SLICE, INT_MAX - *fd) && !is_known(owners, task, *fd + length))
		length++;
	return length;
}

/* Returns whether the process has more to search. */
static bool search_slice(struct owners *owners, const struct candidate *candidate)
{
	const struct sample *sample = sample_of(owners);
	struct round *round = &owners->round;
	struct process_note *note = &owners->notes.at[candidate->task];

	if (owners->processes.tasks->rows[candidate->task].id != candidate->id ||
	    (!candidate->is_glance && note->seen_whole_in == round->began_in))
		return false;
	int length = plan_slice(owners, candidate->task);

	length = candidate->is_glance ? MIN(length, GLANCE) : length;
	int problem = fd_dir_list(sample->root, sample_slow_pool(sample),
				  holdings_thread_of(owners, candidate->task), &round->next_fd,
				  length, offer_file, owners);
	const char *state = processes_text(&owners->processes, candidate->task, PROCESS_STATE);

	owners->spent += OPEN_COST;
	/* A zombie's fd/ is root's, and empty. */
	if ((problem == EACCES || problem == EPERM) && !(state && *state == 'Z'))
		note->is_denied = round->was_denied = true;
	if (candidate->is_glance)
		note->seen_whole_in = problem || !round->next_fd ? round->began_in : 0;
	if (problem || !round->next_fd || candidate->is_glance)
		return false;
	if (round->is_thorough || round->next_fd < SKIM_DEPTH)
		return true;
	round->was_cut_short = true;
	return false;
}

static bool can_spend(const struct owners *owners)
{
	const struct sample *sample = sample_of(owners);

	if (sample->demand->freshness != FRESH_SHOWN || !sample->root->real_proc)
		return true;
	return owners->spent < (owners->round.is_thorough ? THOROUGH_BUDGET : SKIM_BUDGET);
}

static bool round_is_over(const struct owners *owners)
{
	return !owners->counts[STAGE_SOUGHT] ||
	       owners->round.next == owners->round.candidates.count;
}

/* A pass of os/slow_pass.h. If it begins again, so does the slice that it was at. */
static void go_on(void *context)
{
	struct owners *owners = context;
	struct round *round = &owners->round;

	while (!round_is_over(owners) && can_spend(owners)) {
		if (search_slice(owners, &round->candidates.at[round->next]))
			continue;
		round->next++;
		round->next_fd = 0;
	}
}

void holdings_search(struct owners *owners)
{
	const struct sample *sample = sample_of(owners);
	int64_t spent_before = owners->spent;

	while (owners->round.began_in || owners->counts[STAGE_WAITING]) {
		if (!owners->round.began_in)
			begin_round(owners);
		slow_pass(sample_slow_pool(sample), go_on, owners);
		if (!round_is_over(owners))
			break;
		end_round(owners);
	}
	/* In a report, the other searches must not be left short for good. */
	if (sample->demand->freshness == FRESH_SHOWN)
		fd_walk_charge(sample->store,
			       (uint32_t)MIN(owners->spent - spent_before, SKIM_BUDGET));
}
