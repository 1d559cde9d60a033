/*
 * net_trouble NAME ROLE ADDRESS PORT [NUMBER [NUMBER]]: takes that name, and plays one end of an
 * incident on the network, or of its healthy twin. It prints a line once its sockets are set up,
 * and ends by itself after two minutes. See net_troubles.py.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/udp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum { LIFETIME = 120, US_PER_MS = 1000, BUFFER = 64 << 10, LONG_BACKLOG = 1024, MOST_HELD = 900 };

static struct addrinfo *address;
static long first, second;
static char data[BUFFER];

static int must(int result, const char *what)
{
	if (result < 0) {
		perror(what);
		exit(2);
	}
	return result;
}

static void pause_ms(long ms)
{
	if (ms)
		usleep((useconds_t)(ms * US_PER_MS));
}

static void say_ready(void)
{
	must((int)write(STDOUT_FILENO, "ready\n", 6), "write");
}

static void set_option(int fd, int name, int value)
{
	must(setsockopt(fd, SOL_SOCKET, name, &value, sizeof(value)), "setsockopt");
}

/* Buffers of a fixed size fill soon, and bound the traffic. */
static int new_socket(int type)
{
	int fd = must(socket(address->ai_family, type, 0), "socket");

	set_option(fd, SO_RCVBUF, BUFFER);
	set_option(fd, SO_SNDBUF, BUFFER);
	return fd;
}

static int bound(int type)
{
	int fd = new_socket(type);

	set_option(fd, SO_REUSEADDR, 1);
	must(bind(fd, address->ai_addr, address->ai_addrlen), "bind");
	return fd;
}

static int listener(long backlog)
{
	int fd = bound(SOCK_STREAM);

	must(listen(fd, (int)backlog), "listen");
	say_ready();
	return fd;
}

static int connected(int type)
{
	int fd = new_socket(type);

	if (connect(fd, address->ai_addr, address->ai_addrlen) && errno != EINPROGRESS)
		must(-1, "connect");
	return fd;
}

/* listens BACKLOG MS: accepts and closes a connection at that interval, or with 0 never. */
static void listens(void)
{
	int fd = listener(first);

	while (second) {
		pause_ms(second);
		close(accept(fd, NULL, NULL));
	}
}

/* serves: answers each request, and closes when the client has. */
static void serves(void)
{
	for (int fd = listener(LONG_BACKLOG);;) {
		int client = must(accept(fd, NULL, NULL), "accept");

		while (read(client, data, sizeof(data)) > 0)
			send(client, data, 200, MSG_NOSIGNAL);
		close(client);
	}
}

/* leaks: accepts connections, and forgets them. */
static void leaks(void)
{
	for (int fd = listener(LONG_BACKLOG);;)
		must(accept(fd, NULL, NULL), "accept");
}

