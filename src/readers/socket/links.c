/*
 * The rows of `link`. A namespace's net/dev is read when its other counters are, or one of its
 * processes has run. Netlink takes privilege and a helper thread. It is asked about a link that
 * is new, loses packets, was last seen without its carrier or has a qdisc that may be in use, and
 * when the state of its other end changes. Otherwise the freshness rule holds.
 */
#include <errno.h>
#include <string.h>

#include "base/scan.h"
#include "model/steps.h"
#include "model/value.h"
#include "readers/host/link_state.h"
#include "readers/socket/counter_tables.h"
#include "readers/socket/link_dump.h"
#include "readers/socket/link_fields.h"
#include "readers/socket/namespaces.h"
#include "readers/socket/tables.h"

/* What is to be read of a namespace. Each takes in the one before. */
enum depth { READ_NOTHING, READ_COUNTERS, READ_DETAILS };

/* One for each slot. */
struct link {
	uint64_t serial;       /* of its namespace */
	uint64_t lost;         /* the sum of its errors and drops */
	uint64_t index, outer; /* as netlink last gave them, or 0 */
	bool is_replaced;      /* in this sample, its name has passed to another link */
	bool has_qdisc;
	bool is_losing;      /* `lost` had risen when it was last read */
	bool is_unsettled;   /* its details may change with no sign in its counters */
	struct steps *steps; /* one for each column, if its counters move in steps */
};

/* A line of net/dev. */
struct line {
	const char *name;
	uint32_t slot;
	uint64_t values[LINK_COUNTER_FIELDS];
};

struct links {
	struct group_ref groups[LINK_GROUPS];
	struct roster roster;
	ARRAY(struct link) by_slot;
	struct slow_read *read; /* of netlink. While it is late, no namespace is asked. */

	/* Of this sample. */
	struct socket_pass *pass;
	struct map depths; /* by serial; those that a namespace's rows ask for */
	struct map passed_over;
	struct map changed_ends; /* the indices of our own links that went down or came up */
	ARRAY(struct line) lines;
};

static bool is_due(const struct links *links, enum link_group group, uint32_t slot)
{
	const struct sample *sample = links->pass->sample;

	return group_wanted(&links->groups[group], sample) &&
	       fresh_is_due(sample, &links->groups[group], slot);
}

static enum depth depth_of_row(const struct links *links, uint32_t slot)
{
	const struct link *link = &links->by_slot.at[slot];

	if (link->is_unsettled || map_get(&links->changed_ends, link->outer) != NONE ||
	    is_due(links, LINK_STATES, slot) || is_due(links, LINK_DEVICES, slot))
		return READ_DETAILS;
	return link->is_losing || is_due(links, LINK_COUNTERS, slot) ? READ_COUNTERS : READ_NOTHING;
}

static enum depth depth_of(const struct links *links, uint64_t serial)
{
	uint32_t depth = map_get(&links->depths, serial);

	return depth == NONE ? READ_NOTHING : (enum depth)depth;
}

static void note_changed_ends(struct links *links)
{
	const struct table *ours = store_table(links->pass->sample->store, "net");
	uint32_t down = schema_field(ours->def, "down")->index;
	uint32_t index = schema_field(ours->def, "ifindex")->index;

	for (size_t i = 0; i < ours->touched.count; i++) {
		uint32_t slot = ours->touched.at[i];

		if (ours->rows[slot].id && table_change(ours, slot, down) &&
		    table_number(ours, slot, index) != MISSING)
			map_put(&links->changed_ends, table_number(ours, slot, index), 0);
	}
}

static void note_depths(struct links *links)
{
	if (links->groups->table->row_count)
		note_changed_ends(links);
	table_for_each(slot, links->groups->table) {
		uint64_t serial = links->by_slot.at[slot].serial;
		enum depth depth = depth_of_row(links, slot);

		if (depth > depth_of(links, serial))
			map_put(&links->depths, serial, depth);
	}
}

/* Each namespace has a loopback, and may have tunnels that are never used. */
static bool deserves_row(const struct line *line)
{
	enum net_kind kind = netkind_alone(NULL, line->name);
	bool has_counted = false;

	for (int i = 0; i < NETIF_COLUMNS; i++)
		has_counted |= line->values[i] != 0;
	return kind != NET_LOOPBACK && (kind != NET_TUNNEL || has_counted);
}

/* Returns whether it calls for the details. */
static bool note_line(struct links *links, const struct line *line, uint64_t serial)
{
	bool is_new = links->groups->table->rows[line->slot].birth != BORN_EARLIER;
	const uint64_t *values = line->values;
	uint64_t lost = values[NETIF_RX_ERRORS] + values[NETIF_RX_DROPS] + values[NETIF_RX_FRAME] +
			values[NETIF_TX_ERRORS] + values[NETIF_TX_DROPS];

	while (links->by_slot.count <= line->slot)
		ARRAY_PUSH(links->by_slot, (struct link){ 0 });
	struct link *link = &links->by_slot.at[line->slot];

	if (is_new) {
		free(link->steps);
		*link = (struct link){ .serial = serial, .lost = lost };
	}
	link->is_losing = lost != link->lost;
	link->lost = lost;
	link->is_replaced = false;
	return is_new || link->is_losing || link->has_qdisc;
}

