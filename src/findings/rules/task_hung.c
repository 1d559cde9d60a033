/* A thread waits in the kernel where no signal reaches it, and makes no progress. */
#include <string.h>

#include "base/text.h"
#include "findings/rule.h"
#include "findings/rules/common/cgroup.h"
#include "findings/rules/common/stuck.h"
#include "findings/rules/common/task.h"

/* Its thresholds. */
enum { TIME, CRITICAL };

/* The filesystem that a path is on. A container's paths lead elsewhere than the host's. */
static struct place mount_of(const struct look *look, struct place thread)
{
	const struct table *mounts = store_table(look->store, "fs");
	const char *path = place_text(thread, "path"), *best = "";
	struct place found = NO_PLACE;

	if (!mounts || !path || place_text(stuck_process(look, thread, "pid"), "container"))
		return NO_PLACE;
	table_for_each(slot, mounts) {
		const char *mount = place_text((struct place){ mounts, slot }, "mount");

		if (mount && text_path_within(path, mount) && strlen(mount) > strlen(best)) {
			found = (struct place){ mounts, slot };
			best = mount;
		}
	}
	/* A name that was given to a call may leave the root through a link; so may /dev/sda. */
	bool is_resolved = !isnan(place_number(thread, "fd")) && !text_path_within(path, "/dev");

	return is_resolved || strcmp(best, "/") != 0 ? found : NO_PLACE;
}

/* Where the wait is hidden, as another user's is, the program's name has to stand for it. */
static bool is_hung_with(const struct look *look, struct place other)
{
	return stuck_share(look->row, other, "wchan") &&
	       (place_text(other, "wchan") || stuck_share(look->row, other, "comm"));
}

static bool waits_for_a_server(const char *wchan)
{
	static const char *const parts[] = {
		"fuse", "request_wait_answer", "nfs", "rpc_", "cifs", "smb2", "p9_", "ceph"
	};

	for (size_t i = 0; wchan && i < COUNT_OF(parts); i++)
		if (strstr(wchan, parts[i]))
			return true;
	return false;
}

static bool is_waited_on_by(struct place mount, const void *pid)
{
	return place_number(mount, "waiter") == *(const double *)pid;
}

/* The mount that hangs and that the subject waits on, by the other finding's own account. */
static const struct finding *hung_mount(const struct look *look)
{
	double pid = place_number(look->subject, "pid");
	struct place mount = look_most(look, "fs", "hung", is_waited_on_by, &pid);

	return mount.slot == NONE ? NULL : look_finding(look, "fs-hung", mount);
}

static void say_where(struct look *look)
{
	const char *wchan = place_text(look->row, "wchan"), *path = place_text(look->row, "path");
	struct place mount = mount_of(look, look->row);
	const char *device = place_text(mount, "device");

	if (wchan)
		look_say(look, N_(" in %s"), NULL, wchan);
	if (path)
		look_say(look, N_(", on %s"), NULL, path);
	if (device)
		look_say(look, " (%s, %s)", NULL, place_text(mount, "mount"), device);
	look_cite(look, look->row, "wchan");
	look_cite(look, look->row, "path");
	look->culprit = mount;
	if (mount.slot != NONE)
		look->cause = look_finding(look, "fs-hung", mount);
	else if (waits_for_a_server(wchan))
		look->cause = look_finding(look, "fs-hung", NO_PLACE);
}

/* Of drilltop's own reads of a process, these wait for its memory lock. */
static bool is_stall_of(struct place stall, const void *pid)
{
	static const char *const reads[] = { "command line", "memory map" };
	const char *what = place_text(stall, "what");

	for (size_t i = 0; what && i < COUNT_OF(reads); i++)
		if (!strcmp(what, reads[i]))
			return place_number(stall, "pid") == *(const double *)pid;
	return false;
}

static void say_if_it_holds_up_reads(struct look *look)
{
	double pid = place_number(look->subject, "pid");
	struct place stall = look_most(look, "stall", "time", is_stall_of, &pid);

	if (stall.slot == NONE)
		return;
	look_say(look, N_("; it holds its memory lock, so tools such as ps hang too"),
		 N_("; it held its memory lock, so tools such as ps hung too"));
	look_cite(look, stall, "what");
}

