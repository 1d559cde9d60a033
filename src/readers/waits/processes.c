#include "readers/waits/processes.h"

void processes_open(struct processes *processes, const struct store *store)
{
	const struct table *table = store_table(store, "task");

	*processes = (struct processes){
		.table = table,
		.comm = schema_field(table->def, "comm")->index,
		.state = schema_field(table->def, "state")->index,
		.kthread = schema_field(table->def, "kthread")->index,
		.threads = schema_field(table->def, "threads")->index,
		.cpu_time = schema_field(table->def, "cpu.time")->index,
	};
}

void processes_close(struct processes *processes)
{
	map_free(&processes->slot_of);
}

pid_t process_pid(const struct processes *processes, uint32_t task)
{
	return (pid_t)row_key_number(processes->table, task);
}

/* The index is made again only when it is found to be out of date, and once in a sample at most. */
uint32_t process_with_pid(struct processes *processes, pid_t pid)
{
	const struct table *table = processes->table;
	uint32_t task = map_get(&processes->slot_of, (uint64_t)pid);

	if (task < table->slot_count && table->rows[task].id && process_pid(processes, task) == pid)
		return task;
	if (!pid || processes->indexed_in == table->store->frame)
		return NONE;
	processes->indexed_in = table->store->frame;
	map_clear(&processes->slot_of);
	table_for_each(slot, table)
		map_put(&processes->slot_of, row_key_number(table, slot), slot);
	return map_get(&processes->slot_of, (uint64_t)pid);
}

uint32_t process_threads(const struct processes *processes, uint32_t task)
{
	uint64_t threads = table_number(processes->table, task, processes->threads);

	return threads <= MOST_THREADS ? (uint32_t)threads : 0;
}

bool process_has_run(const struct processes *processes, uint32_t task)
{
	const struct table *table = processes->table;

	if (table->rows[task].birth != BORN_EARLIER)
		return table->store->interval;
	return table_change(table, task, processes->cpu_time);
}

/* Without its CPU clock, as under --sysroot, a process can run for less than its times show. */
bool process_may_have_moved(const struct processes *processes, uint32_t task)
{
	const struct sample *sample = processes->sample;

	return processes->table->stamps[task] == sample->store->frame || !sample->root->own_pids ||
	       sample->demand->freshness == FRESH_EXACT;
}
