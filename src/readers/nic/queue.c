#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/scan.h"
#include "model/total.h"
#include "readers/nic/queue_fields.h"

/* A qdisc drops other packets than a driver does, so its count is a figure of its own. */
enum { QDISC_DROPS = NETQUEUE_FIGURES, FIGURES };

struct merged {
	uint64_t of[FIGURES];
	uint8_t from[FIGURES]; /* SOURCE_COUNT for a figure that no source has */
	uint8_t sources;       /* a bit for each that was of use */
};

struct queue_row {
	uint32_t slot; /* NONE in a gap in the numbering */
	uint32_t irq;
	struct merged last;
};

/* One direction of one interface, over this interval. */
struct sums {
	struct total packets, bytes;
	uint64_t rows, most;
	bool lost; /* a queue has gone, and what it carried since the last sample with it */
};

static const char *const source_names[1 << SOURCE_COUNT] = {
	NULL, "qstats",    "ethtool",    "qstats+ethtool",
	"mq", "qstats+mq", "ethtool+mq", "qstats+ethtool+mq",
};

/* Returns a bit for each source whose counts do not continue. */
static unsigned merge(const struct card *card, enum netif_dir dir, size_t index, struct merged *out)
{
	unsigned reset = 0;

	values_clear(out->of, FIGURES);
	memset(out->from, SOURCE_COUNT, sizeof(out->from));
	out->sources = 0;
	for (int source = 0; source < SOURCE_COUNT; source++) {
		const struct counts *counts = &card->sources[source];
		const struct queue_counts *queue = counts_find(counts, dir, index);

		if (!queue)
			continue;
		reset |= (unsigned)queue->reset << source;
		for (int i = 0; i < NETQUEUE_FIGURES; i++) {
			int figure = source == SOURCE_MQ && i == NETQUEUE_DROPS ? QDISC_DROPS : i;

			if (queue->of[i] == MISSING || out->from[figure] != SOURCE_COUNT)
				continue;
			out->of[figure] = counts->stale ? MISSING : queue->of[i];
			out->from[figure] = (uint8_t)source;
			out->sources |= 1U << source;
		}
	}
	if (!out->sources && counts_find(&card->sources[SOURCE_ETHTOOL], dir, index))
		out->sources = 1U << SOURCE_ETHTOOL;
	return reset;
}

static void restart_field(const struct group *group, uint32_t slot, uint32_t field)
{
	table_set_number(group->table, slot, group->first_field + field,
			 group_number(group, slot, field), false);
}

/* When the source of the first figure, or else of the second, was read. */
static int64_t time_of(const struct queue_pass *pass, const struct merged *now, int first,
		       int second)
{
	uint8_t source = now->from[now->from[first] == SOURCE_COUNT ? second : first];

	return source == SOURCE_COUNT ? pass->sample->store->now.boot
				      : pass->card->sources[source].time;
}

static uint64_t sum_of_drops(const struct merged *now)
{
	if (now->from[NETQUEUE_DROPS] == SOURCE_COUNT)
		return now->of[QDISC_DROPS];
	if (now->from[QDISC_DROPS] == SOURCE_COUNT || now->of[NETQUEUE_DROPS] == MISSING)
		return now->of[NETQUEUE_DROPS];
	return now->of[NETQUEUE_DROPS] + now->of[QDISC_DROPS];
}

