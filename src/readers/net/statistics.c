#include "readers/net/statistics.h"

#include <string.h>

#include "model/reader.h"

void statistics_free(struct statistics *list)
{
	buf_free(&list->names);
	free(list->values.at);
	free(list->uses.at);
	free(list->losses.at);
}

const char *statistics_next_name(const char *name)
{
	return name + strlen(name) + 1;
}

bool statistics_set_names(struct statistics *list, const struct buf *names)
{
	if (names->len == list->names.len &&
	    !memcmp(buf_text(names), buf_text(&list->names), names->len))
		return false;
	buf_truncate(&list->names, 0);
	buf_add(&list->names, buf_text(names), names->len);
	list->values.count = list->uses.count = list->losses.count = 0;
	for (size_t i = 0; i < names->len; i++)
		if (!names->data[i])
			ARRAY_PUSH(list->values, MISSING);
	list->driver = NULL;
	list->version++;
	return true;
}

/* A bit for each term that a figure needs. */
static uint32_t terms_of(const struct driver *driver, enum netif_dir dir, unsigned figure)
{
	uint32_t terms = 0;

	for (int i = 0; i < DRIVER_TERMS && driver->terms[i].pattern; i++) {
		const struct driver_term *term = &driver->terms[i];

		if (term->figure == figure && ways_include(term->ways, dir) && !term->overlaps)
			terms |= 1U << i;
	}
	return terms;
}

/* Finds the term that a name is. `section` is the queue of the last heading. */
static int find_term(const struct driver *driver, const char *name, struct pattern_match section,
		     struct pattern_match *match)
{
	for (int i = 0; i < DRIVER_TERMS && driver->terms[i].pattern; i++) {
		*match = (struct pattern_match){ driver->terms[i].ways, section.index };
		if (pattern_matches(driver->terms[i].pattern, name, NULL, match) &&
		    match->index < QUEUE_LIMIT && (!driver->heading || match->ways == section.ways))
			return i;
	}
	return -1;
}

static uint64_t queue_key(const struct statistic_use *use)
{
	return (uint64_t)use->queue * NETIF_DIRS + use->dir;
}

/* A sum that lacks a term would be wrong, so what is left of it only shows the queue. */
static void finish_uses(struct statistics *list, const struct map *terms_found)
{
	const struct driver *driver = list->driver;
	int first_tx = QUEUE_LIMIT, past_rx = 0;

	for (size_t i = 0; i < list->uses.count; i++) {
		struct statistic_use *use = &list->uses.at[i];

		if (terms_of(driver, use->dir, use->figure) & ~map_get(terms_found, queue_key(use)))
			use->figure = NETQUEUE_FIGURES;
		if (use->dir == NETIF_TX)
			first_tx = MIN(first_tx, use->queue);
		else
			past_rx = MAX(past_rx, use->queue + 1);
	}
	if (!(driver->flags & DRIVER_NUMBERS_ON) || first_tx != past_rx)
		return;
	for (size_t i = 0; i < list->uses.count; i++)
		if (list->uses.at[i].dir == NETIF_TX)
			list->uses.at[i].queue -= first_tx;
}

void statistics_apply(struct statistics *list, const struct driver *driver)
{
	struct pattern_match section = { WAYS_BOTH, MISSING };
	struct map terms_found = { 0 };
	const char *name = buf_text(&list->names);

	list->driver = driver;
	list->uses.count = 0;
	for (uint32_t i = 0; i < list->values.count; i++, name = statistics_next_name(name)) {
		struct pattern_match match = { WAYS_BOTH, list->values.at[i] };

		if (driver->heading && pattern_matches(driver->heading, name, NULL, &match))
			section = match;
		int term = find_term(driver, name, section, &match);

		if (term < 0)
			continue;
		struct statistic_use use = { .statistic = i,
					     .queue = (uint16_t)match.index,
					     .dir = match.ways == WAYS_RX ? NETIF_RX : NETIF_TX,
					     .figure = (uint8_t)driver->terms[term].figure,
					     .overlaps = driver->terms[term].overlaps };
		uint32_t found = map_get(&terms_found, queue_key(&use));

		found = found == NONE ? 0 : found;
		if (!(found >> term & 1))
			ARRAY_PUSH(list->uses, use);
		map_put(&terms_found, queue_key(&use), found | 1U << term);
	}
	finish_uses(list, &terms_found);
	map_free(&terms_found);
}

