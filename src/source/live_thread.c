#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>

#include "os/clock.h"
#include "os/thread.h"
#include "source/live_parts.h"

/* Long enough for rates that mean something, short enough not to keep anyone waiting. */
#define SHORT_INTERVAL (250 * NS_PER_MS)
#define STOP_PATIENCE (300 * NS_PER_MS)

/* Returns false if the thread is stuck in a read. It then frees everything itself, if it ends. */
static bool stop_thread(struct live *live)
{
	int64_t deadline = clock_boot() + STOP_PATIENCE;
	pthread_t thread = live->thread;
	eventfd_t wakes;

	pthread_mutex_lock(&live->lock);
	live->stop = true;
	eventfd_write(live->stop_fd, 1);
	eventfd_write(live->wake_fd, 1);
	while (!live->finished && clock_boot() < deadline) {
		eventfd_read(live->frames_fd, &wakes);
		pthread_mutex_unlock(&live->lock);
		poll(&(struct pollfd){ live->frames_fd, POLLIN, 0 }, 1, clock_timeout(deadline));
		pthread_mutex_lock(&live->lock);
	}
	bool finished = live->finished;

	live->abandoned = !finished;
	pthread_mutex_unlock(&live->lock);
	if (finished)
		pthread_join(thread, NULL);
	else
		pthread_detach(thread);
	return finished;
}

void live_close(struct live *live)
{
	if (live && (!live->threaded || stop_thread(live)))
		live_destroy(live);
}

static void post_link(void *context, const struct error *why)
{
	struct live *live = context;

	pthread_mutex_lock(&live->lock);
	live->loss = why ? *why : (struct error){ "" };
	eventfd_write(live->frames_fd, 1);
	pthread_mutex_unlock(&live->lock);
}

bool live_is_lost(struct live *live, struct error *why)
{
	pthread_mutex_lock(&live->lock);
	*why = live->loss;
	pthread_mutex_unlock(&live->lock);
	return *why->text;
}

/* When the thread samples. Deadlines follow each other, so the time taken does not add up. */
struct schedule {
	int64_t due_at, taken_at; /* of the last sample: its deadline, and when it ended */
	bool short_next;
};

/* Called with the lock held. */
static int64_t next_deadline(const struct live *live, const struct schedule *schedule)
{
	int64_t regular = schedule->due_at + live->interval;

	if (!live->samples || live_is_series(live))
		return 0;
	/* When sampling takes longer than the interval, rest as long rather than hog a CPU. */
	if (regular <= schedule->taken_at)
		regular = schedule->taken_at + live->interval;
	if (live->hurry || schedule->short_next)
		return MIN(regular, schedule->taken_at + SHORT_INTERVAL);
	return regular;
}

/* Waits until a sample is due and there is room for it. Returns false if it is to stop. */
static bool await_turn(struct live *live, struct schedule *schedule, struct demand *demand)
{
	for (;;) {
		pthread_mutex_lock(&live->lock);
		int64_t deadline = next_deadline(live, schedule), now = clock_boot();
		bool room = live->queue_count < QUEUE_SIZE, stop = live->stop;
		bool go = room && now >= deadline;

		if (go) {
			/* What is read for the first time needs a second sample for its rates. */
			schedule->short_next = live->hurry || !live->samples;
			schedule->due_at = now - deadline < live->interval / 4 ? deadline : now;
			live->hurry = false;
			demand_copy(demand, &live->demand);
		}
		pthread_mutex_unlock(&live->lock);
		if (go || stop)
			return !stop;

		eventfd_t wakes;

		if (room)
			live_rest(live, deadline, live->wake_fd);
		if (poll(&(struct pollfd){ live->wake_fd, POLLIN, 0 }, 1,
			 room ? clock_timeout(deadline) : -1) > 0)
			eventfd_read(live->wake_fd, &wakes);
	}
}

static void *run(void *argument)
{
	struct live *live = argument;
	struct schedule schedule = { 0 };
	struct demand demand = { 0 };
	enum live_result result = LIVE_FRAME;

	while (result == LIVE_FRAME && await_turn(live, &schedule, &demand)) {
		struct buf frame = { 0 };
		struct error error = { "" };

		result = live_sample(live, &demand, &frame, &error);
		schedule.taken_at = clock_boot();
		schedule.short_next |= live_is_provisional(live);
		pthread_mutex_lock(&live->lock);
		if (result == LIVE_FRAME) {
			live->queue[(live->queue_first + live->queue_count++) % QUEUE_SIZE] = frame;
		} else {
			buf_free(&frame);
			live->end = result;
			live->failure = error;
		}
		pthread_mutex_unlock(&live->lock);
		/* Not under the lock, which the thread that this wakes takes at once. */
		eventfd_write(live->frames_fd, 1);
	}
	demand_free(&demand);
	pthread_mutex_lock(&live->lock);
	bool abandoned = live->abandoned;

	live->finished = true;
	eventfd_write(live->frames_fd, 1);
	pthread_mutex_unlock(&live->lock);
	if (abandoned)
		live_destroy(live);
	return NULL;
}

int live_start(struct live *live, const struct demand *demand, int64_t interval,
	       struct error *error)
{
	demand_copy(&live->demand, demand);
	live->interval = interval;
	live->frames_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	live->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	live->stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	/* A screen has a past to look through, whatever has become of the other end. */
	live->wait = (struct remote_wait){ live->stop_fd, true, post_link, live };
	int problem = live->frames_fd < 0 || live->wake_fd < 0 || live->stop_fd < 0
			      ? errno
			      : thread_start(&live->thread, run, live);

	if (problem) {
		error_set(error, _("cannot start sampling: %s"), strerror(problem));
		return -1;
	}
	live->threaded = true;
	return live->frames_fd;
}

void live_steer(struct live *live, const struct demand *demand, int64_t interval)
{
	pthread_mutex_lock(&live->lock);
	live->hurry |= demand_grew(&live->demand, demand);
	if (live->hurry || interval != live->interval)
		eventfd_write(live->wake_fd, 1);
	live->interval = interval;
	demand_copy(&live->demand, demand);
	pthread_mutex_unlock(&live->lock);
}

void live_hurry(struct live *live)
{
	pthread_mutex_lock(&live->lock);
	live->hurry = true;
	eventfd_write(live->wake_fd, 1);
	pthread_mutex_unlock(&live->lock);
}

enum live_result live_receive(struct live *live, struct buf *frame, struct error *error)
{
	enum live_result result = LIVE_FRAME;
	eventfd_t wakes;

	pthread_mutex_lock(&live->lock);
	if (live->queue_count) {
		if (live->queue_count-- == QUEUE_SIZE)
			eventfd_write(live->wake_fd, 1);
		buf_free(frame);
		*frame = live->queue[live->queue_first];
		live->queue[live->queue_first] = (struct buf){ 0 };
		live->queue_first = (live->queue_first + 1) % QUEUE_SIZE;
	} else {
		eventfd_read(live->frames_fd, &wakes);
		result = live->end;
		*error = live->failure;
	}
	pthread_mutex_unlock(&live->lock);
	return result;
}
