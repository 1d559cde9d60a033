/*
 * echo-load: traffic for echo-server, on loopback only. Each flow sends a burst and waits for its
 * echo, so no more than one burst a flow is ever under way.
 */
#include <err.h>
#include <errno.h>
#include <netinet/in.h>
#include <netinet/udp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "options.h"

enum { FLOW_LIMIT = 256, SEGMENT_LIMIT = 32, SIZE_LIMIT = 1472, PATIENCE_MS = 200 };

struct load {
	unsigned port, flows, burst, segments, size, datagrams, seconds, pause_ms;
	struct pollfd sockets[FLOW_LIMIT];
	char pattern[SEGMENT_LIMIT * SIZE_LIMIT];
	unsigned sent, echoed, wrong;
};

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* With UDP_SEGMENT, one send makes many datagrams; with UDP_GRO, they come back as one too. */
static void open_flows(struct load *load)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons((uint16_t)load->port),
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };

	for (unsigned i = 0; i < load->flows; i++) {
		int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

		if (fd < 0 || setsockopt(fd, SOL_UDP, UDP_SEGMENT, &load->size, sizeof(int)) ||
		    setsockopt(fd, SOL_UDP, UDP_GRO, &(int){ 1 }, sizeof(int)) ||
		    connect(fd, (struct sockaddr *)&address, sizeof(address)))
			err(EXIT_FAILURE, "cannot open a socket");
		load->sockets[i] = (struct pollfd){ .fd = fd, .events = POLLIN };
	}
	for (unsigned i = 0; i < load->segments * load->size; i++)
		load->pattern[i] = (char)('a' + i % load->size % 26);
}

static _Noreturn void give_up(const struct load *load)
{
	err(EXIT_FAILURE, "127.0.0.1:%u", load->port);
}

static void send_bursts(struct load *load)
{
	for (unsigned i = 0; i < load->flows * load->burst && load->sent < load->datagrams; i++) {
		unsigned left = load->datagrams - load->sent;
		unsigned count = left < load->segments ? left : load->segments;

		if (send(load->sockets[i / load->burst].fd, load->pattern,
			 (size_t)count * load->size, 0) < 0)
			give_up(load);
		load->sent += count;
	}
}

static void drain(struct load *load, int fd)
{
	char echo[sizeof(load->pattern)];
	ssize_t size;

	while ((size = recv(fd, echo, sizeof(echo), MSG_DONTWAIT)) >= 0) {
		load->echoed += (unsigned)size / load->size;
		load->wrong += size % load->size || memcmp(echo, load->pattern, (size_t)size) != 0;
	}
	if (errno != EAGAIN)
		give_up(load);
}

/* What does not come in time has been dropped by a full socket. */
static void await_echoes(struct load *load, unsigned goal)
{
	while (load->echoed < goal && poll(load->sockets, load->flows, PATIENCE_MS) > 0)
		for (unsigned i = 0; i < load->flows; i++)
			if (load->sockets[i].revents)
				drain(load, load->sockets[i].fd);
}

int main(int argc, char **argv)
{
	static struct load load = { .port = 7007,
				    .flows = 8,
				    .burst = 2,
				    .segments = 8,
				    .size = 1000,
				    .datagrams = 1000000,
				    .seconds = 30,
				    .pause_ms = 1 };
	const struct number_option options[] = {
		{ "port", &load.port, 1, UINT16_MAX, "The server's UDP port" },
		{ "flows", &load.flows, 1, FLOW_LIMIT, "Sockets to send from" },
		{ "burst", &load.burst, 1, 256, "Sends on each before waiting for the echoes" },
		{ "segments", &load.segments, 1, SEGMENT_LIMIT, "Datagrams in a send" },
		{ "size", &load.size, 1, SIZE_LIMIT, "Bytes in a datagram" },
		{ "pause", &load.pause_ms, 0, 10000, "Milliseconds between bursts" },
		{ "datagrams", &load.datagrams, 1, 1000000000, "Stop after so many" },
		{ "seconds", &load.seconds, 1, 3600, "Or after so long" },
		{ 0 },
	};

	options_parse(argc, argv, options, NULL, "Sends UDP to echo-server on 127.0.0.1.");
	open_flows(&load);
	for (double end = now() + load.seconds; load.sent < load.datagrams && now() < end;) {
		unsigned lost = load.sent - load.echoed;

		send_bursts(&load);
		await_echoes(&load, load.sent - lost);
		poll(NULL, 0, (int)load.pause_ms);
	}
	printf("sent %u\nechoed %u\n", load.sent, load.echoed);
	if (load.wrong)
		errx(EXIT_FAILURE, "%u echoes differed from what was sent", load.wrong);
	return EXIT_SUCCESS;
}
