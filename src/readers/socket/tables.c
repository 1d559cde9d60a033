#include "readers/socket/tables.h"

#include <errno.h>
#include <linux/netlink.h>
#include <string.h>
#include <unistd.h>

#include "readers/socket/captured.h"
#include "readers/socket/socket_rows.h"

/* Above this many processes, the first screen does not wait to learn which namespace each is in. */
enum { CROWD = 2000 };

struct socket_tables {
	struct ports ports;
	struct socket_rows sockets;
};

static bool is_wanted_at(const struct group_ref *group, const struct sample *sample,
			 enum reach reach)
{
	return sample->demand->tables[group->table->def->index].groups[reach];
}

bool socket_tables_want_sockets(const struct socket_pass *pass)
{
	return group_wanted(pass->tables->sockets.groups, pass->sample);
}

void socket_tables_keep(struct socket_pass *pass, const struct net_namespace *namespace,
			const struct socket_info *socket)
{
	struct socket_tables *tables = pass->tables;

	if (socket_tables_want_sockets(pass))
		socket_rows_put(&tables->sockets, ports_site(&tables->ports, namespace), socket, 0);
}

bool socket_tables_hold(struct socket_pass *pass, uint64_t key)
{
	return socket_tables_want_sockets(pass) && socket_rows_hold(&pass->tables->sockets, key);
}

int socket_tables_read_ports(struct socket_pass *pass, struct net_namespace *namespace,
			     enum socket_protocol protocol)
{
	struct ports *ports = &pass->tables->ports;

	if (!group_wanted(ports->groups, pass->sample))
		return 0;
	int problem = ports_read(ports, namespace, protocol);

	ports_insist(ports, ports_site(ports, namespace), protocol);
	return problem;
}

bool socket_tables_has_full_port(struct socket_pass *pass, const struct net_namespace *namespace)
{
	return ports_site(&pass->tables->ports, namespace)->listeners[SOCKET_TCP].has_full;
}

/* One sample's work in one namespace. */
struct visit {
	struct socket_tables *tables;
	struct net_namespace *namespace;
	struct site *site;
	bool lists_all, counts_traffic;
	uint32_t absent_in;
};

static void take_socket(void *context, const struct socket_info *socket)
{
	const struct visit *visit = context;

	if (visit->lists_all)
		socket_rows_put(&visit->tables->sockets, visit->site, socket, visit->absent_in);
	if (visit->counts_traffic && socket->protocol == SOCKET_TCP)
		port_traffic_count(&visit->tables->ports, visit->site, socket);
}

static int list_all(struct visit *visit, enum socket_protocol protocol)
{
	struct socket_rows *sockets = &visit->tables->sockets;
	uint32_t frame = sockets->pass->sample->store->frame;
	uint32_t *listed_in = &visit->site->all_listed_in[protocol];
	struct socket_query query = { protocol, .states = SOCKET_ANY_STATE };

	visit->absent_in = *listed_in + 1 == frame ? *listed_in : 0;
	int problem = socket_dump(visit->namespace, &query, take_socket, visit);

	if (!problem)
		*listed_in = frame;
	else if (problem != ESRCH)
		socket_rows_fail(sockets, visit->namespace->id, protocol, problem);
	return problem;
}

static int list_connections(struct visit *visit)
{
	struct socket_query query = { SOCKET_TCP, .states = PORT_TRAFFIC_STATES };

	if (!visit->site->listeners[SOCKET_TCP].row_count)
		return 0;
	return socket_dump(visit->namespace, &query, take_socket, visit);
}

/*
 * A namespace that cannot be entered has TCP's listeners only in files that take milliseconds each,
 * since the kernel walks its table of all connections. That is too much for a pane out of sight.
 */
static bool is_worth_reading(const struct visit *visit, enum socket_protocol protocol)
{
	const struct ports *ports = &visit->tables->ports;

	if (protocol != SOCKET_TCP || visit->namespace->is_main || visit->lists_all)
		return true;
	if (is_wanted_at(ports->groups, ports->pass->sample, REACH_ALL))
		return true;
	/* While an incident has them read anyway, their rows must stay the same rows. */
	if (visit->site->listeners[protocol].read_in + 1 == ports->pass->sample->store->frame)
		return true;
	int fd = namespace_netlink(visit->namespace, NETLINK_SOCK_DIAG);

	if (fd >= 0)
		close(fd);
	return fd != -EPERM;
}

static int update_ports(const struct visit *visit, enum socket_protocol protocol)
{
	struct ports *ports = &visit->tables->ports;

	if (!visit->lists_all && !ports_are_due(ports, visit->site, visit->namespace, protocol))
		return 0;
	if (is_worth_reading(visit, protocol))
		return ports_read(ports, visit->namespace, protocol);
	ports_leave_out(ports, visit->site, protocol);
	return 0;
}

