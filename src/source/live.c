#include "source/live.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "history/codec.h"
#include "os/clock.h"
#include "source/remote.h"

enum { QUEUE_SIZE = 8 };

/* Long enough for rates that mean something, short enough not to keep anyone waiting. */
#define SHORT_INTERVAL (250 * NS_PER_MS)
#define STOP_PATIENCE (300 * NS_PER_MS)

struct live {
	struct live_options options;
	struct sampler *sampler; /* or else: */
	struct remote *remote;
	struct remote_wait wait;
	struct root root;
	bool local;
	size_t samples;

	bool threaded;
	pthread_t thread;
	int frames_fd, wake_fd, stop_fd;

	pthread_mutex_t lock; /* for all below */
	struct demand demand;
	int64_t interval;
	bool hurry, stop, finished, abandoned;
	struct buf queue[QUEUE_SIZE];
	size_t queue_first, queue_count;
	enum live_result end; /* LIVE_NOTHING while the thread goes on */
	struct error failure;
	struct error loss; /* empty while the link is up */
};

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

static void destroy(struct live *live)
{
	if (live->frames_fd >= 0)
		close(live->frames_fd);
	if (live->wake_fd >= 0)
		close(live->wake_fd);
	if (live->stop_fd >= 0)
		close(live->stop_fd);
	for (size_t i = 0; i < QUEUE_SIZE; i++)
		buf_free(&live->queue[i]);
	demand_free(&live->demand);
	pthread_mutex_destroy(&live->lock);
	remote_close(live->remote);
	sampler_free(live->sampler);
	root_close(&live->root);
	free(live);
}

static bool open_here(struct live *live, struct error *error)
{
	const struct live_options *options = &live->options;

	/* Check every tree before anything is printed, and end with the first one open. */
	for (size_t i = MAX(options->sysroot_count, 1); i-- > 0;) {
		root_close(&live->root);
		if (!root_open(&live->root, options->sysroot_count ? options->sysroots[i] : NULL,
			       error))
			return false;
	}
	live->local = live->root.own_pids;
	if (live->root.real_proc)
		root_keep_files(&live->root);
	live->sampler = options->direct ? sampler_with_schema(&options->readers, options->direct)
					: sampler_new(&options->readers, error);
	if (!live->sampler)
		return false;
	if (options->readers.trace && !sampler_attach(live->sampler, error)) {
		error_within(error, "--trace");
		return false;
	}
	if (options->known && options->known != options->direct)
		schema_copy_extras(sampler_store(live->sampler)->schema, options->known);
	sampler_skip_ids(live->sampler, options->last_id);
	return true;
}

/* Without the thread. A reason is told once, however many attempts fail for it. */
static void tell_link(void *context, const struct error *why)
{
	struct live *live = context;
	const struct remote_options *remote = &live->options.remote;
	struct error notice;

	if (why)
		error_set(&notice, _("%s: link lost, trying again: %s"), remote->host, why->text);
	else
		error_set(&notice, _("%s: connected again"), remote->host);
	if (!why || strcmp(why->text, live->loss.text) != 0)
		remote->tell(&notice);
	live->loss = why ? *why : (struct error){ "" };
}

static void post_link(void *context, const struct error *why)
{
	struct live *live = context;

	pthread_mutex_lock(&live->lock);
	live->loss = why ? *why : (struct error){ "" };
	eventfd_write(live->frames_fd, 1);
	pthread_mutex_unlock(&live->lock);
}

struct live *live_open(const struct live_options *options, struct error *error)
{
	struct live *live = mem_zero(1, sizeof(*live));

	live->options = *options;
	live->root = (struct root){ .fd = -1, .proc_fd = -1 };
	live->frames_fd = live->wake_fd = live->stop_fd = -1;
	live->wait = (struct remote_wait){ -1, false, tell_link, live };
	live->end = LIVE_NOTHING;
	pthread_mutex_init(&live->lock, NULL);
	if (options->remote.host)
		live->remote = remote_open(options, error);
	if (options->remote.host ? live->remote != NULL : open_here(live, error))
		return live;
	destroy(live);
	return NULL;
}

void live_close(struct live *live)
{
	if (live && (!live->threaded || stop_thread(live)))
		destroy(live);
}

struct store *live_direct_store(const struct live *live)
{
	return live->sampler && live->options.direct ? (struct store *)sampler_store(live->sampler)
						     : NULL;
}

void live_put_schema(const struct live *live, struct buf *out)
{
	if (live->remote)
		remote_put_schema(live->remote, out);
	else
		codec_put_schema(out, sampler_store(live->sampler)->schema);
}

bool live_is_local(const struct live *live)
{
	return live->local;
}

bool live_is_series(const struct live *live)
{
	return live->options.sysroot_count > 1;
}

enum live_result live_sample(struct live *live, const struct demand *demand, struct buf *frame,
			     struct error *error)
{
	size_t tree = live_is_series(live) ? live->samples : 0;

	if (live->remote) {
		live->samples++;
		return remote_sample(live->remote, demand, &live->wait, frame, error);
	}
	if (tree && tree == live->options.sysroot_count)
		return LIVE_ENDED;
	/* A single tree is opened again too, since its path may now lead to a newer one. */
	if (live->samples++ && live->options.sysroot_count) {
		root_close(&live->root);
		if (!root_open(&live->root, live->options.sysroots[tree], error))
			return LIVE_FAILED;
	}
	sampler_take(live->sampler, &live->root, demand);
	buf_truncate(frame, 0);
	if (!live->options.direct)
		codec_put_frame(frame, sampler_store(live->sampler));
	return LIVE_FRAME;
}

void live_rest(struct live *live, int64_t due, int wake_fd)
{
	bool on_thread = live->stop_fd >= 0;

	if (!on_thread)
		live->wait.stop_fd = wake_fd;
	if (!live->remote)
		sampler_rest(live->sampler, due, wake_fd);
	else if (on_thread || due > clock_boot())
		remote_rest(live->remote, due);
	else
		remote_catch_breath(live->remote, wake_fd);
}

bool live_is_provisional(const struct live *live)
{
	return live->remote ? remote_is_provisional(live->remote)
			    : sampler_store(live->sampler)->provisional;
}

uint64_t live_last_id(const struct live *live)
{
	return sampler_last_id(live->sampler);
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
		destroy(live);
	return NULL;
}

int live_start(struct live *live, const struct demand *demand, int64_t interval,
	       struct error *error)
{
	sigset_t all, before;

	demand_copy(&live->demand, demand);
	live->interval = interval;
	live->frames_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	live->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	live->stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	/* A screen has a past to look through, whatever has become of the other end. */
	live->wait = (struct remote_wait){ live->stop_fd, true, post_link, live };

	/* The thread inherits this mask, so signals go to the caller's. */
	sigfillset(&all);
	sigdelset(&all, SIGSEGV);
	sigdelset(&all, SIGBUS);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int problem = live->frames_fd < 0 || live->wake_fd < 0 || live->stop_fd < 0
			      ? errno
			      : pthread_create(&live->thread, NULL, run, live);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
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