/* Fills in `lines`, and returns whether any of them calls for the details. */
static bool claim_lines(struct links *links, struct net_namespace *namespace)
{
	struct buf *text = &links->pass->text;
	bool calls = false;

	links->lines.count = 0;
	if (namespace_read(namespace, "dev", text))
		return false;
	for (char *cursor = text->data, *rest; (rest = scan_line(&cursor));) {
		struct line line = { 0 };

		line.name = netif_scan_line(rest, line.values);
		if (!line.name || !deserves_row(&line))
			continue;
		line.slot = roster_claim(&links->roster, links->groups->table,
					 map_text_key(line.name) ^ namespace->serial);
		if (line.slot == NONE)
			continue;
		calls |= note_line(links, &line, namespace->serial);
		ARRAY_PUSH(links->lines, line);
	}
	return calls;
}

/* Returns 0, with the answer in the data of `read`, or an errno value. */
static int ask_netlink(struct links *links, struct net_namespace *namespace)
{
	if (links->read)
		return ETIMEDOUT;
	int fd = namespace_netlink(namespace, NETLINK_ROUTE);

	if (fd < 0)
		return -fd;
	links->read = slow_new(namespace->pool, &link_dump_kind, namespace->pid, NULL);
	struct link_dump *dump = slow_prepare(links->read);
	int problem = netlink_adopt(&dump->sockets.route, fd);

	if (problem)
		return problem;
	slow_start(links->read);
	slow_wait(namespace->pool);
	return slow_take(links->read) == SLOW_DONE ? dump->problem : ETIMEDOUT;
}

static void end_read_unless_late(struct links *links)
{
	if (!links->read)
		return;
	slow_take(links->read);
	if (!slow_prepare(links->read))
		return;
	slow_free(links->read);
	links->read = NULL;
}

static void put_state(const struct links *links, uint32_t slot, const struct link_dump *dump,
		      const struct link_details *details)
{
	const struct group_ref *group = &links->groups[LINK_STATES];
	uint64_t values[LINK_FIELDS] = {
		[LINK_DOWN] = details->state ? strcmp(details->state, "up") != 0 : MISSING,
		[LINK_LOSSES] = details->losses,
		[LINK_BONDED] = details->is_bonded,
		[LINK_ADDRESSED] = details->is_addressed,
	};

	if (!group_wanted(group, links->pass->sample))
		return;
	group_put(group, slot, sample_time(links->pass->sample), values);
	group_put_text(group, slot, LINK_STATE, details->state);
	group_put_text(group, slot, LINK_UPPER, link_dump_upper(dump, details));
}

static void put_device(const struct links *links, uint32_t slot, const struct link_details *details)
{
	const struct group_ref *group = &links->groups[LINK_DEVICES];
	uint64_t values[LINK_DRIVER + 1] = {
		[LINK_SPEED] = details->megabits,
		[LINK_QDISC_DROPS] = details->drops[NETIF_TX],
		[LINK_FILTER_DROPS] = details->drops[NETIF_RX],
		[LINK_OUTER] = details->outer,
	};

	if (!group_wanted(group, links->pass->sample))
		return;
	group_put(group, slot, sample_time(links->pass->sample), values);
	group_put_text(group, slot, LINK_KIND, netkind_name(details->kind));
	group_put_text(group, slot, LINK_DRIVER, *details->driver ? details->driver : NULL);
}

static void note_details(struct link *link, const struct link_details *details)
{
	const char *state = details->state;
	bool is_cut_off = state && strcmp(state, "up") != 0 && strcmp(state, "off") != 0;

	link->is_unsettled = is_cut_off && (details->kind <= NET_VIRTUAL || details->is_bonded);
	link->has_qdisc =
		details->drops[NETIF_RX] != MISSING || details->drops[NETIF_TX] != MISSING;
	link->is_replaced = link->index && link->index != details->index;
	link->index = details->index;
	link->outer = details->outer;
	if (!link->steps && steps_are_taken_by(details->driver))
		link->steps = mem_zero(NETIF_COLUMNS, sizeof(*link->steps));
}

static void fail_details(struct links *links, uint32_t slot, int problem)
{
	links->by_slot.at[slot].is_unsettled = problem == ETIMEDOUT || problem == ESRCH;
	for (int i = LINK_STATES; i < LINK_GROUPS; i++)
		if (group_wanted(&links->groups[i], links->pass->sample))
			group_fail(&links->groups[i], slot, problem);
}

