#include "readers/files/peers.h"

#include <string.h>

#include "model/freshness.h"
#include "os/net_namespace.h"
#include "readers/files/addresses.h"
#include "readers/files/ends.h"

/* Of the screen's searches, in links read. Each takes some microseconds. */
enum {
	MOST_SAVED = 20000, /* which is also the most that one sample spends on them */
	EARNED_PER_SECOND = 3000,
};

/* What is found out for a question, in this order. Each has a budget of its own. */
enum stage { STAGE_HOLDERS, STAGE_ADDRESSES, STAGES };

struct question {
	struct channel channel;
	enum peers_depth depth;
	int64_t since; /* it has been asked at this depth; 0 until its first search */
	bool has_lost; /* its holder has let go, since the last round */
};

struct questions {
	ARRAY(struct question) all;
	struct map place_of;
};

struct progress {
	double savings;
	int64_t began_at; /* the last search that has ended; 0 if there was none */
};

struct peers {
	struct questions asked; /* since the last search */
	struct questions taken; /* by that search */
	struct ends ends;
	struct addresses addresses;
	struct progress stages[STAGES];
	int64_t round_began_at; /* of the one under way */
	int64_t last_asked_at;  /* 0 while nothing is kept */
	bool has_all_namespaces;
};

static uint64_t question_key(const struct channel *channel)
{
	uint64_t parts[] = { (uint64_t)channel->pid, ends_key(channel, channel->writes),
			     channel->reads };

	return map_bytes_key(parts, sizeof(parts));
}

static struct question *find_question(const struct questions *questions,
				      const struct channel *channel)
{
	uint32_t place = map_get(&questions->place_of, question_key(channel));

	return place == NONE ? NULL : &questions->all.at[place];
}

static void free_questions(struct questions *questions)
{
	free(questions->all.at);
	map_free(&questions->place_of);
	memset(questions, 0, sizeof(*questions));
}

static void forget_all(struct peers *peers)
{
	free_questions(&peers->asked);
	free_questions(&peers->taken);
	ends_free(&peers->ends);
	addresses_free(&peers->addresses);
	*peers = (struct peers){ .stages = { { .savings = MOST_SAVED },
					     { .savings = MOST_SAVED } } };
}

struct peers *peers_new(void)
{
	struct peers *peers = mem_zero(1, sizeof(*peers));

	forget_all(peers);
	return peers;
}

void peers_free(struct peers *peers)
{
	if (peers)
		forget_all(peers);
	free(peers);
}

void peers_narrow(struct peers *peers, const pid_t *pids, size_t count)
{
	peers->ends.is_narrow = peers->addresses.only_unix = true;
	peers->ends.only.count = 0;
	for (size_t i = 0; i < count; i++)
		ARRAY_PUSH(peers->ends.only, pids[i]);
}

void peers_ask(struct peers *peers, const struct channel *channel, enum peers_depth depth)
{
	struct question *question = find_question(&peers->asked, channel);

	if (question) {
		question->depth = MAX(question->depth, depth);
		return;
	}
	map_put(&peers->asked.place_of, question_key(channel), (uint32_t)peers->asked.all.count);
	ARRAY_PUSH(peers->asked.all, (struct question){ .channel = *channel, .depth = depth });
}

/* Takes up the questions of this sample, with what was known of them in the last. */
static void take_questions(struct peers *peers, int64_t now)
{
	for (size_t i = 0; i < peers->asked.all.count; i++) {
		struct question *question = &peers->asked.all.at[i];
		const struct question *old = find_question(&peers->taken, &question->channel);
		bool goes_on = old && old->depth >= question->depth;

		question->since = goes_on ? old->since : now;
		question->has_lost = goes_on && old->has_lost;
	}
	free_questions(&peers->taken);
	peers->taken = peers->asked;
	peers->asked = (struct questions){ 0 };
}

/* The keys under which the other end is held. Returns how many there are, or -1 if it is secret. */
static int other_ends(const struct peers *peers, const struct channel *channel, uint64_t keys[2])
{
	struct channel other = *channel;
	int count = 0;

	if (channel->type == FILE_SOCKET) {
		other.inode = addresses_other_end(&peers->addresses, channel->inode);
		keys[0] = ends_key(&other, false);
		return other.inode == MISSING ? -1 : other.inode != 0;
	}
	if (channel->reads)
		keys[count++] = ends_key(channel, true);
	if (channel->writes)
		keys[count++] = ends_key(channel, false);
	return count;
}

