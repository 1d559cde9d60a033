/*
 * Connections that the other end has closed, and that lie idle at this end. No counter shows them.
 * A first dump finds them; if they are many, their owners are sought, and a second counts by owner.
 */
#include "readers/socket/owners.h"
#include "readers/socket/suspicion.h"

/* For so long nothing was sent or acknowledged. */
#define IDLE_TIME (2 * NS_PER_SEC)
/* The same, for one that may only be between two messages of a stream. */
#define STREAM_IDLE_TIME (20 * NS_PER_SEC)

enum {
	FEW = 20,  /* a process with fewer gets no row */
	MANY = 50, /* one with fewer is counted again only at its turn */
};

struct leftover {
	uint64_t inode;
	int64_t first_seen;
	uint32_t owner; /* a handle, or NONE while it has not been asked for */
};

struct leftovers {
	ARRAY(struct leftover) all;
	struct map position_of; /* by inode */
};

struct close_wait {
	struct leftovers known;
	/* The namespace's count of segments at a time; and what it gained in the IDLE_TIME before.
	 */
	uint64_t segments, segments_gained;
	int64_t segments_at;
};

/* The first dump. */
struct census {
	struct search *search;
	struct leftovers found;
	size_t idle;
};

static struct leftover *find(const struct leftovers *leftovers, uint64_t inode)
{
	uint32_t position = map_get(&leftovers->position_of, inode);

	return position == NONE ? NULL : &leftovers->all.at[position];
}

static void forget(struct leftovers *leftovers, struct owners *owners)
{
	for (size_t i = 0; i < leftovers->all.count; i++)
		owners_drop(owners, leftovers->all.at[i].owner);
	free(leftovers->all.at);
	map_free(&leftovers->position_of);
}

/* It went on sending long after the request, and the last that came was the answer to that. */
static bool may_be_stream(const struct socket_tcp *tcp)
{
	return tcp->since_received > tcp->since_sent + NS_PER_SEC &&
	       tcp->since_acked + NS_PER_SEC / 2 > tcp->since_sent;
}

/* The other end's close counts as an acknowledgement. The files tell no times. */
static bool is_idle(const struct socket_info *socket, const struct leftover *leftover, int64_t now)
{
	uint64_t idle = MIN(socket->tcp.since_sent, socket->tcp.since_acked);

	if (idle == MISSING)
		return now - leftover->first_seen >= IDLE_TIME - IDLE_TIME / 20;
	return idle >= (may_be_stream(&socket->tcp) ? STREAM_IDLE_TIME : IDLE_TIME);
}

/* One without an inode waits to be accepted, and one with data to send is being served. */
static bool may_be_left_over(const struct socket_info *socket)
{
	return socket->inode && !socket->tx_queue;
}

static void take_socket(void *context, const struct socket_info *socket)
{
	struct census *census = context;
	struct search *search = census->search;
	struct close_wait *state = search->state;

	if (!may_be_left_over(socket) || find(&census->found, socket->inode))
		return;
	const struct leftover *known = find(&state->known, socket->inode);
	struct leftover leftover = { socket->inode, known ? known->first_seen : search->now, NONE };

	if (is_idle(socket, &leftover, search->now)) {
		census->idle++;
		leftover.owner = owners_add(search->pass->owners, socket, 0);
	}
	map_put(&census->found.position_of, socket->inode, (uint32_t)census->found.all.count);
	ARRAY_PUSH(census->found.all, leftover);
}

static void seek_owners(const struct leftovers *leftovers, struct owners *owners)
{
	for (size_t i = 0; i < leftovers->all.count; i++)
		owners_insist(owners, leftovers->all.at[i].owner);
	owners_search(owners);
}

static void drop_owners(struct leftovers *leftovers, struct owners *owners)
{
	for (size_t i = 0; i < leftovers->all.count; i++) {
		owners_drop(owners, leftovers->all.at[i].owner);
		leftovers->all.at[i].owner = NONE;
	}
}

/* Where the process is hidden, its user, cgroup and the service's port stand for it. */
static uint64_t owner_of(const struct socket_info *socket, const struct search *search)
{
	const struct close_wait *state = search->state;
	const struct leftover *leftover = find(&state->known, socket->inode);
	uint32_t task;

	if (!leftover || leftover->owner == NONE)
		return 0;
	enum owner_status status = owners_get(search->pass->owners, leftover->owner, &task);
	uint64_t parts[] = { socket->uid, socket->cgroup,
			     MIN(socket->local.port, socket->remote.port) };

	if (status == OWNER_SOUGHT)
		return 0;
	return status == OWNER_FOUND ? (uint64_t)task + 1 : map_bytes_key(parts, sizeof(parts));
}

static void count_segments(struct close_wait *state, const struct search *search)
{
	uint64_t segments = search->counters->now[TCP_SEGMENTS];

	if (state->segments_at && search->now - state->segments_at < IDLE_TIME - IDLE_TIME / 20)
		return;
	state->segments_gained = segments - state->segments;
	state->segments = segments;
	state->segments_at = search->now;
}

/* Without their times, most are known to be idle only if the whole namespace has sent little. */
static bool is_worth_a_row(const struct suspect *suspect, const struct close_wait *state)
{
	if (suspect->socket.tcp.since_sent == MISSING &&
	    state->segments_gained >= suspect->alike / 2)
		return false;
	return suspect->alike >= FEW;
}

static int count_by_owner(struct search *search)
{
	int problem = search_run(search);
	size_t kept = 0;

	search->goes_on = search->found.count && search->found.at[0].alike >= MANY;
	for (size_t i = 0; i < search->found.count; i++)
		if (is_worth_a_row(&search->found.at[i], search->state))
			search->found.at[kept++] = search->found.at[i];
	search->found.count = kept;
	return problem;
}

static size_t count_sought(const struct leftovers *leftovers, const struct owners *owners)
{
	size_t count = 0;
	uint32_t task;

	for (size_t i = 0; i < leftovers->all.count; i++)
		count += owners_get(owners, leftovers->all.at[i].owner, &task) == OWNER_SOUGHT;
	return count;
}

static int run(struct search *search)
{
	struct close_wait *state = search->state;
	struct owners *owners = search->pass->owners;
	struct census census = { .search = search };
	int problem =
		socket_dump(search->namespace, &search->selection->query, take_socket, &census);
	size_t count = census.found.all.count;

	forget(&state->known, owners);
	state->known = census.found;
	count_segments(state, search);
	if (problem || census.idle < FEW) {
		drop_owners(&state->known, owners);
		search->goes_on = count >= FEW;
		return problem;
	}
	seek_owners(&state->known, owners);
	problem = count_by_owner(search);
	search->goes_on |= count - census.idle >= FEW || count_sought(&state->known, owners);
	return problem;
}

static void release(void *state, struct socket_pass *pass)
{
	forget(&((struct close_wait *)state)->known, pass->owners);
}

/* It takes a segment from the other end to leave a connection so. */
static uint64_t segments_received(const struct counters *counters)
{
	uint64_t received = counters->now[TCP_RECEIVED];

	return received == MISSING || counters->now[TCP_SOCKETS] < FEW ? 0 : received;
}

const struct suspicion close_wait_suspicion = {
	.trace = segments_received,
	.selection = { { SOCKET_TCP, .states = SOCKET_IN(SOCKET_CLOSE_WAIT), .fewest = FEW },
		       .group_of = owner_of },
	.run = run,
	.state_size = sizeof(struct close_wait),
	.release = release,
};
