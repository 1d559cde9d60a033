#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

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

/* Called with the lock held. */
static int64_t next_deadline(const struct live *live)
{
	const struct schedule *schedule = &live->schedule;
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

/* What the next step is. The queue is full only while frames come faster than they are taken. */
struct turn {
	enum { TURN_SAMPLE, TURN_REST, TURN_AWAIT_ROOM, TURN_END } step;
	int64_t deadline;
};

static struct turn next_turn(struct live *live)
{
	struct schedule *schedule = &live->schedule;

	pthread_mutex_lock(&live->lock);
	struct turn turn = { TURN_SAMPLE, next_deadline(live) };
	int64_t now = clock_boot();

	if (live->stop || live->end != LIVE_NOTHING) {
		turn.step = TURN_END;
	} else if (live->queue_count == QUEUE_SIZE) {
		turn.step = TURN_AWAIT_ROOM;
	} else if (now < turn.deadline) {
		turn.step = TURN_REST;
	} else {
		/* What is read for the first time needs a second sample for its rates. */
		schedule->short_next = live->hurry || !live->samples;
		schedule->due_at = now - turn.deadline < live->interval / 4 ? turn.deadline : now;
		live->hurry = false;
		demand_copy(&schedule->demand, &live->demand);
	}
	pthread_mutex_unlock(&live->lock);
	return turn;
}

static void queue_sample(struct live *live)
{
	struct schedule *schedule = &live->schedule;
	struct buf frame = { 0 };
	struct error error = { "" };
	enum live_result result = live_sample(live, &schedule->demand, &frame, &error);

	schedule->taken_at = clock_boot();
	schedule->short_next |= live_is_provisional(live);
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

static void await_wake(const struct live *live, int timeout)
{
	eventfd_t wakes;

	if (poll(&(struct pollfd){ live->wake_fd, POLLIN, 0 }, 1, timeout) > 0)
		eventfd_read(live->wake_fd, &wakes);
}

static void *run(void *argument)
{
	struct live *live = argument;

	for (struct turn turn; (turn = next_turn(live)).step != TURN_END;) {
		if (turn.step == TURN_SAMPLE) {
			queue_sample(live);
		} else if (turn.step == TURN_REST) {
			live_rest(live, turn.deadline, live->wake_fd);
			await_wake(live, clock_timeout(turn.deadline));
		} else {
			await_wake(live, -1);
		}
	}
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
	bool has_descriptors = live->frames_fd >= 0 && live->wake_fd >= 0 && live->stop_fd >= 0;
	int problem = has_descriptors ? thread_start(&live->thread, run, live) : errno;

	live->threaded = !problem;
	/* Waiting for a lost link would leave the keys unanswered for as long as it lasts. */
	if (!has_descriptors || (problem && live->remote)) {
		error_set(error, _("cannot start sampling: %s"), strerror(problem));
		return -1;
	}
	return live->frames_fd;
}

/* The readers watch one descriptor while they rest, so these are joined into one. */
static void rest_until_ready(struct live *live, int64_t due, const struct pollfd *fds, size_t count)
{
	int any = epoll_create1(EPOLL_CLOEXEC);

	if (any < 0)
		return;
	for (size_t i = 0; i < count; i++)
		if (fds[i].fd >= 0)
			epoll_ctl(any, EPOLL_CTL_ADD, fds[i].fd,
				  &(struct epoll_event){ .events = (uint32_t)fds[i].events });
	live_rest(live, due, any);
	close(any);
}

int live_poll(struct live *live, struct pollfd *fds, size_t count, int timeout)
{
	if (live->threaded)
		return poll(fds, count, timeout);
	struct turn turn = next_turn(live);

	if (turn.step == TURN_REST) {
		rest_until_ready(live, turn.deadline, fds, count);
		int until_due = clock_timeout(turn.deadline);

		timeout = timeout < 0 ? until_due : MIN(timeout, until_due);
	} else if (turn.step == TURN_SAMPLE) {
		queue_sample(live);
	}
	return poll(fds, count, timeout);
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
