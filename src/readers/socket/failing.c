#include "readers/socket/failing.h"

#include "readers/socket/counters.h"
#include "readers/socket/tables.h"

/* For how long closed sockets are followed after the last sign of trouble. */
#define FOLLOW (6 * NS_PER_SEC)
/* Some healthy machines always give a sign. After a look that found nothing, they get a rest. */
#define REST (20 * NS_PER_SEC)
/* Loading BPF is slow, so it stays for longer. */
#define PROBE_LINGER (30 * NS_PER_SEC)

/* Failures in a second, from which it is worth knowing whose they are. */
#define MANY_FAILURES 1.5

/* A namespace that has given a sign. Times are on the boot clock. */
struct watch {
	uint64_t serial;
	uint32_t listed_in; /* a frame */
	uint32_t began_in;  /* the frame that had the first sign, */
	int64_t began;      /* and the start of its interval */
	int64_t tcp_until, dns_until;
	int64_t syn_rest_until, dns_rest_until;
	bool syn_dump_due;
	struct closed_feed feed;
	struct waits syns, queries;
};

struct failing {
	struct targets targets;
	struct owners *owners;
	ARRAY(struct watch) watches;
	struct connect_probe *probe;
	int64_t probe_until;
	bool probe_failed; /* a refusal is final */
	bool is_running;
};

/* What a namespace's counters hint at. */
struct signs {
	bool failures, lost_syns, lost_datagrams;
	/* A long wait moves no counter for seconds, which a report may not have. */
	bool opens_report;
};

static uint64_t gain_of(const struct counters *counters, enum protocol_counter counter)
{
	return counter_rose(counters, counter) ? counters->gain[counter] : 0;
}

/* The counter of failures also has the half-open connections that clients reset. */
static struct scene scene_of(struct failing *failing, struct socket_pass *pass,
			     struct net_namespace *namespace)
{
	const struct counters *counters = counters_of(pass, namespace);
	uint64_t failures = gain_of(counters, TCP_FAILURES);

	return (struct scene){
		.pass = pass,
		.namespace = namespace,
		.targets = &failing->targets,
		.failures = failures - MIN(failures, gain_of(counters, TCP_HALF_OPEN_RESETS)),
		.datagrams_sent = gain_of(counters, UDP_SENT),
		.datagrams_received = gain_of(counters, UDP_RECEIVED),
		.since = pass->sample->store->now.boot - pass->sample->store->interval,
	};
}

static struct signs signs_of(const struct failing *failing, const struct scene *scene)
{
	const struct sample *sample = scene->pass->sample;
	const struct counters *counters = counters_of(scene->pass, scene->namespace);
	double seconds = (double)sample->store->interval / NS_PER_SEC;

	return (struct signs){
		.failures = scene->failures && (double)scene->failures >= MANY_FAILURES * seconds,
		.lost_syns = counter_rose(counters, TCP_SYN_RETRANSMITS),
		.lost_datagrams = scene->datagrams_sent > scene->datagrams_received,
		.opens_report = !failing->is_running && sample->demand->freshness != FRESH_SHOWN,
	};
}

static bool has_any(struct signs signs)
{
	return signs.failures || signs.lost_syns || signs.lost_datagrams || signs.opens_report;
}

static struct watch *find_watch(struct failing *failing, const struct scene *scene, bool may_add)
{
	uint64_t serial = scene->namespace->serial;

	for (size_t i = 0; i < failing->watches.count; i++)
		if (failing->watches.at[i].serial == serial)
			return &failing->watches.at[i];
	if (!may_add)
		return NULL;
	ARRAY_PUSH(failing->watches, (struct watch){ .serial = serial });
	return &failing->watches.at[failing->watches.count - 1];
}

static bool has_failed(const struct scene *scene, enum socket_protocol protocol)
{
	const struct targets *targets = scene->targets;

	for (size_t i = 0; i < targets->list.count; i++) {
		const struct target *target = &targets->list.at[i];

		if (target->netns == scene->namespace->id && target->protocol == protocol &&
		    target_failures(target))
			return true;
	}
	return false;
}

void scene_add_unknown(const struct scene *scene)
{
	if (!scene->failures)
		return;
	targets_find(scene->targets, scene->namespace->id, SOCKET_TCP, &(struct socket_end){ 0 },
		     scene->since)
		->failures[CONNECT_FAILED] += (double)scene->failures;
}

static void take_failures(const struct failing *failing, const struct watch *watch,
			  struct scene scene)
{
	/* The interval that gave the sign is taken to have had the same trouble. */
	if (watch->began_in + 1 == watch->listed_in)
		scene.since = MIN(scene.since, watch->began);
	if (failing->probe)
		connect_probe_take(failing->probe, &scene);
	closed_feed_take(&watch->feed, &scene);
}

/* The dump walks the kernel's table of all connections. */
static void look_at_syns(struct watch *watch, const struct scene *scene, struct signs signs)
{
	int64_t now = scene->targets->now;
	bool is_going_on = watch->syns.list.count || has_failed(scene, SOCKET_TCP);

	watch->syn_dump_due |= signs.lost_syns || signs.opens_report;
	if (!watch->syns.list.count &&
	    !(watch->syn_dump_due && (is_going_on || now >= watch->syn_rest_until)))
		return;
	waits_take(&watch->syns, scene, SOCKET_TCP);
	if (watch->syns.list.count)
		watch->tcp_until = now + FOLLOW;
	else if (!signs.opens_report)
		watch->syn_rest_until = now + REST;
	watch->syn_dump_due = false;
}