/* `broken` has a bit for each figure that does not continue the one before. */
static void put_figures(const struct queue_pass *pass, uint32_t slot, const struct merged *now,
			unsigned broken)
{
	static const struct {
		uint8_t figure, group, field;
	} counters[] = {
		{ NETQUEUE_PACKETS, QUEUE_TRAFFIC, TRAFFIC_PACKETS },
		{ NETQUEUE_BYTES, QUEUE_TRAFFIC, TRAFFIC_BYTES },
		{ NETQUEUE_STOPS, QUEUE_TROUBLE, TROUBLE_STOPS },
		{ NETQUEUE_DROPS, QUEUE_TROUBLE, TROUBLE_DRIVER_DROPS },
		{ NETQUEUE_DROPS, QUEUE_TROUBLE, TROUBLE_DROPS },
		{ QDISC_DROPS, QUEUE_TROUBLE, TROUBLE_QDISC_DROPS },
		{ QDISC_DROPS, QUEUE_TROUBLE, TROUBLE_DROPS },
	};
	const struct group *groups = pass->queues->groups;
	const uint64_t trouble[TROUBLE_FIELDS] = {
		[TROUBLE_DROPS] = sum_of_drops(now),
		[TROUBLE_DRIVER_DROPS] = now->of[NETQUEUE_DROPS],
		[TROUBLE_QDISC_DROPS] = now->of[QDISC_DROPS],
		[TROUBLE_STOPS] = now->of[NETQUEUE_STOPS],
		[TROUBLE_BACKLOG] = now->of[NETQUEUE_BACKLOG],
		[TROUBLE_BACKLOG_BYTES] = now->of[NETQUEUE_BACKLOG_BYTES],
	};

	group_put(&groups[QUEUE_TRAFFIC], slot,
		  time_of(pass, now, NETQUEUE_PACKETS, NETQUEUE_BYTES),
		  (uint64_t[]){ now->of[NETQUEUE_PACKETS], now->of[NETQUEUE_BYTES] });
	group_put(&groups[QUEUE_TROUBLE], slot, time_of(pass, now, QDISC_DROPS, NETQUEUE_DROPS),
		  trouble);
	for (size_t i = 0; broken && i < COUNT_OF(counters); i++)
		if (broken >> counters[i].figure & 1)
			restart_field(&groups[counters[i].group], slot, counters[i].field);
}

static void put_identity(const struct queue_pass *pass, uint32_t slot, enum netif_dir dir,
			 size_t index)
{
	const struct group *id = &pass->queues->groups[QUEUE_ID];
	struct buf *key = &pass->queues->text;

	buf_truncate(key, 0);
	buf_printf(key, "%s/%s%zu", pass->card->name, netif_dir_names[dir], index);
	group_put(id, slot, 0, (uint64_t[ID_FIELDS]){ [ID_INDEX] = index });
	group_put_text(id, slot, ID_KEY, key->data);
	group_put_text(id, slot, ID_NET, pass->card->name);
	group_put_text(id, slot, ID_DIR, netif_dir_names[dir]);
}

static unsigned find_broken(const struct merged *last, const struct merged *now, unsigned reset)
{
	unsigned broken = 0;

	for (int i = 0; i < FIGURES; i++)
		if (last->from[i] != now->from[i] || reset >> now->from[i] & 1)
			broken |= 1U << i;
	/* A fall in one kind of drops could hide behind a rise in the other. */
	for (int i = NETQUEUE_DROPS; i < FIGURES; i += QDISC_DROPS - NETQUEUE_DROPS)
		if (last->of[i] != MISSING && now->of[i] < last->of[i])
			broken |= 1U << i;
	return broken;
}

static void remove_row(struct table *table, struct queue_row *row, struct sums *sums)
{
	if (row->slot == NONE)
		return;
	sums->lost |= row->last.of[NETQUEUE_PACKETS] || row->last.of[NETQUEUE_BYTES];
	table_remove(table, row->slot);
	row->slot = NONE;
}

static void put_row(const struct queue_pass *pass, enum netif_dir dir, size_t index,
		    struct sums *sums)
{
	const struct group *groups = pass->queues->groups;
	struct table *table = groups[QUEUE_ID].table;
	struct queue_row *row = &pass->rows->ways[dir].rows.at[index];
	struct merged now;
	unsigned reset = merge(pass->card, dir, index, &now);
	bool born = row->slot == NONE, refresh = born || pass->refresh;

	if (!now.sources) {
		remove_row(table, row, sums);
		return;
	}
	if (born)
		*row = (struct queue_row){ row_add(table, BORN_UNSEEN), NONE, now };
	if (refresh)
		put_identity(pass, row->slot, dir, index);
	if (refresh || now.sources != row->last.sources)
		group_put_text(&groups[QUEUE_ID], row->slot, ID_SOURCE, source_names[now.sources]);
	if (refresh || reset || memcmp(now.of, row->last.of, sizeof(now.of)) != 0 ||
	    memcmp(now.from, row->last.from, sizeof(now.from)) != 0)
		put_figures(pass, row->slot, &now, find_broken(&row->last, &now, reset));
	else
		row_confirm(table, row->slot,
			    time_of(pass, &now, NETQUEUE_PACKETS, NETQUEUE_BYTES));
	row->last = now;

	uint64_t gained =
		total_add(&sums->packets, &groups[QUEUE_TRAFFIC], row->slot, TRAFFIC_PACKETS, 0);

