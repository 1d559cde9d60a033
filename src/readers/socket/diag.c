/*
 * A dump waits for each connection's lock, which a process can hold through a page fault, and the
 * first may wait for a module to be loaded. So it is a pass of os/slow_pass.h.
 */
#include "readers/socket/diag.h"

#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/in.h>
#include <string.h>

#include "os/slow_pass.h"

/* Old headers lack it. */
enum { UNIX_SHOW_UID = 0x40 };

struct dump {
	struct net_namespace *namespace;
	const struct socket_query *query;
	socket_visitor *visit;
	void *context;
	struct netlink netlink; /* until the pass takes it */
	bool has_begun;
	int problem;
	int flaw; /* of an answer, which does not keep the others from coming */
};

/* On the stack of the pass. A step that hangs keeps the socket. */
struct exchange {
	struct netlink netlink;
	int (*step)(struct netlink *netlink);
	int problem;
};

static void run_step(void *data)
{
	struct exchange *exchange = data;

	exchange->problem = exchange->step(&exchange->netlink);
}

static void end_exchange(void *data)
{
	netlink_close(&((struct exchange *)data)->netlink);
}

static int take_step(const struct dump *dump, struct exchange *exchange,
		     int (*step)(struct netlink *))
{
	static const struct slow_kind kind = { .what = N_("list of sockets"),
					       .work = run_step,
					       .release = end_exchange };

	exchange->step = step;
	return slow_call(dump->namespace->pool, &kind, 0, exchange) ? exchange->problem : ETIMEDOUT;
}

static void take_answer(void *context, const struct nlmsghdr *message)
{
	struct dump *dump = context;
	struct socket_info socket;

	if (message->nlmsg_flags & NLM_F_DUMP_INTR)
		dump->flaw = EINTR;
	socket_info_clear(&socket, dump->query->protocol, dump->namespace->id);
	if (diag_parse(message, &socket))
		dump->visit(dump->context, &socket);
	else
		dump->flaw = EBADMSG;
}

static int ask(struct dump *dump, struct exchange *exchange, uint16_t type, const void *request,
	       size_t size)
{
	struct nlmsghdr *message = netlink_request(&exchange->netlink, type, size);

	memcpy(mnl_nlmsg_get_payload(message), request, size);
	int problem = take_step(dump, exchange, netlink_send);

	while (!problem && !(problem = take_step(dump, exchange, netlink_receive))) {
		int result = netlink_deliver(&exchange->netlink, take_answer, dump);

		if (result != NETLINK_MORE)
			return result;
	}
	return problem;
}

static int ask_unix(struct dump *dump, struct exchange *exchange)
{
	struct unix_diag_req request = {
		.sdiag_family = AF_UNIX,
		.udiag_states = dump->query->states,
		.udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER | UDIAG_SHOW_RQLEN |
			      UDIAG_SHOW_MEMINFO | UNIX_SHOW_UID,
	};

	return ask(dump, exchange, SOCK_DIAG_BY_FAMILY, &request, sizeof(request));
}

/* The older request takes IPv4 and IPv6 in one walk of the kernel's table of connections. */
static int ask_tcp(struct dump *dump, struct exchange *exchange)
{
	const struct socket_query *query = dump->query;
	struct inet_diag_req request = {
		.idiag_ext = 1 << (INET_DIAG_SKMEMINFO - 1),
		.idiag_states = query->states,
		.id.idiag_sport = htons(query->local_port),
	};

	if (!query->without_tcp_info)
		request.idiag_ext |= 1 << (INET_DIAG_INFO - 1);
	return ask(dump, exchange, TCPDIAG_GETSOCK, &request, sizeof(request));
}

static int ask_udp(struct dump *dump, struct exchange *exchange)
{
	struct inet_diag_req_v2 request = {
		.sdiag_family = AF_INET,
		.sdiag_protocol = IPPROTO_UDP,
		.idiag_ext = 1 << (INET_DIAG_SKMEMINFO - 1),
		.idiag_states = dump->query->states,
		.id.idiag_sport = htons(dump->query->local_port),
	};
	int problem = ask(dump, exchange, SOCK_DIAG_BY_FAMILY, &request, sizeof(request));

	request.sdiag_family = AF_INET6;
	return problem ? problem
		       : ask(dump, exchange, SOCK_DIAG_BY_FAMILY, &request, sizeof(request));
}

static int (*const askers[SOCKET_PROTOCOLS])(struct dump *, struct exchange *) = {
	[SOCKET_TCP] = ask_tcp,
	[SOCKET_UDP] = ask_udp,
	[SOCKET_UNIX] = ask_unix,
};

/* If it begins again, a step has hung, and the problem stays ETIMEDOUT. */
static void run_dump(void *context)
{
	struct dump *dump = context;

	slow_pass_move(dump->namespace->pool);
	if (dump->has_begun)
		return;
	struct exchange exchange = { .netlink = dump->netlink };

	dump->has_begun = true;
	dump->problem = askers[dump->query->protocol](dump, &exchange);
	end_exchange(&exchange);
}

int diag_dump(struct net_namespace *namespace, const struct socket_query *query,
	      socket_visitor *visit, void *context)
{
	struct dump dump = { namespace, query, visit, context, .problem = ETIMEDOUT };
	int fd = namespace_netlink(namespace, NETLINK_SOCK_DIAG);
	int problem = fd < 0 ? -fd : netlink_adopt(&dump.netlink, fd);

	if (problem)
		return problem;
	slow_pass(namespace->pool, run_dump, &dump);
	return dump.problem ? dump.problem : dump.flaw;
}

bool diag_is_absent(int problem)
{
	return problem == ENOENT || problem == EPROTONOSUPPORT || problem == EAFNOSUPPORT ||
	       problem == EOPNOTSUPP || problem == EACCES || problem == EPERM;
}
