#include "readers/waits/wait.h"

void wait_free(struct wait *wait)
{
	free(wait->file);
	free(wait->stack);
	free(wait->far.address);
}

bool wait_has_channel(const struct wait *wait)
{
	switch (wait->kind) {
	case WAIT_PIPE_FULL:
	case WAIT_PIPE_EMPTY:
	case WAIT_SOCKET_FULL:
	case WAIT_SOCKET_EMPTY:
	case WAIT_CONNECT:
	case WAIT_ACCEPT:
		return wait->fd >= 0;
	default:
		return false;
	}
}

bool wait_is_open_to_all(const struct wait *wait)
{
	return wait->kind == WAIT_PIPE_EMPTY && wait->file && *wait->file == '/';
}

pid_t wait_awaited_pid(const struct wait *wait)
{
	return wait->thread ? wait->pid : wait->far.pids[0];
}

struct wait wait_take(struct wait *from)
{
	struct wait taken = *from;

	from->file = from->stack = from->far.address = NULL;
	return taken;
}

bool wait_is_same(const struct wait *one, const struct wait *other)
{
	return one->tid == other->tid && one->kind == other->kind &&
	       one->standing.switches == other->standing.switches;
}

void wait_continue(struct wait *wait, struct wait *before)
{
	/* What it has been through lately says more than its whole life does. */
	if (before->standing.state == 'R' && wait->standing.state == 'R' &&
	    wait->ran >= before->ran && wait->queued >= before->queued) {
		bool is_held_up = wait->queued - before->queued >= (wait->ran - before->ran) / 2;

		wait->kind = is_held_up && wait->ran + wait->queued ? WAIT_CPU : WAIT_RUNNING;
	}
	if (before->far.read_at && wait_is_same(wait, before)) {
		wait->far = before->far;
		before->far.address = NULL;
	}
}

void wait_list_free(struct wait_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		wait_free(&list->at[i]);
	free(list->at);
	*list = (struct wait_list){ 0 };
}

static int compare_to_tid(const void *tid, const void *wait)
{
	return COMPARE(*(const pid_t *)tid, ((const struct wait *)wait)->tid);
}

struct wait *wait_list_find(const struct wait_list *list, pid_t tid)
{
	return list->count ? bsearch(&tid, list->at, list->count, sizeof(*list->at), compare_to_tid)
			   : NULL;
}

struct wait *wait_list_most_telling(const struct wait_list *list)
{
	struct wait *best = NULL;

	for (size_t i = 0; i < list->count; i++)
		if (!best || list->at[i].kind < best->kind)
			best = &list->at[i];
	return best;
}
