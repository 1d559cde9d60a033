#include "readers/suspects/exit_codes.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/cn_proc.h>
#include <linux/connector.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <stddef.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_EVENTS = 1024 }; /* in one sample */

/* The first version of the kernel's struct pidfd_info, which older headers lack. */
struct pidfd_facts {
	uint64_t mask, cgroup;
	uint32_t ids[11];
	int32_t exit_code;
};

enum { PIDFS_MAGIC = 0xff, GET_INFO = 11, INFO_EXIT = 1 << 3 };

static bool ask_pidfd(int pidfd, struct pidfd_facts *facts)
{
	*facts = (struct pidfd_facts){ .mask = INFO_EXIT };
	return pidfd >= 0 && !ioctl(pidfd, _IOWR(PIDFS_MAGIC, GET_INFO, struct pidfd_facts), facts);
}

int exit_code_of_pidfd(int pidfd)
{
	struct pidfd_facts facts;

	return ask_pidfd(pidfd, &facts) && facts.mask & INFO_EXIT ? facts.exit_code
								  : EXIT_CODE_UNKNOWN;
}

/* Linux 6.13 and 6.14 answer too, though not how a process ended. */
static bool pidfds_answer(void)
{
	int own = (int)syscall(SYS_pidfd_open, getpid(), 0);
	bool answers = ask_pidfd(own, &(struct pidfd_facts){ 0 });

	if (own >= 0)
		close(own);
	return answers;
}

enum { HEADERS = NLMSG_HDRLEN + sizeof(struct cn_msg) };

#define LOAD(member) \
	BPF_STMT(BPF_LD | BPF_W | BPF_ABS, HEADERS + offsetof(struct proc_event, member))

/* Has the kernel drop all but its answer to our request, and the ends of processes that failed. */
static bool filter_events(int connector)
{
	/* A load takes its bytes in network order. A jump says how many steps it skips. */
	struct sock_filter steps[] = {
		LOAD(what),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PROC_EVENT_NONE, 7, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, htonl(PROC_EVENT_EXIT), 0, 7),
		LOAD(event_data.exit.exit_code),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 5, 0),
		LOAD(event_data.exit.process_pid),
		BPF_STMT(BPF_MISC | BPF_TAX, 0),
		LOAD(event_data.exit.process_tgid),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_X, 0, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	struct sock_fprog program = { COUNT_OF(steps), steps };

	return !setsockopt(connector, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program));
}

static bool request(int connector, uint32_t operation)
{
	char message[HEADERS + sizeof(operation)];

	memcpy(message, &(struct nlmsghdr){ sizeof(message), .nlmsg_type = NLMSG_DONE },
	       NLMSG_HDRLEN);
	memcpy(message + NLMSG_HDRLEN,
	       &(struct cn_msg){ { CN_IDX_PROC, CN_VAL_PROC }, .len = sizeof(operation) },
	       sizeof(struct cn_msg));
	memcpy(message + HEADERS, &operation, sizeof(operation));
	return send(connector, message, sizeof(message), 0) > 0;
}

/* False if there is none. That some were lost only leaves their codes unknown. */
static bool receive(int connector, struct proc_event *event)
{
	char message[HEADERS + sizeof(*event)] = "";
	ssize_t got = recv(connector, message, sizeof(message), 0);

	if (got < 0 && errno == ENOBUFS)
		got = recv(connector, message, sizeof(message), 0);
	memcpy(event, message + HEADERS, sizeof(*event));
	return got > HEADERS;
}

/* The kernel answers at once, or in a container not at all. */
static bool subscribe(int connector)
{
	struct sockaddr_nl group = { AF_NETLINK, .nl_groups = CN_IDX_PROC };
	struct proc_event event;

	if (!filter_events(connector) ||
	    bind(connector, (struct sockaddr *)&group, sizeof(group)) ||
	    !request(connector, PROC_CN_MCAST_LISTEN))
		return false;
	for (int i = 0; i < MOST_EVENTS && receive(connector, &event); i++)
		if (event.what == PROC_EVENT_NONE)
			return !event.event_data.ack.err;
	return false;
}

void exit_codes_open(struct exit_codes *codes)
{
	codes->by_pidfd = pidfds_answer();
	if (codes->by_pidfd)
		return;
	codes->connector =
		socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_CONNECTOR);
	codes->by_connector = codes->connector >= 0 && subscribe(codes->connector);
	if (codes->connector >= 0 && !codes->by_connector)
		close(codes->connector);
}

void exit_codes_update(struct exit_codes *codes)
{
	struct proc_event event;

	map_free(&codes->failed_before);
	codes->failed_before = codes->failed;
	codes->failed = (struct map){ 0 };
	for (int i = 0; codes->by_connector && i < MOST_EVENTS && receive(codes->connector, &event);
	     i++)
		if (event.what == PROC_EVENT_EXIT)
			map_put(&codes->failed, (uint64_t)event.event_data.exit.process_pid,
				event.event_data.exit.exit_code);
}

int exit_codes_find(const struct exit_codes *codes, pid_t pid)
{
	uint32_t code = map_get(&codes->failed, (uint64_t)pid);

	if (code == NONE)
		code = map_get(&codes->failed_before, (uint64_t)pid);
	return code == NONE ? EXIT_CODE_UNKNOWN : (int)code;
}

void exit_codes_close(struct exit_codes *codes)
{
	/* The kernel counts its listeners, and makes no events once there is none. */
	if (codes->by_connector) {
		request(codes->connector, PROC_CN_MCAST_IGNORE);
		close(codes->connector);
	}
	map_free(&codes->failed);
	map_free(&codes->failed_before);
	*codes = (struct exit_codes){ 0 };
}
