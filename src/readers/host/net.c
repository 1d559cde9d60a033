/* /proc/net/dev: each interface, and the host's total with each byte counted once. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/scan.h"
#include "model/freshness.h"
#include "model/roster.h"
#include "model/steps.h"
#include "model/total.h"
#include "os/netif.h"
#include "os/netkind.h"
#include "readers/host/link_state.h"
#include "readers/host/net_fields.h"
#include "readers/host/procfs.h"

static const struct table_spec net_table = {
	.name = "net",
	.title = N_("Net"),
	.help = N_("Each network interface"),
	.key = "name",
	.label = "name",
	.activity = "bytes:rate",
	.sort = "bytes:rate",
	.precedence = "kind",
	.columns = "name kind@6 state@6 driver@7 bytes:rate rx.bytes:rate rx.bytes:rate:history@3 "
		   "tx.bytes:rate tx.bytes:rate:history@3 rx.packets:rate@1 tx.packets:rate@5 "
		   "drops:rate@2 rx.skew@2 tx.skew@5 rx.drops:rate@9 tx.drops:rate@9 "
		   "rx.errors:rate@8 tx.errors:rate@8 util.pct@4 speed@10 rx.bytes@11 tx.bytes@11",
	.opens = "nicstat",
	.unfolds = "queue",
	.pane = 5,
	.flags = TABLE_RECORDED_WHOLE,
};

enum { NET_NAME = NETIF_COLUMNS, NET_INDEX, NET_KIND };

static const struct field_spec net_fields[] = {
	NET_DEV_FIELDS,
	[NET_NAME] = TEXT("name", "INTERFACE", 15, N_("The interface's name")),
	[NET_INDEX] =
		NUMBER("ifindex", "INDEX", 5, N_("Its index, which a new name leaves as it is")),
	[NET_KIND] = NET_KIND_FIELD,
	NET_DEV_SUMS,
	DERIVED("rx.size", "RXSIZE", UNIT_BYTES, "delta(rx.bytes) / delta(rx.packets)",
		N_("Mean size of a received packet")),
	DERIVED("tx.size", "TXSIZE", UNIT_BYTES, "delta(tx.bytes) / delta(tx.packets)",
		N_("Mean size of a sent packet")),
};

static const struct field_spec link_fields[] = { NET_SPEED_FIELD, NET_UTIL_FIELD };

static const struct field_spec host_fields[] = {
	COUNTER("net.rx", "RX", UNIT_BYTES, N_("Bytes received by the host, each counted once")),
	COUNTER("net.tx", "TX", UNIT_BYTES, N_("Bytes sent by the host, each counted once")),
};

enum { COUNTERS, LINK, STATE, HOST };

static const struct group_spec groups[] = {
	[COUNTERS] = GROUP("net", "counters", net_fields, NULL),
	[LINK] = GROUP("net", "link", link_fields, NULL),
	[STATE] = GROUP("net", "state", link_state_fields, NULL),
	[HOST] = GROUP("system", "net", host_fields, "net/counters"),
};

/* The files of an interface that are read on a helper. */
enum question { ASK_PORT, ASK_SPEED, QUESTIONS };

struct interface {
	enum net_kind kind, alone;
	bool due[QUESTIONS]; /* until there is an answer */
	bool represents;     /* a virtual function, for the card's switch */
	bool speed_costly;   /* to hold the RTNL lock that long in every sample would do harm */
	bool in_sysfs;       /* which may be that of another network namespace */
	bool is_doubted;     /* its kind may have changed since it was read */
	bool listed;         /* in proc/net/dev */
	struct steps *steps; /* one for each column, if its counters move in steps */
};

struct interfaces {
	struct roster roster;
	ARRAY(struct interface) by_slot;
	struct slow_read *reads[QUESTIONS];
	struct link_states states;
	int socket, file; /* each plus one; the file is the live system's proc/net/dev */
};

