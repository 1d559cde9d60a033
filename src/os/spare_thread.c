#include "os/spare_thread.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "os/thread.h"

/* How long the spare may be blocked in starting the next. */
#define PATIENCE (100 * NS_PER_MS)

struct order {
	void *(*run)(void *); /* NULL if there is none */
	void *argument;
};

/* One order at a time. */
static pthread_mutex_t ordering = PTHREAD_MUTEX_INITIALIZER;

/* The lock guards the rest. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed;
static bool has_spare;
static pid_t starter; /* the thread that is starting the next spare, or 0 */
static struct order order;

static bool start_detached(void *(*run)(void *), void *argument)
{
	pthread_t thread;

	return !thread_start(&thread, run, argument) && !pthread_detach(thread);
}

static void *stand_by(void *unused)
{
	pthread_mutex_lock(&lock);
	while (!order.run || starter)
		pthread_cond_wait(&changed, &lock);
	starter = (pid_t)syscall(SYS_gettid);
	pthread_mutex_unlock(&lock);
	bool replaced = start_detached(stand_by, NULL);

	pthread_mutex_lock(&lock);
	struct order taken = order;

	order.run = NULL;
	starter = 0;
	has_spare = replaced;
	pthread_cond_broadcast(&changed);
	pthread_mutex_unlock(&lock);
	return taken.run ? taken.run(taken.argument) : unused;
}

static void init_condition(void)
{
	thread_init_condition(&changed);
}

void spare_thread_keep(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, init_condition);
	pthread_mutex_lock(&lock);
	has_spare = has_spare || start_detached(stand_by, NULL);
	pthread_mutex_unlock(&lock);
}

/* Called with the lock. An order that the spare is too late for is taken back. */
static bool hand_over(struct order given)
{
	order = given;
	pthread_cond_broadcast(&changed);
	for (bool stuck = false; order.run && !stuck;) {
		thread_wait(&changed, &lock, PATIENCE);
		stuck = starter && !thread_is_runnable(starter);
	}
	bool taken = !order.run;

	order.run = NULL;
	return taken;
}

bool spare_thread_run(void *(*run)(void *), void *argument)
{
	pthread_mutex_lock(&ordering);
	pthread_mutex_lock(&lock);
	bool running = has_spare ? !starter && hand_over((struct order){ run, argument })
				 : start_detached(run, argument);

	pthread_mutex_unlock(&lock);
	pthread_mutex_unlock(&ordering);
	return running;
}
