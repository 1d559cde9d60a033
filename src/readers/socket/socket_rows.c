#include "readers/socket/socket_rows.h"

enum { FAILURES_BORNE = 3 };

static uint32_t frame_of(const struct socket_rows *rows)
{
	return rows->pass->sample->store->frame;
}

/* A dump can pass a socket over. When it comes back, its counters are not one interval's. */
static uint32_t add_row(struct socket_rows *rows, const struct socket_info *socket,
			uint32_t *absent_in)
{
	if (map_get(&rows->just_gone, socket->key) != NONE ||
	    socket_info_was_idle_for(socket, rows->pass->sample->store->interval))
		*absent_in = 0;
	uint32_t slot = row_add(rows->groups->table, *absent_in ? BORN_FROM_ZERO : BORN_UNSEEN);

	ARRAY_RESERVE(rows->rows, (size_t)slot + 1);
	rows->rows.at[slot] = (struct socket_row){ socket->key, socket->netns,
						   .protocol = (uint8_t)socket->protocol };
	map_put(&rows->slot_of, socket->key, slot);
	return slot;
}

static uint64_t signature_of(const struct socket_info *socket)
{
	uint64_t parts[] = { socket->state,
			     socket->inode,
			     socket->uid,
			     socket->peer_inode,
			     socket->protocol == SOCKET_UNIX
				     ? map_text_key(socket->name)
				     : map_bytes_key(&socket->local, sizeof(socket->local)),
			     map_bytes_key(&socket->remote, sizeof(socket->remote)) };

	return map_bytes_key(parts, sizeof(parts));
}

/* Addresses are formatted only when they are new. */
static void update_identity(struct socket_rows *rows, uint32_t slot, const struct site *site,
			    const struct socket_info *socket)
{
	struct socket_row *row = &rows->rows.at[slot];
	const struct table *ports = rows->ports->groups->table;
	uint64_t signature = signature_of(socket);
	/* One of UDP can get its port's row after its own. */
	bool lacks_port = !row->port_id && socket_info_is_port(socket);

	if (signature == row->signature && !lacks_port)
		return;
	uint32_t port = ports_find(rows->ports, site, socket);

	row->signature = signature;
	row->port_id = port == NONE ? 0 : ports->rows[port].id;
	row->is_unaccepted = socket_info_is_unaccepted(socket);
	rows->has_new_unix |= socket->protocol == SOCKET_UNIX;
	socket_put_identity(&rows->groups[GROUP_ID], slot, socket,
			    port == NONE ? NULL : row_key_text(ports, port), &rows->pass->text);
}

static void put_row(struct socket_rows *rows, uint32_t slot, const struct site *site,
		    const struct socket_info *socket, uint32_t absent_in)
{
	struct socket_row *row = &rows->rows.at[slot];
	int64_t time = sample_time(rows->pass->sample);

	row->put_in = row->held_in = frame_of(rows);
	row->failures = 0;
	update_identity(rows, slot, site, socket);
	socket_put_queues(&rows->groups[GROUP_QUEUES], slot, socket, time);
	socket_put_traffic(&rows->groups[GROUP_TRAFFIC], slot, socket, time);
	if (rows->wants_owners)
		ownership_set(&row->ownership, rows->pass->owners, socket, absent_in);
	else
		ownership_clear(&row->ownership, rows->pass->owners);
}

void socket_rows_put(struct socket_rows *rows, const struct site *site,
		     const struct socket_info *socket, uint32_t absent_in)
{
	uint32_t slot = map_get(&rows->slot_of, socket->key);

	if (slot == NONE) {
		slot = add_row(rows, socket, &absent_in);
		put_row(rows, slot, site, socket, absent_in);
		return;
	}
	const struct socket_row *row = &rows->rows.at[slot];

	if (row->netns != socket->netns) {
		/* Before Linux 5.3, each namespace counted its own cookies. */
		struct socket_info renamed = *socket;

		renamed.key = socket_info_made_key(socket);
		if (renamed.key != socket->key)
			socket_rows_put(rows, site, &renamed, 0);
	} else if (row->put_in != frame_of(rows)) {
		/* One that had no inode has been accepted since. */
		put_row(rows, slot, site, socket, row->ownership.is_asked ? row->put_in : 0);
	}
}

