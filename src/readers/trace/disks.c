/* `latency` on `disk`. */
#include <errno.h>

#include "model/value.h"
#include "os/block.h"
#include "readers/trace/tracer.h"

extern const struct ebpf_image trace_disk_bpf_image;

struct disks {
	struct dump dump;
	struct map index_of;     /* by device number */
	ARRAY(uint64_t) devices; /* by slot; 0 for one that cannot be traced */
	uint64_t last_id;        /* of the rows that those are known for */
};

static bool disks_open(struct tracer *tracer, struct error *error)
{
	return tracer_load(tracer, &trace_disk_bpf_image, &(struct trace_settings){ 0 },
			   (struct trace_map[]){ { "disks", tracer->room / 4 }, { 0 } },
			   (struct trace_program[]){ { "disk_done", true }, { 0 } }, error);
}

/* Without a queue of its own, as with md, zram and most of dm, a device has no requests. */
static uint64_t device_of(const struct root *root, const char *name)
{
	char path[ROOT_PATH_SIZE];

	if (!name)
		return 0;
	bool part = root_exists(root, block_path(path, name, "partition"));

	if (!root_exists(root, block_path(path, name, part ? "../mq" : "mq")))
		return 0;
	return block_number(root, name);
}

static bool disks_sample(struct tracer *tracer, struct error *error)
{
	static const struct trace_histogram none;
	const struct group_ref *group = &tracer->groups[TRACE_DISK];
	const struct table *table = group->table;
	struct disks *disks = tracer->state;

	if (!tracer_dump(tracer, "disks", sizeof(none), &disks->dump, error))
		return false;
	const struct trace_histogram *histograms = disks->dump.values;

	map_clear(&disks->index_of);
	for (uint32_t i = 0; i < disks->dump.count; i++)
		map_put(&disks->index_of, disks->dump.keys[i], i);
	ARRAY_RESERVE(disks->devices, table->slot_count);
	table_for_each(slot, table) {
		if (table->rows[slot].id > disks->last_id)
			disks->devices.at[slot] = device_of(
				tracer->sample->root, value_text(table, slot, table->def->key));
		uint32_t index = map_get(&disks->index_of, disks->devices.at[slot]);

		if (disks->devices.at[slot])
			tracer_put_histogram(group, slot,
					     index == NONE ? &none : &histograms[index], false);
		else
			group_fail(group, slot, EOPNOTSUPP);
		map_remove(&disks->index_of, disks->devices.at[slot]);
	}
	/* These have no row. One that is about to get one has no gain in its first sample. */
	for (uint32_t i = 0; i < disks->dump.count; i++)
		if (map_get(&disks->index_of, disks->dump.keys[i]) != NONE)
			tracer_delete(tracer, "disks", disks->dump.keys[i]);
	disks->last_id = table->last_id;
	return true;
}

static void disks_close(struct tracer *tracer)
{
	struct disks *disks = tracer->state;

	dump_free(&disks->dump);
	map_free(&disks->index_of);
	free(disks->devices.at);
}

const struct trace_part trace_disks = {
	PROBE_DISK, sizeof(struct disks), disks_open, disks_sample, disks_close,
};
