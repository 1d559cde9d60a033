/*
 * Reads that can block. A read here hangs until the test lets it go, and one that is meant to be
 * in time has a deadline of a minute, so the machine's load decides no result.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "harness.h"
#include "os/clock.h"
#include "os/slow_pass.h"
#include "os/spare_thread.h"

#define SHORT (20 * NS_PER_MS)
#define LONG (60 * NS_PER_SEC)

enum { CROWD = 100, PLENTY = 100000 };

struct job {
	bool hangs, spins;
	int sleep_ms, question, answer;
	pthread_t thread;
};

static struct slow_pool *pool;
static int gate[2]; /* a pipe: what hangs waits until it is readable */
static atomic_bool starts_hang;
static atomic_int made, begun, released, thread_limit, threads_started;

/* The linker sends the calls of pthread_create() here, so that it can fail or hang. */
typedef int creator(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
creator real_create __asm__("__real_pthread_create");
creator rationed_create __asm__("__wrap_pthread_create");

static bool gate_is_open(int timeout_ms)
{
	return poll(&(struct pollfd){ gate[0], POLLIN, 0 }, 1, timeout_ms) > 0;
}

int rationed_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
		    void *argument)
{
	if (starts_hang)
		gate_is_open(LONG / NS_PER_MS);
	if (threads_started == thread_limit)
		return EAGAIN;
	threads_started++;
	return real_create(thread, attributes, run, argument);
}

static void work(void *data)
{
	struct job *job = data;
	int64_t end = clock_boot() + LONG;

	begun++;
	if (job->hangs)
		gate_is_open(clock_timeout(end));
	while (job->spins && !gate_is_open(0) && clock_boot() < end)
		continue;
	poll(NULL, 0, job->sleep_ms);
	job->answer = job->question + 1;
	job->thread = pthread_self();
}

static void release(void *data)
{
	(void)data;
	released++;
}

static const struct slow_kind kind = { "test", sizeof(struct job), work, release };

