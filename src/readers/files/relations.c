#include <errno.h>

#include "readers/files/files.h"

enum { MOST_COPIED = 2 };

/* Copies a group's fields from those of the same names in `task`. */
static void copy_from_tasks(struct files *files, enum files_group which)
{
	const struct group_ref *group = &files->groups[which];
	const struct table *tasks = files->tasks;
	const struct field *fields[MOST_COPIED] = { NULL };
	uint32_t frame = tasks->store->frame;

	for (uint32_t i = 0; i < group->field_count; i++)
		fields[i] = schema_field(tasks->def, files_groups[which].fields[i].name);
	table_for_each(slot, files->table) {
		uint32_t task = files->rows.at[slot].task;
		uint64_t values[MOST_COPIED] = { MISSING, MISSING };

		/* The reader that has the field may be left out. */
		if (!fields[0]) {
			group_fail(group, slot, EOPNOTSUPP);
			continue;
		}
		if (table_status(files->table, slot, group->index) == STATUS_OK &&
		    (tasks->stamps[task] != frame ||
		     !table_change(tasks, task, fields[group->field_count - 1]->index)))
			continue;
		if (!field_is_blob(fields[0]))
			values[0] = table_number(tasks, task, fields[0]->index);
		group_put(group, slot, 0, values);
		for (uint32_t i = 0; i < group->field_count; i++)
			if (field_is_blob(fields[i]))
				group_put_text(group, slot, i, value_text(tasks, task, fields[i]));
	}
}

static bool wants_peer(const struct files *files, uint32_t slot)
{
	const struct table_demand *wanted =
		&files->sample->demand->tables[files->table->def->index];
	uint32_t peer = files->groups[FILES_PEER].index;

	if (mask_has(wanted->groups[REACH_ALL] | wanted->groups[REACH_LATER], peer))
		return true;
	return mask_has(demand_groups(wanted), peer) &&
	       files->rows.at[slot].shown_in == files->table->store->frame;
}

static bool wants_addresses(const struct files *files, uint32_t slot)
{
	const struct file_row *row = &files->rows.at[slot];

	return row->is_channel && row->channel.type == FILE_SOCKET;
}

static void put_addresses(struct files *files, uint32_t slot)
{
	struct file_row *row = &files->rows.at[slot];
	struct buf *path = &files->text;

	if (row->has_addresses && row->read_in != files->table->store->frame)
		return;
	buf_truncate(path, 0);
	row->has_addresses = peers_put_addresses(files->peers, &row->channel, path);
	if (!row->has_addresses)
		buf_printf(path, "%s:[%ju]", *row->protocol ? row->protocol : "socket",
			   (uintmax_t)row->channel.inode);
	group_put_text(&files->groups[FILES_STATE], slot, STATE_PATH, path->data);
}

/* `task_of` has the slots of `task` by PID. */
static void put_peer(struct files *files, uint32_t slot, const struct map *task_of)
{
	const struct group_ref *group = &files->groups[FILES_PEER];
	const struct file_row *row = &files->rows.at[slot];
	struct peer_answer answer = { .status = PEER_NONE };
	struct buf *all = &files->text;

	if (row->is_channel)
		answer = peers_answer(files->peers, &row->channel);
	if (answer.status == PEER_SOUGHT || answer.status == PEER_DENIED) {
		group_fail(group, slot, answer.status == PEER_DENIED ? EACCES : ETIMEDOUT);
		return;
	}
	uint64_t values[PEER_FIELDS] = { answer.count ? (uint64_t)answer.pids[0] : MISSING };
	uint32_t task = map_get(task_of, values[PEER_PID]);

	buf_truncate(all, 0);
	for (size_t i = 0; i < answer.count; i++) {
		buf_puts(all, i ? "," : "");
		buf_uint(all, (uint64_t)answer.pids[i]);
	}
	group_put(group, slot, 0, values);
	group_put_text(group, slot, PEER_COMM,
		       task == NONE ? NULL
				    : value_text(files->tasks, task, files->tasks->def->label));
	group_put_text(group, slot, PEER_ALL, answer.count ? all->data : NULL);
}

static void put_other_ends(struct files *files)
{
	const struct group_ref *peer = &files->groups[FILES_PEER];
	struct map task_of = { 0 };

	table_for_each(slot, files->table) {
		if (files->rows.at[slot].is_channel && wants_peer(files, slot))
			peers_ask(files->peers, &files->rows.at[slot].channel, PEERS_HOLDERS);
		else if (wants_addresses(files, slot))
			peers_ask(files->peers, &files->rows.at[slot].channel, PEERS_ADDRESSES);
	}
	peers_search(files->peers, files->sample);
	table_for_each(task, files->tasks)
		map_put(&task_of, row_key_number(files->tasks, task), task);
	table_for_each(slot, files->table) {
		if (wants_addresses(files, slot))
			put_addresses(files, slot);
		if (files->rows.at[slot].place.hold == HOLD_UNKNOWN)
			continue;
		if (wants_peer(files, slot))
			put_peer(files, slot, &task_of);
		else if (table_status(files->table, slot, peer->index) != STATUS_UNASKED)
			table_set_status(files->table, slot, peer->index, STATUS_UNASKED);
	}
	map_free(&task_of);
}

void file_relations_put(struct files *files)
{
	for (enum files_group i = FILES_PROGRAM; i < FILES_PEER; i++)
		if (group_wanted(&files->groups[i], files->sample))
			copy_from_tasks(files, i);
	put_other_ends(files);
}