/* proc/net is the namespace of whoever asks, which for a host's procfs would be ours. */
static const char *counters_path(const struct root *root)
{
	return root->path && root->real_proc ? "proc/1/net/dev" : "proc/net/dev";
}

/* A tree may know the driver only from what `ethtool -i` printed. */
static bool moves_in_steps(const struct root *root, const char *name)
{
	struct buf text = { 0 };
	const char *driver = NULL;

	if (!root_read_link(root, NETIF_SYSFS(name, "device/driver"), &text)) {
		const char *slash = strrchr(text.data, '/');

		driver = slash ? slash + 1 : text.data;
	} else if (root->path && !root_read(root, PATH_OF("ethtool/%s/driver", name), &text)) {
		char *label = strstr(text.data, "driver:");

		driver = label ? scan_word(&(char *){ label + strlen("driver:") }) : NULL;
	}
	bool moves = driver && steps_are_taken_by(driver);

	buf_free(&text);
	return moves;
}

/* For an interface that is new, or has a new name. */
static void meet(struct interface *interface, const struct root *root, const char *name)
{
	bool hardware = interface->alone == NET_HARDWARE;

	interface->due[ASK_SPEED] = true;
	interface->due[ASK_PORT] = hardware && netkind_may_represent(root, name);
	interface->represents = false;
	if (!interface->steps && (hardware || !root->real_proc) && moves_in_steps(root, name))
		interface->steps = mem_zero(NETIF_COLUMNS, sizeof(*interface->steps));
}

/* A veth, a tunnel and the like are counted or not whatever their neighbours do. */
static bool may_change_kind(const struct interface *interface)
{
	return interface->alone <= NET_VIRTUAL;
}

static bool awaits_step(const struct interface *interface, int column)
{
	return interface->steps && !steps_have_rate(&interface->steps[column]);
}

static bool is_name(const char *name)
{
	return *name && !strpbrk(name, "/ \t") && strcmp(name, "..") != 0;
}

/* Old kernels leave no space between the colon and a wide number. */
static const char *parse_name(char **line)
{
	char *colon = strrchr(*line, ':');

	if (!colon)
		return NULL;
	*colon = '\0';
	const char *name = scan_trim(*line);

	*line = colon + 1;
	return is_name(name) ? name : NULL;
}

static uint64_t index_of(struct interfaces *all, const struct root *root, const char *name)
{
	if (root->path)
		return netif_sysfs_index(root, name);
	if (!all->socket)
		all->socket = netif_open() + 1;
	return all->socket ? netif_index(all->socket - 1, name) : netif_sysfs_index(root, name);
}

struct pass {
	struct interfaces *all;
	const struct sample *sample;
	const struct group_ref *handles;
	int64_t time;
};

static void classify(const struct pass *pass, uint32_t slot, const char *name, uint64_t index)
{
	const struct root *root = pass->sample->root;
	const struct group_ref *counters = &pass->handles[COUNTERS];
	struct interface *interface = &pass->all->by_slot.at[slot];
	const char *before =
		blob_text(table_blob(counters->table, slot, counters->first_field + NET_NAME));
	bool known = before && !strcmp(before, name) && root->real_proc;
	bool afresh = !known || fresh_turn(pass->sample->store, slot);

	interface->is_doubted |= may_change_kind(interface) &&
				 !link_states_are_still(&pass->all->states, pass->sample);
	if (!afresh && !(interface->is_doubted && fresh_is_due(pass->sample, counters, slot)))
		return;
	interface->is_doubted = false;
	if (!known || !interface->in_sysfs) {
		interface->in_sysfs = netif_in_sysfs(root, pass->all->socket - 1, name, index);
		interface->alone = netkind_alone(interface->in_sysfs ? root : NULL, name);
		meet(interface, root, name);
	}
	if (!interface->represents)
		interface->kind =
			netkind_in_place(interface->in_sysfs ? root : NULL, name, interface->alone);
}

/*
 * `line` is what follows the name in proc/net/dev, or NULL. Returns whether it had its counters,
 * but for a last one that may be cut.
 */
