/*
 * echo-server: a UDP echo server on io_uring, which publishes its workers' counters to drilltop.
 * This file is the main thread: it starts the workers, checks that they answer, and stops them.
 */
#include <arpa/inet.h>
#include <err.h>
#include <netinet/udp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

#include "echo_worker.h"
#include "options.h"

enum { WORKER_LIMIT = 64 };

/* The kernel spreads peers over the sockets that share a port. A port of 0 is filled in. */
static int open_socket(struct sockaddr_in *address)
{
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), on = 1;

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEPORT, &on, sizeof(on)) ||
	    setsockopt(fd, SOL_UDP, UDP_GRO, &on, sizeof(on)) ||
	    bind(fd, (struct sockaddr *)address, sizeof(*address)) ||
	    getsockname(fd, (struct sockaddr *)address, &(socklen_t){ sizeof(*address) }))
		err(EXIT_FAILURE, "cannot listen on %s:%u", inet_ntoa(address->sin_addr),
		    ntohs(address->sin_port));
	return fd;
}

static void open_counters(struct server *server, unsigned workers)
{
	server->counters = drilltop_counters_open(workers);
	server->rx_bytes =
		drilltop_counters_register(server->counters, "rx_bytes", DRILLTOP_COUNTER);
	server->rx_buffers =
		drilltop_counters_register(server->counters, "rx_buffers", DRILLTOP_GAUGE);
	if (drilltop_counters_error(server->counters))
		warnx("drilltop will not see the workers' counters: %s",
		      strerror(drilltop_counters_error(server->counters)));
}

static void print_totals(const struct drilltop_counters *counters, unsigned workers)
{
	uint64_t totals[DRILLTOP_MAX_FIELDS] = { 0 };
	struct drilltop_snapshot snapshot;

	for (unsigned i = 0; i < workers; i++)
		if (drilltop_counters_snapshot(counters, i, &snapshot))
			for (int field = 0; field < DRILLTOP_MAX_FIELDS; field++)
				totals[field] += snapshot.values[field];
	for (int field = 0; drilltop_counters_name(counters, field); field++)
		printf("%s %ju\n", drilltop_counters_name(counters, field),
		       (uintmax_t)totals[field]);
}

/* Wakes each worker once a second until a signal comes, to find any that is stuck. */
static void watch(struct worker_handle *handles, unsigned workers, const sigset_t *signals)
{
	do {
		for (unsigned i = 0; i < workers; i++) {
			if (!atomic_exchange(&handles[i].answered, false))
				warnx("worker %u has not answered for a second", i);
			eventfd_write(handles[i].wake_fd, 1);
		}
	} while (sigtimedwait(signals, NULL, &(struct timespec){ .tv_sec = 1 }) < 0);
}

static void serve(struct server *server, unsigned workers, struct sockaddr_in *address)
{
	struct worker_handle handles[WORKER_LIMIT];
	pthread_t threads[WORKER_LIMIT];
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	for (unsigned i = 0; i < workers; i++) {
		handles[i] = (struct worker_handle){ .server = server,
						     .number = i,
						     .socket = open_socket(address),
						     .wake_fd = eventfd(0, EFD_CLOEXEC),
						     .answered = true };
		if (handles[i].wake_fd < 0 ||
		    (errno = pthread_create(&threads[i], NULL, worker_run, &handles[i])))
			err(EXIT_FAILURE, "cannot start a worker");
	}
	printf("listening on %s:%u\n", inet_ntoa(address->sin_addr), ntohs(address->sin_port));
	fflush(stdout);
	watch(handles, workers, &signals);
	server->stopping = true;
	for (unsigned i = 0; i < workers; i++) {
		eventfd_write(handles[i].wake_fd, 1);
		pthread_join(threads[i], NULL);
	}
}

int main(int argc, char **argv)
{
	struct server server = { .receive_buffers = 256, .send_buffers = 64 };
	unsigned port = 7007, workers = 2;
	const struct number_option options[] = {
		{ "port", &port, 0, UINT16_MAX, "UDP port; 0 takes any that is free" },
		{ "workers", &workers, 1, WORKER_LIMIT, "Threads, each with a ring" },
		{ "buffers", &server.receive_buffers, 1, 4096, "Most receive buffers in each" },
		{ "send-buffers", &server.send_buffers, 1, 4096, "Send buffers in each" },
		{ 0 },
	};
	const char *host = options_parse(
		argc, argv, options, "[ADDRESS]",
		"Echoes UDP on an IPv4 address, 127.0.0.1 by default, until it is interrupted.");
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons((uint16_t)port) };

	if (inet_pton(AF_INET, host ? host : "127.0.0.1", &address.sin_addr) != 1)
		errx(2, "'%s' is not an IPv4 address", host);
	open_counters(&server, workers);
	serve(&server, workers, &address);
	print_totals(server.counters, workers);
	drilltop_counters_close(server.counters);
	return EXIT_SUCCESS;
}
