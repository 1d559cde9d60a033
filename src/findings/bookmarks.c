#include "findings/bookmarks.h"

#include <string.h>

enum {
	SEGMENT_LIMIT = 128,
	BETWEEN_LIMIT = 256,
	/* Of those between. Each takes about a kilobyte. */
	EPISODE_LIMIT = 2000,
};

/* The effort between two. It grows with what there is to copy. */
#define SPACING (3 * NS_PER_MS / 2)
#define SPACING_PER_EPISODE (NS_PER_MS / 10)

static const struct bookmark *find_in(const struct bookmark_list *list, uint64_t at,
				      const struct bookmark *best)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->at[i].next <= at && (!best || list->at[i].next > best->next))
			best = &list->at[i];
	return best;
}

const struct bookmark *bookmarks_find(const struct bookmarks *bookmarks, uint64_t at)
{
	return find_in(&bookmarks->between, at, find_in(&bookmarks->of_segments, at, NULL));
}

static void drop(struct bookmark_list *list, size_t index)
{
	list->episodes -= list->at[index].tracker.open.count;
	tracker_free(&list->at[index].tracker);
	list->count--;
	memmove(&list->at[index], &list->at[index + 1], (list->count - index) * sizeof(*list->at));
}

void bookmarks_add(struct bookmarks *bookmarks, const struct tracker *tracker, uint64_t next,
		   bool opens_segment)
{
	struct bookmark_list *list = opens_segment ? &bookmarks->of_segments : &bookmarks->between;
	const struct bookmark *known = bookmarks_find(bookmarks, next);
	struct bookmark mark = { .next = next };

	if (known && known->next == next)
		return;
	if (list->count == (opens_segment ? SEGMENT_LIMIT : BETWEEN_LIMIT))
		drop(list, 0);
	tracker_copy(&mark.tracker, tracker);
	ARRAY_PUSH(*list, mark);
	list->episodes += tracker->open.count;
	while (bookmarks->between.episodes > EPISODE_LIMIT)
		drop(&bookmarks->between, 0);
}

static void forget_in(struct bookmark_list *list, uint64_t first)
{
	for (size_t i = list->count; i-- > 0;)
		if (list->at[i].next < first)
			drop(list, i);
}

void bookmarks_forget(struct bookmarks *bookmarks, uint64_t first)
{
	forget_in(&bookmarks->of_segments, first);
	forget_in(&bookmarks->between, first);
}

void bookmarks_free(struct bookmarks *bookmarks)
{
	bookmarks_forget(bookmarks, NOWHERE);
	free(bookmarks->of_segments.at);
	free(bookmarks->between.at);
	*bookmarks = (struct bookmarks){ 0 };
}

bool bookmarks_are_due(const struct tracker *tracker, int64_t effort)
{
	return effort >= SPACING + SPACING_PER_EPISODE * (int64_t)tracker->open.count;
}