static bool put_interface(const struct pass *pass, const char *name, char *line)
{
	struct interfaces *all = pass->all;
	const struct group_ref *counters = &pass->handles[COUNTERS];
	uint64_t values[NET_KIND], index = index_of(all, pass->sample->root, name);
	uint32_t slot =
		roster_claim(&all->roster, counters->table, index ? index : map_text_key(name));

	if (slot == NONE)
		return false;
	while (all->by_slot.count <= slot)
		ARRAY_PUSH(all->by_slot, (struct interface){ 0 });
	struct interface *interface = &all->by_slot.at[slot];

	if (counters->table->rows[slot].birth != BORN_EARLIER) {
		free(interface->steps);
		interface->steps = NULL;
	}
	values_clear(values, COUNT_OF(values));
	if (line)
		scan_uints(&line, values, NETIF_COLUMNS);
	classify(pass, slot, name, index);
	interface->listed = line;
	values[NET_INDEX] = index ? index : MISSING;
	steps_put(interface->steps, NETIF_COLUMNS, counters, slot, pass->time, values);
	group_put_text(counters, slot, NET_NAME, name);
	return values[NETIF_COLUMNS - 2] != MISSING;
}

/* A tree may know an interface only by what ethtool printed. Its queues need a row to be under. */
static void put_unlisted(void *context, const char *name)
{
	const struct pass *pass = context;

	if (is_name(name) &&
	    root_exists(pass->sample->root, PATH_OF("ethtool/%s/statistics", name)))
		put_interface(pass, name, NULL);
}

static enum net_kind layer_of(const struct interfaces *all, const struct group_ref *counters,
			      uint32_t slot)
{
	const struct interface *interface = &all->by_slot.at[slot];

	if (!interface->listed)
		return NET_KINDS;
	return netkind_rank(interface->kind, group_number(counters, slot, NETIF_RX_BYTES) ||
						     group_number(counters, slot, NETIF_TX_BYTES));
}

/* A total that lacks one of its parts would be wrong, which is worse than missing. */
static void put_host(const struct interfaces *all, const struct group_ref *handles, int64_t time)
{
	const struct group_ref *counters = &handles[COUNTERS], *host = &handles[HOST];
	struct total totals[COUNT_OF(host_fields)] = { 0 };
	enum net_kind outermost = NET_STACKED;
	bool too_early = false;

	table_for_each(slot, counters->table) {
		enum net_kind layer = layer_of(all, counters, slot);

		outermost = MIN(outermost, layer);
	}
	table_for_each(slot, counters->table) {
		const struct interface *interface = &all->by_slot.at[slot];

		if (layer_of(all, counters, slot) != outermost)
			continue;
		if (group_number(counters, slot, NETIF_TX_BYTES) == MISSING ||
		    interface->due[ASK_PORT]) {
			group_fail(host, row_only(host->table), 0);
			return;
		}
		total_add(&totals[0], counters, slot, NETIF_RX_BYTES, 0);
		total_add(&totals[1], counters, slot, NETIF_TX_BYTES, 0);
		too_early |= awaits_step(interface, NETIF_RX_BYTES) &&
			     awaits_step(interface, NETIF_TX_BYTES);
	}
	total_put(host, row_only(host->table), time, totals);
	if (too_early)
		group_restart(host, row_only(host->table));
}

static void take_port(struct interface *interface, const struct netif_file *file)
{
	interface->represents = netkind_is_representor(file->text);
	if (interface->represents)
		interface->kind = NET_RELAY;
}

static void take_speed(struct interface *interface, const struct netif_file *file,
		       const struct group_ref *group, uint32_t slot)
{
	uint64_t megabits;

	/* An unknown speed reads -1, which old kernels print without its sign. */
	if (!scan_is_uint(file->text, &megabits) || !megabits || megabits >= INT32_MAX)
		megabits = MISSING;
	interface->speed_costly = file->cost > NETIF_CHEAP_READ;
	group_put(group, slot, 0, &megabits);
}