/* Returns the first problem with a list of TCP or UDP. */
static int visit_namespace(struct visit *visit)
{
	struct ports *ports = &visit->tables->ports;
	int problems[SOCKET_PROTOCOLS] = { 0 };

	for (int protocol = 0; protocol < PORT_PROTOCOLS; protocol++)
		problems[protocol] = update_ports(visit, protocol);
	if (visit->lists_all)
		for (int protocol = 0; protocol < SOCKET_PROTOCOLS; protocol++)
			problems[protocol] = list_all(visit, protocol);
	else if (visit->counts_traffic && !problems[SOCKET_TCP])
		problems[SOCKET_TCP] = list_connections(visit);
	if (visit->counts_traffic)
		port_traffic_put(ports, visit->site, visit->namespace, problems[SOCKET_TCP]);
	return problems[SOCKET_TCP] ? problems[SOCKET_TCP] : problems[SOCKET_UDP];
}

/*
 * A table that lacks rows must not pass for whole. But a fault stands for the whole reader, so
 * where the rows are only evidence, it would misstate which findings could be checked.
 */
static void report_problem(const struct visit *visit, int problem)
{
	const struct socket_tables *tables = visit->tables;
	const struct sample *sample = tables->ports.pass->sample;
	struct fault fault = { "socket", .harmless = problem == ENOENT };

	if (!problem || problem == ESRCH || store_fault(sample->store, fault.reader))
		return;
	if (!fault.harmless && (visit->lists_all || visit->counts_traffic))
		error_set(&fault.reason, _("cannot list all sockets: %s"), strerror(problem));
	else if (fault.harmless && visit->namespace->is_main &&
		 !is_wanted_at(tables->sockets.groups, sample, REACH_BUSY))
		error_set(&fault.reason, "%s", N_("this tree has no record of its sockets"));
	else
		return;
	ARRAY_PUSH(sample->store->faults, fault);
}

bool socket_can_wait(const struct group_ref *group, const struct sample *sample)
{
	return sample->store->frame <= OPENING_SAMPLES && sample->root->real_proc &&
	       sample->demand->freshness == FRESH_SHOWN && !is_wanted_at(group, sample, REACH_ALL);
}

bool socket_tables_can_wait(const struct socket_pass *pass)
{
	return socket_can_wait(pass->tables->ports.groups, pass->sample);
}

bool socket_namespaces_can_wait(const struct socket_pass *pass, const struct group_ref *group)
{
	return socket_can_wait(group, pass->sample) &&
	       owners_processes(pass->owners)->tasks->row_count > CROWD;
}

static void tables_sample(void *state, struct socket_pass *pass)
{
	struct socket_tables *tables = state;
	struct ports *ports = &tables->ports;
	const struct sample *sample = pass->sample;
	struct visit visit = {
		tables,
		.lists_all = is_wanted_at(tables->sockets.groups, sample, REACH_ALL) ||
			     is_wanted_at(tables->sockets.groups, sample, REACH_LATER),
		.counts_traffic = port_traffic_is_watched(ports),
	};

	tables->sockets.wants_owners = ownership_is_wanted(tables->sockets.groups, sample);
	if (!visit.counts_traffic)
		port_traffic_stop(ports);
	if (!group_wanted(ports->groups, sample) || socket_can_wait(ports->groups, sample))
		return;
	struct net_namespace *first = namespaces_all(pass);

	for (struct net_namespace *each = first; each; each = each->next)
		ports_site(ports, each);
	/* First, since a new namespace may have the number of one that has gone. */
	ports_drop_unlisted(ports);
	ports_note_deaths(ports);
	if (visit.counts_traffic)
		port_traffic_begin(ports);
	for (visit.namespace = first; visit.namespace; visit.namespace = visit.namespace->next) {
		visit.site = ports_site(ports, visit.namespace);
		report_problem(&visit, visit_namespace(&visit));
	}
}

static void tables_finish(void *state, struct socket_pass *pass)
{
	struct socket_tables *tables = state;
	struct socket_rows *sockets = &tables->sockets;
	bool sockets_need_owners = sockets->wants_owners && sockets->groups->table->row_count;

	ports_drop_unlisted(&tables->ports);
	socket_rows_settle(sockets);
	ports_ask_owners(&tables->ports,
			 sockets_need_owners ||
				 ownership_is_wanted(tables->ports.groups, pass->sample));
	owners_search(pass->owners);
	ports_put_owners(&tables->ports);
	if (sockets->wants_owners)
		socket_rows_put_owners(sockets);
}

static void tables_open(void *state, struct store *store, struct socket_pass *pass)
{
	struct socket_tables *tables = pass->tables = state;

	tables->ports.pass = tables->sockets.pass = pass;
	tables->sockets.ports = &tables->ports;
	for (int i = 0; i < SOCKET_GROUPS; i++) {
		tables->ports.groups[i] = group_of(store, &port_groups[i]);
		tables->sockets.groups[i] = group_of(store, &socket_groups[i]);
	}
}

static void tables_release(void *state)
{
	struct socket_tables *tables = state;

	ports_free(&tables->ports);
	socket_rows_free(&tables->sockets);
}

const struct socket_part socket_tables_part = {
	.state_size = sizeof(struct socket_tables),
	.declare = socket_fields_declare,
	.open = tables_open,
	.sample = tables_sample,
	.finish = tables_finish,
	.release = tables_release,
	.capture = sockets_capture,
};
