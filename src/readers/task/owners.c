/*
 * Whose each task is. The name service may be a server that does not answer, so a helper asks it,
 * and a user's number stands in until the name comes.
 */
#include <stdio.h>
#include <string.h>

#include "readers/task/task.h"

enum { UID, USER };

/* While the name service is down, it gets no more helpers than this. */
enum { LOOKUPS_AT_ONCE = 16 };

struct owner {
	uint32_t uid;
	char *name;             /* NULL until it is known */
	struct slow_read *read; /* while it is looked up, or has been late */
	bool due;
	bool used; /* by a row, since the last turn */
};

struct lookup {
	uint32_t uid;
	char *name;
};

static void release(void *data)
{
	struct lookup *lookup = data;

	free(lookup->name);
	lookup->name = NULL;
}

static void look_up(void *data)
{
	struct lookup *lookup = data;

	release(lookup);
	lookup->name = users_look_up(lookup->uid);
}

static const struct slow_kind lookup_kind = { N_("name"), sizeof(struct lookup), look_up, release };

/* NULL if it has yet to come. */
static const char *name_of(struct tasks *tasks, uint32_t uid)
{
	if (tasks->sample->root->path)
		return users_name(&tasks->tree_users, tasks->sample->root, uid);
	if (map_get(&tasks->owner_of_uid, uid) == NONE) {
		map_put(&tasks->owner_of_uid, uid, (uint32_t)tasks->owners.count);
		ARRAY_PUSH(tasks->owners, (struct owner){ .uid = uid });
	}
	struct owner *owner = &tasks->owners.at[map_get(&tasks->owner_of_uid, uid)];

	owner->used = true;
	owner->due |= !owner->name;
	return owner->name;
}

static void put_name(struct tasks *tasks, const struct group_ref *group, uint32_t slot)
{
	uint32_t uid = (uint32_t)group_number(group, slot, UID);
	const char *name = name_of(tasks, uid);
	char number[16];

	if (!name)
		snprintf(number, sizeof(number), "%u", uid);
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

static void put_names(struct tasks *tasks)
{
	const struct group_ref *groups[] = { &tasks->task[TASK_OWNER],
					     &tasks->thread[THREAD_OWNER] };

	for (size_t i = 0; i < COUNT_OF(groups); i++)
		table_for_each(slot, groups[i]->table)
			if (group_number(groups[i], slot, UID) != MISSING)
				put_name(tasks, groups[i], slot);
}

/* A user can be renamed. One who has no task any more is asked for again when one appears. */
static void take_turn(struct tasks *tasks)
{
	for (size_t i = 0; i < tasks->owners.count; i++)
		tasks->owners.at[i].used = false;
	users_forget(&tasks->tree_users);
	put_names(tasks);
	for (size_t i = 0; i < tasks->owners.count; i++) {
		struct owner *owner = &tasks->owners.at[i];

		owner->due = owner->used;
		if (!owner->used) {
			free(owner->name);
			owner->name = NULL;
		}
	}
}

static void start_lookup(struct tasks *tasks, struct owner *owner)
{
	if (!owner->read)
		owner->read = slow_new(sample_slow_pool(tasks->sample), &lookup_kind, 0,
				       PATH_OF("UID %u", owner->uid));
	struct lookup *lookup = slow_prepare(owner->read);

	if (lookup) {
		lookup->uid = owner->uid;
		slow_start(owner->read);
	}
}

/* Returns whether the name is news. */
static bool take_answer(struct owner *owner)
{
	bool news = false;

	if (slow_take(owner->read) == SLOW_DONE) {
		const struct lookup *lookup = slow_data(owner->read);

		news = !owner->name || strcmp(owner->name, lookup->name) != 0;
		free(owner->name);
		owner->name = mem_string(lookup->name);
		owner->due = false;
	}
	if (!owner->due || slow_is_settled(owner->read)) {
		slow_free(owner->read);
		owner->read = NULL;
	}
	return news;
}

/* Counts in `out` the lookups that are late. Returns whether any name is news. */
static bool take_answers(struct tasks *tasks, size_t *out)
{
	bool news = false;

	slow_wait(sample_slow_pool(tasks->sample));
	*out = 0;
	for (size_t i = 0; i < tasks->owners.count; i++) {
		struct owner *owner = &tasks->owners.at[i];

		news |= owner->read && take_answer(owner);
		*out += owner->read != NULL;
	}
	return news;
}

void owners_finish(struct tasks *tasks)
{
	size_t out = 0;
	bool news = false;

	if (fresh_common_turn(tasks->table->store))
		take_turn(tasks);
	for (size_t i = 0; i < tasks->owners.count; i++) {
		if (tasks->owners.at[i].read) {
			start_lookup(tasks, &tasks->owners.at[i]);
			out++;
		}
	}
	for (size_t i = 0; i < tasks->owners.count && out < LOOKUPS_AT_ONCE; i++) {
		if (!tasks->owners.at[i].due || tasks->owners.at[i].read)
			continue;
		start_lookup(tasks, &tasks->owners.at[i]);
		if (++out == LOOKUPS_AT_ONCE)
			news |= take_answers(tasks, &out);
	}
	if (out)
		news |= take_answers(tasks, &out);
	if (news)
		put_names(tasks);
}

void owners_free(struct tasks *tasks)
{
	for (size_t i = 0; i < tasks->owners.count; i++) {
		slow_free(tasks->owners.at[i].read);
		free(tasks->owners.at[i].name);
	}
	free(tasks->owners.at);
	map_free(&tasks->owner_of_uid);
	users_forget(&tasks->tree_users);
}
