#include "readers/net/live.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "os/clock.h"

enum { TRIES = 4 };

void nic_live_init(struct nic_live *live)
{
	*live = (struct nic_live){ .ethtool.socket = -1 };
	netqueue_init(&live->sockets);
	pthread_mutex_init(&live->lock, NULL);
}

static void release(void *data)
{
	struct nic_live *live = data;

	for (size_t i = 0; i < live->cards.count; i++)
		card_free(live->cards.at[i]);
	free(live->cards.at);
	if (live->ethtool.socket >= 0)
		close(live->ethtool.socket);
	ethtool_free(&live->ethtool);
	netqueue_close(&live->sockets);
	buf_free(&live->names);
	pthread_mutex_destroy(&live->lock);
}

void nic_live_begin(struct nic_live *live, const struct sample *sample, bool queues_wanted)
{
	if (live->ethtool.socket < 0)
		live->ethtool.socket = netif_open();
	live->taken = 0;
	live->queues_wanted = queues_wanted;
	live->exact = sample->demand->freshness == FRESH_EXACT;
	live->interval = sample->store->interval;
	live->fixed_time = sample->root->real_proc ? -1 : sample_time(sample);
}

static int64_t read_time(const struct nic_live *live)
{
	return live->fixed_time < 0 ? clock_boot() : live->fixed_time;
}

static bool may_read(const struct nic_live *live, struct pace *pace)
{
	if (live->exact)
		*pace = (struct pace){ 0 };
	return pace_allows(pace);
}

/* ethtool goes by name, and the name may have passed to another interface since it was listed. */
static bool still_has_name(const struct nic_live *live, const struct card *card)
{
	return netif_index(live->ethtool.socket, card->name) == card->ifindex;
}

static void identify(struct nic_live *live, struct card *card)
{
	int problem = ethtool_about(&live->ethtool, card->name, &card->about);

	card->identified = problem != ENODEV && still_has_name(live, card);
	if (!card->identified)
		card->about = (struct ethtool_about){ 0 };
}

static bool channels_differ(const struct nic_live *live, const struct card *card,
			    uint32_t now[NETIF_DIRS])
{
	ethtool_channels(&live->ethtool, card->name, now);
	return memcmp(now, card->channels, sizeof(card->channels)) != 0;
}

/* Once a read was slow, a cheap call goes first, to take any wait for the kernel's lock. */
static int time_values(struct nic_live *live, const struct card *card, const uint64_t **values)
{
	if (pace_is_suspect(&card->pace))
		ethtool_channels(&live->ethtool, card->name, (uint32_t[NETIF_DIRS]){ 0 });
	int64_t start = clock_boot();
	int problem = ethtool_values(&live->ethtool, card->name, card->list.values.count, values);

	live->cost = clock_boot() - start;
	return problem;
}

/* Reads the values, and the names after them. EAGAIN: try again with a new list. */
static int try_list(struct nic_live *live, struct card *card)
{
	struct statistics *list = &card->list;
	const uint64_t *values = NULL;
	size_t count = list->values.count;
	uint32_t channels[NETIF_DIRS];
	int problem = count ? time_values(live, card, &values) : EAGAIN;

	if (problem && problem != EAGAIN)
		return problem;
	card->reshaped |= channels_differ(live, card, channels);
	memcpy(card->channels, channels, sizeof(channels));
	if (!problem)
		memcpy(list->values.at, values, count * sizeof(*values));
	int unnamed = ethtool_names(&live->ethtool, card->name, &live->names);

	if (unnamed)
		return unnamed;
	if (!statistics_set_names(list, &live->names))
		return problem;
	card->reshaped = true;
	return EAGAIN;
}

/* Names and values take a call each, so values count only between two reads of the same names. */
static int read_list(struct nic_live *live, struct card *card)
{
	uint32_t version = card->list.version;
	int problem = EAGAIN;

	for (int try = 0; problem == EAGAIN && try < TRIES; try++)
		problem = try_list(live, card);
	if (problem)
		return problem;
	if (version != card->list.version || card->problem)
		statistics_interpret(&card->list, card->about.driver);
	return still_has_name(live, card) ? 0 : ENODEV;
}

static void read_statistics(struct nic_live *live, struct card *card)
{
	struct counts *counts = &card->sources[SOURCE_ETHTOOL];

	counts->stale = true;
	if (!may_read(live, &card->pace))
		return;
	card->examined |= card->problem || card->pace.backed_off;
	live->cost = 0;
	card->problem = read_list(live, card);
	pace_note(&card->pace, live->cost, live->interval);
	if (card->problem == EOPNOTSUPP) {
		statistics_set_names(&card->list, &(struct buf){ 0 });
		card->problem = 0;
	}
	if (card->problem)
		return;
	counts_begin(counts, read_time(live));
	statistics_count(&card->list, counts, card->reshaped);
}

static void read_classes(struct nic_live *live, struct card *card)
{
	struct counts *counts = &card->sources[SOURCE_MQ];

	counts_begin(counts, 0);
	if (netqueue_dump_classes(&live->sockets, card->ifindex, counts_take_class, counts))
		counts_begin(counts, 0);
	counts->time = read_time(live);
}

static void read_card(struct nic_live *live, struct card *card)
{
	if (card->examined || !counts_are_empty(&card->sources[SOURCE_MQ]))
		read_classes(live, card);
	if (card->examined || card->problem || statistics_are_of_use(&card->list) ||
	    (card->plan == PLAN_WHOLE_LIST && card->list.values.count))
		read_statistics(live, card);
	card->slow = (card->pace.backed_off && card->list.uses.count) ||
		     (live->qstats_pace.backed_off &&
		      counts_are_expected(&card->sources[SOURCE_QSTATS]));
}

