#include "echo_worker.h"

#include <err.h>
#include <netinet/in.h>
#include <netinet/udp.h>
#include <pthread.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "echo_pool.h"

enum { RING_ENTRIES = 256, SEND_SIZE = 65536, IDLE_NS = 200000000 };

/* What a completion is of. A send's is EVENT_SEND plus its buffer's number. */
enum event { EVENT_RECEIVE, EVENT_WAKE, EVENT_TIMER, EVENT_TIMER_REMOVED, EVENT_SEND };
enum timer { TIMER_OFF, TIMER_ARMED, TIMER_CANCELLING };

/* Datagrams from one peer that came together, all but the last of `segment` bytes. */
struct batch {
	unsigned buffer; /* in the pool */
	struct sockaddr_in peer;
	const char *data;
	unsigned size, segment, datagrams;
};

struct send {
	struct batch batch;
	struct msghdr message;
	struct iovec data;
	alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(uint16_t))];
};

struct worker {
	struct worker_handle *handle;
	struct drilltop_worker *counters;
	struct io_uring ring;
	bool stopped;
	uint64_t wake_count;

	struct pool pool;
	struct msghdr receive_shape;
	bool receiving;
	struct batch *stalled; /* a queue, as long as the pool can be */
	unsigned stalled_first, stalled_count;

	struct send *sends;
	char *send_memory;
	unsigned *free_sends, send_count, free_count;

	/* When no traffic has come for a while, the send buffers' memory is given back. */
	enum timer timer;
	bool send_memory_used;
};

static void count(struct worker *worker, int field, int64_t amount)
{
	drilltop_counters_add(worker->counters, field, amount);
}

/* The one place that enters the kernel. It counts first, since it may sleep for long. */
static void enter(struct worker *worker, bool park)
{
	count(worker, DRILLTOP_ENTERS, 1);
	count(worker, DRILLTOP_PARKS, park);
	int result = io_uring_submit_and_wait(&worker->ring, park);

	if (result < 0 && result != -EINTR && result != -EBUSY)
		errx(EXIT_FAILURE, "io_uring_enter: %s", strerror(-result));
}

static struct io_uring_sqe *request(struct worker *worker, uint64_t event)
{
	struct io_uring_sqe *sqe;

	while (!(sqe = io_uring_get_sqe(&worker->ring)))
		enter(worker, false);
	io_uring_sqe_set_data64(sqe, event);
	count(worker, DRILLTOP_SUBMISSIONS, 1);
	return sqe;
}

/* The copy frees the receive buffer at once, however long the send takes. */
static void start_send(struct worker *worker, const struct batch *batch)
{
	unsigned number = worker->free_sends[--worker->free_count];
	struct send *send = &worker->sends[number];

	send->batch = *batch;
	send->data =
		(struct iovec){ worker->send_memory + (size_t)number * SEND_SIZE, batch->size };
	send->message = (struct msghdr){ .msg_name = &send->batch.peer,
					 .msg_namelen = sizeof(batch->peer),
					 .msg_iov = &send->data,
					 .msg_iovlen = 1 };
	memcpy(send->data.iov_base, batch->data, batch->size);
	pool_lend(&worker->pool, batch->buffer);
	worker->send_memory_used = true;
	if (batch->datagrams > 1) {
		struct cmsghdr *gso = (struct cmsghdr *)send->control;

		*gso = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof(uint16_t)),
					 .cmsg_level = SOL_UDP,
					 .cmsg_type = UDP_SEGMENT };
		memcpy(CMSG_DATA(gso), &(uint16_t){ (uint16_t)batch->segment }, sizeof(uint16_t));
		send->message.msg_control = gso;
		send->message.msg_controllen = sizeof(send->control);
	}
	io_uring_prep_sendmsg(request(worker, EVENT_SEND + number), worker->handle->socket,
			      &send->message, 0);
}

