#include "readers/profile/events.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/scan.h"
#include "os/clock.h"
#include "os/slow.h"
#include "readers/profile/record.h"
#include "readers/profile/unwind.h"

#define OPEN_PATIENCE (2 * NS_PER_SEC)

enum {
	STACK_COPY = 32 << 10,
	/* The rate falls with the CPUs that can be busy, so that one thread can unwind it all. */
	SAMPLES_A_SECOND = 2000,
	LOWEST_RATE = 49,
	HIGHEST_RATE = 499,
	/* All its programs' symbols must be read, while the buffers hold the samples. */
	HIGHEST_RATE_FOR_MACHINE = 99,
	LOWEST_RATE_WITHOUT_STACKS = 199,
	/* A thread takes a descriptor for each CPU. */
	EVENT_LIMIT = 16384,
	LARGEST_BUFFER = 8 << 20,
	ALL_BUFFERS = 32 << 20,
	BUFFER_WITHOUT_STACKS = 256 << 10,
};

/* Opening an event for a thread waits while that is in exec(), so a helper does. */
struct job {
	struct perf_event_attr event;
	unsigned long flags;
	ARRAY(pid_t) subjects; /* threads; or -1 for all; or a cgroup's descriptor */
	ARRAY(int) cpus;
	ARRAY(int) fds; /* for each subject, one for each CPU; negative where it had ended */
	int problem;
};

static int open_one(struct job *job, pid_t subject, int cpu)
{
	int fd = buffers_open_event(&job->event, subject, cpu, job->flags);

	if (fd != -EINVAL || !job->event.read_format)
		return fd;
	/* Before Linux 6.0. Children are then sampled too, and left out by their PIDs. */
	job->event.read_format = 0;
	job->event.inherit_thread = 0;
	return buffers_open_event(&job->event, subject, cpu, job->flags);
}

static void open_all(void *data)
{
	struct job *job = data;

	for (size_t i = 0; !job->problem && i < job->subjects.count * job->cpus.count; i++) {
		int fd = open_one(job, job->subjects.at[i / job->cpus.count],
				  job->cpus.at[i % job->cpus.count]);

		ARRAY_PUSH(job->fds, fd);
		job->problem = fd < 0 && fd != -ESRCH ? -fd : 0;
	}
}

static void release_job(void *data)
{
	struct job *job = data;

	for (size_t i = 0; i < job->fds.count; i++)
		if (job->fds.at[i] >= 0)
			close(job->fds.at[i]);
	if (job->flags & PERF_FLAG_PID_CGROUP)
		close(job->subjects.at[0]);
	free(job->subjects.at);
	free(job->cpus.at);
	free(job->fds.at);
}

static const struct slow_kind kind = { "profile", sizeof(struct job), open_all, release_job };

static bool may_see_kernel(void)
{
	struct perf_event_attr event = buffers_event();

	event.config = PERF_COUNT_SW_DUMMY;
	event.exclude_kernel = 0;
	int fd = buffers_open_event(&event, 0, -1, 0);

	return fd >= 0 && !close(fd);
}

static bool is_refusal(int problem)
{
	return problem == EACCES || problem == EPERM;
}

static bool open_buffers(struct buffers *buffers, const struct root *root, bool stacks,
			 struct error *error)
{
	size_t size = stacks ? LARGEST_BUFFER : BUFFER_WITHOUT_STACKS;
	size_t cpu_count = (size_t)sysconf(_SC_NPROCESSORS_ONLN);
	struct buf cpus = { 0 };
	uint64_t paranoid = 0;

	while (size > BUFFER_WITHOUT_STACKS && size * cpu_count > ALL_BUFFERS)
		size /= 2;
	if (root_read(root, "sys/devices/system/cpu/online", &cpus))
		buf_printf(&cpus, "0-%zu", cpu_count - 1);
	int problem = buffers_open(buffers, buf_text(&cpus), size);

