/* The fields that `cgroup` and `container` share. */
#include "readers/cgroup/figures.h"

/* In a second. */
#define MOST_REFAULTS UINT32_MAX
#define MOST_IO_MIB (1U << 20)

#define IO_COUNTER(name, heading, help) \
	COUNTER(name, heading, UNIT_BYTES, help, .most = MOST_IO_MIB)

static const struct field_spec cpu_fields[] = {
	COUNTER("cpu.time", "TIME+", UNIT_NS, N_("CPU time used"), .most = MOST_CPUS),
	DERIVED("cpu.pct", "CPU%", UNIT_PCT, "rate(cpu.time) / 10000000",
		N_("CPU use; 100 is one CPU")),
};

static const struct field_spec throttle_fields[] = {
	[THROTTLE_PERIODS] = COUNTER("cpu.periods", "PERIODS", UNIT_COUNT,
				     N_("Periods of its CPU quota in which it wanted to run"),
				     .most = MOST_PERIODS),
	[THROTTLE_COUNT] = COUNTER("cpu.throttled", "THROTTLED", UNIT_COUNT,
				   N_("Those in which it used up the quota"), .most = MOST_PERIODS),
	[THROTTLE_TIME] = COUNTER("cpu.throttled.time", "THRTIME", UNIT_NS,
				  N_("Time that it was held back, added up over the CPUs")),
	DERIVED("cpu.throttled.pct", "THRT%", UNIT_PCT,
		"min(100, 100 * delta(cpu.throttled) / delta(cpu.periods))",
		N_("Share of the periods in which it used up its CPU quota"), .flags = FIELD_ALARM),
};

static const struct field_spec cpu_limit_fields[] = {
	[LIMIT_IN_FORCE] = GAUGE("cpu.limit", "QUOTA", UNIT_MEAN,
				 N_("The tightest CPU quota on it or above it, in CPUs"),
				 .decimals = CPU_LIMIT_DECIMALS),
	[LIMIT_OWN] = GAUGE("cpu.limit.own", "OWNQUOTA", UNIT_MEAN,
			    N_("The CPU quota that is set on it, in CPUs"),
			    .decimals = CPU_LIMIT_DECIMALS),
};

static const struct field_spec cpuset_fields[] = {
	GAUGE("cpu.allowed", "CPUSET", UNIT_COUNT, N_("How many CPUs its cpuset has"),
	      .most = MOST_CPUS),
};

static const struct field_spec usage_fields[] = {
	GAUGE("mem.usage", "USAGE", UNIT_BYTES, N_("All the memory charged to it, cache included")),
};

static const struct field_spec memory_fields[] = {
	[MEM_USED] = GAUGE("mem.used", "MEM", UNIT_BYTES,
			   N_("mem.usage less inactive file pages, as in docker stats")),
	[MEM_CACHE] = GAUGE("mem.cache", "CACHE", UNIT_BYTES,
			    N_("The page cache, shared memory included")),
	[MEM_ANON] = GAUGE("mem.anon", "ANON", UNIT_BYTES, N_("Memory that no file is behind")),
	[MEM_SHMEM] = GAUGE("mem.shmem", "SHMEM", UNIT_BYTES, N_("Shared memory and tmpfs")),
	[MEM_REFAULTS] =
		COUNTER("mem.refaults", "REFLT", UNIT_COUNT,
			N_("Pages read in again after being evicted; a high rate is thrashing"),
			.flags = FIELD_ALARM, .most = MOST_REFAULTS),
};

static const struct field_spec swap_fields[] = {
	GAUGE("mem.swap", "SWAP", UNIT_BYTES, N_("Swap space in use")),
};

