#include "readers/host/link_state.h"

#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/scan.h"
#include "model/freshness.h"
#include "os/netif.h"

const struct field_spec link_state_fields[LINK_FIELDS] = {
	[LINK_DOWN] = NUMBER("down", "DOWN", 4, N_("1 unless its state is up")),
	[LINK_LOSSES] = COUNTER("carrier.losses", "LOSSES", UNIT_COUNT,
				N_("Times that it lost its carrier"), .flags = FIELD_32BIT),
	[LINK_BONDED] = NUMBER("bonded", "BONDED", 6, N_("1 if it is a port of a bond")),
	[LINK_ADDRESSED] = NUMBER("addressed", "ADDR", 4,
				  N_("1 if it has an IPv4 route or a global IPv6 address")),
	[LINK_STATE] = TEXT("state", "STATE", 10,
			    N_("up, off, no-carrier, dormant, testing, or failed in its bond")),
	[LINK_UPPER] = TEXT("upper", "UPPER", 15,
			    N_("Its bond or bridge, or else a VLAN or the like that is on it")),
};

#define ROUTES "route"
#define IPV6_ADDRESSES "if_inet6"
#define BOND_VERDICT "bonding_slave/mii_status"
#define UPPER_PREFIX "upper_"

/* A router has a million routes. Returns whether that was all of the file, or there is none. */
static bool read_start_of(const struct root *root, const char *file, struct buf *text)
{
	enum { LIMIT = 64 * 1024 };
	int fd = root_open_file(root, PATH_OF("%s/%s", root_net_directory(root), file), O_RDONLY);

	buf_truncate(text, 0);
	if (fd < 0)
		return fd == -ENOENT;
	int problem = root_read_fd(fd, text, LIMIT, false);

	close(fd);
	return !problem && text->len < LIMIT;
}

/* The line has an address, an index, a prefix's length, a scope, flags and the name. */
static const char *owner_of_global_address(char *line)
{
	enum { SCOPE = 3, NAME = 5 };
	const char *words[NAME + 1];

	for (int i = 0; i <= NAME; i++)
		words[i] = scan_word(&line);
	return words[NAME] && !strcmp(words[SCOPE], "00") ? words[NAME] : NULL;
}

static const char *owner_of_route(char *line)
{
	return scan_word(&line);
}

static void note_owners(struct link_states *states, const struct root *root, const char *file,
			const char *(*owner_of)(char *line))
{
	struct buf text = { 0 };

	states->addresses_whole &= read_start_of(root, file, &text);
	for (char *cursor = text.data, *line; text.len && (line = scan_line(&cursor));) {
		const char *owner = owner_of(line);

		if (owner)
			map_put(&states->addressed, map_text_key(owner), 0);
	}
	buf_free(&text);
}

/* To ask for IPv4 addresses takes the RTNL lock, but each brings a route to its subnet. */
static uint64_t is_addressed(struct link_states *states, const struct root *root, const char *name)
{
	if (!states->addresses_read) {
		states->addresses_read = states->addresses_whole = true;
		note_owners(states, root, ROUTES, owner_of_route);
		note_owners(states, root, IPV6_ADDRESSES, owner_of_global_address);
	}
	if (map_get(&states->addressed, map_text_key(name)) != NONE)
		return 1;
	return states->addresses_whole ? 0 : MISSING;
}

/* Empty if it cannot be read. */
static const char *read_word(const struct root *root, const char *name, const char *file,
			     struct buf *text)
{
	return root_read(root, NETIF_SYSFS(name, file), text) ? "" : scan_trim(text->data);
}

/* NULL if it is not known. A driver that has no notion of a carrier says "unknown". */
static const char *read_state(const struct root *root, const char *name, struct buf *text)
{
	static const char *const states[][2] = {
		{ "up", "up" },           { "unknown", "up" },
		{ "down", "no-carrier" }, { "lowerlayerdown", "no-carrier" },
		{ "dormant", "dormant" }, { "testing", "testing" },
	};
	const char *word = read_word(root, name, "operstate", text), *state = NULL;

	for (size_t i = 0; i < COUNT_OF(states); i++)
		if (!strcmp(word, states[i][0]))
			state = states[i][1];
	if (!state || strcmp(state, "no-carrier") != 0)
		return state;
	char *end;
	const char *flags = read_word(root, name, "flags", text);
	bool on = strtoul(flags, &end, 16) & IFF_UP;

	if (end == flags || *end)
		return NULL;
	return on ? state : "off";
}

static void note_upper(void *context, const char *entry)
{
	char *first = context;

	if (strncmp(entry, UPPER_PREFIX, strlen(UPPER_PREFIX)) != 0)
		return;
	entry += strlen(UPPER_PREFIX);
	if (!*first || strcmp(entry, first) < 0)
		snprintf(first, IF_NAMESIZE, "%s", entry);
}

