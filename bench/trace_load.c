/*
 * The tightest loop that each probe can slow. See trace.py.
 *
 *	trace_load switch|nop|call|read|udp|tcp|connect MILLISECONDS [DEVICE]
 *
 * It prints the nanoseconds that one operation took, in the median of short stretches.
 */
#include <fcntl.h>
#include <liburing.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { BATCH = 32, BLOCK = 4096, STRETCH_NS = 500000, STRETCH_LIMIT = 100000 };

static struct io_uring ring;
static int there[2], back[2], device;
static int listener, sender, receiver;
static struct sockaddr_in address = { .sin_family = AF_INET };

static long check(long result)
{
	if (result < 0) {
		fprintf(stderr, "trace_load: %s\n", strerror(result == -1 ? errno : (int)-result));
		exit(1);
	}
	return result;
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

/* Each returns how many operations it did. */
static int switch_twice(void)
{
	char byte = 0;

	check(write(there[1], &byte, 1));
	check(read(back[0], &byte, 1));
	return 2;
}

static int submit_nops(void)
{
	for (int i = 0; i < BATCH; i++)
		io_uring_prep_nop(io_uring_get_sqe(&ring));
	check(io_uring_submit_and_wait(&ring, BATCH));
	io_uring_cq_advance(&ring, BATCH);
	return BATCH;
}

static int call_kernel(void)
{
	for (int i = 0; i < BATCH; i++)
		syscall(SYS_getppid);
	return BATCH;
}

/* With gaps, so that none are merged. In a batch, they share the waking of the worker. */
static int read_blocks(void)
{
	static _Alignas(BLOCK) char block[BLOCK];
	struct io_uring_cqe *cqe;

	for (unsigned long i = 0; i < BATCH; i++)
		io_uring_prep_read(io_uring_get_sqe(&ring), device, block, BLOCK, 2 * i * BLOCK);
	check(io_uring_submit_and_wait(&ring, BATCH));
	check(io_uring_peek_cqe(&ring, &cqe));
	check(cqe->res);
	io_uring_cq_advance(&ring, BATCH);
	return BATCH;
}

static int pass_message(void)
{
	static char message[64];

	check(write(sender, message, sizeof(message)));
	check(read(receiver, message, sizeof(message)));
	return 1;
}

static void listen_on_loopback(int type)
{
	address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	listener = (int)check(socket(AF_INET, type, 0));
	check(bind(listener, (const void *)&address, sizeof(address)));
	check(getsockname(listener, (void *)&address, &(socklen_t){ sizeof(address) }));
	check(type == SOCK_STREAM ? listen(listener, 1) : 0);
}

static void connect_to_listener(int type)
{
	sender = (int)check(socket(AF_INET, type, 0));
	check(connect(sender, (const void *)&address, sizeof(address)));
	receiver = type == SOCK_STREAM ? (int)check(accept(listener, NULL, NULL)) : listener;
}

/* A reset leaves nothing in TIME_WAIT. */
static int connect_and_close(void)
{
	connect_to_listener(SOCK_STREAM);
	check(setsockopt(sender, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 },
			 sizeof(struct linger)));
	close(sender);
	close(receiver);
	return 1;
}

static void start_partner(void)
{
	char byte;

	check(pipe(there));
	check(pipe(back));
	if (check(fork()))
		return;
	close(there[1]);
	while (read(there[0], &byte, 1) > 0)
		check(write(back[1], &byte, 1));
	_exit(0);
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
	static double stretches[STRETCH_LIMIT];
	int (*step)(void) = call_kernel;
	size_t count = 0;

	check(argc < 3 ? -EINVAL : 0);
	if (!strcmp(argv[1], "switch")) {
		start_partner();
		step = switch_twice;
	} else if (!strcmp(argv[1], "nop")) {
		check(io_uring_queue_init(BATCH, &ring, 0));
		step = submit_nops;
	} else if (!strcmp(argv[1], "read")) {
		device = (int)check(open(argc > 3 ? argv[3] : "", O_RDONLY | O_DIRECT));
		check(io_uring_queue_init(BATCH, &ring, 0));
		step = read_blocks;
	} else if (!strcmp(argv[1], "udp") || !strcmp(argv[1], "tcp")) {
		int type = strcmp(argv[1], "udp") ? SOCK_STREAM : SOCK_DGRAM;

		listen_on_loopback(type);
		connect_to_listener(type);
		step = pass_message;
	} else if (!strcmp(argv[1], "connect")) {
		listen_on_loopback(SOCK_STREAM);
		step = connect_and_close;
	}
	for (double end = now() + 1e6 * strtod(argv[2], NULL);
	     now() < end && count < STRETCH_LIMIT;) {
		double start = now(), took;
		long done = 0;

		do
			done += step();
		while ((took = now() - start) < STRETCH_NS);
		stretches[count++] = took / (double)done;
	}
	qsort(stretches, count, sizeof(*stretches), compare);
	printf("%.1f\n", stretches[count / 2]);
	return 0;
}
