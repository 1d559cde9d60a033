/*
 * Whose each task is. The name service may be a server that does not answer, so a helper asks it,
 * and a user's number stands in until the name comes.
 */
#include <stdio.h>

#include "readers/task/task.h"

enum { UID, USER };

struct lookup {
	struct root root; /* a copy, of which only the descriptors are used */
	ARRAY(uint32_t) uids;
	struct users found;
};

static void look_up(void *data)
{
	struct lookup *lookup = data;

	users_forget(&lookup->found);
	for (size_t i = 0; i < lookup->uids.count; i++)
		users_name(&lookup->found, &lookup->root, lookup->uids.at[i]);
}

static void release(void *data)
{
	struct lookup *lookup = data;

	free(lookup->uids.at);
	users_forget(&lookup->found);
}

static const struct slow_kind lookup_kind = { N_("user names"), sizeof(struct lookup), look_up,
					      release };

static void put_name(struct tasks *tasks, const struct group_ref *group, uint32_t slot)
{
	uint32_t uid = (uint32_t)group_number(group, slot, UID);
	const char *name = users_known_name(&tasks->users, uid);
	char number[16];

	if (!name) {
		snprintf(number, sizeof(number), "%u", uid);
		tasks->lookup_due = true;
	}
	group_put_text(group, slot, USER, name ? name : number);
}

void owner_put(struct tasks *tasks, const struct group_ref *group, uint32_t slot, uint64_t uid)
{
	group_put(group, slot, 0, &uid);
	put_name(tasks, group, slot);
}

void owner_read(struct tasks *tasks, struct process *process, pid_t tid,
		const struct group_ref *group, uint32_t slot)
{
	const struct root *root = tasks->sample->root;
	uint64_t uid;
	/* A task's directory belongs to its effective user, even where its files are root's. */
	int problem = !root->real_proc ? task_read_status(tasks, process, tid, "\nUid:", 1, &uid)
		      : tid ? root_owner(root, PATH_OF("proc/%d/task/%d", process->pid, tid), &uid)
			    : root_owner(root, PATH_OF("proc/%d", process->pid), &uid);

	if (problem)
		group_fail(group, slot, problem);
	else
		owner_put(tasks, group, slot, uid);
}

static void list_uids(struct lookup *lookup, struct map *listed, const struct group_ref *group)
{
	table_for_each(slot, group->table) {
		uint64_t uid = group_number(group, slot, UID);

		if (uid == MISSING || map_get(listed, uid) != NONE)
			continue;
		map_put(listed, uid, 0);
		ARRAY_PUSH(lookup->uids, (uint32_t)uid);
	}
}

/* It asks for every user that has a task, so the answer replaces all that was known. */
static void start_lookup(struct tasks *tasks, struct lookup *lookup)
{
	struct map listed = { 0 };

	lookup->root = *tasks->sample->root;
	lookup->uids.count = 0;
	list_uids(lookup, &listed, &tasks->task[TASK_OWNER]);
	list_uids(lookup, &listed, &tasks->thread[THREAD_OWNER]);
	map_free(&listed);
	if (lookup->uids.count)
		slow_start(tasks->user_lookup);
	else
		tasks->lookup_due = false;
}

static void put_names(struct tasks *tasks, const struct group_ref *group)
{
	table_for_each(slot, group->table)
		if (group_number(group, slot, UID) != MISSING)
			put_name(tasks, group, slot);
}

void owners_finish(struct tasks *tasks)
{
	struct slow_pool *pool = sample_slow_pool(tasks->sample);

	tasks->lookup_due |= fresh_turn(tasks->table->store, 0);
	if (!tasks->lookup_due)
		return;
	if (!tasks->user_lookup)
		tasks->user_lookup = slow_new(pool, &lookup_kind, 0, NULL);
	struct lookup *lookup = slow_prepare(tasks->user_lookup);

	if (lookup)
		start_lookup(tasks, lookup);
	slow_wait(pool);
	if (slow_take(tasks->user_lookup) != SLOW_DONE)
		return;
	lookup = slow_data(tasks->user_lookup);
	users_forget(&tasks->users);
	tasks->users = lookup->found;
	lookup->found = (struct users){ 0 };
	tasks->lookup_due = false;
	put_names(tasks, &tasks->task[TASK_OWNER]);
	put_names(tasks, &tasks->thread[THREAD_OWNER]);
	if (slow_is_settled(tasks->user_lookup)) {
		slow_free(tasks->user_lookup);
		tasks->user_lookup = NULL;
	}
}