	buf_free(&cpus);
	root_read_uint(root, "proc/sys/kernel/perf_event_paranoid", &paranoid);
	if (is_refusal(problem) && paranoid > 2)
		return FAIL(error,
			    _("profiling needs root or CAP_SYS_ADMIN; for your own processes, "
			      "sysctl kernel.perf_event_paranoid=2 is enough"));
	if (is_refusal(problem) || problem == ENOSYS)
		return FAIL(error, _("perf_event_open() is not allowed here; in a container, "
				     "profiling needs CAP_PERFMON or CAP_SYS_ADMIN"));
	if (problem == ENOMEM)
		return FAIL(error, _("no memory could be locked for the samples; see ulimit -l and "
				     "kernel.perf_event_mlock_kb"));
	return !problem || FAIL(error, "perf_event_open: %s", strerror(problem));
}

static void add_thread(void *context, const char *name)
{
	struct job *job = context;
	uint64_t tid;

	if (scan_is_uint(name, &tid))
		ARRAY_PUSH(job->subjects, (pid_t)tid);
}

/* The controller has a hierarchy of its own in cgroup v1, and is otherwise part of v2's. */
static bool add_cgroup(struct job *job, const char *path, struct error *error)
{
	static const char *const mounts[] = { "/perf_event", "/unified", "" };
	int fd = -1;

	for (size_t i = 0; fd < 0 && i < COUNT_OF(mounts); i++) {
		struct buf whole = { 0 };

		buf_printf(&whole, "/sys/fs/cgroup%s%s", mounts[i], path);
		fd = open(whole.data, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		buf_free(&whole);
	}
	if (fd < 0)
		return FAIL(error,
			    _("there is no such cgroup, or it lacks the controller perf_event"));
	job->flags = PERF_FLAG_PID_CGROUP;
	ARRAY_PUSH(job->subjects, fd);
	return true;
}

static size_t event_limit(void)
{
	struct rlimit files;

	return getrlimit(RLIMIT_NOFILE, &files) ? EVENT_LIMIT
						: (size_t)MIN(files.rlim_cur / 2, EVENT_LIMIT);
}

/* Returns how many CPUs they can keep busy, or 0 on failure. */
static size_t choose_subjects(struct job *job, const struct root *root,
			      const struct profile_target *target, struct error *error)
{
	if (target->kind == PROFILE_CGROUP)
		return add_cgroup(job, target->cgroup, error) ? job->cpus.count : 0;
	if (target->kind == PROFILE_THREAD)
		ARRAY_PUSH(job->subjects, target->pid);
	if (target->kind == PROFILE_PROCESS)
		root_list(root, PATH_OF("proc/%d/task", target->pid), add_thread, job);
	/* A process with too many threads is picked out of the machine's samples. */
	if (target->kind == PROFILE_MACHINE || target->by_cpu ||
	    job->subjects.count * job->cpus.count > event_limit()) {
		job->subjects.count = 0;
		ARRAY_PUSH(job->subjects, -1);
		return job->cpus.count;
	}
	job->event.inherit = job->event.inherit_thread = target->kind == PROFILE_PROCESS;
	if (!job->subjects.count)
		error_set(error, _("there is no such process"));
	return MIN(job->subjects.count, job->cpus.count);
}

/* An odd rate does not keep step with a program's timers. */
static unsigned rate_for(const struct profile_target *target, size_t busy_cpus)
{
	size_t lowest = target->stacks ? LOWEST_RATE : LOWEST_RATE_WITHOUT_STACKS;
	size_t highest = target->stacks && target->kind == PROFILE_MACHINE
				 ? HIGHEST_RATE_FOR_MACHINE
				 : HIGHEST_RATE;

	return (unsigned)CLAMP(SAMPLES_A_SECOND / busy_cpus, lowest, highest) | 1;
}

static void describe(struct perf_event_attr *event, const struct events *events, bool stacks)
{
	event->config = PERF_COUNT_SW_CPU_CLOCK;
	event->sample_period = (uint64_t)NS_PER_SEC / events->hertz;
	event->sample_type = SAMPLE_BASICS | (stacks ? SAMPLE_STACKS : 0);
	event->sample_regs_user = stacks ? UNWIND_REGISTERS : 0;
	event->sample_stack_user = stacks ? STACK_COPY : 0;
	event->read_format = PERF_FORMAT_LOST;
	event->exclude_kernel = event->exclude_callchain_kernel = !events->with_kernel;
	event->exclude_idle = event->exclude_callchain_user = 1;
	event->mmap = event->mmap2 = event->comm = event->comm_exec = event->task = 1;
	event->sample_id_all = 1;
}

static bool explain(const struct job *job, enum profile_kind target, struct error *error)
{
	if (job->problem == ENOENT && target == PROFILE_CGROUP)
		return FAIL(error,
			    _("there is no such cgroup, or it lacks the controller perf_event"));
	if (!is_refusal(job->problem))
		return FAIL(error, "perf_event_open: %s", strerror(job->problem));
	if (target == PROFILE_MACHINE || target == PROFILE_CGROUP)
		return FAIL(error, _("profiling more than one process needs root, CAP_PERFMON or "
				     "sysctl kernel.perf_event_paranoid=0"));
	if (job->subjects.at[0] == -1)
		return FAIL(error, _("a process with so many threads needs root, CAP_PERFMON or "
				     "sysctl kernel.perf_event_paranoid=0; one thread does not"));
	return FAIL(error, _("a process that is another user's, or has changed its user, needs "
			     "root, or CAP_PERFMON and CAP_SYS_PTRACE"));
}

static bool attach(struct events *events, struct job *job, const struct buffers *buffers,
		   struct error *error)
{
	events->counts_lost = job->event.read_format;
	for (size_t i = 0; i < job->fds.count; i++) {
		int fd = job->fds.at[i];

		if (fd < 0)
			continue;
		ARRAY_PUSH(events->fds, fd);
		job->fds.at[i] = -1;
		if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, buffers->all.at[i % job->cpus.count].fd))
			return FAIL(error, "perf_event_open: %s", strerror(errno));
	}
	return events->fds.count || FAIL(error, _("there is no such process"));
}

