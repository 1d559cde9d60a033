#include "readers/waits/far.h"

#include <string.h>

#include "readers/waits/holders.h"

/* Reading /proc/locks holds up all locking, so the screen checks a busy holder this seldom. */
#define BUSY_HOLDER_REST (2 * NS_PER_SEC)

void far_ask(struct far_finder *finder, struct wait *wait)
{
	if (wait->kind == WAIT_LOCK || wait_has_channel(wait))
		ARRAY_PUSH(finder->asked, wait);
}

/* A holder cannot let go without running. */
static bool holder_is_due(struct wait *wait, struct processes *processes)
{
	const struct store *store = processes->sample->store;
	int64_t age = processes_now(processes) - wait->far.read_at;

	if (!wait->far.read_at || !processes->sample->root->real_proc)
		return true;
	if (!age)
		return false;
	if (age + store->interval >= FRESH_LIMIT)
		return true;
	if (!wait->far.pids[0])
		return processes_are_reported(processes);
	uint32_t holder = process_with_pid(processes, wait->far.pids[0]);

	if (holder == NONE || wait->far.is_sought)
		return true;
	wait->far.holder_has_run |= process_may_have_moved(processes, holder);
	return wait->far.holder_has_run &&
	       (processes_are_reported(processes) || age >= BUSY_HOLDER_REST);
}

static int compare_tids(const void *one, const void *other)
{
	return COMPARE(((const struct wait *)one)->tid, ((const struct wait *)other)->tid);
}

static void start_on_holders(struct far_finder *finder, struct processes *processes)
{
	const struct sample *sample = processes->sample;

	if (!finder->holders)
		finder->holders = slow_new(sample_slow_pool(sample), &holders_kind, 0, NULL);
	struct holders_job *job = slow_prepare(finder->holders);

	if (!job)
		return;
	wait_list_free(&job->waits);
	job->root = *sample->root;
	/* The file is read whole, so all are brought up to date. */
	for (size_t i = 0; i < finder->asked.count; i++) {
		struct wait copy = *finder->asked.at[i];

		if (copy.kind != WAIT_LOCK)
			continue;
		copy.file = copy.file ? mem_string(copy.file) : NULL;
		copy.stack = NULL;
		ARRAY_PUSH(job->waits, copy);
	}
	qsort(job->waits.at, job->waits.count, sizeof(*job->waits.at), compare_tids);
	slow_start(finder->holders);
	slow_wait(sample_slow_pool(sample));
}

static void take_holder(struct wait *wait, const struct wait *answer, int64_t now)
{
	if (!answer || !wait_is_same(wait, answer))
		return;
	wait->far = (struct far_end){ .pids = { answer->far.pids[0] }, .read_at = now };
	if (answer->file && !wait->file) {
		wait->file = mem_string(answer->file);
		wait->inode = answer->inode;
	}
}

static void find_holders(struct far_finder *finder, struct processes *processes)
{
	bool is_due = false;

	for (size_t i = 0; i < finder->asked.count; i++) {
		struct wait *wait = finder->asked.at[i];

		if (wait->kind == WAIT_LOCK && holder_is_due(wait, processes))
			is_due = wait->far.is_sought = true;
	}
	if (!is_due)
		return;
	start_on_holders(finder, processes);
	if (slow_take(finder->holders) != SLOW_DONE)
		return;
	const struct holders_job *job = slow_data(finder->holders);

	for (size_t i = 0; i < finder->asked.count; i++)
		take_holder(finder->asked.at[i],
			    wait_list_find(&job->waits, finder->asked.at[i]->tid),
			    processes_now(processes));
}

static bool has_peer(const struct wait *wait)
{
	return wait->kind != WAIT_ACCEPT && wait->kind != WAIT_CONNECT;
}

static void ask_for_peer(struct peers *peers, struct wait *wait, const struct processes *processes)
{
	struct channel *channel = &wait->far.channel;

	if (!wait->far.read_at && channel_of(processes->sample, wait->pid, wait->fd, channel))
		channel->pid = 0;
	wait->far.read_at = processes_now(processes);
	if (!channel->pid)
		return;
	/* A FIFO may be open both ways. */
	if (channel->type != FILE_SOCKET) {
		channel->writes = wait->kind == WAIT_PIPE_FULL;
		channel->reads = !channel->writes;
	}
	peers_ask(peers, channel, has_peer(wait) ? PEERS_HOLDERS : PEERS_ADDRESSES);
}

/* Without our own port, the threads that wait for one server get the same words. */
static char *peer_address(const struct peers *peers, const struct channel *channel)
{
	static const char arrow[] = " -> ", listens[] = " (listen)";
	struct buf text = { 0 };
	char *address = NULL;

	if (peers_put_addresses(peers, channel, &text) && strchr(text.data, ' ')) {
		const char *remote = strstr(text.data, arrow), *state = strstr(text.data, listens);

		buf_truncate(&text, state ? (size_t)(state - text.data) : text.len);
		address = mem_string(remote ? remote + strlen(arrow) : text.data);
	}
	buf_free(&text);
	return address;
}

/* An end is handed down to the process that uses it, so the youngest holder is the likeliest. */
static void take_peer(const struct peers *peers, struct wait *wait)
{
	struct far_end *far = &wait->far;
	struct peer_answer answer = peers_answer(peers, &far->channel);
	size_t count = 0;

	memset(far->pids, 0, sizeof(far->pids));
	for (size_t i = answer.count; i--;)
		if (answer.pids[i] != wait->pid || answer.count == 1)
			far->pids[count++] = answer.pids[i];
	far->is_sought = has_peer(wait) && answer.status == PEER_SOUGHT;
	free(far->address);
	far->address = peer_address(peers, &far->channel);
}

void far_narrow(struct far_finder *finder, const pid_t *pids, size_t count)
{
	if (!finder->peers)
		finder->peers = peers_new();
	peers_narrow(finder->peers, pids, count);
}

void far_find(struct far_finder *finder, struct processes *processes)
{
	find_holders(finder, processes);
	if (!finder->peers)
		finder->peers = peers_new();
	for (size_t i = 0; i < finder->asked.count; i++)
		if (wait_has_channel(finder->asked.at[i]))
			ask_for_peer(finder->peers, finder->asked.at[i], processes);
	peers_search(finder->peers, processes->sample);
	for (size_t i = 0; i < finder->asked.count; i++)
		if (finder->asked.at[i]->far.channel.pid)
			take_peer(finder->peers, finder->asked.at[i]);
	finder->asked.count = 0;
}

void far_finder_free(struct far_finder *finder)
{
	free(finder->asked.at);
	peers_free(finder->peers);
	slow_free(finder->holders);
}