static void start_read(const struct pass *pass, enum question question)
{
	static const char *const names[QUESTIONS] = { "phys_port_name", "speed" };
	const struct table *table = pass->handles[COUNTERS].table;
	struct slow_read *read = pass->all->reads[question];
	struct netif_files *files = slow_prepare(read);

	if (!files)
		return;
	netif_files_clear(files);
	table_for_each(slot, table) {
		if (!pass->all->by_slot.at[slot].due[question])
			continue;
		const char *path = NETIF_SYSFS(row_key_text(table, slot), names[question]);
		int fd = root_open_file(pass->sample->root, path, O_RDONLY);

		ARRAY_PUSH(files->all,
			   (struct netif_file){ .owner = table->rows[slot].id, .fd = fd });
	}
	slow_start(read);
	slow_wait(sample_slow_pool(pass->sample));
}

static void take_answers(const struct pass *pass, enum question question,
			 const struct netif_files *files)
{
	for (size_t i = 0; i < files->all.count; i++) {
		const struct netif_file *file = &files->all.at[i];
		uint32_t slot = table_find(pass->handles[COUNTERS].table, file->owner);

		if (slot == NONE || !pass->all->by_slot.at[slot].due[question])
			continue;
		struct interface *interface = &pass->all->by_slot.at[slot];

		interface->due[question] = false;
		if (question == ASK_PORT)
			take_port(interface, file);
		else
			take_speed(interface, file, &pass->handles[LINK], slot);
	}
}

/* Asks each interface of which it is due. */
static void ask(const struct pass *pass, enum question question)
{
	static const struct slow_kind *const kinds[QUESTIONS] = { &netif_ports_kind,
								  &netif_speeds_kind };
	struct slow_read **read = &pass->all->reads[question];
	bool due = false;

	table_for_each(slot, pass->handles[COUNTERS].table)
		due |= pass->all->by_slot.at[slot].due[question];
	if (due && !*read)
		*read = slow_new(sample_slow_pool(pass->sample), kinds[question], 0, NULL);
	if (!*read)
		return;
	if (due)
		start_read(pass, question);
	if (slow_take(*read) == SLOW_DONE)
		take_answers(pass, question, slow_data(*read));
	/* The next sample may be of another root, with another pool. */
	if (slow_is_settled(*read)) {
		slow_free(*read);
		*read = NULL;
	}
}

static void put_kinds(const struct pass *pass)
{
	const struct group_ref *counters = &pass->handles[COUNTERS];

	ask(pass, ASK_PORT);
	table_for_each(slot, counters->table) {
		const struct interface *interface = &pass->all->by_slot.at[slot];

		group_put_text(counters, slot, NET_KIND,
			       interface->due[ASK_PORT] ? NULL : netkind_name(interface->kind));
	}
}

static bool speed_is_due(const struct interface *interface, const struct sample *sample,
			 const struct group_ref *group, uint32_t slot)
{
	if (interface->due[ASK_SPEED] ||
	    table_status(group->table, slot, group->index) != STATUS_OK)
		return true;
	return interface->speed_costly && sample->demand->freshness != FRESH_EXACT
		       ? fresh_turn(sample->store, slot)
		       : fresh_is_due(sample, group, slot);
}

static void put_speeds(const struct pass *pass)
{
	const struct group_ref *group = &pass->handles[LINK];

	table_for_each(slot, group->table) {
		struct interface *interface = &pass->all->by_slot.at[slot];
		/* A virtual link claims a speed that limits nothing. */
		bool has_speed = interface->kind == NET_HARDWARE;

		interface->due[ASK_SPEED] =
			has_speed && speed_is_due(interface, pass->sample, group, slot);
		if (!has_speed)
			group_put(group, slot, 0, &(uint64_t){ MISSING });
	}
	ask(pass, ASK_SPEED);
	table_for_each(slot, group->table)
		if (pass->all->by_slot.at[slot].due[ASK_SPEED])
			group_fail(group, slot, ETIMEDOUT);
}