/* Leaves `upper` empty if there is none. */
static void find_upper(const struct root *root, const char *name, char upper[IF_NAMESIZE])
{
	struct buf target = { 0 };

	*upper = '\0';
	if (root_read_link(root, NETIF_SYSFS(name, "master"), &target)) {
		root_list(root, NETIF_SYSFS(name, "."), note_upper, upper);
	} else {
		const char *slash = strrchr(target.data, '/');

		snprintf(upper, IF_NAMESIZE, "%s", slash ? slash + 1 : target.data);
	}
	buf_free(&target);
}

static void read_link(struct link_states *states, const struct sample *sample,
		      const struct group_ref *group, const struct link_row *row)
{
	const struct root *root = sample->root;
	struct buf text = { 0 };
	const char *state = row->in_sysfs ? read_state(root, row->name, &text) : NULL;
	uint64_t values[LINK_STATE];
	char upper[IF_NAMESIZE];

	if (!state) {
		group_fail(group, row->slot, EOPNOTSUPP);
		buf_free(&text);
		return;
	}
	find_upper(root, row->name, upper);
	const char *verdict = *upper ? read_word(root, row->name, BOND_VERDICT, &text) : "";

	/* A bond that probes with ARP can give up on a port that has its carrier. */
	if (!strcmp(state, "up") && !strcmp(verdict, "down"))
		state = "failed";
	values[LINK_DOWN] = strcmp(state, "up") != 0;
	values[LINK_BONDED] = *verdict != '\0';
	values[LINK_ADDRESSED] = is_addressed(states, root, row->name);
	if (!root_read_uint(root, NETIF_SYSFS(row->name, "carrier_down_count"),
			    &values[LINK_LOSSES]))
		values[LINK_LOSSES] = MISSING;
	group_put(group, row->slot, sample_time(sample), values);
	group_put_text(group, row->slot, LINK_STATE, state);
	group_put_text(group, row->slot, LINK_UPPER, upper);
	buf_free(&text);
}

static void note_announced(void *context, uint64_t index)
{
	map_put(context, index, 0);
}

void link_states_begin(struct link_states *states, const struct sample *sample)
{
	states->all_announced = false;
	if (!sample_is_live(sample))
		return;
	if (states->notices)
		states->all_announced =
			netif_take_notices(states->notices - 1, note_announced, &states->announced);
	else
		states->notices = netif_open_notices() + 1;
}

bool link_states_are_still(const struct link_states *states, const struct sample *sample)
{
	return states->all_announced && !states->announced.count &&
	       sample->demand->freshness != FRESH_EXACT;
}

static bool is_due(const struct link_states *states, const struct sample *sample,
		   const struct group_ref *group, const struct link_row *row)
{
	if (!states->all_announced || sample->demand->freshness == FRESH_EXACT)
		return true;
	if (table_status(group->table, row->slot, group->index) != STATUS_OK)
		return true;
	if (fresh_turn(sample->store, row->slot))
		return true;
	return map_get(&states->announced, row->index) != NONE;
}

void link_states_put(struct link_states *states, const struct sample *sample,
		     const struct group_ref *group, const struct link_row *row)
{
	if (is_due(states, sample, group, row))
		read_link(states, sample, group, row);
	else
		group_confirm(group, row->slot, sample->store->now.boot);
}

void link_states_end(struct link_states *states)
{
	map_free(&states->announced);
	map_free(&states->addressed);
	*states = (struct link_states){ .notices = states->notices };
}

void link_states_close(struct link_states *states)
{
	if (states->notices)
		close(states->notices - 1);
	link_states_end(states);
}

void link_state_capture(struct capture *capture, const char *name)
{
	static const char *const files[] = { "operstate", "flags", "carrier_down_count",
					     BOND_VERDICT };
	char upper[IF_NAMESIZE];

	for (size_t i = 0; i < COUNT_OF(files); i++)
		capture_file(capture, NETIF_SYSFS(name, files[i]));
	find_upper(capture->from, name, upper);
	if (*upper)
		capture_write(capture, NETIF_SYSFS(name, PATH_OF(UPPER_PREFIX "%s", upper)), "", 0);
}

void link_addresses_capture(struct capture *capture)
{
	static const char *const files[] = { ROUTES, IPV6_ADDRESSES };

	for (size_t i = 0; i < COUNT_OF(files); i++) {
		read_start_of(capture->from, files[i], &capture->text);
		if (capture->text.len)
			capture_write(capture, PATH_OF("proc/net/%s", files[i]), capture->text.data,
				      capture->text.len);
	}
}
