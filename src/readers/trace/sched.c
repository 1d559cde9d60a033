/* What the scheduler's tracepoints give: waits for a CPU, sleeps, and context switches. */
#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "readers/trace/cgroups.h"
#include "readers/trace/sleep_calls.h"

extern const struct ebpf_image trace_sched_bpf_image;

enum { CPU_GUESS = 1024 };

struct slept {
	uint64_t of[SLEEP_KINDS];
};

/* What the ended threads of a process had slept, when they were taken out of the map. */
struct legacy {
	uint64_t process;
	struct slept slept;
};

struct sched {
	volatile struct trace_cpu *cpus;
	size_t cpu_count;
	struct traced_cgroups *cgroups; /* or NULL */
	struct dump processes, threads;
	struct map process_of_key, process_of_pid, thread_of_tid;
	ARRAY(struct slept) sums; /* as `processes` */
	ARRAY(struct legacy) legacies;
	struct slept all_legacies;
};

/* One more than the last number of a list such as "0-3,8-11". */
static size_t possible_cpus(const struct root *root)
{
	struct buf text = { 0 };
	size_t count = CPU_GUESS;

	if (!root_read(root, "sys/devices/system/cpu/possible", &text) && text.len)
		for (char *at = text.data; isdigit((unsigned char)*at); at += *at != '\0')
			count = strtoul(at, &at, 10) + 1;
	buf_free(&text);
	return count;
}

static bool sched_open(struct tracer *tracer, struct error *error)
{
	struct sched *sched = tracer->state;
	struct trace_settings settings = { .namespace = ebpf_pid_namespace(),
					   .runq = !!(tracer->probes & PROBE_RUNQ),
					   .sleep = !!(tracer->probes & PROBE_SLEEP) };
	bool followed = settings.runq || settings.sleep;
	uint32_t room = followed ? tracer->room : 0;

	sleep_calls_classify(&settings);
#if HAVE_READER_CGROUP
	if (settings.runq)
		sched->cgroups = traced_cgroups_open(tracer, &settings);
#endif
	sched->cpu_count = possible_cpus(tracer->sample->root);
	const struct trace_map maps[] = {
		{ "cpus", (uint32_t)sched->cpu_count },
		{ "threads", room },
		{ "processes", room },
		{ "cgroups", settings.runq * room / 4 },
		{ 0 },
	};
	const struct trace_program programs[] = {
		{ "sched_woken", followed },
		{ "sched_born", followed },
		{ "sched_switched", true },
		{ "sched_seed", followed },
		{ 0 },
	};

	if (!tracer_load(tracer, &trace_sched_bpf_image, &settings, maps, programs, error))
		return false;
	sched->cpus = ebpf_share(tracer->ebpf, "cpus", sched->cpu_count * sizeof(*sched->cpus));
	if (!sched->cpus)
		return FAIL(error, _("cannot read a BPF map: %s"), strerror(errno));
	/* Until now, a thread could have been seen to wake but not to sleep again. */
	tracer->shared->armed = followed;
	return !followed || tracer_iterate(tracer, 1, error);
}

static void put_switches(const struct tracer *tracer)
{
	const struct sched *sched = tracer->state;
	const struct group_ref *group = &tracer->groups[TRACE_CPU];

	table_for_each(slot, group->table) {
		uint64_t cpu = row_key_number(group->table, slot);

		if (cpu < sched->cpu_count)
			tracer_put(tracer, group, slot, &(uint64_t){ sched->cpus[cpu].switches });
	}
}

static bool read_processes(struct tracer *tracer, struct error *error)
{
	struct sched *sched = tracer->state;

	/* From here on, the kernel leaves every thread that this sample may see in its map. */
	tracer->shared->sampled_at = (uint64_t)tracer->now;
	if (!tracer_dump(tracer, "processes", sizeof(struct trace_process), &sched->processes,
			 error))
		return false;
	const struct trace_process *each = sched->processes.values;

	map_clear(&sched->process_of_pid);
	for (uint32_t i = 0; i < sched->processes.count; i++) {
		uint32_t namesake = map_get(&sched->process_of_pid, each[i].pid);

		if (namesake == NONE || each[namesake].met_at < each[i].met_at)
			map_put(&sched->process_of_pid, each[i].pid, i);
	}
	return true;
}

