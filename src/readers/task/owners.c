/* Whose each task is. A user's number stands in until the name comes: see os/users.h. */
#include "readers/task/task.h"

enum { UID, USER };

const struct field_spec owner_fields[] = {
	NUMBER("uid", "UID", 6, N_("Effective user ID")),
	TEXT("user", "USER", 8, N_("That user's name, or the ID if it has none")),
};

static void put_name(struct tasks *tasks, const struct group_ref *group, uint32_t slot)
{
	uint32_t uid = (uint32_t)group_number(group, slot, UID);

	group_put_text(group, slot, USER, users_name(&tasks->users, tasks->sample->root, uid));
}

void owner_read(struct tasks *tasks, struct process *process, pid_t tid,
		const struct task_record *record, uint32_t slot)
{
	const struct group_ref *group =
		tid ? &tasks->thread[THREAD_OWNER] : &tasks->task[TASK_OWNER];
	const struct root *root = tasks->sample->root;
	uint64_t uids[2] = { 0 }, *effective = &uids[1]; /* as status has them */
	int problem = 0;

	if (record)
		*effective = record->uid;
	else if (!root->real_proc)
		problem = task_read_status(tasks, process, tid, "\nUid:", uids, 2);
	else /* A task's directory belongs to its effective user, even where its files are root's.
	      */
		problem = root_owner(root, PATH_OF("proc/%d", tid ? tid : process->pid), effective);
	task_put(group, slot, problem, 0, effective);
	if (!problem)
		put_name(tasks, group, slot);
}

static void put_names(struct tasks *tasks)
{
	const struct group_ref *groups[] = { &tasks->task[TASK_OWNER],
					     &tasks->thread[THREAD_OWNER] };

	for (size_t i = 0; i < COUNT_OF(groups); i++)
		table_for_each(slot, groups[i]->table)
			if (group_number(groups[i], slot, UID) != MISSING)
				put_name(tasks, groups[i], slot);
}

void owners_finish(struct tasks *tasks)
{
	if (fresh_common_turn(tasks->table->store)) {
		users_doubt(&tasks->users);
		put_names(tasks);
	}
	if (users_look_up(&tasks->users, sample_slow_pool(tasks->sample)))
		put_names(tasks);
}