#define EVENTUALLY(condition) \
	for (int64_t end = clock_boot() + LONG; !(condition); poll(NULL, 0, 1)) \
	CHECK(clock_boot() < end, "never: %s", #condition)

static int set_up(void **state)
{
	(void)state;
	made = begun = released = threads_started = 0;
	thread_limit = PLENTY;
	pool = slow_pool_new();
	slow_pool_set_limits(pool, LONG, LONG);
	return pipe(gate);
}

static void open_gate(void)
{
	assert_int_equal(write(gate[1], "", 1), 1);
}

static void close_gate(void)
{
	assert_int_equal(read(gate[0], (char[1]){ 0 }, 1), 1);
}

static int tear_down(void **state)
{
	(void)state;
	slow_pool_free(pool);
	open_gate();
	EVENTUALLY(released == made);
	return close(gate[0]) || close(gate[1]);
}

static struct slow_read *new_source(struct slow_pool *of)
{
	made++;
	return slow_new(of, &kind, 0, "seven");
}

static struct slow_read *start(struct slow_read *read, struct job job)
{
	struct job *data = slow_prepare(read);

	CHECK(data, "the source is busy");
	*data = job;
	slow_start(read);
	return read;
}

static struct slow_read *start_new(struct job job)
{
	return start(new_source(pool), job);
}

static void wait_for(int64_t deadline)
{
	slow_pool_set_limits(pool, deadline, LONG);
	slow_wait(pool);
}

static void assert_answer(struct slow_read *read, int answer)
{
	assert_int_equal(slow_take(read), SLOW_DONE);
	assert_int_equal(((struct job *)slow_data(read))->answer, answer);
}

static void count_stall(void *count, const struct slow_stall *stall)
{
	*(int *)count += !strcmp(stall->name, "seven") && !strcmp(stall->what, "test") &&
			 stall->since <= clock_boot();
}

static int stalls(void)
{
	int count = 0;

	slow_each_stall(pool, count_stall, &count);
	return count;
}

static void miss_deadline(struct slow_read *read)
{
	start(read, (struct job){ .hangs = true, .question = 1 });
	wait_for(SHORT);
	assert_int_equal(slow_take(read), SLOW_STALLED);
	open_gate();
	EVENTUALLY(!stalls());
	close_gate();
}

static struct slow_read *backed_off_source(void)
{
	struct slow_read *read = new_source(pool);

	miss_deadline(read);
	miss_deadline(read);
	return read;
}

static void without_a_pool_the_work_is_done_in_place(void **state)
{
	struct slow_read *read = start(new_source(NULL), (struct job){ 0 });

	(void)state;
	slow_wait(NULL);
	assert_answer(read, 1);
	assert_int_equal(slow_take(read), SLOW_RESTING);
	slow_free(read);
	assert_int_equal(released, 1);
	assert_int_equal(threads_started, 0);
}

static void each_source_gets_its_own_answer(void **state)
{
	struct slow_read *reads[CROWD];

	(void)state;
	for (int i = 0; i < CROWD; i++)
		reads[i] = new_source(pool);
	for (int round = 0; round < 20; round++) {
		for (int i = 0; i < CROWD; i++)
			start(reads[i], (struct job){ .question = round * i });
		slow_wait(pool);
		for (int i = 0; i < CROWD; i++)
			assert_answer(reads[i], round * i + 1);
	}
	for (int i = 0; i < CROWD; i++) {
		assert_true(slow_is_settled(reads[i]));
		slow_free(reads[i]);
	}
	assert_int_equal(released, CROWD);
}

static void a_hung_read_is_waited_for_once_and_holds_up_no_other(void **state)
{
	struct slow_read *hung = start_new((struct job){ .hangs = true });

	(void)state;
	wait_for(SHORT);
	assert_int_equal(slow_take(hung), SLOW_STALLED);
	assert_null(slow_prepare(hung));
	assert_false(slow_is_settled(hung));
	struct slow_read *other = start_new((struct job){ .question = 4 });

	wait_for(LONG);
	assert_answer(other, 5);
	assert_int_equal(slow_take(hung), SLOW_STALLED);
	assert_int_equal(stalls(), 1);

	open_gate();
	EVENTUALLY(!stalls());
	start(hung, (struct job){ .question = 8 });
	wait_for(LONG);
	assert_answer(hung, 9);
	assert_true(slow_is_settled(hung));
	slow_free(hung);
	slow_free(other);
}

static void a_read_that_spins_stalls_too(void **state)
{
	struct slow_read *read = start_new((struct job){ .spins = true });

	(void)state;
	wait_for(SHORT);
	assert_int_equal(slow_take(read), SLOW_STALLED);
	slow_free(read);
}

static int count_threads(void)
{
	struct root root;
	struct error error;
	uint64_t count = 0;

	CHECK(root_open(&root, NULL, &error), "%s", error.text);
	root_count(&root, "proc/self/task", &count);
	root_close(&root);
	return (int)count;
}

static void many_hang_at_once_and_their_helpers_end_afterwards(void **state)
{
	struct slow_read *reads[CROWD];
	int threads_before = count_threads();

	(void)state;
	for (int i = 0; i < CROWD; i++)
		reads[i] = start_new((struct job){ .hangs = true });
	wait_for(SHORT);
	assert_int_equal(stalls(), CROWD);
	open_gate();
	/* Two spare ones, and one that a sanitizer may have started. */
	EVENTUALLY(count_threads() <= threads_before + 3);
	for (int i = 0; i < CROWD; i++)
		slow_free(reads[i]);
}

static void a_source_that_is_late_twice_is_not_waited_for(void **state)
{
	struct slow_read *read = backed_off_source();

	(void)state;
	assert_null(slow_prepare(read));
	assert_answer(read, 2);
	assert_int_equal(slow_take(read), SLOW_RESTING);
	EVENTUALLY(slow_prepare(read));
	start(read, (struct job){ .hangs = true, .question = 5 });
	wait_for(LONG);
	assert_int_equal(slow_take(read), SLOW_RESTING);

	open_gate();
	EVENTUALLY(slow_take(read) == SLOW_DONE);
	assert_true(slow_is_settled(read));
	slow_free(read);
}

static void a_backed_off_read_stalls_though_nothing_waits(void **state)
{
	struct slow_read *read = backed_off_source();

	(void)state;
	assert_answer(read, 2);
	EVENTUALLY(slow_prepare(read));
	start(read, (struct job){ .hangs = true });
	wait_for(LONG);
	slow_pool_set_limits(pool, SHORT, 2 * LONG);
	EVENTUALLY(slow_take(read) == SLOW_STALLED);
	slow_free(read);
}

static void an_old_answer_is_neither_given_nor_kept(void **state)
{
	struct slow_read *read = backed_off_source();

	(void)state;
	slow_pool_set_limits(pool, SHORT, NS_PER_MS);
	poll(NULL, 0, 2);
	assert_int_equal(slow_take(read), SLOW_STALLED);
	assert_int_equal(slow_take(read), SLOW_STALLED);
	slow_free(read);
}

static void without_a_thread_the_value_is_missing_until_there_is_one(void **state)
{
	struct slow_read *read = start_new((struct job){ 0 });

	(void)state;
	thread_limit = 0;
	slow_wait(pool);
	assert_int_equal(slow_take(read), SLOW_STALLED);
	assert_int_equal(begun, 0);
	thread_limit = PLENTY;
	start(read, (struct job){ 0 });
	slow_wait(pool);
	assert_answer(read, 1);
	slow_free(read);
}

static void a_spare_helper_serves_once_threads_have_run_out(void **state)
{
	struct slow_read *hung = start_new((struct job){ .hangs = true });

	(void)state;
	wait_for(SHORT);
	thread_limit = threads_started;
	struct slow_read *other = start_new((struct job){ 0 });

	wait_for(LONG);
	assert_answer(other, 1);
	slow_free(hung);
	slow_free(other);
}

/* Each read is in time, but one after the other they would take 10 s. */
static void many_short_blocks_and_few_threads_do_not_add_up(void **state)
{
	struct slow_read *reads[20 * CROWD];

	(void)state;
	thread_limit = 1;
	for (size_t i = 0; i < COUNT_OF(reads); i++)
		reads[i] = start_new((struct job){ .sleep_ms = 5 });
	wait_for(SHORT);
	assert_int_equal(slow_take(reads[COUNT_OF(reads) - 1]), SLOW_STALLED);
	for (size_t i = 0; i < COUNT_OF(reads); i++)
		slow_free(reads[i]);
}

static void reads_and_their_pool_are_freed_while_they_are_out(void **state)
{
	struct slow_read *hung = start_new((struct job){ .hangs = true });

	(void)state;
	slow_free(start_new((struct job){ 0 }));
	assert_int_equal(released, 1);
	wait_for(SHORT);
	slow_free(hung);
	assert_int_equal(stalls(), 0);
	slow_pool_free(pool);
	pool = NULL;
	assert_int_equal(released, 1);
	open_gate();
	EVENTUALLY(released == 2);
	assert_int_equal(begun, 1);
}

static struct slow_read *new_dedicated(void)
{
	struct slow_read *read = slow_new_dedicated(pool, &kind, "seven");

	made += read != NULL;
	return read;
}

static void a_dedicated_helper_does_all_the_work_of_its_source(void **state)
{
	struct slow_read *read = new_dedicated();
	const struct job *job = slow_await(start(read, (struct job){ 0 }), LONG);
	pthread_t thread = job->thread;

	(void)state;
	thread_limit = threads_started;
	assert_null(new_dedicated());
	for (int i = 0; i < CROWD; i++) {
		job = slow_await(start(read, (struct job){ .question = i }), LONG);
		assert_int_equal(job->answer, i + 1);
		assert_true(pthread_equal(job->thread, thread));
	}
	slow_free(read);
}

static void a_dedicated_read_is_late_only_for_its_owner(void **state)
{
	struct slow_read *read = new_dedicated();

	(void)state;
	for (int round = 1; round <= 3; round++) {
		start(read, (struct job){ .hangs = true });
		EVENTUALLY(begun == round);
		wait_for(2 * LONG);
		slow_pool_set_limits(pool, 0, LONG);
		assert_int_equal(stalls(), 0);
		assert_null(slow_await(read, SHORT));
		assert_null(slow_await(read, 2 * LONG));
		assert_int_equal(stalls(), 1);
		open_gate();
		EVENTUALLY(!stalls());
		close_gate();
	}
	start(read, (struct job){ .hangs = true });
	EVENTUALLY(begun == 4);
	slow_free(read);
	assert_int_equal(released, 0);
}

/* A pass over the processes 1 to CROWD, each of which is asked for its PID plus one. */
struct roll {
	pid_t next, hanging[2];
	int answers[CROWD + 1]; /* 0 for none */
	pthread_t last_thread;
};

static void call_roll(void *context)
{
	for (struct roll *roll = context; roll->next <= CROWD; roll->next++) {
		struct job job = { .question = roll->next,
				   .hangs = roll->next == roll->hanging[0] ||
					    roll->next == roll->hanging[1] };

		/* A job is released only if its call does not return. */
		made++;
		if (slow_call(pool, &kind, roll->next, &job))
			roll->answers[roll->next] += job.answer;
		made--;
		roll->last_thread = pthread_self();
	}
}

/* Returns the thread that ended it. */
static pthread_t assert_roll(pid_t hanging, pid_t also_hanging)
{
	struct roll roll = { .next = 1, .hanging = { hanging, also_hanging } };

	slow_pass(pool, call_roll, &roll);
	for (pid_t pid = 1; pid <= CROWD; pid++)
		assert_int_equal(roll.answers[pid],
				 pid == hanging || pid == also_hanging ? 0 : pid + 1);
	return roll.last_thread;
}

static void add_pid(void *sum, const struct slow_stall *stall)
{
	*(pid_t *)sum += stall->pid;
}

static pid_t sum_of_hanging(void)
{
	pid_t sum = 0;

	slow_each_stall(pool, add_pid, &sum);
	return sum;
}

static void a_pass_goes_on_behind_the_calls_that_hang(void **state)
{
	(void)state;
	assert_false(pthread_equal(assert_roll(0, 0), pthread_self()));
	assert_int_equal(threads_started, 1);
	slow_pool_set_limits(pool, SHORT, LONG);
	assert_roll(3, 40);
	assert_int_equal(sum_of_hanging(), 43);
	/* They are not called again, or this would wait. */
	slow_pool_set_limits(pool, LONG, LONG);
	assert_roll(3, 40);
	assert_int_equal(threads_started, 3);
	open_gate();
	EVENTUALLY(!sum_of_hanging());
	assert_roll(0, 0);
	close_gate();
}

/* Only its first attempt on a helper opens the descriptor. */
static void roll_within(void *context)
{
	int *fd = context;

	slow_pass_move(pool);
	if (*fd < 0) {
		*fd = dup(gate[0]);
		slow_pass_hold(pool, *fd);
	}
	slow_pass(pool, call_roll, &(struct roll){ .next = 1, .hanging = { 3 } });
}

static void a_pass_that_is_left_behind_closes_what_it_holds(void **state)
{
	int fd = -1;

	(void)state;
	slow_pool_set_limits(pool, SHORT, LONG);
	slow_pass(pool, roll_within, &fd);
	assert_true(fcntl(fd, F_GETFD) >= 0);
	open_gate();
	EVENTUALLY(fcntl(fd, F_GETFD) < 0);
	close_gate();
}

static void without_a_thread_a_pass_runs_in_place(void **state)
{
	(void)state;
	thread_limit = 1;
	slow_pool_set_limits(pool, SHORT, LONG);
	assert_true(pthread_equal(assert_roll(7, 0), pthread_self()));
}

/* The spare outlives the pool, so this comes last. */
static void a_thread_that_cannot_start_holds_up_only_the_spare(void **state)
{
	struct slow_read *read = new_source(pool);

	(void)state;
	spare_thread_keep();
	starts_hang = true;
	for (int i = 0; i < 2; i++) {
		start(read, (struct job){ 0 });
		wait_for(SHORT);
		assert_int_equal(slow_take(read), SLOW_STALLED);
	}
	starts_hang = false;
	open_gate();
	EVENTUALLY((start(read, (struct job){ 0 }), wait_for(LONG), slow_take(read) == SLOW_DONE));
	slow_free(read);
}

#define POOL_TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		POOL_TEST(without_a_pool_the_work_is_done_in_place),
		POOL_TEST(each_source_gets_its_own_answer),
		POOL_TEST(a_hung_read_is_waited_for_once_and_holds_up_no_other),
		POOL_TEST(many_hang_at_once_and_their_helpers_end_afterwards),
		POOL_TEST(a_source_that_is_late_twice_is_not_waited_for),
		POOL_TEST(a_backed_off_read_stalls_though_nothing_waits),
		POOL_TEST(an_old_answer_is_neither_given_nor_kept),
		POOL_TEST(without_a_thread_the_value_is_missing_until_there_is_one),
		POOL_TEST(a_spare_helper_serves_once_threads_have_run_out),
		POOL_TEST(many_short_blocks_and_few_threads_do_not_add_up),
		POOL_TEST(reads_and_their_pool_are_freed_while_they_are_out),
		POOL_TEST(a_read_that_spins_stalls_too),
		POOL_TEST(a_dedicated_helper_does_all_the_work_of_its_source),
		POOL_TEST(a_dedicated_read_is_late_only_for_its_owner),
		POOL_TEST(a_pass_goes_on_behind_the_calls_that_hang),
		POOL_TEST(a_pass_that_is_left_behind_closes_what_it_holds),
		POOL_TEST(without_a_thread_a_pass_runs_in_place),
		POOL_TEST(a_thread_that_cannot_start_holds_up_only_the_spare),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
