/*
 * Usage: chatter
 *
 * Pairs of processes, called tx-WAY and rx-WAY, that pass 300,000 bytes over loopback in each of
 * the ways below. It prints its PID, starts them at SIGUSR1, and prints "done" when all is through.
 * They all end with it, after two minutes at the latest.
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <liburing.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { PIECE = 3000, PIECES = 100 };
enum call { PLAIN, PEEK, SENDFILE, SPLICE, MIXED, URING };

static const struct way {
	const char *name;
	int family, type;
	enum call send, receive;
	bool is_short; /* a connection for each piece */
} ways[] = {
	{ "tcp", AF_INET, SOCK_STREAM, PLAIN, PLAIN, false },
	{ "tcp6", AF_INET6, SOCK_STREAM, PLAIN, PEEK, false },
	{ "udp", AF_INET, SOCK_DGRAM, PLAIN, PEEK, false },
	{ "udp6", AF_INET6, SOCK_DGRAM, SENDFILE, PLAIN, false },
	{ "file", AF_INET, SOCK_STREAM, SENDFILE, MIXED, false },
	{ "splice", AF_INET6, SOCK_STREAM, SPLICE, SPLICE, false },
	{ "uring", AF_INET, SOCK_STREAM, URING, URING, false },
	{ "short", AF_INET, SOCK_STREAM, PLAIN, PLAIN, true },
	{ "shortsplice", AF_INET, SOCK_STREAM, SPLICE, SPLICE, true },
	{ "unix", AF_UNIX, SOCK_STREAM, PLAIN, PLAIN, false },
};

enum { WAYS = sizeof(ways) / sizeof(*ways) };

struct pair {
	const struct way *way;
	int listener;
	struct sockaddr_storage address;
	socklen_t size;
	int turns[2]; /* a byte for each piece that was received, so that no datagram is dropped */
};

static char piece[PIECE];
static int start[2], done[2], through[2];

static int check(long result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return (int)result;
}

/* The ring is made at the first call, so each process has its own. */
static int pass_by_ring(int opcode, int fd)
{
	static struct io_uring ring;
	struct io_uring_cqe *completion;

	if (!ring.sq.sqes && io_uring_queue_init(1, &ring, 0))
		errx(1, "no ring");
	io_uring_prep_rw(opcode, io_uring_get_sqe(&ring), fd, piece, PIECE, 0);
	if (io_uring_submit(&ring) != 1 || io_uring_wait_cqe(&ring, &completion))
		errx(1, "no completion");
	int result = completion->res;

	io_uring_cqe_seen(&ring, completion);
	return check(result, "the ring's request");
}

static void send_piece(int fd, enum call call, int file)
{
	int sent;

	if (call == SENDFILE) {
		sent = check(sendfile(fd, file, &(off_t){ 0 }, PIECE), "sendfile");
	} else if (call == SPLICE) {
		check(write(through[1], piece, PIECE), "write");
		sent = check(splice(through[0], NULL, fd, NULL, PIECE, 0), "splice");
	} else if (call == URING) {
		sent = pass_by_ring(IORING_OP_SEND, fd);
	} else {
		sent = check(write(fd, piece, PIECE), "write");
	}
	if (sent != PIECE)
		errx(1, "a short write");
}

static int receive_some(int fd, enum call call)
{
	if (call == URING)
		return pass_by_ring(IORING_OP_RECV, fd);
	if (call == PEEK)
		check(recv(fd, piece, PIECE, MSG_PEEK), "recv");
	if (call != SPLICE)
		return check(read(fd, piece, PIECE), "read");
	int got = check(splice(fd, NULL, through[1], NULL, PIECE, 0), "splice");

	return got ? check(read(through[0], piece, PIECE), "read") : 0;
}

static void send_all(const struct pair *pair)
{
	int file = check(memfd_create("piece", 0), "memfd_create"), fd = -1;

	check(write(file, piece, PIECE), "write");
	for (int i = 0; i < PIECES; i++) {
		if (!i || pair->way->is_short) {
			fd = check(socket(pair->way->family, pair->way->type, 0), "socket");
			check(connect(fd, (const void *)&pair->address, pair->size), "connect");
		}
		send_piece(fd, pair->way->send, file);
		if (pair->way->is_short)
			close(fd);
		check(read(pair->turns[0], piece, 1), "read");
	}
}

static void receive_all(const struct pair *pair)
{
	const struct way *way = pair->way;
	int fd = pair->listener;

	for (int i = 0; i < PIECES; i++) {
		enum call call = way->receive != MIXED ? way->receive : i % 2 ? PLAIN : SPLICE;

		if (way->type == SOCK_STREAM && (!i || way->is_short))
			fd = check(accept(pair->listener, NULL, NULL), "accept");
		for (int got = 0; got < PIECE;)
			got += receive_some(fd, call);
		if (way->is_short && (receive_some(fd, call) || close(fd)))
			errx(1, "the connection did not end");
		check(write(pair->turns[1], "", 1), "write");
	}
}

static void spawn(const char *side, const struct pair *pair, void (*work)(const struct pair *))
{
	char name[16];

	if (check(fork(), "fork"))
		return;
	snprintf(name, sizeof(name), "%s-%s", side, pair->way->name);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, name);
	check(pipe(through), "pipe");
	close(start[1]);
	check(read(start[0], piece, 1), "read");
	work(pair);
	check(write(done[1], "", 1), "write");
	for (;;)
		pause();
}

static void make_pair(const struct way *way)
{
	struct pair pair = { .way = way, .address.ss_family = (sa_family_t)way->family };

	/* A Unix socket that is given no name gets an abstract one. */
	pair.size = way->family == AF_UNIX ? sizeof(sa_family_t) : sizeof(struct sockaddr_in6);
	if (way->family == AF_INET)
		((struct sockaddr_in *)&pair.address)->sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	else if (way->family == AF_INET6)
		((struct sockaddr_in6 *)&pair.address)->sin6_addr = in6addr_loopback;
	pair.listener = check(socket(way->family, way->type, 0), "socket");
	check(bind(pair.listener, (const void *)&pair.address, pair.size), "bind");
	pair.size = sizeof(pair.address);
	check(getsockname(pair.listener, (void *)&pair.address, &pair.size), "getsockname");
	if (way->type == SOCK_STREAM)
		check(listen(pair.listener, 8), "listen");
	check(pipe(pair.turns), "pipe");
	spawn("tx", &pair, send_all);
	spawn("rx", &pair, receive_all);
}

int main(void)
{
	sigset_t go;

	alarm(120);
	sigemptyset(&go);
	sigaddset(&go, SIGUSR1);
	sigprocmask(SIG_BLOCK, &go, NULL);
	check(pipe(start), "pipe");
	check(pipe(done), "pipe");
	for (int i = 0; i < WAYS; i++)
		make_pair(&ways[i]);
	dprintf(STDOUT_FILENO, "%d\n", getpid());
	sigwait(&go, &(int){ 0 });
	close(start[1]);
	for (int i = 0; i < 2 * WAYS; i++)
		check(read(done[0], piece, 1), "read");
	dprintf(STDOUT_FILENO, "done\n");
	for (;;)
		pause();
}
