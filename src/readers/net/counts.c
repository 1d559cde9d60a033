#include "readers/net/counts.h"

#include "model/reader.h"
#include "readers/net/drivers.h"

void counts_free(struct counts *counts)
{
	for (int dir = 0; dir < NETIF_DIRS; dir++)
		free(counts->queues[dir].at);
}

void counts_begin(struct counts *counts, int64_t time)
{
	for (int dir = 0; dir < NETIF_DIRS; dir++) {
		counts->had[dir] = counts->queues[dir].count;
		counts->queues[dir].count = 0;
	}
	counts->time = time;
	counts->stale = false;
}

struct queue_counts *counts_add(struct counts *counts, enum netif_dir dir, size_t index)
{
	while (counts->queues[dir].count <= index) {
		struct queue_counts blank = { 0 };

		values_clear(blank.of, NETQUEUE_FIGURES);
		ARRAY_PUSH(counts->queues[dir], blank);
	}
	counts->queues[dir].at[index].listed = true;
	return &counts->queues[dir].at[index];
}

static struct queue_counts *add_figures(struct counts *counts, const struct netqueue *queue)
{
	struct queue_counts *added = counts_add(counts, queue->dir, queue->index);

	for (int i = 0; i < NETQUEUE_FIGURES; i++)
		added->of[i] = queue->of[i] == UINT64_MAX ? MISSING : queue->of[i];
	return added;
}

void counts_take(void *context, const struct netqueue *queue)
{
	if (queue->index < QUEUE_LIMIT)
		add_figures(context, queue);
}

static uint64_t carry(uint64_t old, uint64_t raw)
{
	uint32_t step = (uint32_t)raw - (uint32_t)old;

	return old == MISSING || raw > UINT32_MAX || step > INT32_MAX ? raw : old + step;
}

/* Bytes have 64 bits, so they tell a qdisc that was replaced from one whose counters wrapped. */
void counts_take_class(void *context, const struct netqueue *class)
{
	struct counts *counts = context;
	struct queue_counts old = { 0 };

	if (class->index >= QUEUE_LIMIT)
		return;
	if (class->index < counts->had[class->dir])
		old = counts->queues[class->dir].at[class->index];
	struct queue_counts *now = add_figures(counts, class);

	now->root = class->root;
	now->leaf = class->leaf;
	now->reset = !old.listed || old.root != now->root || old.leaf != now->leaf ||
		     now->of[NETQUEUE_BYTES] < old.of[NETQUEUE_BYTES];
	if (now->reset)
		return;
	now->of[NETQUEUE_PACKETS] = carry(old.of[NETQUEUE_PACKETS], now->of[NETQUEUE_PACKETS]);
	now->of[NETQUEUE_DROPS] = carry(old.of[NETQUEUE_DROPS], now->of[NETQUEUE_DROPS]);
}