/* A descriptor that both reads and writes a FIFO is not its own other end. */
static bool is_same_end(const struct channel *channel, const struct holder *holder)
{
	return holder->pid == channel->pid && channel->type != FILE_SOCKET && channel->reads &&
	       channel->writes;
}

/* In the order of `struct peer_answer`. It may find one more holder than that takes. */
static size_t find_holders(const struct peers *peers, const struct channel *channel,
			   const struct holder *found[PEER_LIMIT + 1])
{
	const struct holder *chains[2] = { NULL, NULL }, *own = NULL;
	uint64_t keys[2];
	size_t count = 0;

	for (int i = other_ends(peers, channel, keys); i > 0; i--)
		chains[i - 1] = ends_first(&peers->ends, keys[i - 1]);
	while ((chains[0] || chains[1]) && count <= PEER_LIMIT) {
		int lower = !chains[0] || (chains[1] && chains[1]->pid < chains[0]->pid);
		const struct holder *holder = chains[lower];

		chains[lower] = ends_next(&peers->ends, holder);
		if (holder->pid == channel->pid)
			own = is_same_end(channel, holder) ? NULL : holder;
		else if (!count || found[count - 1]->pid != holder->pid)
			found[count++] = holder;
	}
	if (own && count <= PEER_LIMIT)
		found[count++] = own;
	return count;
}

struct review {
	struct peers *peers;
	const struct sample *sample;
	size_t next;
};

/* A pass of os/slow_pass.h. */
static void review_answers(void *context)
{
	struct review *review = context;
	struct peers *peers = review->peers;

	for (; review->next < peers->taken.all.count; review->next++) {
		struct question *question = &peers->taken.all.at[review->next];
		const struct holder *found[PEER_LIMIT + 1];

		if (question->depth == PEERS_HOLDERS && !question->has_lost &&
		    find_holders(peers, &question->channel, found))
			question->has_lost = ends_has_lost(&peers->ends, review->sample, found[0]);
	}
}

static bool is_thorough(const struct sample *sample)
{
	return sample->demand->freshness != FRESH_SHOWN || !sample->root->real_proc;
}

static bool concerns(const struct question *question, enum stage stage)
{
	return stage == STAGE_HOLDERS ? question->depth == PEERS_HOLDERS
				      : question->channel.type == FILE_SOCKET;
}

/* A new pipe or socket is often handed on or connected a moment later, and an old one seldom. */
static bool is_due(const struct peers *peers, const struct sample *sample, enum stage stage)
{
	const struct store *store = sample->store;
	int64_t began_at = peers->stages[stage].began_at;
	int64_t longest = FRESH_LIMIT - 2 * store->interval;

	for (size_t i = 0; i < peers->taken.all.count; i++) {
		const struct question *question = &peers->taken.all.at[i];
		int64_t rest = MIN(began_at - question->since, longest);

		if (concerns(question, stage) && (is_thorough(sample) || question->has_lost ||
						  store->now.boot - began_at > rest))
			return true;
	}
	return false;
}

/* Returns what the stage may spend in this sample. */
static int64_t earn(struct progress *progress, const struct sample *sample)
{
	double earned = EARNED_PER_SECOND * (double)sample->store->interval / NS_PER_SEC;

	progress->savings = MIN(progress->savings + earned, MOST_SAVED);
	return is_thorough(sample) ? INT64_MAX : (int64_t)progress->savings;
}

static bool asks_for(const struct peers *peers, enum file_type type)
{
	for (size_t i = 0; i < peers->taken.all.count; i++)
		if (peers->taken.all.at[i].depth == PEERS_HOLDERS &&
		    peers->taken.all.at[i].channel.type == type)
			return true;
	return false;
}

/* Returns whether a round has ended. */
static bool search_holders(struct peers *peers, const struct sample *sample)
{
	struct progress *progress = &peers->stages[STAGE_HOLDERS];
	int64_t allowance = earn(progress, sample);

	if (!peers->ends.is_searching && allowance > 0 && is_due(peers, sample, STAGE_HOLDERS)) {
		ends_begin(&peers->ends, sample, asks_for(peers, FILE_FIFO));
		peers->round_began_at = sample->store->now.boot;
	}
	if (!peers->ends.is_searching)
		return false;
	int64_t spent = ends_search(&peers->ends, sample, allowance);

	progress->savings -= is_thorough(sample) ? 0 : (double)spent;
	if (peers->ends.is_searching)
		return false;
	progress->began_at = peers->round_began_at;
	return true;
}