static void look_at_dns(struct watch *watch, const struct scene *scene, struct signs signs)
{
	int64_t now = scene->targets->now;
	bool has_ended = watch->dns_until && now >= watch->dns_until;
	bool begins = signs.lost_datagrams && !watch->dns_until && now >= watch->dns_rest_until;

	if (begins || has_failed(scene, SOCKET_UDP) || waits_are_pending(&watch->queries, now)) {
		watch->dns_until = now + FOLLOW;
	} else if (has_ended) {
		watch->dns_until = 0;
		watch->dns_rest_until = signs.lost_datagrams ? now + REST : 0;
	}
	if (watch->dns_until || signs.opens_report)
		waits_take(&watch->queries, scene, SOCKET_UDP);
	if (signs.opens_report && watch->queries.list.count)
		watch->dns_until = now + FOLLOW;
}

static void want_probe(struct failing *failing, const struct sample *sample)
{
	failing->probe_until = sample->store->now.boot + PROBE_LINGER;
	if (!failing->probe && !failing->probe_failed) {
		failing->probe = connect_probe_open(sample);
		failing->probe_failed = !failing->probe;
	}
}

static void look_at(struct failing *failing, struct watch *watch, const struct scene *scene,
		    struct signs signs)
{
	int64_t now = failing->targets.now;

	if (now >= MAX(watch->tcp_until, watch->dns_until)) {
		watch->began = scene->since;
		watch->began_in = watch->listed_in;
	}
	take_failures(failing, watch, *scene);
	if (signs.failures || (now < watch->tcp_until && has_failed(scene, SOCKET_TCP)))
		watch->tcp_until = now + FOLLOW;
	look_at_syns(watch, scene, signs);
	look_at_dns(watch, scene, signs);
}

/* A lost SYN alone is too common to load BPF for. */
static void prepare_next_interval(struct failing *failing, struct watch *watch,
				  const struct scene *scene, struct signs signs)
{
	bool follows_tcp = failing->targets.now < watch->tcp_until;
	bool has_failures = has_failed(scene, SOCKET_TCP) || has_failed(scene, SOCKET_UDP);

	if (signs.failures || has_failures || (follows_tcp && failing->probe))
		want_probe(failing, scene->pass->sample);
	if (closed_feed_choose(&watch->feed, scene, follows_tcp && !failing->probe,
			       watch->dns_until) &&
	    !failing->probe)
		scene_add_unknown(scene);
}

static bool is_over(const struct watch *watch, int64_t now)
{
	int64_t last = MAX(watch->tcp_until, MAX(watch->syn_rest_until, watch->dns_rest_until));

	return now >= last && !watch->dns_until && !watch->syn_dump_due;
}

static void end_watches(struct failing *failing, uint32_t frame)
{
	for (size_t i = failing->watches.count; i--;) {
		struct watch *watch = &failing->watches.at[i];

		if (watch->listed_in == frame && !is_over(watch, failing->targets.now))
			continue;
		closed_feed_choose(&watch->feed, NULL, false, false);
		waits_free(&watch->syns, failing->owners);
		waits_free(&watch->queries, failing->owners);
		*watch = failing->watches.at[--failing->watches.count];
	}
}

static void close_probe(struct failing *failing)
{
	connect_probe_close(failing->probe);
	failing->probe = NULL;
}

static void watch_namespaces(struct failing *failing, struct socket_pass *pass)
{
	if (failing->probe)
		connect_probe_fetch(failing->probe);
	for (struct net_namespace *one = namespaces_all(pass); one; one = one->next) {
		struct scene scene = scene_of(failing, pass, one);
		struct signs signs = signs_of(failing, &scene);
		struct watch *watch = find_watch(failing, &scene, has_any(signs));

		if (!watch)
			continue;
		watch->listed_in = pass->sample->store->frame;
		look_at(failing, watch, &scene, signs);
		prepare_next_interval(failing, watch, &scene, signs);
	}
}

static void failing_sample(void *state, struct socket_pass *pass)
{
	struct failing *failing = state;
	const struct store *store = pass->sample->store;
	bool is_wanted = group_wanted(&failing->targets.group, pass->sample) &&
			 !socket_namespaces_can_wait(pass, &failing->targets.group);

	if (!is_wanted && !failing->is_running)
		return;
	targets_begin(&failing->targets, store->now.boot);
	if (is_wanted)
		watch_namespaces(failing, pass);
	else
		failing->targets.list.count = 0;
	end_watches(failing, store->frame);
	if (!is_wanted || store->now.boot >= failing->probe_until)
		close_probe(failing);
	targets_put(&failing->targets, pass);
	failing->is_running = is_wanted;
}

static void failing_open(void *state, struct store *store, struct socket_pass *pass)
{
	struct failing *failing = state;

	failing->owners = pass->owners;
	targets_open(&failing->targets, store);
}

static void failing_release(void *state)
{
	struct failing *failing = state;

	end_watches(failing, 0);
	close_probe(failing);
	targets_free(&failing->targets);
	free(failing->watches.at);
}

const struct socket_part failing_part = {
	.state_size = sizeof(struct failing),
	.declare = targets_declare,
	.open = failing_open,
	.sample = failing_sample,
	.release = failing_release,
};