static const struct field_spec memory_limit_fields[] = {
	[LIMIT_IN_FORCE] = GAUGE("mem.limit", "LIMIT", UNIT_BYTES,
				 N_("The tightest memory limit on it or above it")),
	[LIMIT_OWN] = GAUGE("mem.limit.own", "OWNLIMIT", UNIT_BYTES,
			    N_("The memory limit that is set on it")),
	[CEILING_IN_FORCE] = GAUGE("mem.ceiling", "CEILING", UNIT_BYTES,
				   N_("The smaller of mem.limit and the machine's memory")),
	[CEILING_OWN] = GAUGE(
		"mem.ceiling.own", "OWNCEIL", UNIT_BYTES,
		N_("The smaller of mem.limit.own and the machine's memory, as in docker stats")),
	DERIVED("mem.pct", "MEM%", UNIT_PCT, "100 * mem.used / mem.ceiling",
		N_("mem.used as a share of mem.ceiling")),
	DERIVED("mem.own.pct", "OWNMEM%", UNIT_PCT, "100 * mem.used / mem.ceiling.own",
		N_("mem.used as a share of mem.ceiling.own, as in docker stats")),
};

static const struct field_spec memory_high_fields[] = {
	GAUGE("mem.limit.high", "HIGH", UNIT_BYTES,
	      N_("The memory.high that is set on it, above which it is slowed down")),
};

static const struct field_spec kill_fields[] = {
	[OOM_KILLS] = COUNTER("mem.oom_kills", "OOM", UNIT_COUNT,
			      N_("Its processes killed for want of memory"), .flags = FIELD_ALARM,
			      .most = MOST_THREADS),
	[OOM_AT_LIMIT] = COUNTER(
		"mem.ooms", "OOMLIMIT", UNIT_COUNT,
		N_("Times that memory ran out at its limit, or at one below it; on cgroup v2")),
};

static const struct field_spec io_fields[] = {
	[IO_READ] = IO_COUNTER("io.read", "READ", N_("Bytes read from storage, each counted once")),
	[IO_WRITE] =
		IO_COUNTER("io.write", "WRITE", N_("Bytes written to storage, each counted once")),
	[IO_READ_LAYERS] =
		IO_COUNTER("io.layers.read", "LREAD",
			   N_("Bytes read, at every layer of devices, as in docker stats")),
	[IO_WRITE_LAYERS] =
		IO_COUNTER("io.layers.write", "LWRITE",
			   N_("Bytes written, at every layer of devices, as in docker stats")),
	SUM("io.layers", "LIO", UNIT_BYTES, "io.layers.read + io.layers.write",
	    N_("Those two together")),
};

static const struct field_spec io_limit_fields[] = {
	[IO_LIMIT_TIME] = COUNTER(
		"io.limit.time", "IOLIMTIME", UNIT_NS,
		N_("Time that its I/O takes at its own tightest limit, since drilltop began to count")),
	[IO_LIMIT_READ_BYTES] = GAUGE(
		"io.read.limit", "READMAX", UNIT_BYTES,
		N_("Bytes that it may read a second, on the device where it is nearest a limit")),
	[IO_LIMIT_WRITE_BYTES] = GAUGE("io.write.limit", "WRITEMAX", UNIT_BYTES,
				       N_("Bytes that it may write there a second")),
	[IO_LIMIT_READS] = GAUGE("io.read.ops.limit", "RIOPSMAX", UNIT_COUNT,
				 N_("Reads that it may make there a second")),
	[IO_LIMIT_WRITES] = GAUGE("io.write.ops.limit", "WIOPSMAX", UNIT_COUNT,
				  N_("Writes that it may make there a second")),
	DERIVED("io.limit.pct", "IOLIM%", UNIT_PCT, "min(100, rate(io.limit.time) / 10000000)",
		N_("Its I/O as a share of the tightest limit on it; a burst counts for as long as it takes")),
};

static const struct field_spec pids_fields[] = {
	GAUGE("pids", "PIDS", UNIT_COUNT, N_("Processes and threads"), .most = MOST_THREADS),
};

static const struct field_spec pids_limit_fields[] = {
	[LIMIT_IN_FORCE] =
		GAUGE("pids.limit", "PIDMAX", UNIT_COUNT,
		      N_("The tightest limit on processes and threads, on it or above it")),
	[LIMIT_OWN] = GAUGE("pids.limit.own", "OWNPIDMAX", UNIT_COUNT,
			    N_("The limit on processes and threads that is set on it")),
	DERIVED("pids.pct", "PIDS%", UNIT_PCT, "100 * pids / pids.limit.own",
		N_("pids as a share of pids.limit.own")),
};

