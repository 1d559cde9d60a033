#include "readers/nic/live.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "os/clock.h"

#define EXAMINE_INTERVAL (10 * NS_PER_SEC)
#define DORMANT_INTERVAL (60 * NS_PER_SEC)

enum {
	TRIES = 4,
	/* The first look of a sample costs the most. */
	EXAMINED_TOGETHER = 16,
	/* Most drivers' statistics show a new number of queues. For the rest, the screen asks sysfs
	 * in one sample of this many. */
	SYSFS_SAMPLES = 4,
};

void nic_live_init(struct nic_live *live)
{
	*live = (struct nic_live){ .ethtool.socket = -1 };
	netqueue_init(&live->sockets);
}

void nic_live_free(struct nic_live *live)
{
	if (live->ethtool.socket >= 0)
		close(live->ethtool.socket);
	ethtool_free(&live->ethtool);
	netqueue_close(&live->sockets);
	buf_free(&live->names);
}

/* ethtool goes by name, and the name may have passed to another interface since it was listed. */
static bool still_has_name(const struct nic_live *live, const struct card *card)
{
	return netif_index(live->ethtool.socket, card->name) == card->ifindex;
}

void nic_live_identify(struct nic_live *live, struct card *card)
{
	if (card->identified)
		return;
	if (live->ethtool.socket < 0)
		live->ethtool.socket = netif_open();
	int problem = ethtool_about(&live->ethtool, card->name, &card->about);

	card->identified = problem != ENODEV && still_has_name(live, card);
	if (!card->identified)
		card->about = (struct ethtool_about){ 0 };
}

static bool is_due(const struct card *card, const struct sample *sample)
{
	int64_t grace = card->dormant && card->examine_at ? DORMANT_INTERVAL - EXAMINE_INTERVAL : 0;

	return sample->store->now.boot >= card->examine_at + grace ||
	       sample->demand->freshness == FRESH_EXACT;
}

/* Or had them until the last dump. */
static bool has_qstats(const struct card *card)
{
	const struct counts *qstats = &card->sources[SOURCE_QSTATS];

	return !counts_are_empty(qstats) || qstats->had[NETIF_RX] || qstats->had[NETIF_TX];
}

static bool channels_differ(const struct nic_live *live, const struct card *card,
			    uint32_t now[NETIF_DIRS])
{
	ethtool_channels(&live->ethtool, card->name, now);
	return memcmp(now, card->channels, sizeof(card->channels)) != 0;
}

static bool device_counts_drops(const struct card *card)
{
	for (int dir = 0; dir < NETIF_DIRS; dir++) {
		const struct queue_counts *queue =
			counts_find(&card->sources[SOURCE_QSTATS], dir, 0);

		if (queue && queue->of[NETQUEUE_DROPS] != MISSING)
			return true;
	}
	return false;
}

/* These drivers' counters for the interface are the sums of its queues', made as they are read. */
static bool sums_its_queues(const struct card *card)
{
	return !strcmp(card->about.driver, "virtio_net") || !strcmp(card->about.driver, "ifb");
}

static bool sums_stand_still(const struct sample *sample, const struct card *card)
{
	return card->idle && !card->closely && !is_due(card, sample) && !card->problem &&
	       !card->pace.backed_off && counts_are_empty(&card->sources[SOURCE_MQ]) &&
	       !card->sources[SOURCE_QSTATS].stale && !device_counts_drops(card) &&
	       sums_its_queues(card);
}

/*
 * A qdisc drops packets that the interface never counts, and hardware may bring the interface's
 * counters up to date only every few seconds, so neither is ever at rest.
 */
bool nic_live_is_at_rest(const struct nic_live *live, const struct sample *sample,
			 const struct card *card)
{
	uint32_t channels[NETIF_DIRS];

	if (sums_stand_still(sample, card))
		return true;
	if (is_due(card, sample) || card->problem || !counts_are_empty(&card->sources[SOURCE_MQ]) ||
	    has_qstats(card))
		return false;
	if (!card->list.uses.count)
		return true;
	return card->idle && card_has_flag(card, DRIVER_SOFTWARE) && !card->pace.backed_off &&
	       !(card->closely && channels_differ(live, card, channels));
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

/* Reads the values, and with `names` the names after them. EAGAIN: try again with a new list. */
static int try_list(struct nic_live *live, struct card *card, bool *names)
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
	*names |= problem || card->reshaped || statistics_fell(list, values);
	if (!problem)
		memcpy(list->values.at, values, count * sizeof(*values));
	if (!*names)
		return 0;
	int unnamed = ethtool_names(&live->ethtool, card->name, &live->names);

	if (unnamed)
		return unnamed;
	if (!statistics_set_names(list, &live->names))
		return problem;
	card->reshaped = true;
	return EAGAIN;
}

/*
 * Names and values take a call each, and the names cost far more. Values are believed if there
 * are as many as before, the channels are as before and no queue's count fell. Otherwise they
 * need the same names to be read before them and after.
 */
static int read_list(struct nic_live *live, struct card *card)
{
	uint32_t version = card->list.version;
	bool names = card->examined;
	int problem = EAGAIN;

	for (int try = 0; problem == EAGAIN && try < TRIES; try++)
		problem = try_list(live, card, &names);
	if (problem)
		return problem;
	if (version != card->list.version || card->problem)
		statistics_interpret(&card->list, card->about.driver);
	return still_has_name(live, card) ? 0 : ENODEV;
}

