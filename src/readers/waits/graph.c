/* Where each chain of waits leads. Nothing is read here. */
#include "readers/waits/chains.h"

/* A tracer, or a zombie's parent, is named as the far end, but is not waited for in this sense. */
static bool waits_for_process(const struct wait *wait)
{
	switch (wait->kind) {
	case WAIT_LOCK:
	case WAIT_PIPE_FULL:
	case WAIT_PIPE_EMPTY:
	case WAIT_SOCKET_FULL:
	case WAIT_SOCKET_EMPTY:
	case WAIT_CHILD:
		return true;
	default:
		return false;
	}
}

static bool any_far_end_has_run(struct chains *chains, const struct far_end *far)
{
	for (size_t i = 0; i < COUNT_OF(far->pids) && far->pids[i]; i++) {
		uint32_t task = process_with_pid(chains->processes, far->pids[i]);

		if (task != NONE && process_has_run(chains->processes, task))
			return true;
	}
	/* There may be more than it has room for. */
	return far->pids[COUNT_OF(far->pids) - 1];
}

uint32_t graph_resting_target(struct chains *chains, const struct link *link)
{
	const struct far_end *far = &link->wait.far;

	if (!waits_for_process(&link->wait) || far->is_sought || any_far_end_has_run(chains, far))
		return NONE;
	return process_with_pid(chains->processes, far->pids[0]);
}

static uint32_t find_next(struct chains *chains, uint32_t index)
{
	const struct link *link = &chains->links.at[index];
	const struct wait *wait = &link->wait;

	if (wait->thread)
		return map_get(&chains->by_tid, (uint64_t)wait->thread);
	if (!waits_for_process(wait) || wait->far.is_sought)
		return NONE;
	/* Another of its threads may end such a wait, and a signal's handler may write. */
	if (wait->far.pids[0] == wait->pid)
		return link->single && wait_is_suspect(wait) ? index : NONE;
	uint32_t next = map_get(&chains->by_pid, (uint64_t)wait->far.pids[0]);

	if (next == NONE || graph_resting_target(chains, link) != NONE)
		return next;
	/* A lock belongs to a process, so its other threads may be running meanwhile. */
	return wait->kind == WAIT_LOCK || wait->kind == WAIT_CHILD ? next : NONE;
}

void graph_connect(struct chains *chains)
{
	map_clear(&chains->by_tid);
	map_clear(&chains->by_pid);
	for (uint32_t i = 0; i < chains->links.count; i++) {
		const struct link *link = &chains->links.at[i];

		if (!link_has_lasted(chains, link))
			continue;
		map_put(&chains->by_tid, (uint64_t)link->wait.tid, i);
		if (link->speaks || link->wait.kind == WAIT_LOCK)
			map_put(&chains->by_pid, (uint64_t)link->wait.pid, i);
	}
	for (uint32_t i = 0; i < chains->links.count; i++)
		chains->links.at[i].next =
			link_has_lasted(chains, &chains->links.at[i]) ? find_next(chains, i) : NONE;
}

/* Whether nothing but the next link can end its wait. */
static bool depends_wholly(const struct link *link, const struct link *next)
{
	if (link->wait.thread)
		return !link->wait.timed;
	return next->single && !link->wait.far.pids[1] && !wait_is_open_to_all(&link->wait);
}

/* For a link that has no next. */
static void end_at(struct chains *chains, const struct link *end, struct link *link)
{
	const struct wait *wait = &end->wait;
	bool is_unasked = (wait->kind == WAIT_LOCK || wait_has_channel(wait)) && !wait->far.read_at;

	link->last = wait->pid;
	link->ending = ENDS_ASLEEP;
	if (is_unasked || wait->far.is_sought) {
		link->ending = ENDS_SOUGHT;
	} else if (waits_for_process(wait) && wait->far.pids[0]) {
		link->last = wait->far.pids[0];
		if (any_far_end_has_run(chains, &wait->far))
			link->ending = ENDS_RUNNING;
		else if (link->last != wait->pid)
			link->ending = ENDS_HIDDEN;
	} else if (wait_is_suspect(wait) || wait->kind == WAIT_UNKNOWN) {
		link->ending = ENDS_HIDDEN;
	} else if (wait->kind == WAIT_TERMINAL || wait->foreground) {
		link->ending = ENDS_TERMINAL;
	} else if (wait->kind == WAIT_RUNNING || wait->kind == WAIT_CPU ||
		   wait->kind == WAIT_CHILD) {
		/* Of several children, any may be at work. */
		link->ending = ENDS_RUNNING;
	}
}

static void end_in_cycle(const struct chains *chains, const struct link *member, struct link *link)
{
	const struct link *at = member;
	bool is_certain = true, is_member = false;
	uint32_t length = 0;

	link->last = member->wait.pid;
	do {
		const struct link *next = &chains->links.at[at->next];

		is_certain &= depends_wholly(at, next);
		is_member |= at == link;
		link->last = MIN(link->last, at->wait.pid);
		length++;
		at = next;
	} while (at != member);
	link->ending = is_certain ? ENDS_DEADLOCK : ENDS_ASLEEP;
	link->cycle = is_certain && is_member ? length : 0;
}

/* A walk that takes twice the steps of another meets it again only within a cycle. */
static void find_ending(struct chains *chains, struct link *link)
{
	const struct link *links = chains->links.at, *slow = link, *fast = link;

	link->cycle = 0;
	for (bool both = false; fast->next != NONE; both = !both) {
		fast = &links[fast->next];
		slow = both ? &links[slow->next] : slow;
		if (both && fast == slow) {
			end_in_cycle(chains, fast, link);
			return;
		}
	}
	end_at(chains, fast, link);
}

static void find_blocker(const struct chains *chains, struct link *link)
{
	const struct link *at = link;

	for (link->steps = 0; wait_is_suspect(&at->wait); at = &chains->links.at[at->next]) {
		if (link->steps++ == chains->links.count) {
			link->blocker = link->last;
			return;
		}
		if (at->next == NONE) {
			link->blocker = at->wait.far.pids[0];
			return;
		}
	}
	link->blocker = at->wait.pid;
}

void graph_resolve(struct chains *chains)
{
	struct link *links = chains->links.at;

	for (size_t i = 0; i < chains->links.count; i++) {
		find_ending(chains, &links[i]);
		find_blocker(chains, &links[i]);
		links[i].is_suspect = false;
	}
	for (uint32_t i = 0; i < chains->links.count; i++) {
		if (!wait_is_suspect(&links[i].wait) && !links[i].cycle)
			continue;
		for (uint32_t at = i; at != NONE && !links[at].is_suspect; at = links[at].next)
			links[at].is_suspect = true;
	}
}
