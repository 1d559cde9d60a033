#include "readers/socket/suspicion.h"

#include <errno.h>

#include "os/clock.h"
#include "readers/socket/counter_tables.h"
#include "readers/socket/fields.h"
#include "readers/socket/flows.h"
#include "readers/socket/tables.h"

/* It leaves time within FRESH_LIMIT for a rule to make sure. */
#define LONGEST_PAUSE (24 * NS_PER_SEC)
/* `drilltop why` is over by then. */
#define EAGER_TIME (5 * NS_PER_SEC)

/* A search is followed by a pause of so many times the CPU time that it took. */
enum { EAGER_PAUSE = 20, STEADY_PAUSE = 2000 };

static const struct suspicion *const suspicions[] = {
	&half_open_suspicion, &udp_suspicion,         &close_wait_suspicion, &slow_reader_suspicion,
	&loss_suspicion,      &local_ports_suspicion, &tcp_memory_suspicion, &conntrack_suspicion,
};

enum { ALIKE, WAIT, EVIDENCE_FIELDS };

static const struct field_spec evidence_fields[] = {
	[ALIKE] = GAUGE("alike", "ALIKE", UNIT_COUNT,
			N_("How many it stands for: its process's idle ones in close-wait, or its "
			   "port's in syn-recv")),
	[WAIT] = GAUGE("rx.wait", "RXWAIT", UNIT_NS,
		       N_("How long data waits to be read, where the buffer is full"),
		       .scale = NS_PER_MS),
};

static const struct field_spec listing_fields[] = {
	TEXT("listing", "LISTING", 7,
	     N_("How its sockets were last listed: full, partial (from /proc) or failed"),
	     .flags = FIELD_NOT_EXPORTED),
};

static const struct group_spec evidence_group =
	GROUP("socket", "evidence", evidence_fields, "netns/listing");
static const struct group_spec listing_group = GROUP("netns", "listing", listing_fields, NULL);

/* One suspicion in one namespace. */
struct inquiry {
	struct suspects suspects;
	void *state;
	uint64_t trace; /* at the last search */
	int64_t searched_at, cost;
	int64_t began_at,
		wanted_at;       /* the first sample of a spell that wanted a search; the last */
	bool is_raised, goes_on; /* since the last search; by it */
};

struct inquiries {
	uint64_t serial;    /* of the namespace */
	uint32_t listed_in; /* a frame */
	struct inquiry of[COUNT_OF(suspicions)];
};

struct suspicion_state {
	struct socket_pass *pass;
	struct group_ref evidence, listing, socket_id;
	ARRAY(struct inquiries) namespaces;
};

static bool is_spell_due(struct inquiry *inquiry, int64_t now)
{
	if (!inquiry->is_raised && !inquiry->goes_on)
		return false;
	if (!inquiry->wanted_at || now - inquiry->wanted_at > FRESH_LIMIT)
		inquiry->began_at = now;
	inquiry->wanted_at = now;
	int64_t factor = now - inquiry->began_at < EAGER_TIME ? EAGER_PAUSE : STEADY_PAUSE;

	return now - inquiry->searched_at >= MIN(inquiry->cost * factor, LONGEST_PAUSE);
}

static bool is_search_due(struct inquiry *inquiry, const struct sample *sample, uint64_t trace)
{
	int64_t now = sample->store->now.boot;
	bool has_news = trace != inquiry->trace || inquiry->suspects.count;

	if (sample->demand->freshness == FRESH_EXACT || !sample->root->real_proc)
		return has_news || inquiry->is_raised || inquiry->goes_on;
	if (is_spell_due(inquiry, now))
		return true;
	/* The next sample could be too late. */
	int64_t age = now + sample->store->interval - inquiry->searched_at;

	return has_news && (!inquiry->searched_at || age > LONGEST_PAUSE);
}

/* A dump may run on a helper thread. */
static int64_t own_cpu_time(void)
{
	struct timespec used = { 0 };

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
	return used.tv_sec * NS_PER_SEC + used.tv_nsec;
}