static void put_states(const struct pass *pass)
{
	const struct group_ref *group = &pass->handles[STATE];
	struct link_states *states = &pass->all->states;

	table_for_each(slot, group->table) {
		const struct interface *interface = &pass->all->by_slot.at[slot];
		struct link_row row = {
			.slot = slot,
			.name = row_key_text(group->table, slot),
			.index = group_number(&pass->handles[COUNTERS], slot, NET_INDEX),
			.in_sysfs = interface->in_sysfs,
		};

		link_states_put(states, pass->sample, group, &row);
	}
	link_states_end(states);
}

/* With few interfaces, opening the file costs more than reading it. */
static int read_counters(struct interfaces *all, const struct root *root, struct buf *text)
{
	if (!all->file && !root->path) {
		int fd = root_open_file(root, counters_path(root), O_RDONLY);

		all->file = fd < 0 ? 0 : fd + 1;
	}
	return all->file ? root_read_fd(all->file - 1, text, SIZE_MAX, false)
			 : root_read(root, counters_path(root), text);
}

static void net_sample(void *state, const struct sample *sample, const struct group_ref *handles,
		       struct buf *text)
{
	struct interfaces *all = state;
	int problem = read_counters(all, sample->root, text);
	struct pass pass = { all, sample, handles, sample_time(sample) };
	bool cut = procfs_is_cut(text), complete = true;

	if (group_wanted(&handles[STATE], sample))
		link_states_begin(&all->states, sample);
	for (char *cursor = text->data, *line; (line = scan_line(&cursor));) {
		const char *name = parse_name(&line);

		complete = (name && put_interface(&pass, name, line)) || !cut;
	}
	if (sample->root->path)
		root_list(sample->root, "ethtool", put_unlisted, &pass);
	roster_drop_unclaimed(&all->roster, handles[COUNTERS].table);
	put_kinds(&pass);
	if (group_wanted(&handles[LINK], sample))
		put_speeds(&pass);
	if (group_wanted(&handles[STATE], sample))
		put_states(&pass);
	if (problem || !complete)
		group_fail(&handles[HOST], row_only(handles[HOST].table), problem);
	else
		put_host(all, handles, pass.time);
}

static void net_close(void *state)
{
	struct interfaces *all = state;

	if (all->socket)
		close(all->socket - 1);
	if (all->file)
		close(all->file - 1);
	for (int i = 0; i < QUESTIONS; i++)
		slow_free(all->reads[i]);
	for (size_t slot = 0; slot < all->by_slot.count; slot++)
		free(all->by_slot.at[slot].steps);
	link_states_close(&all->states);
	roster_free(&all->roster);
	free(all->by_slot.at);
}

static void capture_interface(struct capture *capture, struct interfaces *all, const char *name)
{
	const struct root *root = capture->from;
	uint64_t index = index_of(all, root, name);

	if (index)
		capture_number(capture, NETIF_SYSFS(name, "ifindex"), index);
	if (!netif_in_sysfs(root, all->socket - 1, name, index))
		return;
	netkind_capture(capture, root, name, "");
	capture_file(capture, NETIF_SYSFS(name, "phys_port_name"));
	capture_file(capture, NETIF_SYSFS(name, "speed"));
	link_state_capture(capture, name);
}

static void net_capture(struct capture *capture)
{
	struct interfaces all = { 0 };

	if (!capture_file_as(capture, counters_path(capture->from), "proc/net/dev"))
		return;
	char *list = mem_string(capture->text.data);

	for (char *cursor = list, *line; (line = scan_line(&cursor));) {
		const char *name = parse_name(&line);

		if (name)
			capture_interface(capture, &all, name);
	}
	free(list);
	link_addresses_capture(capture);
	net_close(&all);
}

const struct procfs_part procfs_net = {
	PROCFS_TABLES(&net_table), PROCFS_GROUPS(groups), .state_size = sizeof(struct interfaces),
	.sample = net_sample,      .close = net_close,    .capture = net_capture,
};