static void put_details(struct links *links, struct net_namespace *namespace)
{
	int problem = ask_netlink(links, namespace);
	const struct link_dump *dump = problem ? NULL : slow_data(links->read);

	for (size_t i = 0; i < links->lines.count; i++) {
		const struct line *line = &links->lines.at[i];
		const struct link_details *details = dump ? link_dump_find(dump, line->name) : NULL;

		if (!details) {
			fail_details(links, line->slot, problem ? problem : ESRCH);
			continue;
		}
		note_details(&links->by_slot.at[line->slot], details);
		put_state(links, line->slot, dump, details);
		put_device(links, line->slot, details);
	}
	end_read_unless_late(links);
}

static void put_counters(const struct links *links, struct line *line, int64_t time,
			 const struct net_namespace *namespace, const char *its_name)
{
	const struct group_ref *group = &links->groups[LINK_COUNTERS];
	const struct link *link = &links->by_slot.at[line->slot];
	const struct store *store = links->pass->sample->store;

	/* The probe sees only bytes, so it cannot tell when errors or drops happened. */
	if (namespace->counters.was_still && !link->is_losing)
		group_confirm(group, line->slot, store->now.boot - store->interval);
	line->values[LINK_NETNS] = namespace->id;
	steps_put(link->steps, NETIF_COLUMNS, group, line->slot, time, line->values);
	group_put_text(group, line->slot, LINK_KEY, PATH_OF("%s@%ju", line->name, namespace->id));
	group_put_text(group, line->slot, LINK_NAME, line->name);
	group_put_text(group, line->slot, LINK_NAMESPACE, its_name);
	for (int i = 0; link->is_replaced && i < LINK_GROUPS; i++)
		group_restart(&links->groups[i], line->slot);
}

/* `row` is the namespace's slot in `netns`. */
static void read_namespace(struct links *links, struct net_namespace *namespace, uint32_t row)
{
	const struct sample *sample = links->pass->sample;
	const struct table *namespaces = links->pass->protocols->id.table;
	bool calls = claim_lines(links, namespace);
	int64_t time = sample_time(sample);
	bool wants_details = group_wanted(&links->groups[LINK_STATES], sample) ||
			     group_wanted(&links->groups[LINK_DEVICES], sample);

	if (wants_details && (calls || depth_of(links, namespace->serial) == READ_DETAILS))
		put_details(links, namespace);
	for (size_t i = 0; i < links->lines.count; i++)
		put_counters(links, &links->lines.at[i], time, namespace,
			     value_text(namespaces, row, namespaces->def->label));
}

static void put_rows(struct links *links)
{
	struct socket_pass *pass = links->pass;

	note_depths(links);
	for (struct net_namespace *each = namespaces_all(pass)->next; each; each = each->next) {
		uint32_t row = map_get(&pass->protocols->roster.slot_of, each->serial);

		if (row == NONE)
			continue;
		if (counters_of(pass, each)->is_fresh ||
		    each->ran_in == pass->sample->store->frame ||
		    depth_of(links, each->serial) != READ_NOTHING)
			read_namespace(links, each, row);
		else
			map_put(&links->passed_over, each->serial, 0);
	}
	table_for_each(slot, links->groups->table)
		if (map_get(&links->passed_over, links->by_slot.at[slot].serial) != NONE)
			roster_claim(&links->roster, links->groups->table,
				     links->roster.entries.at[slot].identity);
	map_free(&links->depths);
	map_free(&links->passed_over);
	map_free(&links->changed_ends);
}

static void links_sample(void *state, struct socket_pass *pass)
{
	struct links *links = state;

	end_read_unless_late(links);
	if (group_wanted(links->groups, pass->sample) &&
	    !socket_can_wait(links->groups, pass->sample))
		put_rows(links);
	roster_drop_unclaimed(&links->roster, links->groups->table);
}

static void links_open(void *state, struct store *store, struct socket_pass *pass)
{
	struct links *links = state;

	links->pass = pass;
	for (int i = 0; i < LINK_GROUPS; i++)
		links->groups[i] = group_of(store, &link_groups[i]);
}

static void links_release(void *state)
{
	struct links *links = state;

	for (size_t slot = 0; slot < links->by_slot.count; slot++)
		free(links->by_slot.at[slot].steps);
	slow_free(links->read);
	roster_free(&links->roster);
	free(links->by_slot.at);
	free(links->lines.at);
}

static void capture_links(struct capture *capture, struct net_namespace *namespace)
{
	if (!namespace->is_main)
		namespace_capture(capture, namespace, "dev");
}

static void links_capture(struct capture *capture)
{
	namespaces_each_captured(capture, capture_links);
}

const struct socket_part links_part = {
	.state_size = sizeof(struct links),
	.declare = link_fields_declare,
	.open = links_open,
	.sample = links_sample,
	.release = links_release,
	.capture = links_capture,
};
