/* io_uring hands a process's requests to worker threads in the kernel. */
#include <string.h>

#include "findings/rule.h"
#include "findings/rules/common/ring.h"
#include "findings/rules/common/system.h"

/* Its thresholds. */
enum { CPU, WORKERS, PUNTS };

/* Kernel threads belong to a process, so each of its rings shows the same figures for them. */
struct rings {
	uint32_t first; /* slot */
	double count, submissions, pollers, polling;
};

static struct rings rings_of_process(struct place ring)
{
	const struct field *pid = schema_field(ring.table->def, "pid");
	struct rings rings = { .first = NONE };

	table_for_each(slot, ring.table) {
		struct place other = { ring.table, slot };

		if (slot != ring.slot && (!pid || field_is_blob(pid) ||
					  table_number(ring.table, slot, pid->index) !=
						  table_number(ring.table, ring.slot, pid->index)))
			continue;
		/* The others leave the judging to the first. */
		if (rings.first == NONE && (rings.first = slot) != ring.slot)
			break;
		rings.count++;
		rings.submissions += place_number(other, "submissions:rate");
		if (place_number(other, "sqpoll") == 1) {
			double polling = place_number(other, "sqpoll.time:rate") / 1e7;

			/* If it is not known what the poller took, that may be a whole CPU. */
			rings.pollers++;
			rings.polling += isnan(polling) ? 100 : polling;
		}
	}
	/* Rings may share a poller, or not say. Only older recordings lack the threads' own
	 * figures. */
	if (!isnan(place_number(ring, "pollers"))) {
		rings.pollers = place_number(ring, "pollers");
		rings.polling = place_number(ring, "pollers.cpu.time:rate") / 1e7;
	}
	return rings;
}

static void say_workers(struct look *look, struct place holder, double workers, double pct)
{
	look_say(look, N_("%s punts io_uring work to kernel workers: %.0f of them, %.0f%% CPU"),
		 N_("%s punted io_uring work to kernel workers: %.0f of them, %.0f%% CPU"),
		 look_name(look, holder), workers, pct);
}

/* Without tracing, punts show only in the workers' CPU use, or in their number if they block. */
static enum verdict judge_workers(struct look *look, bool by_number)
{
	struct rings rings = rings_of_process(look->row);
	double workers = place_number(look->row, "workers") - rings.pollers;
	double pct = place_number(look->row, "workers.cpu.pct") - rings.polling;

	if (rings.first != look->row.slot)
		return VERDICT_CLEAR;
	if (isnan(workers) || isnan(pct))
		return VERDICT_UNKNOWN;
	/* Workers stay for some seconds after their last request. */
	if (by_number
		    ? workers < look->thresholds[WORKERS] || pct <= 0 || rings.submissions < workers
		    : workers < 1 || pct < look->thresholds[CPU])
		return VERDICT_CLEAR;
	struct place source = look_find(look, "uring", place_text(look->row, "source"), NAN);

	if (rings.count > 1 && source.slot != NONE)
		look->subject = source;
	look->culprit = look_find(look, "task", NULL, place_number(look->row, "pid"));
	look->value = by_number ? workers : pct;
	say_workers(look, look->row, workers, pct);
	look_cite(look, look->row, "workers");
	look_cite(look, look->row, "submissions:rate");
	if (rings.submissions > 0)
		look_say(look, N_(", for %s requests/s"), NULL,
			 look_count(look, rings.submissions));
	return VERDICT_FOUND;
}

static enum verdict judge_worker_cpu(struct look *look)
{
	return judge_workers(look, false);
}

static enum verdict judge_worker_count(struct look *look)
{
	return judge_workers(look, true);
}

static bool has_hidden_rings(const struct look *look)
{
	return place_number(system_row(look), "uring.denied") > 0;
}

static bool is_worker(struct place thread)
{
	const char *comm = place_text(thread, "comm");

	return comm && !strncmp(comm, "iou-wrk-", strlen("iou-wrk-"));
}

