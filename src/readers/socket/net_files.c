#include "readers/socket/net_files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/scan.h"
#include "readers/fds/lines.h"

/* The columns of tcp and udp. Only udp has the last. */
enum { LOCAL = 1, REMOTE, STATE, QUEUES, TIMER, TIMEOUTS, UID, PROBES, INODE, DROPS = 12 };
/* Those of unix, which the name follows. */
enum { UNIX_FLAGS = 3, UNIX_TYPE, UNIX_STATE, UNIX_INODE, UNIX_COLUMNS };
enum { UNIX_LISTENS = 1 << 16, UNIX_UNCONNECTED = 1 };

/* Reads exactly that many digits, and moves past them. */
static bool take_hex(const char **cursor, int digits, uint32_t *number)
{
	static const char hex[] = "0123456789ABCDEF";

	for (*number = 0; digits--; ++*cursor) {
		const char *digit = **cursor ? strchr(hex, **cursor) : NULL;

		if (!digit)
			return false;
		*number = *number << 4 | (uint32_t)(digit - hex);
	}
	return true;
}

static bool is_hex(const char *word, int digits, uint32_t *number)
{
	return take_hex(&word, digits, number) && !*word;
}

/* Each four bytes of the address are printed as a number in this machine's byte order. */
static bool parse_end(const char *word, bool is_ipv6, struct socket_end *end)
{
	uint32_t parts[4], port;

	for (int i = 0; i < (is_ipv6 ? 4 : 1); i++)
		if (!take_hex(&word, 8, &parts[i]))
			return false;
	if (*word != ':' || !is_hex(word + 1, 4, &port))
		return false;
	if (is_ipv6)
		memcpy(end->address, parts, sizeof(parts));
	else
		socket_end_set_ipv4(end, parts);
	end->port = (uint16_t)port;
	return true;
}

static bool parse_queues(const char *word, struct socket_info *socket)
{
	uint32_t out, in;

	if (!take_hex(&word, 8, &out) || *word != ':' || !is_hex(word + 1, 8, &in))
		return false;
	if (socket->state == SOCKET_LISTEN) {
		socket->waiting = in;
	} else {
		socket->rx_queue = in;
		socket->tx_queue = out;
	}
	return true;
}

static bool parse_state(const char *word, struct socket_info *socket)
{
	uint32_t state;

	if (!is_hex(word, 2, &state) || state < SOCKET_ESTABLISHED || state >= SOCKET_STATES)
		return false;
	socket->state = state;
	return true;
}

static uint64_t number_of(const char *word)
{
	uint64_t number;

	return word && scan_is_uint(word, &number) ? MIN(number, MISSING) : MISSING;
}

static bool parse_inet(char *line, struct socket_info *socket)
{
	const char *words[DROPS + 1];
	uint32_t timeouts;

	for (size_t i = 0; i < COUNT_OF(words); i++)
		words[i] = scan_word(&line);
	socket->inode = number_of(words[INODE]);
	if (socket->inode == MISSING)
		return false;
	socket->is_ipv6 = strcspn(words[LOCAL], ":") > 8;
	socket->uid = socket->inode ? number_of(words[UID]) : MISSING;
	if (socket->protocol == SOCKET_UDP)
		socket->drops = number_of(words[DROPS]);
	else if (is_hex(words[TIMEOUTS], 8, &timeouts))
		socket->tcp.timeouts = timeouts;
	return parse_end(words[LOCAL], socket->is_ipv6, &socket->local) &&
	       parse_end(words[REMOTE], socket->is_ipv6, &socket->remote) &&
	       parse_state(words[STATE], socket) && parse_queues(words[QUEUES], socket);
}

static bool parse_unix(char *line, struct socket_info *socket)
{
	const char *words[UNIX_COLUMNS];
	uint32_t flags, type, state;

	for (size_t i = 0; i < COUNT_OF(words); i++)
		words[i] = scan_word(&line);
	socket->inode = number_of(words[UNIX_INODE]);
	if (socket->inode == MISSING || !is_hex(words[UNIX_FLAGS], 8, &flags))
		return false;
	if (!is_hex(words[UNIX_TYPE], 4, &type) || !is_hex(words[UNIX_STATE], 2, &state))
		return false;
	socket->type = (uint8_t)type;
	socket->state = state == UNIX_UNCONNECTED ? SOCKET_CLOSE : SOCKET_ESTABLISHED;
	if (flags & UNIX_LISTENS)
		socket->state = SOCKET_LISTEN;
	socket_info_set_name(socket, line, strlen(line));
	/* Those that wait for accept() cannot be told apart, and sock_diag leaves them out too. */
	return socket->inode;
}