/* A main thread that has exited is in no namespace. */
static int64_t dump_namespace_of(struct peers *peers, const struct sample *sample, pid_t pid)
{
	uint64_t netns = net_namespace_of(sample->root, (uint64_t)pid);

	if (!netns) {
		pid = fd_dir_live_thread(sample->root, pid);
		netns = net_namespace_of(sample->root, (uint64_t)pid);
	}
	return addresses_add(&peers->addresses, sample, netns, pid);
}

/* The other end of a socket can be in any namespace. */
static int64_t dump_sockets(struct peers *peers, const struct sample *sample, bool everywhere)
{
	const struct ends_round *known = &peers->ends.known;
	int64_t spent = 0;
	pid_t last = 0;

	addresses_clear(&peers->addresses);
	for (size_t i = 0; i < peers->taken.all.count; i++) {
		const struct channel *channel = &peers->taken.all.at[i].channel;

		if (channel->type != FILE_SOCKET || channel->pid == last)
			continue;
		last = channel->pid;
		spent += dump_namespace_of(peers, sample, last);
	}
	for (size_t i = 0; everywhere && i < known->processes.count; i++)
		if (known->processes.at[i].netns)
			spent += addresses_add(&peers->addresses, sample,
					       known->processes.at[i].netns,
					       known->processes.at[i].via);
	return spent;
}

static void search_addresses(struct peers *peers, const struct sample *sample)
{
	struct progress *progress = &peers->stages[STAGE_ADDRESSES];
	bool everywhere = asks_for(peers, FILE_SOCKET);
	bool lacks_some = everywhere && !peers->has_all_namespaces && !peers->ends.is_searching;

	if (earn(progress, sample) <= 0 || (!lacks_some && !is_due(peers, sample, STAGE_ADDRESSES)))
		return;
	int64_t spent = dump_sockets(peers, sample, everywhere);

	progress->savings -= is_thorough(sample) ? 0 : (double)spent;
	progress->began_at = sample->store->now.boot;
	peers->has_all_namespaces = everywhere;
}

static void review(struct peers *peers, const struct sample *sample)
{
	if (!is_thorough(sample))
		slow_pass(sample_slow_pool(sample), review_answers,
			  &(struct review){ peers, sample, 0 });
}

void peers_search(struct peers *peers, const struct sample *sample)
{
	int64_t now = sample->store->now.boot;

	if (!peers->asked.all.count) {
		free_questions(&peers->taken);
		if (peers->last_asked_at && now - peers->last_asked_at > FRESH_LIMIT)
			forget_all(peers);
		return;
	}
	peers->last_asked_at = MAX(now, 1);
	take_questions(peers, now);
	review(peers, sample);
	bool has_ended = search_holders(peers, sample);

	peers->has_all_namespaces &= !has_ended;
	search_addresses(peers, sample);
	for (size_t i = 0; has_ended && i < peers->taken.all.count; i++)
		peers->taken.all.at[i].has_lost = false;
}

/* Whether each search that it needs has been made since it was first asked. */
static bool is_searched_for(const struct peers *peers, const struct question *question)
{
	for (int stage = 0; stage < STAGES; stage++)
		if (concerns(question, stage) && peers->stages[stage].began_at < question->since)
			return false;
	return true;
}

struct peer_answer peers_answer(const struct peers *peers, const struct channel *channel)
{
	const struct question *question = find_question(&peers->taken, channel);
	struct peer_answer answer = { .status = PEER_SOUGHT };
	const struct holder *found[PEER_LIMIT + 1];
	uint64_t keys[2];

	if (!question || question->depth != PEERS_HOLDERS || question->has_lost)
		return answer;
	size_t count = find_holders(peers, channel, found);
	int others = other_ends(peers, channel, keys);

	answer.has_more = count > PEER_LIMIT;
	for (; answer.count < MIN(count, (size_t)PEER_LIMIT); answer.count++)
		answer.pids[answer.count] = found[answer.count]->pid;
	if (count)
		answer.status = PEER_FOUND;
	else if (!is_searched_for(peers, question) || (others > 0 && peers->ends.some_failed))
		answer.status = PEER_SOUGHT;
	else if (others < 0 || (others && peers->ends.some_denied))
		answer.status = PEER_DENIED;
	else
		answer.status = PEER_NONE;
	return answer;
}

bool peers_put_addresses(const struct peers *peers, const struct channel *channel, struct buf *out)
{
	return channel->type == FILE_SOCKET &&
	       addresses_put(&peers->addresses, channel->inode, out);
}