	total_add(&sums->bytes, &groups[QUEUE_TRAFFIC], row->slot, TRAFFIC_BYTES, 0);
	sums->most = MAX(sums->most, gained);
	sums->rows++;
}

#define for_each_row(row, pass, dir) \
	for (size_t at_ = 0; at_ < (pass)->rows->ways[dir].rows.count; at_++) \
		for (struct queue_row * (row) = &(pass)->rows->ways[dir].rows.at[at_]; \
		     (row) && (row)->slot != NONE; (row) = NULL)

static void put_rows(const struct queue_pass *pass, enum netif_dir dir, size_t count,
		     struct sums *sums)
{
	struct queue_rows *rows = pass->rows;

	for (; rows->ways[dir].rows.count > count; rows->ways[dir].rows.count--)
		remove_row(pass->queues->groups[QUEUE_ID].table,
			   &rows->ways[dir].rows.at[rows->ways[dir].rows.count - 1], sums);
	while (rows->ways[dir].rows.count < count)
		ARRAY_PUSH(rows->ways[dir].rows, (struct queue_row){ .slot = NONE });
	for (size_t index = 0; index < count; index++)
		put_row(pass, dir, index, sums);
}

/*
 * A veth's queues count nothing unless GRO or XDP is on, and a rate of zero would then be false.
 * They are read after the interface, so they may have counted these packets a sample ago.
 */
static void check_bypass(const struct queue_pass *pass, struct sums *sums)
{
	struct queue_rows *rows = pass->rows;
	uint64_t arrived = 0;

	table_delta(pass->queues->groups[QUEUE_NET].table, pass->net_slot,
		    pass->queues->net_received, 0, &arrived);
	bool missed = arrived && !sums->packets.gained && !rows->gained &&
		      sums->packets.parts_with_delta == sums->rows &&
		      card_has_flag(pass->card, DRIVER_MAY_BYPASS);

	rows->gained = sums->packets.gained ||
		       (sums->packets.sum && sums->packets.parts_with_delta < sums->rows);
	rows->bypassed = missed || (rows->bypassed && !sums->packets.gained);
	if (!missed)
		return;
	for_each_row(row, pass, NETIF_RX)
		group_restart(&pass->queues->groups[QUEUE_TRAFFIC], row->slot);
	sums->lost = true;
}

static bool is_whole(const struct sums *sums, const struct total *total)
{
	return !sums->lost && total->parts_with_delta == sums->rows;
}

static void put_shares(const struct queue_pass *pass, enum netif_dir dir, enum queue_group which,
		       uint64_t total, bool whole)
{
	const struct group *group = &pass->queues->groups[which];

	if (!group_wanted(group, pass->sample))
		return;
	for_each_row(row, pass, dir)
	{
		group_put(group, row->slot, pass->sample->store->now.boot, &total);
		if (!whole)
			group_restart(group, row->slot);
	}
}

static void put_totals(const struct queue_pass *pass, enum netif_dir dir, const struct sums *sums)
{
	struct queue_rows *rows = pass->rows;

	if (!rows->ways[dir].counting)
		rows->ways[dir].packets = rows->ways[dir].bytes = MISSING;
	rows->ways[dir].counting = true;
	rows->ways[dir].packets = total_next(&sums->packets, rows->ways[dir].packets);
	rows->ways[dir].bytes = total_next(&sums->bytes, rows->ways[dir].bytes);
	rows->ways[dir].peak += sums->most;
	put_shares(pass, dir, QUEUE_SHARE, rows->ways[dir].packets, is_whole(sums, &sums->packets));
	put_shares(pass, dir, QUEUE_BYTE_SHARE, rows->ways[dir].bytes,
		   is_whole(sums, &sums->bytes));
}

static void put_irq(const struct queue_pass *pass, struct queue_row *row, uint32_t irq)
{
	const struct group *group = &pass->queues->groups[QUEUE_IRQ];
	struct buf *text = &pass->queues->text;
	char number[16];

	row->irq = irq;
	if (irq == NONE) {
		group_fail(group, row->slot, EOPNOTSUPP);
		return;
	}
	snprintf(number, sizeof(number), "%u", irq);
	int problem =
		root_read(pass->sample->root, PATH_OF("proc/irq/%u/smp_affinity_list", irq), text);
	const char *cpus = problem ? "" : scan_trim(text->data);

	group_put(group, row->slot, 0, NULL);
	group_put_text(group, row->slot, IRQ_NUMBER, number);
	group_put_text(group, row->slot, IRQ_CPUS,
		       *cpus && !cpus[strspn(cpus, "0123456789,-")] ? cpus : NULL);
}

