/* The parser of conntrack's answers, against random flows that are written as the kernel does. */
#include <arpa/inet.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_conntrack.h>
#include <string.h>

#include "harness.h"
#include "readers/socket/conntrack_dump.h"

enum { CASES = 1000, ROOM = 512, IPV4_START = 12 };

static struct flow_key random_flow(bool is_ipv6)
{
	struct flow_key key = { .protocol = (uint8_t)random_below(256),
				.port = random_chance(80) ? (uint16_t)random_below(65536) : 0 };

	for (size_t i = is_ipv6 ? 0 : IPV4_START; i < sizeof(key.peer); i++) {
		key.peer[i] = (uint8_t)random_below(256);
		key.target[i] = (uint8_t)random_below(256);
	}
	if (!is_ipv6) {
		memset(&key.peer[IPV4_START - 2], 0xff, 2);
		memset(&key.target[IPV4_START - 2], 0xff, 2);
	}
	return key;
}

static void put_tuple(struct nlmsghdr *message, uint16_t type, const struct flow_key *key,
		      bool is_ipv6)
{
	size_t start = is_ipv6 ? 0 : IPV4_START, size = sizeof(key->peer) - start;
	struct nlattr *tuple = mnl_attr_nest_start(message, type);
	struct nlattr *part = mnl_attr_nest_start(message, CTA_TUPLE_IP);

	mnl_attr_put(message, is_ipv6 ? CTA_IP_V6_SRC : CTA_IP_V4_SRC, size, key->peer + start);
	mnl_attr_put(message, is_ipv6 ? CTA_IP_V6_DST : CTA_IP_V4_DST, size, key->target + start);
	mnl_attr_nest_end(message, part);
	part = mnl_attr_nest_start(message, CTA_TUPLE_PROTO);
	mnl_attr_put_u8(message, CTA_PROTO_NUM, key->protocol);
	mnl_attr_put_u16(message, CTA_PROTO_SRC_PORT, (uint16_t)random_below(65536));
	if (key->port)
		mnl_attr_put_u16(message, CTA_PROTO_DST_PORT, htons(key->port));
	mnl_attr_nest_end(message, part);
	mnl_attr_nest_end(message, tuple);
}

/* The first packet's tuple comes last, so that any cut takes some of it. */
static struct nlmsghdr *message_of(void *room, const struct flow_key *key, bool is_ipv6)
{
	struct nlmsghdr *message = mnl_nlmsg_put_header(room);
	struct flow_key reply = random_flow(is_ipv6);

	mnl_nlmsg_put_extra_header(message, sizeof(struct nfgenmsg));
	if (random_chance(50))
		mnl_attr_put_strz(message, CTA_MAX + 1, "novel");
	put_tuple(message, CTA_TUPLE_REPLY, &reply, is_ipv6);
	put_tuple(message, CTA_TUPLE_ORIG, key, is_ipv6);
	return message;
}

static void a_message_gives_its_first_packet_or_if_it_is_cut_nothing(void **state)
{
	(void)state;
	for (int seed = 0; seed < CASES; seed++) {
		random_seed((uint64_t)seed);
		bool is_ipv6 = random_chance(50);
		struct flow_key key = random_flow(is_ipv6), found;
		void *room = mem_zero(1, ROOM);
		struct nlmsghdr *message = message_of(room, &key, is_ipv6);

		assert_true(conntrack_parse(message, &found));
		assert_memory_equal(&found, &key, sizeof(key));
		message->nlmsg_len = (uint32_t)random_below(message->nlmsg_len);
		assert_false(conntrack_parse(message, &found));
		free(room);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_message_gives_its_first_packet_or_if_it_is_cut_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