static void on_sent(struct worker *worker, unsigned number, int result)
{
	if (result >= 0) {
		count(worker, DRILLTOP_TX_SENDS, 1);
		count(worker, DRILLTOP_TX_DATAGRAMS, worker->sends[number].batch.datagrams);
	}
	worker->free_sends[worker->free_count++] = number;
	if (!worker->stalled_count)
		return;
	start_send(worker, &worker->stalled[worker->stalled_first]);
	worker->stalled_first = (worker->stalled_first + 1) % worker->pool.ceiling;
	worker->stalled_count--;
}

static struct batch parse_batch(struct worker *worker, unsigned buffer, int size)
{
	struct msghdr *shape = &worker->receive_shape;
	struct io_uring_recvmsg_out *out = (void *)pool_take(&worker->pool, buffer);
	struct cmsghdr *gro = io_uring_recvmsg_cmsg_firsthdr(out, shape);
	struct batch batch = { .buffer = buffer,
			       .data = io_uring_recvmsg_payload(out, shape),
			       .size = io_uring_recvmsg_payload_length(out, size, shape),
			       .datagrams = 1 };

	memcpy(&batch.peer, io_uring_recvmsg_name(out), sizeof(batch.peer));
	if (gro && gro->cmsg_level == SOL_UDP && gro->cmsg_type == UDP_GRO)
		memcpy(&batch.segment, CMSG_DATA(gro), sizeof(batch.segment));
	if (batch.segment)
		batch.datagrams = (batch.size + batch.segment - 1) / batch.segment;
	return batch;
}

static void on_received(struct worker *worker, const struct io_uring_cqe *cqe)
{
	worker->receiving = cqe->flags & IORING_CQE_F_MORE;
	if (cqe->res == -ENOBUFS) {
		count(worker, DRILLTOP_RX_ENOBUFS, 1);
		count(worker, DRILLTOP_RX_EXHAUSTED, !pool_grow(&worker->pool));
		return;
	}
	if (cqe->res < 0)
		errx(EXIT_FAILURE, "cannot receive (Linux 6.0 is needed): %s", strerror(-cqe->res));
	struct batch batch = parse_batch(worker, cqe->flags >> IORING_CQE_BUFFER_SHIFT, cqe->res);

	count(worker, DRILLTOP_RX_RECEIVES, 1);
	count(worker, DRILLTOP_RX_DATAGRAMS, batch.datagrams);
	count(worker, worker->handle->server->rx_bytes, batch.size);
	if (worker->timer == TIMER_ARMED) {
		io_uring_prep_timeout_remove(request(worker, EVENT_TIMER_REMOVED), EVENT_TIMER, 0);
		worker->timer = TIMER_CANCELLING;
	}
	if (batch.size > SEND_SIZE) {
		pool_lend(&worker->pool, batch.buffer);
	} else if (worker->free_count) {
		start_send(worker, &batch);
	} else {
		count(worker, DRILLTOP_TX_STALLS, 1);
		worker->stalled[(worker->stalled_first + worker->stalled_count++) %
				worker->pool.ceiling] = batch;
	}
}

static bool is_sending(const struct worker *worker)
{
	return worker->free_count < worker->send_count;
}

static void on_timer(struct worker *worker, int result)
{
	count(worker, result == -ETIME ? DRILLTOP_TIMERS_FIRED : DRILLTOP_TIMERS_CANCELLED, 1);
	if (result == -ETIME && worker->timer == TIMER_ARMED && !is_sending(worker)) {
		madvise(worker->send_memory, (size_t)worker->send_count * SEND_SIZE, MADV_DONTNEED);
		worker->send_memory_used = false;
	}
	worker->timer = TIMER_OFF;
}

static void await_wake(struct worker *worker)
{
	io_uring_prep_read(request(worker, EVENT_WAKE), worker->handle->wake_fd,
			   &worker->wake_count, sizeof(worker->wake_count), 0);
}

/* The one who is woken counts it, since a worker's counters have a single writer. */
static void on_woken(struct worker *worker)
{
	count(worker, DRILLTOP_WAKES, 1);
	worker->handle->answered = true;
	worker->stopped = worker->handle->server->stopping;
	if (!worker->stopped)
		await_wake(worker);
}

