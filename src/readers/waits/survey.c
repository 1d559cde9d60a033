#include "readers/waits/survey.h"

#include <errno.h>
#include <limits.h>

#include "base/scan.h"
#include "os/slow.h"

/* So many are read before any is taken, which bounds the memory that they need. */
enum { BATCH = 256 };

struct survey_read {
	struct slow_read *slow;
	uint32_t task;
	pid_t pid;
};

struct tid_list {
	pid_t *at;
	size_t count, cap;
};

static void note_tid(void *context, const char *name)
{
	struct tid_list *tids = context;
	uint64_t tid;

	if (scan_is_uint(name, &tid) && tid <= INT_MAX)
		ARRAY_PUSH(*tids, (pid_t)tid);
}

static int compare_tids(const void *one, const void *other)
{
	return COMPARE(*(const pid_t *)one, *(const pid_t *)other);
}

/* One read for most threads, and two for those on a futex. */
static bool may_wait_for_task(struct survey *survey, pid_t tid, struct buf *text)
{
	struct thread_at thread = { &survey->root, survey->pid, tid };
	struct call call;
	char wchan[64];

	call_read_wchan(&thread, wchan, sizeof(wchan), text);
	switch (wait_kind_by_wchan(wchan)) {
	case WAIT_LOCK:
	case WAIT_PIPE_FULL:
		return true;
	case WAIT_FUTEX:
		return !call_read(&thread, &call, text) && futex_may_be_mutex(&call);
	case WAIT_CHILD:
	case WAIT_PIPE_EMPTY:
	case WAIT_SOCKET_EMPTY:
	case WAIT_SOCKET_FULL:
	case WAIT_OTHER:
		return survey->single && survey->depth == GLANCE_FOR_TASKS;
	case WAIT_UNKNOWN:
		/* wchan does not say whether it refuses, or the thread has been woken. */
		survey->problem = call_read(&thread, &call, text);
		return false;
	default:
		return false;
	}
}

static void run_survey(void *data)
{
	struct survey *survey = data;
	bool is_called_for = survey->depth >= SURVEY_WAITS;
	struct tid_list tids = { 0 };
	struct buf text = { 0 };
	struct wait wait;

	if (survey->single)
		ARRAY_PUSH(tids, survey->pid);
	else
		survey->problem = root_list(&survey->root, PATH_OF("proc/%d/task", survey->pid),
					    note_tid, &tids);
	if (tids.count > 1)
		qsort(tids.at, tids.count, sizeof(*tids.at), compare_tids);
	for (size_t i = 0; !is_called_for && survey->problem != EACCES && i < tids.count; i++)
		is_called_for = may_wait_for_task(survey, tids.at[i], &text);
	for (size_t i = 0; is_called_for && i < tids.count; i++) {
		if (!wait_observe(&(struct thread_at){ &survey->root, survey->pid, tids.at[i] },
				  &wait, &text))
			continue;
		if (survey->depth == SURVEY_STACKS)
			wait_read_stack(&survey->root, &wait, &text);
		ARRAY_PUSH(survey->threads, wait);
	}
	if (survey->threads.count)
		ARRAY_SHRINK(survey->threads);
	free(tids.at);
	buf_free(&text);
}

static void release_survey(void *data)
{
	wait_list_free(&((struct survey *)data)->threads);
}

static const struct slow_kind survey_kind = { N_("wait channel"), sizeof(struct survey), run_survey,
					      release_survey };

static void give_up(const struct surveyor *surveyor, uint32_t task)
{
	surveyor->take(surveyor->context, task, &(struct survey){ .problem = ETIMEDOUT });
}

void surveyor_add(struct surveyor *surveyor, const struct processes *processes, uint32_t task,
		  enum survey_depth depth)
{
	pid_t pid = process_pid(processes, task);

	/* One that hangs takes only one helper. */
	for (size_t i = 0; i < surveyor->late; i++) {
		if (surveyor->out.at[i].pid == pid) {
			give_up(surveyor, task);
			return;
		}
	}
	struct slow_read *slow =
		slow_new(sample_slow_pool(processes->sample), &survey_kind, pid, NULL);

	*(struct survey *)slow_prepare(slow) =
		(struct survey){ *processes->sample->root, pid,
				 process_threads(processes, task) == 1, .depth = depth };
	ARRAY_PUSH(surveyor->out, (struct survey_read){ slow, task, pid });
	slow_start(slow);
	if (surveyor->out.count - surveyor->late == BATCH)
		surveyor_finish(surveyor, processes);
}

void surveyor_finish(struct surveyor *surveyor, const struct processes *processes)
{
	size_t earlier = surveyor->late;

	if (surveyor->out.count > earlier)
		slow_wait(sample_slow_pool(processes->sample));
	surveyor->late = 0;
	for (size_t i = 0; i < surveyor->out.count; i++) {
		struct survey_read read = surveyor->out.at[i];
		enum slow_result result = slow_take(read.slow);

		if (i >= earlier && result == SLOW_DONE)
			surveyor->take(surveyor->context, read.task, slow_data(read.slow));
		else if (i >= earlier)
			give_up(surveyor, read.task);
		/* A late answer is of an earlier sample, so it only shows that the hang is over. */
		if (result != SLOW_DONE && !slow_prepare(read.slow))
			surveyor->out.at[surveyor->late++] = read;
		else
			slow_free(read.slow);
	}
	surveyor->out.count = surveyor->late;
}

void surveyor_free(struct surveyor *surveyor)
{
	for (size_t i = 0; i < surveyor->out.count; i++)
		slow_free(surveyor->out.at[i].slow);
	free(surveyor->out.at);
}
