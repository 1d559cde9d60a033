/*
 * A process chooses its own name, and some lines start with that. So each pattern is longer than a
 * name can be, or asks for a level that such lines do not have. The first that fits counts.
 */
#include "readers/log/patterns.h"

#include <string.h>
#include <syslog.h>

#include "base/text.h"

/* After `what` may come a role. */
#define LINE(text, level, kind, ...) \
	{ \
		text, level, kind, .what = __VA_ARGS__ \
	}

#define OOM_SCOPE "oom-kill:constraint=CONSTRAINT_"
#define OOM_VICTIM ": Killed process %p (%c) total-vm:%dkB, anon-rss:%nkB"
#define OOM_TASK ",task_memcg=%g,task=%c,pid=%p,uid="

static const struct pattern patterns[] = {
	LINE("%c[%p]: segfault at ", LOG_INFO, EVENT_CRASH, "segfault"),
	LINE("%c[%p]: unhandled exception: ", LOG_INFO, EVENT_CRASH, "trap"),
	LINE("traps: %c[%p] general protection", LOG_INFO, EVENT_CRASH, "trap"),
	LINE("traps: %c[%p] trap %* ip:", LOG_INFO, EVENT_CRASH, "trap"),

	LINE("%c invoked oom-killer: gfp_mask=", LOG_WARNING, EVENT_OTHER, NULL, LINE_OOM_START),
	LINE("memory: usage %dkB, limit %nkB, ", LOG_INFO, EVENT_OTHER, NULL, LINE_OOM_LIMIT),
	LINE(OOM_SCOPE "MEMCG,%*,oom_memcg=%l" OOM_TASK, LOG_INFO, EVENT_OTHER, NULL,
	     LINE_OOM_SCOPE),
	LINE(OOM_SCOPE "%*,global_oom" OOM_TASK, LOG_INFO, EVENT_OTHER, NULL, LINE_OOM_SCOPE),
	LINE("Tasks in %g are going to be killed due to memory.oom.group", LOG_INFO, EVENT_OTHER,
	     NULL, LINE_OOM_GROUP),
	LINE("Memory cgroup out of memory" OOM_VICTIM, LOG_ERR, EVENT_OOM_KILL, "cgroup"),
	LINE("Out of memory" OOM_VICTIM, LOG_ERR, EVENT_OOM_KILL, "host"),
	LINE("Out of memory (oom_kill_allocating_task)" OOM_VICTIM, LOG_ERR, EVENT_OOM_KILL,
	     "host"),

	LINE("INFO: task %c:%p blocked for more than ", LOG_ERR, EVENT_TASK_HUNG, "blocked",
	     LINE_REPORT),

	LINE("%c: page allocation failure: order:", LOG_WARNING, EVENT_KERNEL_ERROR, "allocation",
	     LINE_REPORT),
	LINE("watchdog: BUG: soft lockup - CPU#%d stuck for %ds! [%c:%p]", LOG_EMERG,
	     EVENT_KERNEL_ERROR, "soft-lockup", LINE_REPORT),
	LINE("%*Watchdog detected hard LOCKUP on cpu ", LOG_EMERG, EVENT_KERNEL_ERROR,
	     "hard-lockup", LINE_REPORT),
	LINE("rcu: INFO: %*detected stall", LOG_ERR, EVENT_KERNEL_ERROR, "rcu-stall", LINE_REPORT),
	LINE("BUG: kernel NULL pointer ", LOG_ALERT, EVENT_KERNEL_ERROR, "oops", LINE_REPORT),
	LINE("BUG: unable to handle ", LOG_ALERT, EVENT_KERNEL_ERROR, "oops", LINE_REPORT),
	LINE("Unable to handle kernel ", LOG_ALERT, EVENT_KERNEL_ERROR, "oops", LINE_REPORT),
	LINE("kernel BUG at ", LOG_CRIT, EVENT_KERNEL_ERROR, "oops", LINE_REPORT),
	LINE("general protection fault%* [#%d]", LOG_WARNING, EVENT_KERNEL_ERROR, "oops",
	     LINE_REPORT),
	LINE("Oops: general protection fault", LOG_WARNING, EVENT_KERNEL_ERROR, "oops",
	     LINE_REPORT),
	LINE("divide error: %d [#%d]", LOG_WARNING, EVENT_KERNEL_ERROR, "oops", LINE_REPORT),
	LINE("Oops: divide error: ", LOG_WARNING, EVENT_KERNEL_ERROR, "oops", LINE_REPORT),
	LINE("BUG: ", LOG_ERR, EVENT_KERNEL_ERROR, "bug", LINE_REPORT),
	LINE("WARNING: CPU: %d PID: %d at ", LOG_WARNING, EVENT_KERNEL_ERROR, "warning",
	     LINE_REPORT),
	LINE("WARNING: %* at %*, CPU#%d: ", LOG_WARNING, EVENT_KERNEL_ERROR, "warning",
	     LINE_REPORT),
	LINE("NETDEV WATCHDOG: %s (", LOG_INFO, EVENT_KERNEL_ERROR, "nic-watchdog"),
	LINE("%* %s: NETDEV WATCHDOG: CPU: %d: transmit queue ", LOG_CRIT, EVENT_KERNEL_ERROR,
	     "nic-watchdog"),

	LINE("EXT4-fs error (device %s)", LOG_CRIT, EVENT_FS_ERROR, "error"),
	LINE("EXT4-fs (%s): Remounting filesystem read-only", LOG_CRIT, EVENT_FS_ERROR, "read-only",
	     LINE_FS_STOP),
	LINE("Aborting journal on device %s-%d.", LOG_ERR, EVENT_FS_ERROR, "journal"),
	LINE("EXT4-fs (%s): mounted filesystem", LOG_INFO, EVENT_OTHER, NULL, LINE_FS_MOUNT),
	LINE("EXT4-fs (%s): unmounting filesystem", LOG_INFO, EVENT_OTHER, NULL, LINE_FS_MOUNT),
	LINE("XFS (%s): %*Shutting down filesystem", LOG_ALERT, EVENT_FS_ERROR, "shutdown",
	     LINE_FS_STOP),
	LINE("XFS (%s): Filesystem has been shut down", LOG_ALERT, EVENT_FS_ERROR, "shutdown",
	     LINE_FS_STOP),
	LINE("XFS (%s): Metadata %w detected at ", LOG_ALERT, EVENT_FS_ERROR, "error"),
	LINE("XFS (%s): metadata I/O error", LOG_ALERT, EVENT_FS_ERROR, "error"),
	LINE("XFS (%s): Mounting V%d Filesystem", LOG_NOTICE, EVENT_OTHER, NULL, LINE_FS_MOUNT),
	LINE("XFS (%s): Unmounting Filesystem", LOG_NOTICE, EVENT_OTHER, NULL, LINE_FS_MOUNT),
	LINE("BTRFS info (device %s): forced readonly", LOG_INFO, EVENT_FS_ERROR, "read-only",
	     LINE_FS_STOP),
	LINE("BTRFS info (device %s: state %w): forced readonly", LOG_INFO, EVENT_FS_ERROR,
	     "read-only", LINE_FS_STOP),
	LINE("BTRFS info (device %s state %w): forced readonly", LOG_INFO, EVENT_FS_ERROR,
	     "read-only", LINE_FS_STOP),
	LINE("BTRFS error (device %s): bdev %* errs: ", LOG_ERR, EVENT_FS_ERROR, "error"),
	LINE("BTRFS info (device %s): using %* checksum", LOG_INFO, EVENT_OTHER, NULL,
	     LINE_FS_MOUNT),
	LINE("FAT-fs (%s): Filesystem has been set read-only", LOG_ERR, EVENT_FS_ERROR, "error"),

	/* Healthy disks refuse to discard, or to write zeroes. */
	LINE("%w error, dev %s, sector %d op 0x3:", LOG_ERR, EVENT_OTHER, NULL),
	LINE("%w error, dev %s, sector %d op 0x9:", LOG_ERR, EVENT_OTHER, NULL),
	LINE("%w error, dev %s, sector %d", LOG_ERR, EVENT_DISK_ERROR, "io"),
	LINE("Buffer I/O error on dev %s, ", LOG_ERR, EVENT_DISK_ERROR, "buffer"),
	LINE("Buffer I/O error on device %s, ", LOG_ERR, EVENT_DISK_ERROR, "buffer"),
	/* A volume of the device mapper fails its requests without a line of its own. */
	LINE("XFS (%s): log I/O error ", LOG_ALERT, EVENT_DISK_ERROR, "io"),
	LINE("nvme %s: I/O %*QID %d timeout, ", LOG_WARNING, EVENT_DISK_ERROR, "timeout"),
	LINE("md/raid%*: Disk failure on %s, ", LOG_CRIT, EVENT_DISK_ERROR, "raid"),

	LINE("mce: [Hardware Error]: ", LOG_INFO, EVENT_HARDWARE_ERROR, "machine-check"),
	LINE("EDAC %s: %d CE %* page:0x", LOG_WARNING, EVENT_HARDWARE_ERROR, "memory-corrected"),
	LINE("EDAC %s: %d UE %* page:0x", LOG_WARNING, EVENT_HARDWARE_ERROR, "memory"),
	LINE("NVRM: Xid (PCI:%s): ", LOG_WARNING, EVENT_HARDWARE_ERROR, "gpu"),
	LINE("%s: %w temperature is above threshold", LOG_WARNING, EVENT_HARDWARE_ERROR, "heat"),

	LINE("nfs: server %s not responding", LOG_NOTICE, EVENT_NETWORK, "nfs"),
	LINE("TCP: %*: Possible SYN flooding on port %s. ", LOG_INFO, EVENT_NETWORK, "syn-flood"),

	LINE("VFS: file-max limit ", LOG_INFO, EVENT_LIMIT, "files"),
	LINE("cgroup: fork rejected by pids controller in %g", LOG_INFO, EVENT_LIMIT, "pids"),
	LINE("nf_conntrack: %*table full, dropping", LOG_WARNING, EVENT_LIMIT, "conntrack"),
	LINE("neighbour: %s: neighbor table overflow", LOG_INFO, EVENT_LIMIT, "neighbours"),
	LINE("TCP: too many orphaned sockets", LOG_INFO, EVENT_LIMIT, "orphans"),
	LINE("TCP: out of memory -- consider", LOG_INFO, EVENT_LIMIT, "tcp-memory"),

	LINE("PM: suspend exit", LOG_INFO, EVENT_OTHER, NULL, LINE_RESUME),
	LINE("PM: %*hibernation exit", LOG_INFO, EVENT_OTHER, NULL, LINE_RESUME),

	LINE("", LOG_DEBUG, EVENT_OTHER, NULL),
};

/* Before Linux 5.16, a disk's error starts with the name of a function. */
static const char *without_function(const char *text)
{
	static const char *const functions[] = { "blk_update_request: ", "print_req_error: ",
						 NULL };

	return text_has_prefix(text, functions) ? strchr(text, ' ') + 1 : text;
}

const struct pattern *pattern_find(const struct kmsg_record *record, struct match *match)
{
	const char *text = without_function(record->text);
	const struct pattern *pattern = patterns;

	*match = (struct match){ 0 };
	while (record->level > pattern->level || !match_line(pattern->text, text, match))
		pattern++;
	return pattern;
}
