/* What is traced of each `ring`, and the `opcode` table. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "model/roster.h"
#include "model/value.h"
#include "readers/trace/tracer.h"

extern const struct ebpf_image trace_ring_bpf_image;

/* No tracepoint tells of a ring's end, and the search for rings may take a while to find one. */
#define ROW_PATIENCE (10 * NS_PER_SEC)

/* By number. Debian's headers know fewer than its kernels do. */
static const char opcode_names[] =
	"nop readv writev fsync read_fixed write_fixed poll_add poll_remove sync_file_range "
	"sendmsg recvmsg timeout timeout_remove accept async_cancel link_timeout connect fallocate "
	"openat close files_update statx read write fadvise madvise send recv openat2 epoll_ctl "
	"splice provide_buffers remove_buffers tee shutdown renameat unlinkat mkdirat symlinkat "
	"linkat msg_ring fsetxattr setxattr fgetxattr getxattr socket uring_cmd send_zc sendmsg_zc "
	"read_multishot waitid futex_wait futex_wake futex_waitv fixed_fd_install ftruncate bind "
	"listen recv_zc epoll_wait readv_fixed writev_fixed pipe nop128 uring_cmd128 ";

/* One ring of the dump. */
struct ring_sum {
	struct trace_opcode all;
	uint32_t slot; /* or NONE */
};

struct rings {
	struct dump rings, opcodes;
	struct map index_of; /* by inode */
	ARRAY(struct ring_sum) sums;
	struct roster roster;
	uint64_t last_id; /* of the rows that have been looked for */
};

static bool seed(const struct tracer *tracer, struct error *error)
{
	return tracer_iterate(tracer, 1, error) && tracer_iterate(tracer, 2, error);
}

static bool load(struct tracer *tracer, bool old, struct error *error)
{
	bool timed = tracer->probes & PROBE_RING;
	uint32_t room = tracer->room;
	struct trace_settings settings = { .flights = 1, .enter_call = SYS_io_uring_enter };

	while (timed && settings.flights < 4 * room)
		settings.flights *= 2;
	const struct trace_map maps[] = {
		{ "flights", settings.flights },
		{ "rings", room / 2 },
		{ "opcodes", timed * room / 2 },
		{ 0 },
	};
	/* Completions come before submissions, so that no request is left in `flights`. */
	const struct trace_program programs[] = {
		{ "ring_made", true },
		{ "ring_done", timed },
		{ "ring_refused", timed },
		{ "ring_submit", timed && !old },
		{ "ring_submit_old", timed && old },
		{ "ring_overflow", timed },
		{ "ring_punt", timed },
		{ "ring_enter", tracer->probes & PROBE_ENTERS },
		{ "ring_seed", true },
		{ "ring_seed_hidden", true },
		{ 0 },
	};

	return tracer_load(tracer, &trace_ring_bpf_image, &settings, maps, programs, error);
}

static bool rings_open(struct tracer *tracer, struct error *error)
{
	const struct table *table = tracer->groups[TRACE_RING].table;
	struct error first;

	if (!table)
		return FAIL(error, _("reader '%s' was left out of this build"), "uring");
	((struct rings *)tracer->state)->last_id = table->last_id;
	if (load(tracer, false, &first) || load(tracer, true, error))
		return seed(tracer, error);
	*error = first;
	return false;
}

/* Opcodes go first, so that one whose ring is not among the others is of a ring that is gone. */
static bool read_maps(struct tracer *tracer, struct error *error)
{
	struct rings *rings = tracer->state;

	if (!tracer_dump(tracer, "opcodes", sizeof(struct trace_opcode), &rings->opcodes, error) ||
	    !tracer_dump(tracer, "rings", sizeof(struct trace_ring), &rings->rings, error))
		return false;
	const struct trace_ring *each = rings->rings.values;

	map_clear(&rings->index_of);
	ARRAY_RESERVE(rings->sums, rings->rings.count + 1);
	for (uint32_t i = 0; i < rings->rings.count; i++) {
		map_put(&rings->index_of, each[i].inode, i);
		rings->sums.at[i] =
			(struct ring_sum){ .all.enobufs = each[i].enobufs, .slot = NONE };
	}
	return true;
}

/* Returns whether a new row is of a ring that the kernel side does not know, or no longer. */
static bool match_rows(struct tracer *tracer)
{
	const struct table *table = tracer->groups[TRACE_RING].table;
	struct rings *rings = tracer->state;
	bool stranger = false;

	table_for_each(slot, table) {
		uint32_t index = map_get(&rings->index_of, row_key_number(table, slot));

		if (index != NONE)
			rings->sums.at[index].slot = slot;
		else
			stranger |= table->rows[slot].id > rings->last_id;
	}
	rings->last_id = table->last_id;
	return stranger;
}

