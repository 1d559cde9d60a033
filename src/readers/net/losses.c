#include "readers/net/losses.h"

#include <errno.h>

#include "readers/net/queue_fields.h"

/* The group has the drops, and may go on with the backlog. */
static void put_qdisc(const struct queue_pass *pass, const struct group_ref *group,
		      enum netif_dir dir)
{
	const struct root *root = pass->sample->root;
	const struct counts *source = &pass->card->qdisc;
	const struct queue_counts *qdisc = counts_find(source, dir, 0);

	if (root->path && root->real_proc) {
		group_fail(group, pass->net_slot, EOPNOTSUPP);
	} else if (!qdisc || source->stale) {
		group_put(group, pass->net_slot, source->time, (uint64_t[]){ MISSING, MISSING });
	} else {
		group_put(group, pass->net_slot, source->time,
			  (uint64_t[]){ qdisc->of[NETQUEUE_DROPS], qdisc->of[NETQUEUE_BACKLOG] });
		if (qdisc->reset)
			group_restart(group, pass->net_slot);
	}
}

static void put_card(const struct queue_pass *pass, const struct group_ref *group)
{
	const struct counts *source = &pass->card->sources[SOURCE_ETHTOOL];
	struct statistics *list = &pass->card->list;
	bool known = list->losses.count && !source->stale, continues = true;
	uint64_t values[CARD_FIELDS] = { [CARD_DROPS] = known ? 0 : MISSING }, most = 0;
	const char *cause = NULL;

	for (size_t i = 0; known && i < list->losses.count; i++) {
		struct statistic_loss *loss = &list->losses.at[i];
		uint64_t value = list->values.at[loss->statistic];

		values[CARD_DROPS] += value;
		if (loss->last == MISSING || value < loss->last) {
			continues = false;
		} else if (value - loss->last > most) {
			most = value - loss->last;
			cause = loss->name;
		}
		loss->last = value;
	}
	group_put(group, pass->net_slot, source->time, values);
	group_put_text(group, pass->net_slot, CARD_CAUSE, cause);
	if (!continues)
		group_restart(group, pass->net_slot);
}

void losses_put(const struct queue_pass *pass)
{
	const struct group_ref *groups = pass->queues->groups;

	if (group_wanted(&groups[QUEUE_NET_QDISC], pass->sample))
		put_qdisc(pass, &groups[QUEUE_NET_QDISC], NETIF_TX);
	if (group_wanted(&groups[QUEUE_NET_FILTER], pass->sample))
		put_qdisc(pass, &groups[QUEUE_NET_FILTER], NETIF_RX);
	if (group_wanted(&groups[QUEUE_NET_CARD], pass->sample))
		put_card(pass, &groups[QUEUE_NET_CARD]);
}
