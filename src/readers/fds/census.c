#include "readers/fds/census.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/scan.h"
#include "os/slow_pass.h"
#include "os/taskstat.h"

enum { PID, STATE, KTHREAD, CPU_TIME, VMSIZE, FAULTS, INPUTS };

static const char *const input_names[INPUTS] = {
	[PID] = "pid",           [STATE] = "state",   [KTHREAD] = "kthread",
	[CPU_TIME] = "cpu.time", [VMSIZE] = "vmsize", [FAULTS] = "faults.minor",
};

struct round {
	struct census *census;
	const struct sample *sample;
	census_listener *tell;
	void *context;
	unsigned assumed; /* of every process */
	const struct table *tasks;
	uint32_t inputs[INPUTS];
	ARRAY(pid_t) pids; /* in /proc */
	size_t next;       /* the one to be read */
	struct map listed; /* slots, by PID */
	struct buf text;
};

static bool bind_tasks(struct round *round)
{
	const struct table *tasks = store_table(round->sample->store, "task");

	if (!tasks || !tasks->row_count)
		return false;
	for (int i = 0; i < INPUTS; i++) {
		const struct field *field = schema_field(tasks->def, input_names[i]);

		if (!field || !(demand_groups(&round->sample->demand->tables[tasks->def->index]) >>
					field->group &
				1))
			return false;
		round->inputs[i] = field->index;
	}
	round->tasks = tasks;
	return true;
}

/* While a process hangs in exec, the links of its descriptors wait as its stat does. */
static bool is_silent(const struct round *round, uint32_t slot)
{
	uint32_t stat = round->tasks->def->fields.at[round->inputs[STATE]].group;

	return round->sample->root->real_proc &&
	       table_status(round->tasks, slot, stat) == STATUS_FAILED;
}

static void tell_of_task(const struct round *round, uint32_t slot, unsigned news)
{
	const struct table *tasks = round->tasks;
	const uint32_t *inputs = round->inputs;

	if (!tasks->rows[slot].id || is_silent(round, slot)) {
		round->tell(round->context, slot, 0, CENSUS_GONE);
		return;
	}
	if (tasks->rows[slot].birth != BORN_EARLIER)
		news |= CENSUS_NEW;
	if (table_change(tasks, slot, inputs[CPU_TIME]) || table_change(tasks, slot, inputs[STATE]))
		news |= CENSUS_RAN;
	if (table_change(tasks, slot, inputs[VMSIZE]))
		news |= CENSUS_RAN | CENSUS_RESIZED;
	if (table_change(tasks, slot, inputs[FAULTS]))
		news |= CENSUS_RAN | CENSUS_FAULTED;
	if (!news || table_number(tasks, slot, inputs[KTHREAD]) == 1)
		return;
	const char *state = blob_text(table_blob(tasks, slot, inputs[STATE]));

	round->tell(round->context, slot, (pid_t)table_number(tasks, slot, inputs[PID]),
		    news | (state && *state == 'Z' ? CENSUS_ZOMBIE : 0));
}

static void follow_tasks(const struct round *round, bool afresh)
{
	const struct table *tasks = round->tasks;
	unsigned assumed = afresh ? CENSUS_NEW : round->assumed;

	for (size_t i = 0; i < tasks->touched.count; i++)
		if (!assumed || !tasks->rows[tasks->touched.at[i]].id)
			tell_of_task(round, tasks->touched.at[i], 0);
	if (assumed)
		table_for_each(slot, tasks)
			tell_of_task(round, slot, assumed);
	round->census->slot_count = tasks->slot_count;
}

static void note_listed(void *context, const char *name)
{
	struct round *round = context;
	uint64_t pid;

	if (scan_is_uint(name, &pid) && pid && pid <= INT_MAX)
		ARRAY_PUSH(round->pids, (pid_t)pid);
}

static bool read_stat(struct round *round, pid_t pid, struct taskstat *stat)
{
	int fd = root_open_file(round->sample->root, PATH_OF("proc/%d/stat", pid), O_RDONLY);

	if (fd < 0)
		return false;
	int problem = slow_read_fd(sample_slow_pool(round->sample), pid, fd, false, &round->text);

	close(fd);
	return !problem && taskstat_parse(round->text.data, stat);
}

static void tell_of_listed(struct round *round, uint64_t pid)
{
	struct census *census = round->census;
	struct taskstat stat;

	if (!read_stat(round, (pid_t)pid, &stat) || taskstat_is_kernel(&stat) == 1)
		return;
	uint32_t slot = map_get(&census->slot_of, pid);
	unsigned news = slot == NONE ? CENSUS_NEW : round->assumed;

	if (slot == NONE)
		slot = census->free_slots.count ? census->free_slots.at[--census->free_slots.count]
						: census->slot_count++;
	map_remove(&census->slot_of, pid);
	map_put(&round->listed, pid, slot);
	round->tell(round->context, slot, (pid_t)pid,
		    news | (stat.state[0] == 'Z' ? CENSUS_ZOMBIE : 0));
}

/* A pass of os/slow_pass.h. */
static void tell_of_all_listed(void *context)
{
	for (struct round *round = context; round->next < round->pids.count; round->next++)
		tell_of_listed(round, (uint64_t)round->pids.at[round->next]);
}

static void list_processes(struct round *round)
{
	struct census *census = round->census;

	root_list(round->sample->root, "proc", note_listed, round);
	slow_pass(sample_slow_pool(round->sample), tell_of_all_listed, round);
	for (size_t i = 0; i < census->slot_of.cap; i++) {
		uint32_t slot = census->slot_of.values[i];

		if (slot == NONE)
			continue;
		round->tell(round->context, slot, 0, CENSUS_GONE);
		ARRAY_PUSH(census->free_slots, slot);
	}
	map_free(&census->slot_of);
	census->slot_of = round->listed;
	free(round->pids.at);
	buf_free(&round->text);
}

static unsigned assumed_news(const struct sample *sample, bool listing)
{
	if (sample->demand->freshness == FRESH_EXACT || !sample->root->real_proc)
		return CENSUS_RAN | CENSUS_RESIZED | CENSUS_FAULTED;
	if (listing)
		return CENSUS_RAN | CENSUS_FAULTED;
	/* Without the CPU clocks, a process can run for less than a tick and leave no trace. */
	return sample->root->own_pids ? 0 : CENSUS_RAN;
}

void census_take(struct census *census, const struct sample *sample, census_listener *tell,
		 void *context)
{
	struct round round = {
		.census = census, .sample = sample, .tell = tell, .context = context
	};
	bool listing = !bind_tasks(&round);
	bool afresh = !census->frame || census->frame + 1 != sample->store->frame ||
		      listing != census->listing;

	for (uint32_t slot = 0; afresh && slot < census->slot_count; slot++)
		tell(context, slot, 0, CENSUS_GONE);
	if (afresh)
		census_free(census);
	census->frame = sample->store->frame;
	census->listing = listing;
	round.assumed = assumed_news(sample, listing);
	if (listing)
		list_processes(&round);
	else
		follow_tasks(&round, afresh);
}

void census_free(struct census *census)
{
	map_free(&census->slot_of);
	free(census->free_slots.at);
	memset(census, 0, sizeof(*census));
}