static void name_opcode(char *name, size_t size, uint64_t opcode)
{
	const char *at = opcode_names;

	for (uint64_t i = 0; i < opcode && *at; i++)
		at = strchr(at, ' ') + 1;
	if (*at)
		snprintf(name, size, "%.*s", (int)strcspn(at, " "), at);
	else
		snprintf(name, size, "%ju", (uintmax_t)opcode);
}

static void put_opcode(struct tracer *tracer, const struct trace_opcode *entry, uint32_t ring_slot)
{
	const struct group_ref *group = &tracer->groups[TRACE_OPCODE],
			       *ring = &tracer->groups[TRACE_RING];
	uint32_t slot = roster_claim(&((struct rings *)tracer->state)->roster, group->table,
				     entry->inode * TRACE_OPCODES + entry->opcode);
	uint64_t values[OPCODE_FIELDS] = {
		[RING_PUNTS] = entry->punts,
		[RING_ENOBUFS] = entry->enobufs,
		[OPCODE_COMPLETIONS] = trace_histogram_count(&entry->latency),
		[OPCODE_RING] = entry->inode,
	};
	char name[32], key[64];

	if (slot == NONE)
		return;
	if (group->table->rows[slot].birth != BORN_EARLIER) {
		/* The last sample would have had it, if it had its ring. */
		if (table_status(ring->table, ring_slot, ring->index) == STATUS_OK)
			group->table->rows[slot].birth = BORN_FROM_ZERO;
		name_opcode(name, sizeof(name), entry->opcode);
		snprintf(key, sizeof(key), "%ju/%s", (uintmax_t)entry->inode, name);
		group_put_text(group, slot, OPCODE_KEY, key);
		group_put_text(group, slot, OPCODE_NAME, name);
	}
	tracer_put(tracer, group, slot, values);
	tracer_put_histogram(group, slot, &entry->latency, false);
	group_put_text(
		group, slot, OPCODE_SOURCE,
		value_text(ring->table, ring_slot, schema_field(ring->table->def, "source")));
}

static void add_opcodes(struct tracer *tracer)
{
	struct rings *rings = tracer->state;
	const struct trace_opcode *each = rings->opcodes.values;

	for (size_t i = 0; i < rings->opcodes.count; i++) {
		uint32_t index = map_get(&rings->index_of, each[i].inode);

		/* One with no inode is being filled in. */
		if (index == NONE && each[i].inode)
			tracer_delete(tracer, "opcodes", rings->opcodes.keys[i]);
		if (index == NONE || rings->sums.at[index].slot == NONE)
			continue;
		struct ring_sum *sum = &rings->sums.at[index];

		trace_histogram_add(&sum->all.latency, &each[i].latency);
		sum->all.punts += each[i].punts;
		sum->all.enobufs += each[i].enobufs;
		put_opcode(tracer, &each[i], sum->slot);
	}
	roster_drop_unclaimed(&rings->roster, tracer->groups[TRACE_OPCODE].table);
}

static void put_rings(struct tracer *tracer)
{
	const struct group_ref *timed = &tracer->groups[TRACE_RING];
	const struct group_ref *entered = &tracer->groups[TRACE_RING_ENTERS];
	struct rings *rings = tracer->state;
	const struct trace_ring *each = rings->rings.values;

	table_for_each(slot, timed->table) {
		uint32_t index = map_get(&rings->index_of, row_key_number(timed->table, slot));

		if (tracer->probes & PROBE_ENTERS && index != NONE)
			tracer_put(tracer, entered, slot, &(uint64_t){ each[index].enters });
		else if (tracer->probes & PROBE_ENTERS)
			group_fail(entered, slot, EIO);
		if (tracer->probes & PROBE_RING && index != NONE) {
			const struct trace_opcode *all = &rings->sums.at[index].all;

			tracer_put(tracer, timed, slot,
				   (uint64_t[]){ 0, all->punts, all->enobufs });
			tracer_put_histogram(timed, slot, &all->latency, false);
		} else if (tracer->probes & PROBE_RING) {
			group_fail(timed, slot, EIO);
		}
	}
	for (size_t i = 0; i < rings->rings.count; i++)
		if (rings->sums.at[i].slot == NONE &&
		    tracer->now - (int64_t)each[i].met_at > ROW_PATIENCE)
			tracer_delete(tracer, "rings", rings->rings.keys[i]);
}

static bool rings_sample(struct tracer *tracer, struct error *error)
{
	if (!read_maps(tracer, error))
		return false;
	if (match_rows(tracer)) {
		if (!seed(tracer, error) || !read_maps(tracer, error))
			return false;
		match_rows(tracer);
	}
	add_opcodes(tracer);
	put_rings(tracer);
	return true;
}

static void rings_close(struct tracer *tracer)
{
	struct rings *rings = tracer->state;

	dump_free(&rings->rings);
	dump_free(&rings->opcodes);
	map_free(&rings->index_of);
	roster_free(&rings->roster);
	free(rings->sums.at);
}

const struct trace_part trace_rings = {
	PROBE_RING | PROBE_ENTERS, sizeof(struct rings), rings_open, rings_sample, rings_close,
};
