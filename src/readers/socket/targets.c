#include "readers/socket/targets.h"

#include <stdio.h>
#include <string.h>

#include "readers/socket/owners.h"

/* A row outlasts the pauses of a program that tries again and again. */
#define LINGER (15 * NS_PER_SEC)

enum { ROW_LIMIT = 32, RATE_DECIMALS = 2, RATE_FACTOR = 100 };

static const struct table_spec target_table = {
	.name = "target",
	.title = N_("Targets"),
	.help = N_("The addresses that connections or DNS queries fail to reach"),
	.key = "target",
	.activity = "trouble",
	.sort = "trouble",
	.columns = "target reason failures waiting time@1 pid container@2 comm",
	.flags = TABLE_NOT_EXPORTED,
};

enum { KEY, PROTO, PEER, PORT, NETNS, REASON, FAILURES, WAITING, TIME, PID, COMM, STORED };

static const struct field_spec fields[] = {
	[KEY] = TEXT(
		"target", "TARGET", 26,
		N_("As in 10.0.0.5:5432/tcp; in another network namespace, @ and its number follow")),
	[PROTO] = TEXT("proto", "PROTO", 5, N_("tcp, or udp for DNS")),
	[PEER] = TEXT("peer", "PEER", 15, N_("The address that is tried")),
	[PORT] = NUMBER("remote.port", "RPORT", 5,
			N_("Its port; without BPF, a blocking connect() does not tell it")),
	[NETNS] = NUMBER("netns", "NETNS", 10, N_("The network namespace that it is tried from")),
	[REASON] =
		TEXT("reason", "REASON", 11,
		     N_("What most attempts end in: refused, unreachable, unanswered or failed")),
	[FAILURES] = GAUGE("failures", "FAIL/s", UNIT_MEAN, N_("Attempts that fail in a second"),
			   .decimals = RATE_DECIMALS),
	[WAITING] = GAUGE("waiting", "WAITING", UNIT_COUNT,
			  N_("Attempts that have waited seconds for an answer")),
	[TIME] = GAUGE("time", "FOR", UNIT_NS, N_("For how long it has been seen to fail"),
		       .scale = NS_PER_MS),
	[PID] = REFERENCE("pid", "PID", "task", N_("A process that tries")),
	[COMM] = TEXT("comm", "COMMAND", 15, N_("The program's short name")),
	DERIVED("trouble", "TROUBLE", UNIT_MEAN, "failures + waiting",
		N_("Attempts that fail in a second, and those that wait")),
};

static const struct field_spec container_fields[] = {
	TEXT("container", "CONTAINER", 12, N_("The container that it is tried from")),
};

static const struct group_spec group = GROUP("target", "id", fields, "task/cpu");
static const struct group_spec container_group =
	GROUP("target", "container", container_fields, "task/cgroup task/container");

void targets_declare(struct schema *schema)
{
	schema_add_table(schema, &target_table);
	schema_add_group(schema, socket_reader.name, &group);
	schema_add_group(schema, socket_reader.name, &container_group);
}

void targets_open(struct targets *targets, struct store *store)
{
	targets->group = group_of(store, &group);
	targets->container = group_of(store, &container_group);
}

void targets_free(struct targets *targets)
{
	roster_free(&targets->roster);
	map_free(&targets->by_key);
	free(targets->list.at);
}

static uint64_t key_of(const struct target *target)
{
	uint64_t parts[] = { target->netns, target->protocol, target->remote.port,
			     map_bytes_key(target->remote.address,
					   sizeof(target->remote.address)) };

	return map_bytes_key(parts, sizeof(parts));
}

void targets_begin(struct targets *targets, int64_t now)
{
	size_t kept = 0;

	targets->now = now;
	map_free(&targets->by_key);
	for (size_t i = 0; i < targets->list.count; i++) {
		struct target *target = &targets->list.at[i];

		if (now - target->last > LINGER)
			continue;
		memset(target->failures, 0, sizeof(target->failures));
		target->waiting = 0;
		target->blame = 0;
		map_put(&targets->by_key, key_of(target), (uint32_t)kept);
		targets->list.at[kept++] = *target;
	}
	targets->list.count = kept;
}

struct target *targets_find(struct targets *targets, uint64_t netns, enum socket_protocol protocol,
			    const struct socket_end *remote, int64_t since)
{
	struct target wanted = { netns, protocol, *remote, .since = since };
	uint32_t index = map_get(&targets->by_key, key_of(&wanted));

	if (index == NONE) {
		index = (uint32_t)targets->list.count;
		map_put(&targets->by_key, key_of(&wanted), index);
		ARRAY_PUSH(targets->list, wanted);
	}
	struct target *target = &targets->list.at[index];

	target->since = MIN(target->since, since);
	target->last = targets->now;
	return target;
}

