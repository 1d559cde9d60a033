#include "readers/socket/search.h"

#define LINGER (5 * NS_PER_SEC)

/* It bounds the memory. Groups that come after so many others are not counted. */
enum { MOST_GROUPS = 4096 };

struct sifting {
	struct search *search;
	struct map position_of; /* in `found`, by group */
};

static const struct suspect *find_earlier(const struct search *search, uint64_t key)
{
	for (size_t i = 0; i < search->earlier->count; i++)
		if (search->earlier->at[i].socket.key == key)
			return &search->earlier->at[i];
	return NULL;
}

static struct suspect suspect_of(const struct socket_info *socket)
{
	return (struct suspect){ *socket, .alike = MISSING, .wait = MISSING };
}

static int compare_suspects(const void *first, const void *second)
{
	const struct suspect *a = first, *b = second;

	return a->weight == b->weight ? COMPARE(a->socket.key, b->socket.key)
				      : COMPARE(b->weight, a->weight);
}

static void keep_heaviest(struct suspects *suspects)
{
	if (suspects->count)
		qsort(suspects->at, suspects->count, sizeof(*suspects->at), compare_suspects);
	suspects->count = MIN(suspects->count, MOST_SUSPECTS);
}

static bool lingers(const struct suspect *earlier, int64_t now)
{
	return earlier && earlier->weighed_at && now - earlier->weighed_at <= LINGER;
}

static void weigh_socket(void *context, const struct socket_info *socket)
{
	struct sifting *sifting = context;
	struct search *search = sifting->search;
	const struct suspect *earlier = find_earlier(search, socket->key);
	struct suspect suspect = suspect_of(socket);

	suspect.weight = search->selection->weigh(&suspect, earlier, search);
	if (!suspect.weight && !lingers(earlier, search->now))
		return;
	suspect.weighed_at = suspect.weight ? search->now : earlier->weighed_at;
	/* The kernel can give a socket twice. */
	for (size_t i = 0; i < search->found.count; i++)
		if (search->found.at[i].socket.key == socket->key)
			return;
	ARRAY_PUSH(search->found, suspect);
	if (search->found.count == 2 * (size_t)MOST_SUSPECTS)
		keep_heaviest(&search->found);
}

/* The same socket goes on standing for its group, so that the row stays. */
static void count_socket(void *context, const struct socket_info *socket)
{
	struct sifting *sifting = context;
	struct search *search = sifting->search;
	uint64_t group = search->selection->group_of(socket, search);
	uint32_t position = map_get(&sifting->position_of, group);

	if (!group || (position == NONE && search->found.count == MOST_GROUPS))
		return;
	if (position == NONE) {
		position = (uint32_t)search->found.count;
		map_put(&sifting->position_of, group, position);
		ARRAY_PUSH(search->found, suspect_of(socket));
	}
	struct suspect *suspect = &search->found.at[position];

	suspect->alike = ++suspect->weight;
	if (find_earlier(search, socket->key))
		suspect->socket = *socket;
}

int search_run(struct search *search)
{
	struct sifting sifting = { .search = search };
	int problem = socket_dump(search->namespace, &search->selection->query,
				  search->selection->weigh ? weigh_socket : count_socket, &sifting);

	keep_heaviest(&search->found);
	search->goes_on = search->found.count;
	map_free(&sifting.position_of);
	return problem;
}