static void put_irqs(const struct queue_pass *pass, enum netif_dir dir)
{
	const struct group *group = &pass->queues->groups[QUEUE_IRQ];
	bool report = pass->sample->demand->freshness != FRESH_SHOWN;

	if (!group_wanted(group, pass->sample))
		return;
	for_each_row(row, pass, dir)
	{
		uint32_t irq =
			card_irq(pass->card, dir, (size_t)(row - pass->rows->ways[dir].rows.at));

		if (pass->card->examined || irq != row->irq ||
		    table_status(group->table, row->slot, group->index) == STATUS_UNASKED ||
		    (irq != NONE &&
		     (report || row_is_shown(pass->sample, group->table, row->slot))))
			put_irq(pass, row, irq);
	}
}

static const char *note_for(const struct queue_pass *pass, bool has_rows)
{
	const struct root *root = pass->sample->root;
	struct buf *text = &pass->queues->text;

	if (pass->card->problem) {
		buf_truncate(text, 0);
		buf_printf(text, _("cannot read the driver's statistics: %s"),
			   strerror(pass->card->problem));
		return text->data;
	}
	if (!has_rows && root->path && root->real_proc)
		return _("no queue counters: a mounted host's are out of reach");
	if (!has_rows)
		return _("no queue counters from its driver, and no mq qdisc");
	if (pass->slow)
		return _("the driver is slow to answer, so it is read only now and then");
	return pass->rows->bypassed ? _("receive queues count only with GRO or XDP on") : NULL;
}

static void put_net(const struct queue_pass *pass, const struct sums *sums)
{
	const struct group *group = &pass->queues->groups[QUEUE_NET];
	uint64_t values[NET_NOTE];

	if (!group_wanted(group, pass->sample))
		return;
	for (int dir = 0; dir < NETIF_DIRS; dir++) {
		uint64_t packets = pass->rows->ways[dir].packets;

		values[NET_QUEUES + dir] = sums[dir].rows ? sums[dir].rows : MISSING;
		values[NET_PACKETS + dir] = packets;
		values[NET_PEAK + dir] = packets == MISSING ? MISSING : pass->rows->ways[dir].peak;
	}
	group_put(group, pass->net_slot, pass->sample->store->now.boot, values);
	for (int dir = 0; dir < NETIF_DIRS; dir++) {
		if (is_whole(&sums[dir], &sums[dir].packets))
			continue;
		restart_field(group, pass->net_slot, NET_PACKETS + dir);
		restart_field(group, pass->net_slot, NET_PEAK + dir);
	}
	group_put_text(group, pass->net_slot, NET_NOTE,
		       note_for(pass, sums[NETIF_RX].rows || sums[NETIF_TX].rows));
}

void queue_put(const struct queue_pass *pass)
{
	struct sums sums[NETIF_DIRS] = { 0 };
	size_t counts[NETIF_DIRS];

	card_count_queues(pass->card, counts);
	for (int dir = 0; dir < NETIF_DIRS; dir++) {
		put_rows(pass, dir, counts[dir], &sums[dir]);
		if (dir == NETIF_RX)
			check_bypass(pass, &sums[dir]);
		put_totals(pass, dir, &sums[dir]);
		put_irqs(pass, dir);
	}
	put_net(pass, sums);
}

void queue_confirm(const struct queue_pass *pass)
{
	const struct group *groups = pass->queues->groups;
	int64_t time = pass->sample->store->now.boot;

	for (int dir = 0; dir < NETIF_DIRS; dir++)
		for_each_row(row, pass, dir) row_confirm(groups[QUEUE_ID].table, row->slot, time);
	row_confirm(groups[QUEUE_NET].table, pass->net_slot, time);
	pass->rows->gained = false;
}

void queue_drop(const struct queue_table *queues, struct queue_rows *rows)
{
	for (int dir = 0; dir < NETIF_DIRS; dir++) {
		for (size_t i = 0; queues && i < rows->ways[dir].rows.count; i++)
			remove_row(queues->groups[QUEUE_ID].table, &rows->ways[dir].rows.at[i],
				   &(struct sums){ 0 });
		free(rows->ways[dir].rows.at);
	}
	*rows = (struct queue_rows){ 0 };
}
