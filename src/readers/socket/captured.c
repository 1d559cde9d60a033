#include "readers/socket/captured.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/scan.h"
#include "readers/fds/lines.h"

#define FIGURE(member) \
	{ \
#member, offsetof(struct socket_info, member) \
	}

/* The members that are 64 bits wide. Their names are part of the format. */
static const struct figure {
	const char *name;
	size_t offset;
} figures[] = {
	FIGURE(inode),
	FIGURE(uid),
	FIGURE(peer_inode),
	FIGURE(rx_queue),
	FIGURE(tx_queue),
	FIGURE(waiting),
	FIGURE(backlog),
	FIGURE(rx_memory),
	FIGURE(rx_buffer),
	FIGURE(reserved_memory),
	FIGURE(tx_memory),
	FIGURE(tx_buffer),
	FIGURE(drops),
	FIGURE(wants_errors),
	FIGURE(tcp.received),
	FIGURE(tcp.acked),
	FIGURE(tcp.unsent),
	FIGURE(tcp.segments),
	FIGURE(tcp.segments_received),
	FIGURE(tcp.retransmits),
	FIGURE(tcp.timeouts),
	FIGURE(tcp.rtt),
	FIGURE(tcp.least_rtt),
	FIGURE(tcp.congestion_window),
	FIGURE(tcp.peer_window),
	FIGURE(tcp.window),
	FIGURE(tcp.sent_size),
	FIGURE(tcp.received_size),
	FIGURE(tcp.since_acked),
	FIGURE(tcp.since_sent),
	FIGURE(tcp.since_received),
	FIGURE(tcp.busy_time),
	FIGURE(tcp.receiver_time),
	FIGURE(tcp.buffer_time),
};

static void put_end(struct buf *out, const char *name, const struct socket_end *end)
{
	buf_printf(out, " %s=", name);
	socket_end_put_address(out, end);
	buf_printf(out, " %s.port=%u", name, end->port);
}

/* With the escapes of mountinfo. */
static void put_name(struct buf *out, const char *name)
{
	buf_puts(out, " name=");
	for (const unsigned char *at = (const unsigned char *)name; *at; at++)
		buf_printf(out, *at > ' ' && *at <= '~' && *at != '\\' ? "%c" : "\\%03o", *at);
}

void captured_format(struct buf *out, const struct socket_info *socket)
{
	buf_printf(out, "key=%ju state=%d", (uintmax_t)socket->key, socket->state);
	if (socket->protocol == SOCKET_UNIX) {
		buf_printf(out, " type=%u", socket->type);
		put_name(out, socket->name);
	} else {
		buf_printf(out, " ipv6=%d dual=%d interface=%u", socket->is_ipv6,
			   socket->takes_ipv4, socket->interface);
		put_end(out, "local", &socket->local);
		put_end(out, "remote", &socket->remote);
	}
	for (size_t i = 0; i < COUNT_OF(figures); i++) {
		uint64_t number;

		memcpy(&number, (const char *)socket + figures[i].offset, sizeof(number));
		if (number != MISSING)
			buf_printf(out, " %s=%ju", figures[i].name, (uintmax_t)number);
	}
	buf_putc(out, '\n');
}

static bool parse_address(const char *text, struct socket_end *end)
{
	struct in_addr ipv4;

	if (inet_pton(AF_INET, text, &ipv4) != 1)
		return inet_pton(AF_INET6, text, end->address) == 1;
	socket_end_set_ipv4(end, &ipv4);
	return true;
}

/* A name that is not known may be a later version's. */
static bool set_number(struct socket_info *socket, const char *name, uint64_t number)
{
	for (size_t i = 0; i < COUNT_OF(figures); i++)
		if (!strcmp(name, figures[i].name))
			memcpy((char *)socket + figures[i].offset, &number, sizeof(number));
	if (!strcmp(name, "key"))
		socket->key = number;
	else if (!strcmp(name, "state"))
		socket->state = MIN(number, SOCKET_STATES);
	else if (!strcmp(name, "type"))
		socket->type = (uint8_t)MIN(number, UINT8_MAX);
	else if (!strcmp(name, "ipv6"))
		socket->is_ipv6 = number;
	else if (!strcmp(name, "dual"))
		socket->takes_ipv4 = number;
	else if (!strcmp(name, "interface"))
		return (socket->interface = (uint32_t)number) == number;
	else if (!strcmp(name, "local.port"))
		return (socket->local.port = (uint16_t)number) == number;
	else if (!strcmp(name, "remote.port"))
		return (socket->remote.port = (uint16_t)number) == number;
	return true;
}

static bool parse_word(char *word, struct socket_info *socket)
{
	const char *name = strsep(&word, "=");
	uint64_t number;

	if (!word)
		return false;
	if (!strcmp(name, "local") || !strcmp(name, "remote"))
		return parse_address(word, *name == 'l' ? &socket->local : &socket->remote);
	if (strcmp(name, "name") != 0)
		return scan_is_uint(word, &number) && number < MISSING &&
		       set_number(socket, name, number);
	scan_unescape(word);
	socket_info_set_name(socket, word, strlen(word));
	return true;
}

bool captured_parse(char *line, struct socket_info *socket)
{
	for (char *word; (word = scan_word(&line));)
		if (!parse_word(word, socket))
			return false;
	return socket->key && socket->state >= SOCKET_ESTABLISHED && socket->state < SOCKET_STATES;
}

struct reading {
	struct socket_info blank;
	socket_visitor *visit;
	void *context;
	bool malformed;
};

static void take_line(void *context, char *line)
{
	struct reading *reading = context;
	struct socket_info socket = reading->blank;

	if (captured_parse(line, &socket))
		reading->visit(reading->context, &socket);
	else
		reading->malformed = true;
}

int captured_dump(struct net_namespace *namespace, enum socket_protocol protocol,
		  socket_visitor *visit, void *context)
{
	struct reading reading = { .visit = visit, .context = context };
	int fd = namespace_open(namespace, CAPTURED_NAME(protocol));

	if (fd < 0)
		return -fd;
	socket_info_clear(&reading.blank, protocol, namespace->id);
	int problem = lines_of_fd(fd, take_line, &reading);

	close(fd);
	return !problem && reading.malformed ? EBADMSG : problem;
}
