/*
 * A capture is made to be sent to strangers. Unless it has command lines too, it does not say whom
 * the machine talks to: each peer gets a stand-in for its address, and Unix sockets have no names.
 */
#include <errno.h>
#include <limits.h>
#include <netinet/in.h>
#include <string.h>
#include <unistd.h>

#include "base/scan.h"
#include "readers/fds/fd_dir.h"
#include "readers/socket/captured.h"

/* 240.0.0.0/4 is reserved, and 2001:db8::/32 is for examples. */
#define FIRST_IPV4_STAND_IN UINT32_C(0xf0000000)
static const struct socket_end first_ipv6_stand_in = { .address = { 0x20, 0x01, 0x0d, 0xb8 } };

struct copy {
	bool discloses;
	struct map stand_ins; /* numbers, by the key of an address */
	struct buf text;
};

static bool is_loopback(const struct socket_end *end)
{
	if (socket_end_is_ipv4(end))
		return end->address[sizeof(end->address) - sizeof(struct in_addr)] ==
		       IN_LOOPBACKNET;
	return !memcmp(end->address, &in6addr_loopback, sizeof(end->address));
}

static void disguise(struct copy *copy, struct socket_end *end)
{
	uint64_t key = map_bytes_key(end->address, sizeof(end->address));
	bool is_ipv4 = socket_end_is_ipv4(end);

	if (socket_end_is_any(end) || is_loopback(end))
		return;
	if (map_get(&copy->stand_ins, key) == NONE)
		map_put(&copy->stand_ins, key, (uint32_t)copy->stand_ins.count + 1);
	uint32_t tail = htonl(map_get(&copy->stand_ins, key) + (is_ipv4 ? FIRST_IPV4_STAND_IN : 0));

	if (!is_ipv4)
		memcpy(end->address, first_ipv6_stand_in.address, sizeof(end->address));
	memcpy(end->address + sizeof(end->address) - sizeof(tail), &tail, sizeof(tail));
}

static void copy_socket(void *context, const struct socket_info *original)
{
	struct copy *copy = context;
	struct socket_info socket = *original;
	bool has_made_key = socket.key == socket_info_made_key(&socket);

	if (!copy->discloses) {
		disguise(copy, &socket.remote);
		*socket.name = '\0';
	}
	/* One that was made from the true address would give that away. */
	if (has_made_key)
		socket.key = socket_info_made_key(&socket);
	captured_format(&copy->text, &socket);
}

/* A list that lacks some sockets is left out, since it would pass for whole. */
static void copy_namespace(struct capture *capture, struct net_namespace *namespace)
{
	struct copy copy = { .discloses = capture->with_cmdline };

	for (int protocol = 0; protocol < SOCKET_PROTOCOLS; protocol++) {
		struct socket_query query = { protocol, .states = SOCKET_ANY_STATE };

		buf_truncate(&copy.text, 0);
		int problem = socket_dump(namespace, &query, copy_socket, &copy);

		capture->hung += problem == ETIMEDOUT;
		if (!problem)
			capture_write(
				capture,
				PATH_OF("%s/%s", namespace->directory, CAPTURED_NAME(protocol)),
				buf_text(&copy.text), copy.text.len);
	}
	map_free(&copy.stand_ins);
	buf_free(&copy.text);
}

struct process {
	struct capture *capture;
	pid_t pid;
};

static void copy_descriptor(void *context, const struct open_file *file)
{
	const struct process *process = context;

	if (socket_inode_in(file->target))
		capture_write(process->capture,
			      PATH_OF("proc/%d/" FD_DIR_CAPTURED "/%d", process->pid, file->fd),
			      file->target, strlen(file->target));
}

static void copy_process(void *context, const char *name)
{
	struct capture *capture = context;
	uint64_t pid;

	if (!scan_is_uint(name, &pid) || !pid || pid > INT_MAX)
		return;
	/* One that began after the processes were copied would be in the tree by halves. */
	if (!faccessat(capture->fd, PATH_OF("proc/%s/stat", name), F_OK, 0))
		fd_dir_list(capture->from, capture->pool, (pid_t)pid, &(int){ 0 }, INT_MAX,
			    copy_descriptor, &(struct process){ capture, (pid_t)pid });
}

void sockets_capture(struct capture *capture)
{
	namespaces_each_captured(capture, copy_namespace);
	root_list(capture->from, "proc", copy_process, capture);
}