/* The first event on a machine has the kernel patch itself, which can miss a read's deadline. */
static bool await(struct slow_pool *pool, struct slow_read *read)
{
	for (int64_t end = clock_boot() + OPEN_PATIENCE; clock_boot() < end; poll(NULL, 0, 10)) {
		slow_wait(pool);
		if (slow_take(read) == SLOW_DONE)
			return true;
	}
	return slow_take(read) == SLOW_DONE;
}

static bool start(struct events *events, const struct buffers *buffers, struct slow_read *read,
		  const struct sample *sample, const struct profile_target *target,
		  struct error *error)
{
	struct job *job = slow_prepare(read);

	job->event = buffers_event();
	for (size_t i = 0; i < buffers->all.count; i++)
		ARRAY_PUSH(job->cpus, buffers->all.at[i].cpu);
	size_t width = choose_subjects(job, sample->root, target, error);

	if (!width)
		return false;
	events->hertz = rate_for(target, width);
	events->by_thread = job->event.inherit;
	events->with_kernel = may_see_kernel();
	describe(&job->event, events, target->stacks);
	slow_start(read);
	if (!await(sample_slow_pool(sample), read))
		return FAIL(error, _("the kernel did not answer in time; the process may hang"));
	return job->problem ? explain(job, target->kind, error)
			    : attach(events, job, buffers, error);
}

bool events_open(struct events *events, struct buffers *buffers, const struct sample *sample,
		 const struct profile_target *target, struct error *error)
{
	if (!open_buffers(buffers, sample->root, target->stacks, error))
		return false;
	struct slow_read *read = slow_new(sample_slow_pool(sample), &kind, target->pid, NULL);
	bool ok = start(events, buffers, read, sample, target, error);

	slow_free(read);
	if (!ok) {
		events_close(events);
		buffers_close(buffers);
	}
	return ok;
}

void events_close(struct events *events)
{
	for (size_t i = 0; i < events->fds.count; i++)
		close(events->fds.at[i]);
	free(events->fds.at);
	*events = (struct events){ 0 };
}

bool events_have_ended(const struct events *events)
{
	for (size_t i = 0; i < events->fds.count; i++) {
		struct pollfd event = { .fd = events->fds.at[i] };

		if (poll(&event, 1, 0) < 1 || !(event.revents & POLLHUP))
			return false;
	}
	return true;
}

uint64_t events_lost(const struct events *events)
{
	uint64_t total = 0, count_and_lost[2];

	for (size_t i = 0; events->counts_lost && i < events->fds.count; i++)
		if (read(events->fds.at[i], count_and_lost, sizeof(count_and_lost)) > 0)
			total += count_and_lost[1];
	return total;
}