/* Here and below, a zombie has no entry, and keeps what it had. */
static void put_waits(const struct tracer *tracer)
{
	const struct sched *sched = tracer->state;
	const struct trace_process *each = sched->processes.values;
	const struct group_ref *system = &tracer->groups[TRACE_SYSTEM_RUNQ];
	const struct group_ref *tasks = &tracer->groups[TRACE_TASK_RUNQ];
	struct trace_histogram all = { 0 };

	for (size_t cpu = 0; cpu < sched->cpu_count; cpu++) {
		struct trace_histogram own = sched->cpus[cpu].runq;

		trace_histogram_add(&all, &own);
	}
	tracer_put_histogram(system, row_only(system->table), &all, false);
	table_for_each(slot, tasks->table) {
		uint32_t index =
			map_get(&sched->process_of_pid, row_key_number(tasks->table, slot));

		if (index != NONE && each[index].partial)
			group_fail(tasks, slot, ENOSPC);
		else if (index != NONE)
			tracer_put_histogram(tasks, slot, &each[index].runq, true);
	}
}

static struct slept slept_by(const struct trace_thread *thread, int64_t now)
{
	struct slept slept;

	for (int kind = 0; kind < SLEEP_KINDS; kind++) {
		int64_t word = thread->slept[kind];

		slept.of[kind] = (uint64_t)MAX((word >> 1) + (word & 1) * now, 0);
	}
	return slept;
}

static void add_slept(struct slept *sum, const struct slept *more)
{
	for (int kind = 0; kind < SLEEP_KINDS; kind++)
		sum->of[kind] += more->of[kind];
}

/* A sleep that began while the maps were read makes a total look a little less than it is. */
static void put_slept(const struct tracer *tracer, enum trace_group which, uint32_t slot,
		      const struct slept *slept)
{
	const struct group_ref *group = &tracer->groups[which];
	uint64_t values[2 * SLEEP_KINDS]; /* each is followed by its share */

	for (uint32_t kind = 0; kind < SLEEP_KINDS; kind++) {
		uint64_t old = group_number(group, slot, 2 * kind);

		values[2 * (size_t)kind] =
			old == MISSING ? slept->of[kind] : MAX(old, slept->of[kind]);
	}
	tracer_put(tracer, group, slot, values);
}

/* Starts each process's sum with its ended threads, and leaves one legacy for each that has any. */
static void sum_legacies(struct sched *sched)
{
	const struct trace_process *each = sched->processes.values;

	ARRAY_RESERVE(sched->sums, sched->processes.count);
	for (uint32_t i = 0; i < sched->processes.count; i++)
		sched->sums.at[i] = (struct slept){ 0 };
	for (size_t i = 0; i < sched->legacies.count; i++) {
		uint32_t index = map_get(&sched->process_of_key, sched->legacies.at[i].process);

		if (index != NONE)
			add_slept(&sched->sums.at[index], &sched->legacies.at[i].slept);
	}
	sched->legacies.count = 0;
	for (uint32_t i = 0; i < sched->processes.count; i++) {
		struct slept *sum = &sched->sums.at[i];

		if (memcmp(sum, &(struct slept){ 0 }, sizeof(*sum)) != 0)
			ARRAY_PUSH(sched->legacies,
				   (struct legacy){ sched->processes.keys[i], *sum });
		for (int kind = 0; kind < SLEEP_KINDS; kind++)
			sum->of[kind] += each[i].slept[kind];
	}
}

/* Adds every thread to its process and to `all`, and takes the ended ones out of the map. */
static void sum_threads(const struct tracer *tracer, struct slept *all)
{
	struct sched *sched = tracer->state;
	const struct trace_thread *each = sched->threads.values;

	map_clear(&sched->thread_of_tid);
	for (uint32_t i = 0; i < sched->threads.count; i++) {
		const struct trace_thread *thread = &each[i];

		if (!thread->process || (int64_t)thread->met_at > tracer->now)
			continue;
		struct slept slept = slept_by(thread, tracer->now);
		uint32_t owner = map_get(&sched->process_of_key, thread->process);
		uint32_t namesake = map_get(&sched->thread_of_tid, thread->tid);

		add_slept(all, &slept);
		if (owner != NONE)
			add_slept(&sched->sums.at[owner], &slept);
		if (namesake == NONE || each[namesake].met_at < thread->met_at)
			map_put(&sched->thread_of_tid, thread->tid, i);
		/* One whose end the probes missed goes when its process has. */
		if (!thread->ended && (owner != NONE || tracer->before < (int64_t)thread->met_at))
			continue;
		add_slept(&sched->all_legacies, &slept);
		ARRAY_PUSH(sched->legacies, (struct legacy){ thread->process, slept });
		tracer_delete(tracer, "threads", sched->threads.keys[i]);
	}
}

