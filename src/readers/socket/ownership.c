#include "readers/socket/ownership.h"

#include <errno.h>

bool ownership_is_wanted(const struct group_ref *groups, const struct sample *sample)
{
	return group_wanted(&groups[GROUP_OWNER], sample) ||
	       group_wanted(&groups[GROUP_CONTAINER], sample);
}

bool ownership_is_watched(const struct group_ref *groups, const struct sample *sample)
{
	return fresh_watched(sample, groups->table, true) &
	       (mask_of(groups[GROUP_OWNER].index) | mask_of(groups[GROUP_CONTAINER].index));
}

void ownership_set(struct ownership *ownership, struct owners *owners,
		   const struct socket_info *socket, uint32_t absent_in)
{
	if (ownership->is_asked && ownership->inode == socket->inode)
		return;
	ownership_clear(ownership, owners);
	*ownership = (struct ownership){ socket->inode, socket->cgroup, socket->netns,
					 owners_add(owners, socket, absent_in), true };
}

void ownership_clear(struct ownership *ownership, struct owners *owners)
{
	owners_drop(owners, ownership_handle(ownership));
	ownership->is_asked = false;
}

uint32_t ownership_handle(const struct ownership *ownership)
{
	return ownership->is_asked ? ownership->handle : NONE;
}

void ownership_doubt_shown(struct socket_pass *pass, const struct table *table,
			   const struct ownership *(*each)(void *context, uint32_t slot),
			   void *context)
{
	const struct table_demand *wanted = &pass->sample->demand->tables[table->def->index];

	for (size_t i = 0; i < wanted->shown.count; i++) {
		uint32_t slot = table_find(table, wanted->shown.at[i]);

		if (slot != NONE)
			owners_doubt(pass->owners, ownership_handle(each(context, slot)));
	}
}

static void put_process(const struct group_ref *group, uint32_t slot,
			const struct processes *processes, uint32_t task)
{
	bool is_known = task != NONE;
	uint64_t values[OWNER_FIELDS] = {
		[OWNER_PID] = is_known ? processes_number(processes, task, PROCESS_PID) : MISSING
	};

	group_put(group, slot, 0, values);
	group_put_text(group, slot, OWNER_COMM,
		       is_known ? processes_text(processes, task, PROCESS_COMM) : NULL);
}

static void put_container(const struct group_ref *group, uint32_t slot, struct processes *processes,
			  const struct ownership *ownership, uint32_t task)
{
	if (processes->inputs[PROCESS_CONTAINER] == NONE) {
		group_fail(group, slot, EOPNOTSUPP);
		return;
	}
	group_put(group, slot, 0, NULL);
	group_put_text(group, slot, 0,
		       task == NONE ? processes_container_of(processes, ownership->cgroup,
							     ownership->netns)
				    : processes_text(processes, task, PROCESS_CONTAINER));
}

void ownership_put(const struct ownership *ownership, struct socket_pass *pass,
		   const struct group_ref *groups, uint32_t slot, bool names_process)
{
	struct processes *processes = owners_processes(pass->owners);
	const struct group_ref *owner = &groups[GROUP_OWNER];
	uint32_t task;
	enum owner_status status = owners_get(pass->owners, ownership_handle(ownership), &task);

	if (!ownership->is_asked)
		return;
	if (names_process && status == OWNER_SOUGHT)
		table_set_status(owner->table, slot, owner->index, STATUS_UNASKED);
	else if (names_process && status == OWNER_DENIED)
		group_fail(owner, slot, EACCES);
	else
		put_process(owner, slot, processes, names_process ? task : NONE);
	if (group_wanted(&groups[GROUP_CONTAINER], pass->sample))
		put_container(&groups[GROUP_CONTAINER], slot, processes, ownership, task);
}