void target_blame(struct target *target, double attempts, uint64_t pid, const char *comm)
{
	if (attempts <= target->blame || !comm || !*comm)
		return;
	target->blame = attempts;
	target->pid = pid;
	snprintf(target->comm, sizeof(target->comm), "%.15s", comm);
}

double target_failures(const struct target *target)
{
	double sum = 0;

	for (int i = 0; i < TARGET_OUTCOMES; i++)
		sum += target->failures[i];
	return sum;
}

static const char *reason_of(const struct target *target)
{
	static const char *const names[TARGET_OUTCOMES] = {
		[CONNECT_REFUSED] = "refused",
		[CONNECT_UNREACHABLE] = "unreachable",
		[CONNECT_UNANSWERED] = "unanswered",
		[CONNECT_FAILED] = "failed",
	};
	const char *reason = target->waiting ? names[CONNECT_UNANSWERED] : NULL;
	double most = target->waiting + target->failures[CONNECT_UNANSWERED];

	for (int i = 0; i < TARGET_OUTCOMES; i++) {
		if (target->failures[i] && target->failures[i] >= most) {
			most = target->failures[i];
			reason = names[i];
		}
	}
	return reason;
}

static void put_names(const struct targets *targets, struct socket_pass *pass,
		      const struct target *target, uint32_t slot)
{
	const char *protocol = socket_protocol_name(target->protocol);
	bool has_address = !socket_end_is_any(&target->remote);
	struct buf *text = &pass->text;

	buf_truncate(text, 0);
	socket_end_put_address(text, &target->remote);
	group_put_text(&targets->group, slot, PEER, has_address ? text->data : NULL);
	if (!has_address || target->remote.port)
		buf_truncate(text, 0);
	if (target->remote.port)
		socket_end_put(text, &target->remote);
	buf_printf(text, has_address ? "/%s" : "unknown/%s", protocol);
	if (target->netns != namespaces_main(pass)->id)
		buf_printf(text, "@%ju", (uintmax_t)target->netns);
	group_put_text(&targets->group, slot, KEY, text->data);
	group_put_text(&targets->group, slot, PROTO, protocol);
}

static const char *container_of(struct socket_pass *pass, const struct target *target)
{
	struct processes *processes = owners_processes(pass->owners);

	table_for_each(task, processes->tasks)
		if (row_key_number(processes->tasks, task) == target->pid)
			return processes_text(processes, task, PROCESS_CONTAINER);
	return processes_container_of(processes, MISSING, target->netns);
}

static void put_row(struct targets *targets, struct socket_pass *pass, const struct target *target)
{
	const struct group_ref *own = &targets->group;
	uint32_t slot = roster_claim(&targets->roster, own->table, key_of(target));
	double seconds = (double)MAX(pass->sample->store->interval, 1) / NS_PER_SEC;
	uint64_t values[STORED] = {
		[PORT] = target->remote.port ? target->remote.port : MISSING,
		[NETNS] = target->netns,
		[FAILURES] = (uint64_t)(target_failures(target) * RATE_FACTOR / seconds + 0.5),
		[WAITING] = target->waiting,
		[TIME] = (uint64_t)(target->last - target->since) / NS_PER_MS,
		[PID] = target->pid ? target->pid : MISSING,
	};

	group_put(own, slot, targets->now, values);
	put_names(targets, pass, target, slot);
	group_put_text(own, slot, REASON, reason_of(target));
	group_put_text(own, slot, COMM, *target->comm ? target->comm : NULL);
	if (!group_wanted(&targets->container, pass->sample))
		return;
	group_put(&targets->container, slot, targets->now, NULL);
	group_put_text(&targets->container, slot, 0, container_of(pass, target));
}

static int compare_trouble(const void *left, const void *right)
{
	const struct target *a = left, *b = right;
	int order = COMPARE(target_failures(b) + b->waiting, target_failures(a) + a->waiting);

	return order ? order : COMPARE(a->since, b->since);
}

void targets_put(struct targets *targets, struct socket_pass *pass)
{
	if (targets->list.count > ROW_LIMIT) {
		qsort(targets->list.at, targets->list.count, sizeof(struct target),
		      compare_trouble);
		targets->list.count = ROW_LIMIT;
	}
	for (size_t i = 0; i < targets->list.count; i++)
		put_row(targets, pass, &targets->list.at[i]);
	roster_drop_unclaimed(&targets->roster, targets->group.table);
}
