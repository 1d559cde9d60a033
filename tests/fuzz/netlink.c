/* One flow of conntrack, or one interface, as netlink gives it. */
#include <string.h>

#include "fuzz.h"
#include "readers/socket/conntrack_dump.h"
#include "readers/socket/link_dump.h"

struct nlmsghdr *fuzz_message(struct wire payload)
{
	size_t size = sizeof(struct nlmsghdr) + wire_size(payload);
	struct nlmsghdr *message = mem_zero(1, size);

	message->nlmsg_len = (uint32_t)size;
	if (wire_more(&payload))
		memcpy(message + 1, payload.at, wire_size(payload));
	return message;
}

void fuzz_conntrack(const struct fuzzer *target, struct wire input)
{
	struct nlmsghdr *message = fuzz_message(input);
	struct flow_tally tally = { 0 };
	struct flow_key key;

	(void)target;
	if (conntrack_parse(message, &key)) {
		flow_tally_add_widely(&tally, &key, 1, NULL);
		flow_tally_keep_telling(&tally, 1);
		REQUIRE(tally.all.count == 1);
	}
	flow_tally_free(&tally);
	free(message);
}

void fuzz_link(const struct fuzzer *target, struct wire input)
{
	struct nlmsghdr *message = fuzz_message(input);
	struct link_details link;
	struct link_dump dump = { .links = { .at = &link, .count = 1 } };

	(void)target;
	if (link_parse(message, &link)) {
		REQUIRE(link.kind < NET_KINDS);
		REQUIRE(link_dump_find(&dump, link.name) == &link);
		REQUIRE(strlen(link_dump_upper(&dump, &link)) < IF_NAMESIZE);
	}
	free(message);
}