/* A total that lacks the threads which had no room would be wrong. */
static void put_host_slept(const struct tracer *tracer, const struct slept *all)
{
	const struct sched *sched = tracer->state;
	const struct trace_process *each = sched->processes.values;
	const struct group_ref *group = &tracer->groups[TRACE_SYSTEM_SLEEP];

	for (uint32_t i = 0; i < sched->processes.count; i++) {
		if (each[i].partial) {
			group_fail(group, row_only(group->table), ENOSPC);
			return;
		}
	}
	put_slept(tracer, TRACE_SYSTEM_SLEEP, row_only(group->table), all);
}

static bool put_sleeps(const struct tracer *tracer, struct error *error)
{
	struct sched *sched = tracer->state;
	const struct table *tasks = tracer->groups[TRACE_TASK_SLEEP].table;
	const struct group_ref *group = &tracer->groups[TRACE_THREAD_SLEEP];
	const struct table *threads = group->table;
	struct slept all = sched->all_legacies;

	if (!tracer_dump(tracer, "threads", sizeof(struct trace_thread), &sched->threads, error))
		return false;
	const struct trace_thread *each = sched->threads.values;
	const struct trace_process *processes = sched->processes.values;

	map_clear(&sched->process_of_key);
	for (uint32_t i = 0; i < sched->processes.count; i++)
		map_put(&sched->process_of_key, sched->processes.keys[i], i);
	for (int kind = 0; kind < SLEEP_KINDS; kind++)
		all.of[kind] += tracer->shared->slept[kind];
	sum_legacies(sched);
	sum_threads(tracer, &all);
	put_host_slept(tracer, &all);
	table_for_each(slot, tasks) {
		uint32_t index = map_get(&sched->process_of_pid, row_key_number(tasks, slot));

		if (index != NONE && processes[index].partial)
			group_fail(&tracer->groups[TRACE_TASK_SLEEP], slot, ENOSPC);
		else if (index != NONE)
			put_slept(tracer, TRACE_TASK_SLEEP, slot, &sched->sums.at[index]);
	}
	table_for_each(slot, threads) {
		uint32_t index = map_get(&sched->thread_of_tid, row_key_number(threads, slot));

		if (index == NONE)
			continue;
		struct slept slept = slept_by(&each[index], tracer->now);

		/* One that calls exec() in place of its leader takes over the leader's row. */
		if ((int64_t)each[index].met_at > tracer->before)
			table_set_status(group->table, slot, group->index, STATUS_UNASKED);
		put_slept(tracer, TRACE_THREAD_SLEEP, slot, &slept);
	}
	return true;
}

static bool sched_sample(struct tracer *tracer, struct error *error)
{
	if (tracer->probes & PROBE_SWITCHES)
		put_switches(tracer);
	if (tracer->probes & (PROBE_RUNQ | PROBE_SLEEP) && !read_processes(tracer, error))
		return false;
	if (tracer->probes & PROBE_SLEEP && !put_sleeps(tracer, error))
		return false;
	if (!(tracer->probes & PROBE_RUNQ))
		return true;
	put_waits(tracer);
#if HAVE_READER_CGROUP
	return traced_cgroups_sample(((struct sched *)tracer->state)->cgroups, tracer, error);
#else
	return true;
#endif
}

static void sched_close(struct tracer *tracer)
{
	struct sched *sched = tracer->state;

	if (sched->cpus)
		munmap((void *)sched->cpus, sched->cpu_count * sizeof(*sched->cpus));
#if HAVE_READER_CGROUP
	traced_cgroups_close(sched->cgroups);
#endif
	dump_free(&sched->processes);
	dump_free(&sched->threads);
	map_free(&sched->process_of_key);
	map_free(&sched->process_of_pid);
	map_free(&sched->thread_of_tid);
	free(sched->sums.at);
	free(sched->legacies.at);
}

const struct trace_part trace_sched = {
	PROBE_RUNQ | PROBE_SLEEP | PROBE_SWITCHES,
	sizeof(struct sched),
	sched_open,
	sched_sample,
	sched_close,
};
