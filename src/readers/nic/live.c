#include "readers/nic/live.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define EXAMINE_INTERVAL (10 * NS_PER_SEC)

enum { TRIES = 4 };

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

bool nic_live_is_due(const struct card *card, const struct sample *sample)
{
	return sample->store->now.boot >= card->examine_at ||
	       sample->demand->freshness == FRESH_EXACT;
}

static bool channels_changed(const struct nic_live *live, struct card *card)
{
	uint32_t before[NETIF_DIRS] = { card->channels[NETIF_RX], card->channels[NETIF_TX] };

	ethtool_channels(&live->ethtool, card->name, card->channels);
	return memcmp(before, card->channels, sizeof(before)) != 0;
}

/*
 * Names and values take a call each, and the names cost far more. Values are believed if there
 * are as many as before, the channels are as before and no queue's count fell. Otherwise they
 * need the same names to be read before them and after.
 */
static int read_list(struct nic_live *live, struct card *card)
{
	struct statistics *list = &card->list;
	bool doubt = card->examined, named = false;

	for (int try = 0; try < TRIES; try++) {
		const uint64_t *values = NULL;
		size_t count = list->values.count;
		int problem =
			count ? ethtool_values(&live->ethtool, card->name, count, &values) : EAGAIN;

		if (problem && problem != EAGAIN)
			return problem;
		card->reshaped |= channels_changed(live, card);
		doubt |= problem || card->reshaped || statistics_fell(list, values);
		if (!problem)
			memcpy(list->values.at, values, count * sizeof(*values));
		int unnamed = doubt ? ethtool_names(&live->ethtool, card->name, &live->names) : 0;

		if (unnamed && unnamed != EAGAIN)
			return unnamed;
		if (!unnamed && doubt && statistics_set_names(list, &live->names))
			card->reshaped = named = true;
		else if (!unnamed && !problem)
			break;
		if (try == TRIES - 1)
			return EAGAIN;
	}
	if (named || card->problem)
		statistics_interpret(list, card->about.driver);
	return still_has_name(live, card) ? 0 : ENODEV;
}

static void read_statistics(struct nic_live *live, const struct sample *sample, struct card *card)
{
	struct counts *counts = &card->sources[SOURCE_ETHTOOL];
	int64_t start = sample_time(sample);
	bool failed_before = card->problem;

	counts->stale = true;
	if (!pace_allows(&card->pace, sample))
		return;
	card->examined |= failed_before || card->pace.backed_off;
	card->problem = read_list(live, card);
	pace_note(&card->pace, sample, start);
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
		   unsigned needs)
{
	card->examined = nic_live_is_due(card, sample);
	card->reshaped = false;
	/* The first wait depends on the index, so that many cards are not all due at once. */
	if (card->examined)
		card->examine_at =
			sample->store->now.boot + EXAMINE_INTERVAL -
			(card->examine_at ? 0 : (int64_t)(card->ifindex % 8) * NS_PER_SEC);
	if (needs & NEED_MQ || card->examined || !counts_are_empty(&card->sources[SOURCE_MQ]))
		read_classes(live, sample, card);
	if (card->examined || card->problem || card->list.uses.count ||
	    (needs & NEED_LIST && card->list.values.count))
		read_statistics(live, sample, card);
	read_sysfs(live, sample->root, card);
}

struct qstats_pass {
	struct card *const *cards;
	size_t count;
	struct map by_ifindex; /* made when the first queue comes */
};

static void take_qstats(void *context, const struct netqueue *queue)
{
	struct qstats_pass *pass = context;
	bool mapped = pass->by_ifindex.count;

	for (uint32_t i = 0; !mapped && i < pass->count; i++)
		if (pass->cards[i])
			map_put(&pass->by_ifindex, pass->cards[i]->ifindex, i);
	uint32_t found = map_get(&pass->by_ifindex, queue->ifindex);

	if (found != NONE)
		counts_take(&pass->cards[found]->sources[SOURCE_QSTATS], queue);
}

void nic_live_read_qstats(struct nic_live *live, const struct sample *sample,
			  struct card *const *cards, size_t count)
{
	struct qstats_pass pass = { .cards = cards, .count = count };
	bool allowed = pace_allows(&live->qstats_pace, sample);
	int64_t start = sample_time(sample);

	for (size_t i = 0; i < count; i++) {
		if (cards[i] && allowed)
			counts_begin(&cards[i]->sources[SOURCE_QSTATS], start);
		else if (cards[i])
			cards[i]->sources[SOURCE_QSTATS].stale = true;
	}
	if (!allowed)
		return;
	int problem = netqueue_dump_qstats(&live->sockets, take_qstats, &pass);
	int64_t end = sample_time(sample);

	pace_note(&live->qstats_pace, sample, start);
	/* Half of an interface's queues would pass for all of them. */
	for (size_t i = 0; pass.by_ifindex.count && i < count; i++) {
		if (cards[i] && problem)
			counts_begin(&cards[i]->sources[SOURCE_QSTATS], end);
		else if (cards[i])
			cards[i]->sources[SOURCE_QSTATS].time = end;
	}
	map_free(&pass.by_ifindex);
}
