/* Traffic by process, from the running totals that bpf/traffic.bpf.c keeps. */
#include "readers/socket/traffic_meter.h"

#if !HAVE_BPF
struct bpf_meter *bpf_meter_open(const struct sample *sample)
{
	(void)sample;
	return NULL;
}

bool bpf_meter_read(struct bpf_meter *meter, struct traffic_reading *reading)
{
	(void)meter;
	(void)reading;
	return false;
}

void bpf_meter_close(struct bpf_meter *meter)
{
	(void)meter;
}
#else
#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "os/clock.h"
#include "os/taskstat.h"
#include "readers/socket/hooks.h"

extern const struct ebpf_image traffic_bpf_image;

enum { PID_BITS = 22 };

struct bpf_meter {
	struct ebpf *ebpf;
	volatile struct traffic_shared *shared;
	int64_t clock_offset;         /* start times in /proc are shifted as the boot clock is */
	uint64_t no_room[DIRECTIONS]; /* at the last reading */
	bool has_read;
	struct map_copy now, before;
	struct map index_before; /* by the key's hash */
	struct map slot_of;      /* by identity() */
};

static uint32_t own_net_namespace(void)
{
	struct stat status;

	return stat("/proc/self/ns/net", &status) ? 0 : (uint32_t)status.st_ino;
}

struct bpf_meter *bpf_meter_open(const struct sample *sample)
{
	struct traffic_settings settings = { ebpf_pid_namespace(), own_net_namespace(),
					     SYS_splice };
	struct hooks hooks = {
		.image = &traffic_bpf_image,
		.settings = &settings,
		.settings_size = sizeof(settings),
		.common = WORDS("spliced"),
		.at_tracepoints = WORDS("sent", "received"),
		.at_functions = WORDS("sent_ipv4", "sent_ipv6", "received_ipv4", "received_ipv6",
				      "sent_page"),
	};
	struct ebpf *ebpf = settings.pid_namespace ? hooks_attach(&hooks, sample) : NULL;
	void *shared = ebpf ? ebpf_share(ebpf, ".bss", sizeof(struct traffic_shared)) : NULL;

	if (!shared) {
		ebpf_close(ebpf);
		return NULL;
	}
	struct bpf_meter *meter = mem_zero(1, sizeof(*meter));

	meter->ebpf = ebpf;
	meter->shared = shared;
	meter->clock_offset = ebpf_clock_offset(sample->root, "boottime");
	meter->now = (struct map_copy){ .key_size = sizeof(struct traffic_key),
					.value_size = sizeof(struct traffic_entry) };
	meter->before = meter->now;
	return meter;
}

void bpf_meter_close(struct bpf_meter *meter)
{
	if (!meter)
		return;
	munmap((void *)meter->shared, sizeof(*meter->shared));
	ebpf_close(meter->ebpf);
	map_copy_free(&meter->now);
	map_copy_free(&meter->before);
	map_free(&meter->index_before);
	map_free(&meter->slot_of);
	free(meter);
}

static uint64_t identity(uint64_t pid, uint64_t start_tick)
{
	return start_tick << PID_BITS | pid;
}

/* A process that found no room may have any of the rows that have no entry. */
static void list_tasks(struct bpf_meter *meter, struct traffic_reading *reading, bool was_full)
{
	const struct table *tasks = reading->tasks;
	uint32_t start = schema_field(tasks->def, "start")->index;

	map_clear(&meter->slot_of);
	table_for_each(slot, tasks) {
		uint64_t tick = table_number(tasks, slot, start);

		reading->gains[slot].incomplete = was_full;
		if (tick == MISSING)
			reading->gains[slot].problem = EIO;
		else
			map_put(&meter->slot_of, identity(row_key_number(tasks, slot), tick), slot);
	}
}

static uint32_t find_task(const struct bpf_meter *meter, const struct traffic_key *key,
			  const struct traffic_entry *entry)
{
	uint64_t tick = (key->started + (uint64_t)meter->clock_offset) / NS_PER_TICK;

	return map_get(&meter->slot_of, identity(entry->pid, tick));
}

static struct traffic_gain gain_of(const struct traffic_entry *now,
				   const struct traffic_entry *before)
{
	struct traffic_gain gain = { .netns = now->netns };

	for (int way = 0; way < DIRECTIONS; way++) {
		gain.bytes[way] = now->bytes[way] - (before ? before->bytes[way] : 0);
		gain.outside[way] = now->outside[way] - (before ? before->outside[way] : 0);
	}
	return gain;
}

/* Returns whether the entry is kept. One without a row is deleted once it has come to rest. */
static bool take_entry(const struct bpf_meter *meter, size_t index, struct traffic_reading *reading)
{
	const struct traffic_key *key = (const struct traffic_key *)meter->now.keys + index;
	const struct traffic_entry *entry = (const struct traffic_entry *)meter->now.values + index;
	const struct traffic_entry *earlier = meter->before.values;
	uint32_t before = map_get(&meter->index_before, map_bytes_key(key, sizeof(*key)));
	struct traffic_gain gain = gain_of(entry, before == NONE ? NULL : &earlier[before]);
	uint32_t slot = find_task(meter, key, entry);

	if (!meter->has_read)
		return true;
	if (slot != NONE) {
		gain.incomplete = before == NONE && reading->gains[slot].incomplete;
		reading->gains[slot] = gain;
		return true;
	}
	for (int way = 0; way < DIRECTIONS; way++)
		reading->unattributed[way] += gain.bytes[way];
	return gain.bytes[RECEIVED] || gain.bytes[SENT] ||
	       meter->ebpf->bpf_map_delete_elem(ebpf_map(meter->ebpf, "processes"), key);
}

bool bpf_meter_read(struct bpf_meter *meter, struct traffic_reading *reading)
{
	struct map_copy spare = meter->before;
	struct map kept = { 0 };

	if (!hooks_copy_map(meter->ebpf, "processes", false, &meter->now))
		return false;
	reading->time = clock_boot();
	for (int way = 0; way < DIRECTIONS; way++) {
		reading->unattributed[way] = meter->shared->no_room[way] - meter->no_room[way];
		meter->no_room[way] += reading->unattributed[way];
	}
	list_tasks(meter, reading, reading->unattributed[RECEIVED] || reading->unattributed[SENT]);
	for (uint32_t i = 0; i < meter->now.count; i++) {
		const struct traffic_key *key = (const struct traffic_key *)meter->now.keys + i;

		if (take_entry(meter, i, reading))
			map_put(&kept, map_bytes_key(key, sizeof(*key)), i);
	}
	map_free(&meter->index_before);
	meter->index_before = kept;
	meter->before = meter->now;
	meter->now = spare;
	meter->has_read = true;
	return true;
}
#endif