static bool has_name(const struct statistics *list, const char *wanted)
{
	const char *name = buf_text(&list->names);

	for (size_t i = 0; i < list->values.count; i++, name = statistics_next_name(name))
		if (!strcmp(name, wanted))
			return true;
	return false;
}

static size_t score(const struct statistics *list)
{
	size_t points = 0;

	for (size_t i = 0; i < list->uses.count; i++)
		points += list->uses.at[i].figure == NETQUEUE_FIGURES ? 1 : 2;
	return points;
}

/* One driver's patterns are used, never a mixture, so no packet is counted under two names. */
static const struct driver *best_fit(struct statistics *list, const char *driver_name)
{
	const struct driver *best = NULL;
	size_t most = 0;

	for (const struct driver *driver = drivers; driver < drivers + driver_count; driver++) {
		if (driver_name ? !driver_is_called(driver, driver_name)
				: driver->mark && !has_name(list, driver->mark))
			continue;
		statistics_apply(list, driver);
		if (score(list) > most) {
			most = score(list);
			best = driver;
		}
	}
	return best;
}

static void find_losses(struct statistics *list)
{
	const char *name = buf_text(&list->names);

	list->losses.count = 0;
	for (uint32_t i = 0; i < list->values.count; i++, name = statistics_next_name(name))
		for (const char *const *loss = driver_losses; *loss; loss++)
			if (!strcmp(name, *loss))
				ARRAY_PUSH(list->losses,
					   (struct statistic_loss){ i, *loss, MISSING });
}

void statistics_interpret(struct statistics *list, const char *driver_name)
{
	const struct driver *best = best_fit(list, driver_name);

	if (!best)
		best = best_fit(list, NULL);
	if (best && best != list->driver)
		statistics_apply(list, best);
	if (!best)
		list->uses.count = 0;
	list->driver = best;
	find_losses(list);
}

bool statistics_are_of_use(const struct statistics *list)
{
	return list->uses.count || list->losses.count;
}

static uint64_t gain_of(const struct statistics *list, const struct statistic_use *use)
{
	uint64_t value = list->values.at[use->statistic];

	return value - MIN(use->last, value);
}

/* Of a queue's terms that overlap, credits the one that gained most with its gain. */
static void credit_overlaps(struct statistics *list)
{
	struct map leader_of = { 0 };

	for (uint32_t i = 0; i < list->uses.count; i++) {
		const struct statistic_use *use = &list->uses.at[i];

		if (!use->overlaps)
			continue;
		uint32_t leader = map_get(&leader_of, queue_key(use));

		if (leader == NONE || gain_of(list, use) > gain_of(list, &list->uses.at[leader]))
			map_put(&leader_of, queue_key(use), i);
	}
	for (uint32_t i = 0; leader_of.count && i < list->uses.count; i++) {
		struct statistic_use *use = &list->uses.at[i];
		uint64_t value = list->values.at[use->statistic];

		if (map_get(&leader_of, queue_key(use)) == i)
			use->credited += gain_of(list, use);
		/* After a reset, the sum falls as the term did. */
		use->credited = MIN(use->credited, value);
		use->last = value;
	}
	map_free(&leader_of);
}

void statistics_count(struct statistics *list, struct counts *counts, bool reset)
{
	credit_overlaps(list);
	for (size_t i = 0; i < list->uses.count; i++) {
		const struct statistic_use *use = &list->uses.at[i];
		struct queue_counts *queue = counts_add(counts, use->dir, use->queue);
		uint64_t value = use->overlaps ? use->credited : list->values.at[use->statistic];

		queue->reset = reset;
		if (use->figure == NETQUEUE_FIGURES)
			continue;
		uint64_t *sum = &queue->of[use->figure];

		*sum = *sum == MISSING ? value : *sum + value;
	}
}