static void read_statistics(struct nic_live *live, const struct sample *sample, struct card *card)
{
	struct counts *counts = &card->sources[SOURCE_ETHTOOL];

	counts->stale = true;
	if (!pace_allows(&card->pace, sample))
		return;
	card->examined |= card->problem || card->pace.backed_off;
	live->cost = 0;
	card->problem = read_list(live, card);
	pace_note(&card->pace, sample, live->cost);
	if (card->problem == EOPNOTSUPP) {
		statistics_set_names(&card->list, &(struct buf){ 0 });
		card->problem = 0;
	}
	if (card->problem)
		return;
	counts_begin(counts, sample_time(sample));
	statistics_count(&card->list, counts, card->reshaped);
}

static void read_classes(struct nic_live *live, const struct sample *sample, struct card *card)
{
	struct counts *counts = &card->sources[SOURCE_MQ];

	counts_begin(counts, 0);
	if (netqueue_dump_classes(&live->sockets, card->ifindex, counts_take_class, counts))
		counts_begin(counts, 0);
	counts->time = sample_time(sample);
}

/* A software driver lists just the queues that it uses, and has no device to look up. */
static bool needs_sysfs(const struct card *card)
{
	return !counts_are_empty(&card->sources[SOURCE_MQ]) ||
	       !counts_are_empty(&card->sources[SOURCE_QSTATS]) ||
	       (card->list.uses.count && !card_has_flag(card, DRIVER_SOFTWARE));
}

static void read_sysfs(const struct nic_live *live, const struct root *root, struct card *card)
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

void nic_live_read(struct nic_live *live, const struct sample *sample, struct card *card,
		   bool whole_list)
{
	card->examined = is_due(card, sample);
	card->dormant |= card->examined;
	card->reshaped = false;
	/* The first wait depends on the index, so that many cards are not all due at once. */
	int64_t phase = (int64_t)(card->ifindex / EXAMINED_TOGETHER % 8) * NS_PER_SEC;

	if (card->examined)
		card->examine_at =
			sample->store->now.boot + EXAMINE_INTERVAL - (card->examine_at ? 0 : phase);
	if (card->examined || !counts_are_empty(&card->sources[SOURCE_MQ]))
		read_classes(live, sample, card);
	if (card->examined || card->problem || card->list.uses.count ||
	    (whole_list && card->list.values.count))
		read_statistics(live, sample, card);
	if (card->examined || card->reshaped || sample->demand->freshness != FRESH_SHOWN ||
	    sample->store->frame % SYSFS_SAMPLES == 0)
		read_sysfs(live, sample->root, card);
}

struct directory {
	struct card *const *cards;
	size_t count;
	struct map by_ifindex; /* made when it is first needed */
};

static struct card *find_card(struct directory *directory, uint64_t ifindex)
{
	bool mapped = directory->by_ifindex.count;

	for (uint32_t i = 0; !mapped && i < directory->count; i++)
		if (directory->cards[i])
			map_put(&directory->by_ifindex, directory->cards[i]->ifindex, i);
	uint32_t found = map_get(&directory->by_ifindex, ifindex);

	return found == NONE ? NULL : directory->cards[found];
}

static void note_change(void *context, uint64_t ifindex)
{
	struct directory *directory = context;
	struct card *card = find_card(directory, ifindex);

	if (card)
		card->examine_at = 0;
	for (size_t i = 0; !ifindex && i < directory->count; i++)
		if (directory->cards[i])
			directory->cards[i]->examine_at = 0;
}

static void take_qstats(void *directory, const struct netqueue *queue)
{
	struct card *card = find_card(directory, queue->ifindex);

	if (card)
		counts_take(&card->sources[SOURCE_QSTATS], queue);
}

static void read_qstats(struct nic_live *live, const struct sample *sample,
			struct directory *directory)
{
	struct card *const *cards = directory->cards;
	bool allowed = pace_allows(&live->qstats_pace, sample);
	int64_t start = sample_time(sample);

	for (size_t i = 0; i < directory->count; i++) {
		if (cards[i] && allowed)
			counts_begin(&cards[i]->sources[SOURCE_QSTATS], start);
		else if (cards[i])
			cards[i]->sources[SOURCE_QSTATS].stale = true;
	}
	if (!allowed)
		return;
	int problem = netqueue_dump_qstats(&live->sockets, take_qstats, directory);
	int64_t end = sample_time(sample);

	pace_note(&live->qstats_pace, sample, end - start);
	/* After a failure, half of an interface's queues would pass for all of them. */
	for (size_t i = 0; directory->by_ifindex.count && i < directory->count; i++) {
		struct counts *counts = cards[i] ? &cards[i]->sources[SOURCE_QSTATS] : NULL;

		if (counts && problem)
			counts->queues[NETIF_RX].count = counts->queues[NETIF_TX].count = 0;
		else if (counts)
			counts->time = end;
	}
}

/* A driver can only come to have qstats by a change that makes its card due. */
static bool needs_qstats(const struct directory *directory, const struct sample *sample)
{
	for (size_t i = 0; i < directory->count; i++) {
		const struct card *card = directory->cards[i];

		if (card &&
		    (is_due(card, sample) || (has_qstats(card) && !sums_stand_still(sample, card))))
			return true;
	}
	return false;
}

void nic_live_begin(struct nic_live *live, const struct sample *sample, struct card *const *cards,
		    size_t count, bool qstats)
{
	struct directory directory = { .cards = cards, .count = count };

	netqueue_watch(&live->sockets, note_change, &directory);
	if (qstats && needs_qstats(&directory, sample))
		read_qstats(live, sample, &directory);
	map_free(&directory.by_ifindex);
}