/* A source that answers for all interfaces at once. */
struct dump {
	struct counts *(*counts_of)(struct card *card);
	int (*run)(struct netqueue_sockets *sockets, netqueue_visitor *visit, void *context);
	netqueue_visitor *take; /* given a card's counts */
	enum card_plan least_plan;
};

static struct counts *qstats_of(struct card *card)
{
	return &card->sources[SOURCE_QSTATS];
}

static struct counts *qdisc_of(struct card *card)
{
	return &card->qdisc;
}

static const struct dump qstats_dump = { qstats_of, netqueue_dump_qstats, counts_take,
					 PLAN_QUEUES };
static const struct dump qdiscs_dump = { qdisc_of, netqueue_dump_roots, counts_take_class,
					 PLAN_QDISC };

/* The cards that a dump is for. */
struct directory {
	const struct dump *dump;
	ARRAY(struct counts *) counts;
	struct map by_ifindex;
};

static void deliver(void *context, const struct netqueue *queue)
{
	const struct directory *directory = context;
	uint32_t found = map_get(&directory->by_ifindex, queue->ifindex);

	if (found != NONE)
		directory->dump->take(directory->counts.at[found], queue);
}

static void run_dump(struct nic_live *live, struct directory *directory, struct pace *pace)
{
	for (size_t i = 0; i < directory->counts.count; i++)
		counts_begin(directory->counts.at[i], 0);
	int64_t start = read_time(live);
	int problem = directory->dump->run(&live->sockets, deliver, directory);
	int64_t end = read_time(live);

	pace_note(pace, end - start, live->interval);
	for (size_t i = 0; i < directory->counts.count; i++) {
		struct counts *counts = directory->counts.at[i];

		counts->time = end;
		/* Half of an interface's queues would pass for all of them. */
		if (problem)
			counts->queues[NETIF_RX].count = counts->queues[NETIF_TX].count = 0;
	}
}

/* A card can only come to have such counts by a change that has it examined. */
static void read_dump(struct nic_live *live, const struct dump *dump, struct pace *pace)
{
	struct directory directory = { .dump = dump };

	for (size_t i = 0; i < live->cards.count; i++) {
		struct card *card = live->cards.at[i];
		struct counts *counts = dump->counts_of(card);
		bool may_have_any = card->examined || counts_are_expected(counts);

		if (card->plan < dump->least_plan || !may_have_any)
			continue;
		counts->stale = true;
		map_put(&directory.by_ifindex, card->ifindex, (uint32_t)directory.counts.count);
		ARRAY_PUSH(directory.counts, counts); /* NOLINT(bugprone-sizeof-expression) */
	}
	if (directory.counts.count && may_read(live, pace))
		run_dump(live, &directory, pace);
	free(directory.counts.at);
	map_free(&directory.by_ifindex);
}

static struct card *take_next(struct nic_live *live)
{
	pthread_mutex_lock(&live->lock);
	struct card *card = live->taken < live->cards.count ? live->cards.at[live->taken++] : NULL;

	live->in_hand = card;
	pthread_mutex_unlock(&live->lock);
	return card;
}

struct card *nic_live_recall(struct nic_live *live,
			     void (*visit)(void *, struct card *, bool filled), void *context)
{
	pthread_mutex_lock(&live->lock);
	struct card *hung = live->in_hand;

	if (hung) {
		for (size_t i = 0; i < live->cards.count; i++)
			if (live->cards.at[i] != hung)
				visit(context, live->cards.at[i], i < live->taken);
		live->cards.at[0] = hung;
		live->cards.count = live->taken = 1;
	}
	pthread_mutex_unlock(&live->lock);
	return hung;
}

static void work(void *data)
{
	struct nic_live *live = data;
	uint32_t channels[NETIF_DIRS];

	if (live->queues_wanted) {
		read_dump(live, &qstats_dump, &live->qstats_pace);
		read_dump(live, &qdiscs_dump, &live->qdiscs_pace);
	}
	for (struct card *card; (card = take_next(live));) {
		card->reshaped = false;
		if (!card->identified)
			identify(live, card);
		if (card->plan == PLAN_CHANNELS && channels_differ(live, card, channels))
			card->plan = PLAN_QUEUES;
		if (card->plan >= PLAN_QUEUES)
			read_card(live, card);
	}
}

const struct slow_kind nic_live_kind = { N_("network drivers"), sizeof(struct nic_live), work,
					 release };

/* A software driver lists just the queues that it uses, and has no device to look up. */
static bool needs_sysfs(const struct card *card)
{
	return !counts_are_empty(&card->sources[SOURCE_MQ]) ||
	       !counts_are_empty(&card->sources[SOURCE_QSTATS]) ||
	       (card->list.uses.count && !card_has_flag(card, DRIVER_SOFTWARE));
}

void nic_live_finish(const struct nic_live *live, const struct root *root, struct card *card)
{
	bool needed = needs_sysfs(card);
	uint64_t mark = needed ? netif_queues_mark(root, card->name) : 0;

	card->examined |= card->reshaped || mark != card->queues_mark;
	card->queues_mark = mark;
	if (!card->examined)
		return;
	card->in_sysfs =
		needed && netif_in_sysfs(root, live->ethtool.socket, card->name, card->ifindex);
	card->in_use[NETIF_RX] = card->in_use[NETIF_TX] = 0;
	if (card->in_sysfs)
		netif_count_queues(root, card->name, card->in_use);
}