static bool holds_ring(const struct look *look, double pid)
{
	const struct table *rings = store_table(look->store, "ring");

	if (rings)
		table_for_each(slot, rings)
			if (place_number((struct place){ rings, slot }, "pid") == pid)
				return true;
	return false;
}

/* Another user's rings cannot be seen, but anyone can see the threads that work for them. */
static enum verdict judge_threads(struct look *look)
{
	if (!is_worker(look->row))
		return VERDICT_CLEAR;
	const struct table *threads = look->row.table;
	double pid = place_number(look->row, "pid"), workers = 0, pct = 0;

	for (size_t i = 0; i < threads->touched.count; i++) {
		struct place other = { threads, threads->touched.at[i] };

		if (!threads->rows[other.slot].id || place_number(other, "pid") != pid ||
		    !is_worker(other) || !(place_number(other, "cpu.pct") > 0))
			continue;
		/* The others leave the judging to the first. */
		if (!workers && other.slot != look->row.slot)
			return VERDICT_CLEAR;
		workers++;
		pct += place_number(other, "cpu.pct");
	}
	if (pct < look->thresholds[CPU] || holds_ring(look, pid))
		return VERDICT_CLEAR;
	struct place task = look_find(look, "task", NULL, pid);

	if (task.slot == NONE)
		return VERDICT_UNKNOWN;
	look->subject = task;
	look->value = pct;
	say_workers(look, task, workers, pct);
	return VERDICT_FOUND;
}

static enum verdict judge_punts(struct look *look)
{
	double share = 100 * look->value / place_number(look->row, "submissions:rate");

	if (share < 1)
		return VERDICT_CLEAR;
	look->culprit = look_find(look, "task", NULL, place_number(look->row, "pid"));
	look_say(look, N_("%s punts %s io_uring requests/s to kernel workers"),
		 N_("%s punted %s io_uring requests/s to kernel workers"),
		 look_name(look, look->row), look_count(look, look->value));
	look_cite(look, look->row, "submissions:rate");
	if (isfinite(share))
		look_say(look, N_(" (%.0f%% of all)"), NULL, fmin(share, 100));
	return VERDICT_FOUND;
}

static const struct threshold thresholds[] = {
	[CPU] = { "uring-punting", 5, THRESHOLD_NUMBER,
		  N_("CPU use of a process's io_uring workers") },
	[WORKERS] = { "uring-punting.workers", 4, THRESHOLD_NUMBER,
		      N_("Number of a process's io_uring workers") },
	[PUNTS] = { "uring-punting.punts", 100, THRESHOLD_NUMBER,
		    N_("Requests punted per second, with --trace") },
};

static const struct trigger triggers[] = {
	{ .table = "ring",
	  .figure = "punts:rate",
	  .threshold = PUNTS,
	  .judge = judge_punts,
	  .optional = true },
	{ .table = "ring",
	  .figure = "workers.cpu.pct",
	  .judge = judge_worker_cpu,
	  .inputs = "ring/submissions ring/sqpoll.time uring/comm system/uring.denied" },
	{ .table = "ring",
	  .figure = "workers",
	  .threshold = WORKERS,
	  .judge = judge_worker_count,
	  .optional = true },
	{ .table = "thread",
	  .figure = "cpu.pct",
	  .judge = judge_threads,
	  .applies = has_hidden_rings,
	  .partial = true,
	  .optional = true,
	  .busy_rows_only = true,
	  .inputs = "thread/comm task/comm task/cpu.pct" },
};

const struct rule rule_uring_punting = {
	.kind = "uring-punting",
	.advice = N_(
		"Look for buffered writes, fsync, openat or IOSQE_ASYNC among its requests; --trace counts them."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.blind_spot = ring_say_if_unsearched,
	.blind_spot_first = true,
};
