#include "readers/waits/waits.h"

enum { MOST_GROUPS = 7 };

static const struct waits_part *const parts[] = { &wait_fields_part, &waiting_part };

struct running_part {
	const struct waits_part *part;
	void *state; /* NULL while it is not wanted */
	struct group_ref groups[MOST_GROUPS];
};

struct waits {
	struct processes processes;
	struct running_part running[COUNT_OF(parts)];
};

static void waits_declare(struct schema *schema)
{
	for (const struct waits_part *const *part = parts; part < parts + COUNT_OF(parts); part++) {
		if ((*part)->table)
			schema_add_table(schema, (*part)->table);
		for (size_t i = 0; i < (*part)->group_count; i++)
			schema_add_group(schema, waits_reader.name, &(*part)->groups[i]);
	}
}

static void *waits_open(struct store *store)
{
	struct waits *waits = mem_zero(1, sizeof(*waits));

	processes_open(&waits->processes, store);
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		struct running_part *running = &waits->running[i];

		running->part = parts[i];
		for (size_t group = 0; group < running->part->group_count; group++)
			running->groups[group] = group_of(store, &running->part->groups[group]);
	}
	return waits;
}

static void stop(struct running_part *running)
{
	if (running->state)
		running->part->release(running->state);
	free(running->state);
	running->state = NULL;
}

static void sample_part(struct running_part *running, struct processes *processes)
{
	bool wanted = false;

	for (size_t i = 0; i < running->part->group_count; i++)
		wanted |= group_wanted(&running->groups[i], processes->sample);
	if (wanted) {
		if (!running->state)
			running->state = mem_zero(1, running->part->state_size);
		running->part->sample(running->state, processes, running->groups);
	} else if (running->state) {
		stop(running);
		if (running->part->table)
			table_for_each(slot, running->groups->table)
				table_remove(running->groups->table, slot);
	}
}

static bool waits_sample(void *state, const struct sample *sample, struct error *error)
{
	struct waits *waits = state;

	(void)error;
	waits->processes.sample = sample;
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		sample_part(&waits->running[i], &waits->processes);
	return true;
}

static void waits_close(void *state)
{
	struct waits *waits = state;

	for (size_t i = 0; i < COUNT_OF(parts); i++)
		stop(&waits->running[i]);
	processes_close(&waits->processes);
	free(waits);
}

const struct reader waits_reader = {
	.name = "waits",
	.help = N_("What each thread waits on, and who holds it up"),
	.declare = waits_declare,
	.outlines = OUTLINES(waits_outline),
	.open = waits_open,
	.sample = waits_sample,
	.close = waits_close,
};
