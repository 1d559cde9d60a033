/* One flow of conntrack, as netlink gives it. */
#include <string.h>

#include "fuzz.h"
#include "readers/socket/conntrack_dump.h"

void fuzz_conntrack(const struct fuzzer *target, struct wire input)
{
	size_t size = sizeof(struct nlmsghdr) + wire_size(input);
	struct nlmsghdr *message = mem_zero(1, size);
	struct flow_tally tally = { 0 };
	struct flow_key key;

	(void)target;
	message->nlmsg_len = (uint32_t)size;
	if (wire_more(&input))
		memcpy(message + 1, input.at, wire_size(input));
	if (conntrack_parse(message, &key)) {
		flow_tally_add_widely(&tally, &key, 1, NULL);
		flow_tally_keep_telling(&tally, 1);
		REQUIRE(tally.all.count == 1);
	}
	flow_tally_free(&tally);
	free(message);
}