static void handle_completions(struct worker *worker)
{
	struct io_uring_cqe *cqe;
	unsigned head, seen = 0;

	io_uring_for_each_cqe(&worker->ring, head, cqe) {
		if (cqe->user_data >= EVENT_SEND)
			on_sent(worker, (unsigned)(cqe->user_data - EVENT_SEND), cqe->res);
		else if (cqe->user_data == EVENT_RECEIVE)
			on_received(worker, cqe);
		else if (cqe->user_data == EVENT_TIMER)
			on_timer(worker, cqe->res);
		else if (cqe->user_data == EVENT_WAKE)
			on_woken(worker);
		seen++;
	}
	io_uring_cq_advance(&worker->ring, seen);
	count(worker, DRILLTOP_COMPLETIONS, seen);
}

/* A multishot receive ends when it finds no buffer, and a timer whenever traffic comes. */
static void rearm(struct worker *worker)
{
	static struct __kernel_timespec idle = { .tv_nsec = IDLE_NS };

	if (!worker->receiving && worker->pool.lent) {
		struct io_uring_sqe *sqe = request(worker, EVENT_RECEIVE);

		io_uring_prep_recvmsg_multishot(sqe, worker->handle->socket, &worker->receive_shape,
						0);
		sqe->flags |= IOSQE_BUFFER_SELECT;
		sqe->buf_group = POOL_GROUP;
		worker->receiving = true;
	}
	if (worker->timer == TIMER_OFF && worker->send_memory_used && !is_sending(worker)) {
		io_uring_prep_timeout(request(worker, EVENT_TIMER), &idle, 0, 0);
		count(worker, DRILLTOP_TIMERS_ARMED, 1);
		worker->timer = TIMER_ARMED;
	}
}

static void set_up(struct worker *worker)
{
	const struct server *server = worker->handle->server;
	int result = io_uring_queue_init(RING_ENTRIES, &worker->ring, 0);
	char name[16];

	if (result < 0)
		errx(EXIT_FAILURE, "cannot make a ring: %s", strerror(-result));
	pool_open(&worker->pool, &worker->ring, server->receive_buffers);
	worker->receive_shape = (struct msghdr){ .msg_namelen = sizeof(struct sockaddr_in),
						 .msg_controllen = CMSG_SPACE(sizeof(int)) };
	worker->send_count = server->send_buffers;
	worker->stalled = calloc(server->receive_buffers, sizeof(*worker->stalled));
	worker->sends = calloc(worker->send_count, sizeof(*worker->sends));
	worker->free_sends = calloc(worker->send_count, sizeof(*worker->free_sends));
	worker->send_memory = aligned_alloc(SEND_SIZE, (size_t)worker->send_count * SEND_SIZE);
	if (!worker->stalled || !worker->sends || !worker->free_sends || !worker->send_memory)
		errx(EXIT_FAILURE, "out of memory");
	for (; worker->free_count < worker->send_count; worker->free_count++)
		worker->free_sends[worker->free_count] = worker->free_count;

	snprintf(name, sizeof(name), "echo-%u", worker->handle->number);
	pthread_setname_np(pthread_self(), name);
	worker->counters = drilltop_counters_join(server->counters, name + strlen("echo-"));
}

/* It does not leave the counters, so that the main thread can still take a snapshot of them. */
static void tear_down(struct worker *worker)
{
	pool_close(&worker->pool, &worker->ring);
	io_uring_queue_exit(&worker->ring);
	free(worker->stalled);
	free(worker->sends);
	free(worker->free_sends);
	free(worker->send_memory);
}

void *worker_run(void *handle)
{
	struct worker worker = { .handle = handle };

	set_up(&worker);
	await_wake(&worker);
	while (!worker.stopped) {
		rearm(&worker);
		drilltop_counters_set(worker.counters, worker.handle->server->rx_buffers,
				      worker.pool.size);
		bool ready = io_uring_cq_ready(&worker.ring),
		     queued = io_uring_sq_ready(&worker.ring);

		/* A send mostly completes as it is submitted, so that is no time to sleep. */
		if (queued || !ready)
			enter(&worker, !ready && !(queued && is_sending(&worker)));
		handle_completions(&worker);
	}
	tear_down(&worker);
	return NULL;
}