bool socket_rows_hold(struct socket_rows *rows, uint64_t key)
{
	uint32_t slot = map_get(&rows->slot_of, key);

	if (slot != NONE)
		rows->rows.at[slot].held_in = frame_of(rows);
	return slot != NONE;
}

void socket_rows_fail(struct socket_rows *rows, uint64_t netns, enum socket_protocol protocol,
		      int problem)
{
	table_for_each(slot, rows->groups->table) {
		struct socket_row *row = &rows->rows.at[slot];

		if (row->netns != netns || row->protocol != protocol)
			continue;
		if (row->put_in == frame_of(rows) || ++row->failures > FAILURES_BORNE)
			continue;
		row->held_in = frame_of(rows);
		group_fail(&rows->groups[GROUP_QUEUES], slot, problem);
		group_fail(&rows->groups[GROUP_TRAFFIC], slot, problem);
	}
}

/* The other end of a Unix socket is another row, and has the name that this one connected to. */
static void name_unix_peers(struct socket_rows *rows)
{
	const struct group_ref *group = &rows->groups[GROUP_ID];
	struct map slot_of = { 0 };

	table_for_each(slot, group->table)
		if (rows->rows.at[slot].protocol == SOCKET_UNIX)
			map_put(&slot_of, group_number(group, slot, SOCKET_INODE), slot);
	map_remove(&slot_of, MISSING);
	table_for_each(slot, group->table) {
		uint32_t peer = map_get(&slot_of, group_number(group, slot, SOCKET_REMOTE_INODE));

		if (peer != NONE)
			group_put_text(group, slot, SOCKET_REMOTE,
				       blob_text(table_blob(group->table, peer,
							    group->first_field + SOCKET_LOCAL)));
	}
	map_free(&slot_of);
}

static const struct ownership *ownership_at(void *rows, uint32_t slot)
{
	return &((struct socket_rows *)rows)->rows.at[slot].ownership;
}

void socket_rows_settle(struct socket_rows *rows)
{
	struct table *table = rows->groups->table;

	map_free(&rows->just_gone);
	table_for_each(slot, table) {
		struct socket_row *row = &rows->rows.at[slot];

		if (row->held_in == frame_of(rows)) {
			owners_insist(rows->pass->owners, ownership_handle(&row->ownership));
			continue;
		}
		ownership_clear(&row->ownership, rows->pass->owners);
		map_remove(&rows->slot_of, row->key);
		map_put(&rows->just_gone, row->key, 0);
		table_remove(table, slot);
	}
	if (rows->has_new_unix)
		name_unix_peers(rows);
	rows->has_new_unix = false;
	ownership_doubt_shown(rows->pass, table, ownership_at, rows);
	if (!table->row_count)
		socket_rows_free(rows);
}

void socket_rows_put_owners(struct socket_rows *rows)
{
	const struct ports *ports = rows->ports;

	table_for_each(slot, rows->groups->table) {
		const struct socket_row *row = &rows->rows.at[slot];
		bool is_unowned = !row->ownership.inode && row->port_id;
		uint32_t port = is_unowned ? table_find(ports->groups->table, row->port_id) : NONE;

		/* Before accept() it is its listener's. Once closed, it has only a container. */
		if (port == NONE)
			ownership_put(&row->ownership, rows->pass, rows->groups, slot, true);
		else
			ownership_put(&ports->rows.at[port].ownership, rows->pass, rows->groups,
				      slot, row->is_unaccepted);
	}
}

void socket_rows_free(struct socket_rows *rows)
{
	free(rows->rows.at);
	rows->rows.at = NULL;
	rows->rows.cap = 0;
	map_free(&rows->slot_of);
	map_free(&rows->just_gone);
}
