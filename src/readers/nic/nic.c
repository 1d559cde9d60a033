#include "readers/nic/nic.h"

#include <string.h>

#include "readers/nic/irqs.h"
#include "readers/nic/live.h"
#include "readers/nic/nicstat.h"
#include "readers/nic/queue.h"
#include "readers/nic/tree.h"

static const struct field_spec driver_fields[] = {
	TEXT("driver", "DRIVER", 10, N_("The name of its driver")),
};

static const struct group_spec driver_group = GROUP("net", "driver", driver_fields, NULL);

/* What goes with one row of `net`. */
struct interface {
	uint64_t row_id; /* 0 if there is none */
	bool renamed;
	struct queue_rows queues;
	struct nicstat_rows stats;
};

struct nic {
	struct group_ref driver, nicstat;
	struct queue_table queues;
	uint32_t name_field, ifindex_field;
	/* Both by slot of `net`. */
	ARRAY(struct interface) interfaces;
	ARRAY(struct card *) cards;
	struct nic_live live;
	uint64_t wanted_before;
};

static void nic_declare(struct schema *schema)
{
	schema_add_group(schema, nic_reader.name, &driver_group);
	queue_declare(schema, nic_reader.name);
	nicstat_declare(schema, nic_reader.name);
}

static void *nic_open(struct store *store)
{
	struct nic *nic = mem_zero(1, sizeof(*nic));

	nic->driver = group_of(store, &driver_group);
	nic->nicstat = nicstat_open(store);
	queue_open(&nic->queues, store);
	nic->name_field = nic->driver.table->def->key->index;
	nic->ifindex_field = schema_field(nic->driver.table->def, "ifindex")->index;
	nic_live_init(&nic->live);
	return nic;
}

static void forget(struct nic *nic, uint32_t slot, bool remove_rows)
{
	struct interface *interface = &nic->interfaces.at[slot];

	if (!interface->row_id)
		return;
	queue_drop(remove_rows ? &nic->queues : NULL, &interface->queues);
	nicstat_drop(remove_rows ? &nic->nicstat : NULL, &interface->stats);
	card_free(nic->cards.at[slot]);
	free(nic->cards.at[slot]);
	nic->cards.at[slot] = NULL;
	interface->row_id = 0;
}

/* Keeps a card for each row of `net`, which procfs has just brought up to date. */
static void follow_row(struct nic *nic, uint32_t slot)
{
	const struct table *net = nic->driver.table;
	struct interface *interface = &nic->interfaces.at[slot];
	uint64_t id = net->rows[slot].id;

	interface->renamed = false;
	if (interface->row_id == id && net->stamps[slot] != net->store->frame)
		return;
	const char *name = id ? blob_text(table_blob(net, slot, nic->name_field)) : NULL;

	if (interface->row_id != id || !name)
		forget(nic, slot, true);
	if (!name)
		return;
	struct card *card = nic->cards.at[slot];

	if (!card) {
		card = nic->cards.at[slot] = mem_zero(1, sizeof(*card));
		card_init(card, name, table_number(net, slot, nic->ifindex_field));
		*interface = (struct interface){ .row_id = id, .renamed = true };
	} else if (strcmp(card->name, name) != 0) {
		free(card->name);
		card->name = mem_string(name);
		card->examine_at = 0;
		interface->renamed = true;
	}
}

static void note_interest(struct nic *nic, const struct sample *sample, uint32_t slot,
			  bool demand_changed)
{
	const struct table *net = nic->driver.table;
	const struct table_demand *queues =
		&sample->demand->tables[nic->queues.groups[QUEUE_ID].table->def->index];
	bool any_queue = queues->shown.count || queues->groups[REACH_ALL];
	struct card *card = nic->cards.at[slot];

	card->idle = net->stamps[slot] != net->store->frame && !demand_changed &&
		     !nicstat_wanted(&nic->nicstat, sample, net, slot);
	card->closely = sample->demand->freshness != FRESH_SHOWN ||
			row_is_shown(sample, net, slot) ||
			(!card_has_flag(card, DRIVER_SOFTWARE) && any_queue);
	card->dormant &= card->idle && !card->closely && !any_queue;
}

static void identify(struct nic_live *live, const struct root *root, struct card *card)
{
	if (root->path)
		nic_tree_identify(root, card);
	else
		nic_live_identify(live, card);
}

static void read_card(struct nic_live *live, const struct sample *sample, struct card *card,
		      bool whole_list)
{
	if (sample->root->path)
		nic_tree_read(sample->root, sample_time(sample), card);
	else
		nic_live_read(live, sample, card, whole_list);
}

static void put_driver(struct nic *nic, const struct sample *sample, uint32_t slot, bool refresh)
{
	struct card *card = nic->cards.at[slot];

	if (card->identified && !refresh && !sample->root->path)
		return;
	identify(&nic->live, sample->root, card);
	if (!group_wanted(&nic->driver, sample))
		return;
	group_put(&nic->driver, slot, 0, NULL);
	group_put_text(&nic->driver, slot, 0, *card->about.driver ? card->about.driver : NULL);
}

static bool is_slow(const struct nic_live *live, const struct card *card)
{
	return (card->pace.backed_off && card->list.uses.count) ||
	       (live->qstats_pace.backed_off && !counts_are_empty(&card->sources[SOURCE_QSTATS]));
}