static const struct field_spec pids_refused_fields[] = {
	COUNTER("pids.refused", "REFUSED", UNIT_COUNT,
		N_("New processes and threads that a limit on their number has refused"),
		.flags = FIELD_ALARM),
};

static const struct field_spec frozen_fields[] = {
	GAUGE("frozen", "FROZEN", UNIT_COUNT,
	      N_("1 while it has processes and they are frozen, else 0; on cgroup v2"), .most = 1),
};

#define PRESSURE(resource, heading, time_help, share_help) \
	{ \
		COUNTER("psi." resource ".time", heading "WAIT", UNIT_NS, time_help, \
			.flags = FIELD_BOOKED_LATE, .scale = NS_PER_US, .most = 1), \
			DERIVED("psi." resource ".pct", heading "PSI", UNIT_PCT, \
				"min(100, rate(psi." resource ".time) / 10000000)", share_help), \
	}

static const struct field_spec cpu_pressure_fields[] =
	PRESSURE("cpu", "C", N_("Time in which some task waited for a CPU"),
		 N_("Share of the interval in which some task waited for a CPU"));
static const struct field_spec memory_pressure_fields[] =
	PRESSURE("mem", "M", N_("Time in which some task waited for memory"),
		 N_("Share of the interval in which some task waited for memory"));
static const struct field_spec io_pressure_fields[] =
	PRESSURE("io", "IO", N_("Time in which some task waited for storage"),
		 N_("Share of the interval in which some task waited for storage"));

static const struct group_spec groups[FIGURE_GROUPS] = {
	[FIGURES_CPU] = GROUP(NULL, "cpu", cpu_fields, NULL),
	[FIGURES_THROTTLE] = GROUP(NULL, "throttle", throttle_fields, NULL),
	[FIGURES_CPU_LIMIT] = GROUP(NULL, "cpu.limit", cpu_limit_fields, NULL),
	[FIGURES_CPUSET] = GROUP(NULL, "cpuset", cpuset_fields, NULL),
	[FIGURES_MEM_USAGE] = GROUP(NULL, "mem.usage", usage_fields, NULL),
	[FIGURES_MEM_STAT] = GROUP(NULL, "mem.stat", memory_fields, NULL),
	[FIGURES_SWAP] = GROUP(NULL, "swap", swap_fields, NULL),
	[FIGURES_MEM_LIMIT] = GROUP(NULL, "mem.limit", memory_limit_fields, NULL),
	[FIGURES_KILLS] = GROUP(NULL, "kills", kill_fields, NULL),
	[FIGURES_IO] = GROUP(NULL, "io", io_fields, NULL),
	[FIGURES_IO_LIMIT] = GROUP(NULL, "io.limit", io_limit_fields, NULL),
	[FIGURES_PIDS] = GROUP(NULL, "pids", pids_fields, NULL),
	[FIGURES_PIDS_LIMIT] = GROUP(NULL, "pids.limit", pids_limit_fields, NULL),
	[FIGURES_PIDS_REFUSED] = GROUP(NULL, "pids.refused", pids_refused_fields, NULL),
	[FIGURES_FROZEN] = GROUP(NULL, "frozen", frozen_fields, NULL),
	[FIGURES_PSI_CPU] = GROUP(NULL, "psi.cpu", cpu_pressure_fields, NULL),
	[FIGURES_PSI_MEM] = GROUP(NULL, "psi.mem", memory_pressure_fields, NULL),
	[FIGURES_PSI_IO] = GROUP(NULL, "psi.io", io_pressure_fields, NULL),
	[FIGURES_MEM_HIGH] = GROUP(NULL, "mem.high", memory_high_fields, NULL),
};

struct group_spec figures_spec(const char *table, enum figure_group group)
{
	struct group_spec spec = groups[group];

	spec.table = table;
	return spec;
}