/* The finding that its cgroup, or its container, is held to an I/O limit. */
static const struct finding *io_limit(const struct look *look)
{
	struct place cgroup = cgroup_at(look, place_text(look->subject, "cgroup"));

	return cgroup.slot == NONE
		       ? NULL
		       : look_finding(look, "disk-saturated", cgroup_or_container(look, cgroup));
}

static void weigh(struct look *look)
{
	look->lasted = (int64_t)look->value;
	if (look->value >= look->thresholds[CRITICAL] * NS_PER_SEC)
		look->severity = SEVERITY_CRITICAL;
	if (!look->cause)
		look->cause = hung_mount(look);
	if (!look->cause)
		look->cause = io_limit(look);
}

/* What an earlier run left waiting for a FUSE mount only repeats what fs-hung says. */
static bool is_own_question(struct place thread)
{
	const char *comm = place_text(thread, "comm");

	return comm && !strcmp(comm, "drilltop-statfs");
}

static enum verdict judge_thread(struct look *look)
{
	if (!stuck_reason_is(look->row, "blocked") ||
	    !stuck_has_lasted(look->row, look->thresholds[TIME]))
		return VERDICT_CLEAR;
	size_t count = stuck_count_if_first(look, is_hung_with);
	double tid = place_number(look->row, "tid");

	if (!count || (count == 1 && is_own_question(look->row)))
		return VERDICT_CLEAR;
	look->subject = stuck_process(look, look->row, "pid");
	if (look->subject.slot == NONE)
		return VERDICT_CLEAR;
	const char *name = look_name(look, look->subject);

	if (tid != place_number(look->row, "pid"))
		name = look_word(look, N_("thread %.0f of %s"), tid, name);
	look_say(look, N_("%s has been blocked for at least %s"),
		 N_("%s was blocked for at least %s"), name, look_duration(look, look->value));
	say_where(look);
	if (count > 1)
		look_say(look, N_(", with %zu more"), NULL, count - 1);
	say_if_it_holds_up_reads(look);
	stuck_say_waiter(look);
	weigh(look);
	return VERDICT_FOUND;
}

static bool is_thread_of(struct place thread, const void *pid)
{
	return place_number(thread, "pid") == *(const double *)pid;
}

/* The thread that holds the lock may be asleep, as it is while it waits for a FUSE daemon. */
static enum verdict judge_stall(struct look *look)
{
	double pid = place_number(look->row, "pid");

	if (look->value < look->thresholds[TIME] * NS_PER_SEC || !is_stall_of(look->row, &pid))
		return VERDICT_CLEAR;
	if (look_most(look, "stuck", "time", is_thread_of, &pid).slot != NONE)
		return VERDICT_CLEAR;
	look->subject = look_find(look, "task", NULL, pid);
	if (look->subject.slot == NONE)
		return VERDICT_CLEAR;
	look_say(look, N_("%s has held its memory lock for %s, so tools such as ps hang too"),
		 N_("%s held its memory lock for %s, so tools such as ps hung too"),
		 look_name(look, look->subject), look_duration(look, look->value));
	look_cite(look, look->row, "what");
	weigh(look);
	return VERDICT_FOUND;
}

static const struct threshold thresholds[] = {
	[TIME] = { "task-hung", 5, THRESHOLD_SECONDS,
		   N_("Time for which a thread is blocked without progress") },
	[CRITICAL] = { "task-hung.critical", 15, THRESHOLD_SECONDS,
		       N_("The time from which it is critical") },
};

static const struct trigger triggers[] = {
	{ .table = "stuck",
	  .figure = "time",
	  .judge = judge_thread,
	  .partial = true,
	  .inputs = "task/comm task/container fs/device system/threads.blocked" },
	{ .table = "stall",
	  .figure = "time",
	  .judge = judge_stall,
	  .partial = true,
	  .optional = true },
};

const struct rule rule_task_hung = {
	.kind = "task-hung",
	.advice = N_("Check the disk or server that it waits for, and the kernel's log. As root, "
		     "/proc/PID/stack shows the whole wait."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.blind_spot = task_say_if_hidden,
};
