#include "readers/uring/ring_fields.h"

const struct table_spec ring_table = {
	.name = "ring",
	.title = N_("Rings"),
	.help = N_("Each io_uring, as the kernel sees it"),
	.key = "inode",
	.label = "comm",
	.activity = "submissions:rate",
	.sort = "submissions:rate",
	.columns = "inode pid@7 submissions:rate submissions:rate:history@8 completions:rate "
		   "sq.size@9 sq.pct@5 cq.size@9 cq.pct@3 overflow workers@4 workers.cpu.pct@2 "
		   "sqpoll.busy.pct@2 stale@1 comm@6",
	.opens = "task opcode",
	.unfolds = "opcode",
	.flags = TABLE_UNFOLDED | TABLE_RECORDED_WHOLE,
};

static const struct field_spec id_fields[] = {
	[RING_INODE] = NUMBER("inode", "RING", 8,
			      N_("Its inode; before Linux 5.16, a PID and a descriptor in one")),
	[RING_SOURCE] =
		TEXT("source", "SOURCE", 7, N_("Its row in the uring table"), .target = "uring"),
	[RING_PID] = REFERENCE("pid", "PID", "task", N_("The oldest process that holds it")),
	[RING_COMM] = TEXT("comm", "COMMAND", 12, N_("That program's short name")),
	[RING_FD] = NUMBER("fd", "FD", 5, N_("That process's descriptor of it, if it has one")),
	[RING_STALE] = TEXT("stale", "STALE", 7,
			    N_("Why it has no figures now: locked, slow, no-fd, seeking, denied, "
			       "closed, old, unsafe or failed")),
	[RING_POLLED] = NUMBER("sqpoll", "SQPOLL", 1,
			       N_("1 if a kernel thread polls its submission queue, else 0")),
};

static const struct field_spec size_fields[] = {
	GAUGE("sq.size", "SQ", UNIT_COUNT, N_("Entries in its submission queue")),
	GAUGE("cq.size", "CQ", UNIT_COUNT, N_("Entries in its completion queue")),
};

static const struct field_spec queue_fields[] = {
	[RING_SUBMISSIONS] =
		COUNTER("submissions", "SUBMIT", UNIT_COUNT,
			N_("Requests that the kernel has taken"), .flags = FIELD_32BIT),
	[RING_COMPLETIONS] = COUNTER("completions", "COMPLETE", UNIT_COUNT,
				     N_("Completions posted; a request may have none, or many"),
				     .flags = FIELD_32BIT),
	[RING_SQ_PENDING] = GAUGE("sq.pending", "SQPEND", UNIT_COUNT,
				  N_("Requests that the kernel has yet to take")),
	[RING_CQ_PENDING] = GAUGE("cq.pending", "CQPEND", UNIT_COUNT,
				  N_("Completions that the program has yet to take")),
	[RING_OVERFLOW] = GAUGE("overflow", "OVERFLOW", UNIT_COUNT,
				N_("Completions that the kernel holds because the queue is full"),
				.flags = FIELD_ALARM),
	DERIVED("sq.pct", "SQ%", UNIT_PCT, "100 * sq.pending / sq.size",
		N_("How full its submission queue is")),
	DERIVED("cq.pct", "CQ%", UNIT_PCT, "100 * cq.pending / cq.size",
		N_("How full its completion queue is")),
};

static const struct field_spec worker_fields[] = {
	[WORKERS_COUNT] = GAUGE(
		"workers", "KTHR", UNIT_COUNT,
		N_("The kernel's iou-wrk and iou-sqp threads in its process, for all its rings")),
	[WORKERS_TIME] = COUNTER("workers.cpu.time", "KTIME", UNIT_NS,
				 N_("CPU time that they were seen to use")),
	[WORKERS_PCT] =
		DERIVED("workers.cpu.pct", "KCPU%", UNIT_PCT, "rate(workers.cpu.time) / 10000000",
			N_("Their CPU use; 100 is one CPU")),
	[WORKERS_POLLERS] = GAUGE("pollers", "POLLERS", UNIT_COUNT,
				  N_("How many of those threads poll a ring")),
	[WORKERS_POLLING] = COUNTER("pollers.cpu.time", "POLLTIME", UNIT_NS,
				    N_("CPU time that the pollers were seen to use")),
};

static const struct field_spec sqpoll_fields[] = {
	[SQPOLL_TIME] = COUNTER("sqpoll.time", "SQTIME", UNIT_NS,
				N_("CPU time of its polling thread"), .scale = NS_PER_US),
	[SQPOLL_WORK] = COUNTER("sqpoll.work", "SQWORK", UNIT_NS,
				N_("The part of it that went on requests"), .scale = NS_PER_US,
				.flags = FIELD_BOOKED_LATE),
	DERIVED("sqpoll.busy.pct", "SQBUSY%", UNIT_PCT,
		"min(100, 100 * delta(sqpoll.work) / max(1, delta(sqpoll.time)))",
		N_("Share of the polling thread's CPU time that was work, and not spinning")),
};

const struct group_spec ring_groups[RING_GROUPS] = {
	[RING_ID] = GROUP("ring", "id", id_fields, "task/cpu"),
	[RING_SIZES] = GROUP("ring", "sizes", size_fields, NULL),
	[RING_QUEUES] = GROUP("ring", "queues", queue_fields, NULL),
	[RING_WORKERS] = GROUP("ring", "workers", worker_fields, NULL),
	[RING_SQPOLL] = GROUP("ring", "sqpoll", sqpoll_fields, NULL),
};