bool net_files_parse(char *line, struct socket_info *socket)
{
	if (!(socket->protocol == SOCKET_UNIX ? parse_unix : parse_inet)(line, socket))
		return false;
	socket->key = socket_info_made_key(socket);
	return true;
}

struct reading {
	struct net_namespace *namespace;
	const struct socket_query *query;
	socket_visitor *visit;
	void *context;
	bool past_heading, enough, malformed;
};

static void take_line(void *context, char *line)
{
	struct reading *reading = context;
	enum socket_protocol protocol = reading->query->protocol;
	struct socket_info socket;
	bool is_heading = !reading->past_heading;

	reading->past_heading = true;
	socket_info_clear(&socket, protocol, reading->namespace->id);
	if (!net_files_parse(line, &socket)) {
		/* The name of a Unix socket is printed as it is, so it can run over several lines.
		 */
		reading->malformed |= !is_heading && protocol != SOCKET_UNIX;
		return;
	}
	/* The kernel lists TCP's listeners first. */
	if (protocol == SOCKET_TCP && reading->query->states == SOCKET_IN(SOCKET_LISTEN))
		reading->enough |=
			socket.state != SOCKET_LISTEN && reading->namespace->root->real_proc;
	reading->visit(reading->context, &socket);
}

static int read_file(struct reading reading, const char *suffix)
{
	const char *protocol = socket_protocol_name(reading.query->protocol);
	int fd = namespace_open(reading.namespace, PATH_OF("%s%s", protocol, suffix));

	if (fd < 0)
		return -fd;
	int problem = lines_of_list(fd, take_line, &reading, &reading.enough);

	close(fd);
	return !problem && reading.malformed ? EBADMSG : problem;
}

/* From "TCP: inuse 3 ..." or "TCP6: inuse 3". UINT32_MAX if it is not known. */
static uint64_t count_in_use(struct net_namespace *namespace, const char *file, const char *label)
{
	struct buf text = { 0 };
	const char *line = namespace_read(namespace, file, &text) ? NULL : strstr(text.data, label);
	uint64_t count = line ? strtoull(line + strlen(label), NULL, 10) : UINT32_MAX;

	buf_free(&text);
	return MIN(count, UINT32_MAX);
}

struct families {
	bool ipv4, ipv6;
};

/*
 * For each of tcp and tcp6, the kernel walks the machine's table of all connections, which takes
 * milliseconds even if it finds none. sockstat tells at once whether there is any to be found.
 */
static struct families families_to_read(struct net_namespace *namespace,
					const struct socket_query *query)
{
	uint32_t uncounted = SOCKET_IN(SOCKET_SYN_RECV) | SOCKET_IN(SOCKET_FIN_WAIT2) |
			     SOCKET_IN(SOCKET_TIME_WAIT);

	if (query->protocol != SOCKET_TCP || query->states & uncounted ||
	    !namespace->root->real_proc)
		return (struct families){ true, true };
	uint64_t ipv4 = count_in_use(namespace, "sockstat", "TCP: inuse");
	uint64_t ipv6 = count_in_use(namespace, "sockstat6", "TCP6: inuse");
	bool are_enough = ipv4 + ipv6 >= query->fewest;

	return (struct families){ ipv4 && are_enough, ipv6 && are_enough };
}

int net_files_dump(struct net_namespace *namespace, const struct socket_query *query,
		   socket_visitor *visit, void *context)
{
	struct reading reading = { namespace, query, visit, .context = context };
	struct families families = families_to_read(namespace, query);
	int problem = families.ipv4 ? read_file(reading, "") : 0;

	if (query->protocol == SOCKET_UNIX || problem == ENOENT)
		return problem;
	int ipv6_problem = families.ipv6 ? read_file(reading, "6") : 0;

	/* A kernel without IPv6 has no such file. */
	return problem || ipv6_problem == ENOENT ? problem : ipv6_problem;
}