/* After a failure, what it found is still true, but it is tried again. */
static void run_search(struct inquiry *inquiry, const struct suspicion *suspicion,
		       struct search *search)
{
	int64_t before = own_cpu_time();

	if (suspicion->state_size && !inquiry->state)
		inquiry->state = mem_zero(1, suspicion->state_size);
	search->state = inquiry->state;
	search->is_raised = inquiry->is_raised;
	int problem = suspicion->run ? suspicion->run(search) : search_run(search);

	free(inquiry->suspects.at);
	inquiry->suspects = search->found;
	inquiry->cost = own_cpu_time() - before;
	inquiry->searched_at = search->now;
	inquiry->goes_on = search->goes_on;
	inquiry->is_raised = problem && problem != ESRCH && problem != ENOENT;
}

static void keep_suspects(const struct search *search)
{
	/* A row refers to its port, which may be new. */
	if (search->found.count)
		socket_tables_read_ports(search->pass, search->namespace,
					 search->selection->query.protocol);
	for (size_t i = 0; i < search->found.count; i++)
		socket_tables_keep(search->pass, search->namespace, &search->found.at[i].socket);
}

static void inquire(struct inquiry *inquiry, const struct suspicion *suspicion,
		    struct socket_pass *pass, struct net_namespace *namespace)
{
	const struct counters *counters = counters_of(pass, namespace);
	uint64_t trace = suspicion->trace ? suspicion->trace(counters) : 0;

	inquiry->is_raised |= suspicion->is_raised && suspicion->is_raised(counters);
	if (!is_search_due(inquiry, pass->sample, trace)) {
		for (size_t i = 0; i < inquiry->suspects.count; i++)
			socket_tables_hold(pass, inquiry->suspects.at[i].socket.key);
		return;
	}
	struct search search = { pass,
				 namespace,
				 counters,
				 &suspicion->selection,
				 .now = pass->sample->store->now.boot,
				 .earlier = &inquiry->suspects };

	inquiry->trace = trace;
	run_search(inquiry, suspicion, &search);
	keep_suspects(&search);
}

/* Listeners are few, so they are read whenever one can have dropped something. */
static void read_dropping_ports(struct socket_pass *pass, struct net_namespace *namespace)
{
	const struct counters *counters = counters_of(pass, namespace);

	if (counter_rose(counters, TCP_LISTEN_DROPS) ||
	    socket_tables_has_full_port(pass, namespace))
		socket_tables_read_ports(pass, namespace, SOCKET_TCP);
	if (counter_rose(counters, UDP_OVERFLOWS))
		socket_tables_read_ports(pass, namespace, SOCKET_UDP);
}

static struct inquiries *inquiries_of(struct suspicion_state *state, uint64_t serial)
{
	for (size_t i = 0; i < state->namespaces.count; i++)
		if (state->namespaces.at[i].serial == serial)
			return &state->namespaces.at[i];
	ARRAY_PUSH(state->namespaces, (struct inquiries){ .serial = serial });
	return &state->namespaces.at[state->namespaces.count - 1];
}

static void drop_inquiries(struct suspicion_state *state, size_t position)
{
	for (size_t i = 0; i < COUNT_OF(suspicions); i++) {
		struct inquiry *inquiry = &state->namespaces.at[position].of[i];

		if (inquiry->state)
			suspicions[i]->release(inquiry->state, state->pass);
		free(inquiry->state);
		free(inquiry->suspects.at);
	}
	state->namespaces.at[position] = state->namespaces.at[--state->namespaces.count];
}

static void put_listing(const struct suspicion_state *state, const struct net_namespace *namespace)
{
	static const char *const names[] = {
		[LISTING_FULL] = "full", [LISTING_PARTIAL] = "partial", [LISTING_FAILED] = "failed"
	};
	uint32_t slot = map_get(&state->pass->protocols->roster.slot_of, namespace->serial);

	if (slot == NONE)
		return;
	group_put(&state->listing, slot, 0, NULL);
	group_put_text(&state->listing, slot, 0, names[namespace->listing]);
}

