/* The three parsers of sockets, against random sockets that are written as their sources would. */
#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <string.h>

#include "harness.h"
#include "readers/socket/captured.h"
#include "readers/socket/diag.h"
#include "readers/socket/net_files.h"

enum { CASES = 2000, NETNS = 7 };

static uint32_t random_u32(void)
{
	return (uint32_t)random_below(random_chance(50) ? 1000 : UINT32_MAX);
}

static void random_bytes(void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((uint8_t *)bytes)[i] = (uint8_t)random_below(256);
}

static void random_end(struct socket_end *end, bool is_ipv6)
{
	uint32_t ipv4 = random_u32();

	random_bytes(end, sizeof(*end));
	if (!is_ipv6 || random_chance(20))
		socket_end_set_ipv4(end, &ipv4);
}

/* With what every source tells. */
static struct socket_info random_socket(enum socket_protocol protocol)
{
	struct socket_info socket;

	socket_info_clear(&socket, protocol, NETNS);
	socket.key = 1 + random_below(UINT64_C(1) << 40);
	socket.state = 1 + random_below(SOCKET_STATES - 1);
	socket.is_ipv6 = random_chance(50);
	random_end(&socket.local, socket.is_ipv6);
	random_end(&socket.remote, socket.is_ipv6);
	socket.inode = random_chance(80) ? random_u32() : 0;
	socket.uid = socket.inode ? random_u32() : MISSING;
	if (socket.state == SOCKET_LISTEN) {
		socket.waiting = random_u32();
	} else {
		socket.rx_queue = random_u32();
		socket.tx_queue = random_u32();
	}
	return socket;
}

static void assert_same(const struct socket_info *found, const struct socket_info *expected)
{
	struct buf one = { 0 }, other = { 0 };

	captured_format(&one, found);
	captured_format(&other, expected);
	assert_string_equal(one.data, other.data);
	assert_string_equal(found->name, expected->name);
	assert_memory_equal(&found->tcp, &expected->tcp, sizeof(found->tcp));
	assert_memory_equal(&found->remote, &expected->remote, sizeof(found->remote));
	buf_free(&one);
	buf_free(&other);
}

static const uint8_t *address_of(const struct socket_info *socket, const struct socket_end *end,
				 size_t *size)
{
	*size = socket->is_ipv6 ? sizeof(end->address) : sizeof(struct in_addr);
	return end->address + sizeof(end->address) - *size;
}

static struct nlmsghdr *put_message(void *room, const struct socket_info *socket)
{
	struct nlmsghdr *message = mnl_nlmsg_put_header(room);
	struct inet_diag_msg *head = mnl_nlmsg_put_extra_header(message, sizeof(*head));
	bool listens = socket->state == SOCKET_LISTEN;
	size_t size;
	const uint8_t *local = address_of(socket, &socket->local, &size);

	*head = (struct inet_diag_msg){
		.idiag_family = socket->is_ipv6 ? AF_INET6 : AF_INET,
		.idiag_state = (uint8_t)socket->state,
		.id = { htons(socket->local.port), htons(socket->remote.port),
			.idiag_cookie = { (uint32_t)socket->key, (uint32_t)(socket->key >> 32) } },
		.idiag_rqueue = (uint32_t)(listens ? socket->waiting : socket->rx_queue),
		.idiag_wqueue = (uint32_t)(listens ? socket->backlog : socket->tx_queue),
		.idiag_uid = (uint32_t)socket->uid,
		.idiag_inode = (uint32_t)socket->inode,
	};
	memcpy(head->id.idiag_src, local, size);
	memcpy(head->id.idiag_dst, address_of(socket, &socket->remote, &size), size);
	return message;
}

#define IF_WITHIN(member, factor) \
	(offsetof(struct tcp_info, member) + sizeof(info.member) <= size \
		 ? (uint64_t)info.member * (factor) \
		 : MISSING)

static struct socket_tcp figures_within(const uint32_t *words, size_t size)
{
	/* The header may end before that member. */
	enum { AFTER_PEER_WINDOW = offsetof(struct tcp_info, tcpi_snd_wnd) / sizeof(*words) + 1 };
	struct tcp_info info;

	memcpy(&info, words, sizeof(info));
	return (struct socket_tcp){
		.received = IF_WITHIN(tcpi_bytes_received, 1),
		.acked = IF_WITHIN(tcpi_bytes_acked, 1),
		.unsent = IF_WITHIN(tcpi_notsent_bytes, 1),
		.segments = IF_WITHIN(tcpi_segs_out, 1),
		.segments_received = IF_WITHIN(tcpi_segs_in, 1),
		.retransmits = IF_WITHIN(tcpi_total_retrans, 1),
		.timeouts = IF_WITHIN(tcpi_retransmits, 1),
		.rtt = IF_WITHIN(tcpi_rtt, NS_PER_US),
		.least_rtt = IF_WITHIN(tcpi_min_rtt, NS_PER_US),
		.congestion_window = IF_WITHIN(tcpi_snd_cwnd, info.tcpi_snd_mss),
		.peer_window = IF_WITHIN(tcpi_snd_wnd, 1),
		.sent_size = IF_WITHIN(tcpi_snd_mss, 1),
		.received_size = IF_WITHIN(tcpi_rcv_mss, 1),
		.since_acked = IF_WITHIN(tcpi_last_ack_recv, NS_PER_MS),
		.window = (AFTER_PEER_WINDOW + 1) * sizeof(*words) <= size
				  ? words[AFTER_PEER_WINDOW]
				  : MISSING,
		.since_sent = IF_WITHIN(tcpi_last_data_sent, NS_PER_MS),
		.since_received = IF_WITHIN(tcpi_last_data_recv, NS_PER_MS),
		.busy_time = IF_WITHIN(tcpi_busy_time, NS_PER_US),
		.receiver_time = IF_WITHIN(tcpi_rwnd_limited, NS_PER_US),
		.buffer_time = IF_WITHIN(tcpi_sndbuf_limited, NS_PER_US),
	};
}