static void put_interface(struct nic *nic, const struct sample *sample, uint32_t slot,
			  bool demand_changed, struct irq_handlers *handlers)
{
	struct interface *interface = &nic->interfaces.at[slot];
	struct card *card = nic->cards.at[slot];
	const struct table *net = nic->driver.table;
	bool queues = group_wanted(&nic->queues.groups[QUEUE_ID], sample);
	bool stats = nicstat_wanted(&nic->nicstat, sample, net, slot);
	struct queue_pass pass = { .queues = &nic->queues,
				   .sample = sample,
				   .card = card,
				   .rows = &interface->queues,
				   .net_slot = slot,
				   .refresh = demand_changed || interface->renamed };

	put_driver(nic, sample, slot, pass.refresh);
	if (!queues)
		queue_drop(&nic->queues, &interface->queues);
	if (!stats)
		nicstat_drop(&nic->nicstat, &interface->stats);
	if (!queues && !stats)
		return;
	if (!stats && !pass.refresh && !sample->root->path &&
	    nic_live_is_at_rest(&nic->live, sample, card)) {
		queue_confirm(&pass);
		return;
	}
	read_card(&nic->live, sample, card, stats);
	if (group_wanted(&nic->queues.groups[QUEUE_IRQ], sample) && card->examined)
		irqs_match(handlers, sample->root, card);
	pass.slow = is_slow(&nic->live, card);
	if (queues)
		queue_put(&pass);
	if (stats)
		nicstat_put(&nic->nicstat, &interface->stats, card, interface->renamed);
}

/* A bit for each of this reader's groups that is wanted. */
static uint64_t wanted_groups(const struct nic *nic, const struct sample *sample)
{
	uint64_t wanted = group_wanted(&nic->driver, sample);

	wanted = wanted << 1 | group_wanted(&nic->nicstat, sample);
	for (int i = 0; i < QUEUE_GROUPS; i++)
		wanted = wanted << 1 | group_wanted(&nic->queues.groups[i], sample);
	return wanted;
}

/* A source that cannot be read leaves its own figures missing, so the reader never fails. */
static bool nic_sample(void *state, const struct sample *sample, struct error *error)
{
	struct nic *nic = state;
	struct irq_handlers handlers = { 0 };
	uint64_t wanted = wanted_groups(nic, sample);
	bool queues = group_wanted(&nic->queues.groups[QUEUE_ID], sample);

	(void)error;
	while (wanted && nic->cards.count < nic->driver.table->slot_count) {
		ARRAY_PUSH(nic->interfaces, (struct interface){ 0 });
		ARRAY_PUSH(nic->cards, NULL);
	}
	for (uint32_t slot = 0; slot < nic->cards.count; slot++) {
		if (wanted)
			follow_row(nic, slot);
		else
			forget(nic, slot, true);
		if (!nic->cards.at[slot])
			continue;
		if (wanted & ~nic->wanted_before)
			nic->cards.at[slot]->examine_at = 0;
		note_interest(nic, sample, slot, wanted != nic->wanted_before);
	}
	if (!sample->root->path && (queues || group_wanted(&nic->nicstat, sample)))
		nic_live_begin(&nic->live, sample, nic->cards.at, nic->cards.count, queues);
	for (uint32_t slot = 0; slot < nic->cards.count; slot++)
		if (nic->cards.at[slot])
			put_interface(nic, sample, slot, wanted != nic->wanted_before, &handlers);
	nic->wanted_before = wanted;
	irq_handlers_free(&handlers);
	return true;
}

static void nic_close(void *state)
{
	struct nic *nic = state;

	for (uint32_t slot = 0; slot < nic->cards.count; slot++)
		forget(nic, slot, false);
	free(nic->interfaces.at);
	free(nic->cards.at);
	queue_close(&nic->queues);
	nic_live_free(&nic->live);
	free(nic);
}

struct listing {
	ARRAY(struct card *) cards;
	struct map seen;
};

static void list_card(void *context, const char *name)
{
	struct listing *listing = context;

	if (map_get(&listing->seen, map_text_key(name)) != NONE)
		return;
	struct card *card = mem_zero(1, sizeof(*card));

	card_init(card, name, 0);
	ARRAY_PUSH(listing->cards, card);
	map_put(&listing->seen, map_text_key(name), 0);
}

/* On the live system, procfs has just written down each interface with its index. */
static void list_cards(const struct capture *capture, struct listing *listing)
{
	const struct root written = { .fd = capture->fd, .proc_fd = -1 };

	root_list(&written, "sys/class/net", list_card, listing);
	for (size_t i = 0; i < listing->cards.count; i++)
		listing->cards.at[i]->ifindex =
			netif_sysfs_index(&written, listing->cards.at[i]->name);
	if (!capture->from->path)
		return;
	root_list(capture->from, "ethtool", list_card, listing);
	root_list(capture->from, "netdev", list_card, listing);
	root_list(capture->from, "tc", list_card, listing);
}

static void nic_capture(struct capture *capture)
{
	const struct sample sample = { capture->from, &(struct store){ 0 },
				       &(struct demand){ .freshness = FRESH_EXACT } };
	struct irq_handlers handlers = { 0 };
	struct listing listing = { 0 };
	struct nic_live live;

	nic_live_init(&live);
	list_cards(capture, &listing);
	if (!capture->from->path)
		nic_live_begin(&live, &sample, listing.cards.at, listing.cards.count, true);
	for (size_t i = 0; i < listing.cards.count; i++) {
		struct card *card = listing.cards.at[i];

		identify(&live, capture->from, card);
		read_card(&live, &sample, card, true);
		irqs_match(&handlers, capture->from, card);
		nic_tree_write(capture, card);
		card_free(card);
		free(card);
	}
	free(listing.cards.at);
	map_free(&listing.seen);
	irq_handlers_free(&handlers);
	nic_live_free(&live);
}

const struct reader nic_reader = {
	.name = "nic",
	.help = N_("Interfaces' queues with their interrupts, and their drivers' statistics"),
	.declare = nic_declare,
	.open = nic_open,
	.sample = nic_sample,
	.close = nic_close,
	.capture = nic_capture,
};