static void visit_namespace(struct suspicion_state *state, struct net_namespace *namespace)
{
	struct inquiries *inquiries = inquiries_of(state, namespace->serial);

	inquiries->listed_in = state->pass->sample->store->frame;
	read_dropping_ports(state->pass, namespace);
	for (size_t i = 0; i < COUNT_OF(suspicions); i++)
		inquire(&inquiries->of[i], suspicions[i], state->pass, namespace);
}

static void suspicion_sample(void *context, struct socket_pass *pass)
{
	struct suspicion_state *state = context;
	const struct sample *sample = pass->sample;
	bool is_wanted = group_wanted(&state->evidence, sample) || flows_are_wanted(pass);
	bool searches = is_wanted && !socket_tables_can_wait(pass);

	if (group_wanted(&state->listing, sample) &&
	    !socket_namespaces_can_wait(pass, &state->listing)) {
		for (struct net_namespace *each = namespaces_all(pass); each; each = each->next) {
			if (searches)
				visit_namespace(state, each);
			put_listing(state, each);
		}
	}
	for (size_t i = state->namespaces.count; i--;)
		if (state->namespaces.at[i].listed_in != sample->store->frame)
			drop_inquiries(state, i);
}

static void note_suspects(struct map *alike_of, struct map *wait_of,
			  const struct suspects *suspects)
{
	for (size_t i = 0; i < suspects->count; i++) {
		const struct suspect *suspect = &suspects->at[i];

		if (suspect->alike != MISSING)
			map_put(alike_of, suspect->socket.key, (uint32_t)suspect->alike);
		if (suspect->wait != MISSING)
			map_put(wait_of, suspect->socket.key,
				(uint32_t)MIN(suspect->wait / NS_PER_MS, NONE - 1));
	}
}

static uint64_t value_for(const struct map *values, uint64_t key)
{
	uint32_t value = map_get(values, key);

	return value == NONE ? MISSING : value;
}

/* By now every part has kept its rows. */
static void suspicion_finish(void *context, struct socket_pass *pass)
{
	const struct suspicion_state *state = context;
	const struct table *sockets = state->evidence.table;
	struct map alike_of = { 0 }, wait_of = { 0 };

	if (!sockets->row_count || !group_wanted(&state->evidence, pass->sample))
		return;
	for (size_t i = 0; i < state->namespaces.count; i++)
		for (size_t kind = 0; kind < COUNT_OF(suspicions); kind++)
			note_suspects(&alike_of, &wait_of,
				      &state->namespaces.at[i].of[kind].suspects);
	table_for_each(slot, sockets) {
		uint64_t key = group_number(&state->socket_id, slot, SOCKET_KEY);
		uint64_t values[EVIDENCE_FIELDS] = {
			[ALIKE] = value_for(&alike_of, key), [WAIT] = value_for(&wait_of, key)
		};

		group_put(&state->evidence, slot, 0, values);
	}
	map_free(&alike_of);
	map_free(&wait_of);
}

static void suspicion_declare(struct schema *schema)
{
	schema_add_group(schema, socket_reader.name, &evidence_group);
	schema_add_group(schema, socket_reader.name, &listing_group);
}

static void suspicion_open(void *context, struct store *store, struct socket_pass *pass)
{
	struct suspicion_state *state = context;

	state->pass = pass;
	state->evidence = group_of(store, &evidence_group);
	state->listing = group_of(store, &listing_group);
	state->socket_id = group_of(store, &socket_groups[GROUP_ID]);
}

static void suspicion_release(void *context)
{
	struct suspicion_state *state = context;

	while (state->namespaces.count)
		drop_inquiries(state, 0);
	free(state->namespaces.at);
}

const struct socket_part suspicion_part = {
	.state_size = sizeof(struct suspicion_state),
	.declare = suspicion_declare,
	.open = suspicion_open,
	.sample = suspicion_sample,
	.finish = suspicion_finish,
	.release = suspicion_release,
};