static void a_tcp_info_of_any_length_gives_the_members_that_it_has(void **state)
{
	(void)state;
	random_seed(1);
	for (int i = 0; i < CASES; i++) {
		struct socket_info socket = random_socket(SOCKET_TCP), found;
		uint32_t room[256], words[sizeof(struct tcp_info) / sizeof(uint32_t) + 8];
		size_t size = random_below(sizeof(words) + 1);

		for (size_t w = 0; w < COUNT_OF(words); w++)
			words[w] = 1 + (uint32_t)random_below(100000);
		if (socket.state == SOCKET_LISTEN)
			socket.backlog = random_u32();
		else
			socket.tcp = figures_within(words, size);
		struct nlmsghdr *message = put_message(room, &socket);

		mnl_attr_put_u8(message, INET_DIAG_SHUTDOWN, 0);
		mnl_attr_put(message, INET_DIAG_INFO, size, words);
		socket_info_clear(&found, SOCKET_TCP, NETNS);
		assert_true(diag_parse(message, &found));
		assert_same(&found, &socket);
	}
}

static void a_message_that_is_cut_short_gives_nothing_from_beyond_its_end(void **state)
{
	static const uint32_t memory[SK_MEMINFO_VARS] = { [SK_MEMINFO_DROPS] = 5 };
	struct socket_info socket = random_socket(SOCKET_UDP), found;
	uint32_t room[256];
	struct nlmsghdr *message = put_message(room, &socket);
	uint32_t head = message->nlmsg_len;

	(void)state;
	mnl_attr_put(message, INET_DIAG_SKMEMINFO, sizeof(memory), memory);
	for (uint32_t whole = message->nlmsg_len; message->nlmsg_len >= NLMSG_HDRLEN;
	     message->nlmsg_len--) {
		socket_info_clear(&found, SOCKET_UDP, NETNS);
		assert_int_equal(diag_parse(message, &found), message->nlmsg_len >= head);
		assert_int_equal(found.drops, message->nlmsg_len == whole ? 5 : MISSING);
	}
}

static void put_end(struct buf *line, const struct socket_info *socket,
		    const struct socket_end *end)
{
	size_t size;
	const uint8_t *address = address_of(socket, end, &size);

	for (uint32_t part; size; size -= sizeof(part), address += sizeof(part)) {
		memcpy(&part, address, sizeof(part));
		buf_printf(line, "%08X", part);
	}
	buf_printf(line, ":%04X ", end->port);
}

static void a_line_of_the_kernels_gives_its_socket(void **state)
{
	(void)state;
	random_seed(2);
	for (int i = 0; i < CASES; i++) {
		struct socket_info socket = random_socket(i % 2 ? SOCKET_TCP : SOCKET_UDP), found;
		bool listens = socket.state == SOCKET_LISTEN;
		uint32_t last = random_u32();
		struct buf line = { 0 };

		*(socket.protocol == SOCKET_TCP ? &socket.tcp.timeouts : &socket.drops) = last;
		socket.key = socket_info_made_key(&socket);
		buf_printf(&line, "%4d: ", i);
		put_end(&line, &socket, &socket.local);
		put_end(&line, &socket, &socket.remote);
		buf_printf(&line,
			   "%02X %08X:%08X 01:00000014 %08X %5u %8d %ju 2 00000000c0ffee00 %u",
			   socket.state, listens ? 0 : (uint32_t)socket.tx_queue,
			   (uint32_t)(listens ? socket.waiting : socket.rx_queue), last,
			   (uint32_t)socket.uid, 0, (uintmax_t)socket.inode, last);
		socket_info_clear(&found, socket.protocol, NETNS);
		assert_true(net_files_parse(line.data, &found));
		assert_same(&found, &socket);
		buf_free(&line);
	}
}

static void a_captured_socket_reads_back_whatever_its_name(void **state)
{
	(void)state;
	random_seed(3);
	for (int i = 0; i < CASES; i++) {
		struct socket_info socket = random_socket(i % SOCKET_PROTOCOLS), found;
		char name[2 * SOCKET_NAME_LIMIT];
		struct buf line = { 0 };

		if (socket.protocol == SOCKET_UNIX) {
			random_bytes(name, sizeof(name));
			socket_info_set_name(&socket, name, random_below(sizeof(name)));
			socket.remote = (struct socket_end){ 0 };
		}
		for (size_t at = 0; at < sizeof(socket.tcp); at += sizeof(uint64_t))
			if (random_chance(70))
				memcpy((char *)&socket.tcp + at,
				       &(uint64_t){ random_below(MISSING) }, sizeof(uint64_t));
		captured_format(&line, &socket);
		assert_ptr_equal(strchr(line.data, '\n'), line.data + line.len - 1);
		buf_truncate(&line, line.len - 1);
		socket_info_clear(&found, socket.protocol, NETNS);
		assert_true(captured_parse(line.data, &found));
		assert_same(&found, &socket);
		buf_free(&line);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_tcp_info_of_any_length_gives_the_members_that_it_has),
		cmocka_unit_test(a_message_that_is_cut_short_gives_nothing_from_beyond_its_end),
		cmocka_unit_test(a_line_of_the_kernels_gives_its_socket),
		cmocka_unit_test(a_captured_socket_reads_back_whatever_its_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