/* streams COUNT MS: accepts so many connections, and sends to each at that interval. */
static void streams(void)
{
	int fd = listener(LONG_BACKLOG), clients[MOST_HELD];
	long count = first < MOST_HELD ? first : MOST_HELD;

	for (long i = 0; i < count; i++)
		clients[i] = must(accept(fd, NULL, NULL), "accept");
	for (;; pause_ms(second))
		for (long i = 0; i < count; i++)
			send(clients[i], "tick\n", 5, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void read_slowly(int fd)
{
	size_t size = first < BUFFER ? (size_t)first : BUFFER;

	while (size && read(fd, data, size) > 0)
		pause_ms(second);
}

/* reads BYTES MS: accepts a connection, and reads so much at that interval, or with 0 nothing. */
static void reads(void)
{
	read_slowly(must(accept(listener(1), NULL, NULL), "accept"));
}

/* receives BYTES MS: the same for UDP. */
static void receives(void)
{
	int fd = bound(SOCK_DGRAM);

	say_ready();
	read_slowly(fd);
}

/* connects COUNT MS: begins so many connections at that interval, and keeps them. */
static void connects(void)
{
	for (long i = 0; i < first; i++) {
		connected(SOCK_STREAM | SOCK_NONBLOCK);
		pause_ms(second);
	}
	say_ready();
}

/* knocks MS: begins a connection at that interval, and gives up on the one before. */
static void knocks(void)
{
	say_ready();
	for (;;) {
		int fd = connected(SOCK_STREAM | SOCK_NONBLOCK);

		pause_ms(first);
		close(fd);
	}
}

/* leaves COUNT: makes so many connections, and closes its half of each. */
static void leaves(void)
{
	for (long i = 0; i < first; i++)
		must(shutdown(connected(SOCK_STREAM), SHUT_WR), "shutdown");
	say_ready();
}

/* requests MS: makes a short connection at that interval. */
static void requests(void)
{
	say_ready();
	for (;; pause_ms(first)) {
		int fd = connected(SOCK_STREAM);

		must((int)send(fd, data, 100, MSG_NOSIGNAL), "send");
		must((int)read(fd, data, sizeof(data)), "read");
		close(fd);
	}
}

/* sends BYTES: sends as fast as they are taken, up to so many bytes or with 0 for ever. */
static void sends(void)
{
	int fd = connected(SOCK_STREAM);

	say_ready();
	for (long sent = 0; !first || sent < first;) {
		long size = first && first - sent < BUFFER ? first - sent : BUFFER;

		sent += must((int)send(fd, data, (size_t)size, MSG_NOSIGNAL), "send");
	}
}

static void send_bursts(int fd, size_t size)
{
	say_ready();
	for (;; pause_ms(second))
		for (long i = 0; i < first; i++)
			send(fd, data, size, 0);
}

/* datagrams COUNT MS: sends so many at that interval. */
static void datagrams(void)
{
	send_bursts(connected(SOCK_DGRAM), 1000);
}

/* garbles COUNT MS: the same with a wrong checksum. It needs root, and IPv4. */
static void garbles(void)
{
	int fd = must(socket(AF_INET, SOCK_RAW, IPPROTO_UDP), "socket");
	struct sockaddr_in to;

	memcpy(&to, address->ai_addr, sizeof(to));
	struct udphdr head = {
		.source = htons(9), .dest = to.sin_port, .len = htons(1000), .check = 1
	};

	memcpy(data, &head, sizeof(head));
	must(connect(fd, address->ai_addr, address->ai_addrlen), "connect");
	send_bursts(fd, 1000);
}

/* answers: answers each datagram. */
static void answers(void)
{
	int fd = bound(SOCK_DGRAM);

	for (say_ready();;) {
		struct sockaddr_storage from;
		socklen_t size = sizeof(from);

		must((int)recvfrom(fd, data, sizeof(data), 0, (void *)&from, &size), "recvfrom");
		must((int)sendto(fd, data, 1, 0, (void *)&from, size), "sendto");
	}
}

/* asks: sends one datagram, reads the answer, and keeps its socket. */
static void asks(void)
{
	int fd = connected(SOCK_DGRAM);

	must((int)write(fd, data, 1), "write");
	must((int)read(fd, data, sizeof(data)), "read");
	say_ready();
}

static const struct {
	const char *name;
	void (*play)(void);
} roles[] = {
	{ "listens", listens },   { "serves", serves },       { "leaks", leaks },
	{ "streams", streams },   { "reads", reads },         { "receives", receives },
	{ "connects", connects }, { "knocks", knocks },       { "leaves", leaves },
	{ "requests", requests }, { "datagrams", datagrams }, { "garbles", garbles },
	{ "sends", sends },       { "answers", answers },     { "asks", asks },
};

int main(int argc, char **argv)
{
	struct addrinfo numeric = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV };
	struct sigevent kill_me = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL };
	timer_t timer;

	if (argc < 5 || getaddrinfo(argv[3], argv[4], &numeric, &address))
		return 2;
	/* No other signal ends a process that is stopped. */
	must(timer_create(CLOCK_MONOTONIC, &kill_me, &timer), "timer_create");
	timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_sec = LIFETIME }, NULL);
	prctl(PR_SET_NAME, argv[1]);
	first = argc > 5 ? strtol(argv[5], NULL, 10) : 0;
	second = argc > 6 ? strtol(argv[6], NULL, 10) : 0;
	for (size_t i = 0; i < sizeof(roles) / sizeof(*roles); i++) {
		if (strcmp(argv[2], roles[i].name) != 0)
			continue;
		roles[i].play();
		for (;;)
			pause();
	}
	return 2;
}
