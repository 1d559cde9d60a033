/* Connections whose SYN has no answer, and resolvers' sockets that have never received anything. */
#include "os/taskstat.h"
#include "readers/socket/failing.h"
#include "readers/socket/owners.h"
#include "readers/socket/tables.h"

/* A name that has to be looked up from the root takes less. */
#define DNS_SLOW (1500 * NS_PER_MS)
/* By then a resolver has given up. A socket that stays is kept for later use. */
#define DNS_OVER (40 * NS_PER_SEC)

/* One lost SYN is no failure. Each takes at least a second to be sent again. */
enum { SYN_TIMEOUTS = 2, OWNER_LIMIT = 32 };

struct wait {
	uint64_t key;
	enum socket_protocol protocol;
	struct socket_end remote;
	int64_t since;
	uint32_t owner; /* a handle of owners.h, or NONE */
	bool is_long;
	/* Programs also connect to a DNS server just to learn their own address, and send nothing.
	 */
	bool has_asked;
	bool saw_loss; /* meanwhile, its namespace has sent more datagrams than it received */
};

struct dumping {
	const struct scene *scene;
	struct waits *before, now;
	size_t owner_count;
};

/* A UDP socket keeps a page in reserve from its first datagram on. */
static bool is_unanswered(const struct socket_info *socket)
{
	if (socket->protocol == SOCKET_TCP)
		return socket->tcp.timeouts && socket->tcp.timeouts != MISSING;
	return socket->remote.port == DNS_PORT && !socket->rx_memory && !socket->reserved_memory;
}

static void judge_wait(struct wait *wait, const struct socket_info *socket,
		       const struct scene *scene)
{
	int64_t now = scene->targets->now, age = now - wait->since;

	if (socket->protocol == SOCKET_TCP) {
		wait->since = MIN(wait->since, now - (int64_t)socket->tcp.timeouts * NS_PER_SEC);
		wait->is_long = socket->tcp.timeouts >= SYN_TIMEOUTS;
		wait->has_asked = true;
	} else {
		wait->is_long = age >= DNS_SLOW && age < DNS_OVER;
		wait->saw_loss |= scene->datagrams_sent > scene->datagrams_received;
		/* glibc and systemd-resolved ask for errors on the sockets of their queries. */
		wait->has_asked |= socket->wants_errors == 1;
	}
}

static void note_socket(void *context, const struct socket_info *socket)
{
	struct dumping *dumping = context;
	const struct scene *scene = dumping->scene;
	struct wait wait = { socket->key, socket->protocol, socket->remote, scene->targets->now,
			     .owner = NONE };

	if (!is_unanswered(socket) || map_get(&dumping->now.by_key, socket->key) != NONE)
		return;
	uint32_t before = map_get(&dumping->before->by_key, socket->key);

	if (before != NONE) {
		wait = dumping->before->list.at[before];
		dumping->before->list.at[before].owner = NONE;
	} else if (dumping->before->dumped_in + 1 == dumping->now.dumped_in) {
		wait.has_asked = dumping->before->dumped_in && scene->datagrams_sent;
	}
	judge_wait(&wait, socket, scene);
	if (wait.is_long && wait.owner == NONE && dumping->owner_count < OWNER_LIMIT)
		wait.owner = owners_add(scene->pass->owners, socket, 0);
	if (wait.is_long && wait.owner != NONE) {
		owners_insist(scene->pass->owners, wait.owner);
		socket_tables_keep(scene->pass, scene->namespace, socket);
	}
	dumping->owner_count += wait.owner != NONE;
	map_put(&dumping->now.by_key, wait.key, (uint32_t)dumping->now.list.count);
	ARRAY_PUSH(dumping->now.list, wait);
}

/* A query may have been sent before we began to look, but not before its program started. */
static bool is_young(const struct processes *processes, uint32_t task, int64_t now)
{
	uint64_t start = task == NONE ? MISSING : processes_number(processes, task, PROCESS_START);

	return start != MISSING && now - (int64_t)start * NS_PER_TICK < DNS_OVER;
}

static void add_to_target(const struct wait *wait, const struct scene *scene)
{
	const struct processes *processes = owners_processes(scene->pass->owners);
	uint32_t task;

	owners_get(scene->pass->owners, wait->owner, &task);
	if (!wait->has_asked && !(wait->saw_loss && is_young(processes, task, scene->targets->now)))
		return;
	struct target *target = targets_find(scene->targets, scene->namespace->id, wait->protocol,
					     &wait->remote, wait->since);

	target->waiting++;
	if (task != NONE)
		target_blame(target, 1, processes_number(processes, task, PROCESS_PID),
			     processes_text(processes, task, PROCESS_COMM));
}

void waits_take(struct waits *waits, const struct scene *scene, enum socket_protocol protocol)
{
	struct socket_query query = {
		.protocol = protocol,
		.states = SOCKET_IN(protocol == SOCKET_TCP ? SOCKET_SYN_SENT : SOCKET_ESTABLISHED),
	};
	struct dumping dumping = { .scene = scene,
				   .before = waits,
				   .now.dumped_in = scene->pass->sample->store->frame };

	socket_dump(scene->namespace, &query, note_socket, &dumping);
	waits_free(waits, scene->pass->owners);
	*waits = dumping.now;
	if (dumping.owner_count)
		owners_search(scene->pass->owners);
	for (size_t i = 0; i < waits->list.count; i++)
		if (waits->list.at[i].is_long)
			add_to_target(&waits->list.at[i], scene);
}

bool waits_are_pending(const struct waits *waits, int64_t now)
{
	for (size_t i = 0; i < waits->list.count; i++)
		if (waits->list.at[i].protocol == SOCKET_TCP ||
		    now - waits->list.at[i].since < DNS_OVER)
			return true;
	return false;
}

void waits_free(struct waits *waits, struct owners *owners)
{
	for (size_t i = 0; i < waits->list.count; i++)
		owners_drop(owners, waits->list.at[i].owner);
	free(waits->list.at);
	map_free(&waits->by_key);
	*waits = (struct waits){ 0 };
}
