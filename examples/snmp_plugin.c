/*
 * A drilltop plugin: the TCP and UDP counters of /proc/net/snmp. docs/plugins.md goes through it.
 *
 *	cc -shared -fPIC -o snmp.so snmp_plugin.c
 *	drilltop --plugin snmp.so -T snmp
 *
 * SPDX-License-Identifier: MIT
 */
#include <drilltop/reader.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PATH_SIZE = 64 };

/* The kernel keeps these in an unsigned long. */
#define WRAPS (ULONG_MAX == UINT32_MAX ? FIELD_32BIT : 0)
#define EVENTS(name, heading, help) COUNTER(name, heading, UNIT_COUNT, help, .flags = WRAPS)
#define TROUBLE(name, heading, help) \
	COUNTER(name, heading, UNIT_COUNT, help, .flags = WRAPS | FIELD_ALARM)

static const struct field_spec fields[] = {
	GAUGE("tcp.established", "ESTAB", UNIT_COUNT, "Connections established or in CLOSE-WAIT"),
	EVENTS("tcp.opens.active", "CONNECT", "Connections that were started from here"),
	EVENTS("tcp.opens.passive", "ACCEPT", "Connections that were started from elsewhere"),
	EVENTS("tcp.opens.failed", "FAILED",
	       "Connections that failed before they were established"),
	EVENTS("tcp.resets", "RESET", "Established connections that were reset"),
	EVENTS("tcp.rx.segments", "TCP-RX", "Segments received"),
	TROUBLE("tcp.rx.errors", "TCP-ERR", "Segments received with an error"),
	EVENTS("tcp.tx.segments", "TCP-TX", "Segments sent, without those sent again"),
	EVENTS("tcp.tx.resets", "RST-TX", "Segments sent with the RST flag"),
	EVENTS("tcp.retransmits", "RETRANS", "Segments sent again"),
	EVENTS("udp.rx.datagrams", "UDP-RX", "IPv4 datagrams that programs received"),
	EVENTS("udp.rx.no_port", "NOPORT", "IPv4 datagrams for a port that nothing listens on"),
	TROUBLE("udp.rx.errors", "UDP-ERR", "IPv4 datagrams dropped for any other reason"),
	TROUBLE("udp.rx.overflows", "RCVBUF", "IPv4 datagrams dropped at a full receive buffer"),
	EVENTS("udp.tx.datagrams", "UDP-TX", "IPv4 datagrams sent"),
	TROUBLE("udp.tx.overflows", "SNDBUF", "IPv4 datagrams not sent for want of buffer space"),
	DERIVED("tcp.retransmit.pct", "RETRANS%", UNIT_PCT,
		"100 * delta(tcp.retransmits) / (delta(tcp.tx.segments) + delta(tcp.retransmits))",
		"Share of all the segments sent that were sent again"),
};

/* Where the file has each stored field, in the same order. */
static const struct {
	const char *protocol, *name;
} sources[] = {
	{ "Tcp:", "CurrEstab" },    { "Tcp:", "ActiveOpens" },  { "Tcp:", "PassiveOpens" },
	{ "Tcp:", "AttemptFails" }, { "Tcp:", "EstabResets" },  { "Tcp:", "InSegs" },
	{ "Tcp:", "InErrs" },       { "Tcp:", "OutSegs" },      { "Tcp:", "OutRsts" },
	{ "Tcp:", "RetransSegs" },  { "Udp:", "InDatagrams" },  { "Udp:", "NoPorts" },
	{ "Udp:", "InErrors" },     { "Udp:", "RcvbufErrors" }, { "Udp:", "OutDatagrams" },
	{ "Udp:", "SndbufErrors" },
};

static const struct table_spec table = {
	.name = "snmp",
	.title = "TCP/UDP",
	.help = "TCP and UDP in this network namespace",
	.activity = "tcp.rx.segments:rate",
	.columns = "tcp.established, tcp.rx.segments:rate, tcp.tx.segments:rate, "
		   "tcp.retransmit.pct, udp.rx.datagrams:rate, udp.tx.datagrams:rate, "
		   "udp.rx.errors:rate",
};

static const struct group_spec counters = GROUP("snmp", "counters", fields, NULL);

struct state {
	struct group_ref group;
	struct buf text;
};

static void declare(struct schema *schema)
{
	schema_add_table(schema, &table);
	schema_add_group(schema, "snmp", &counters);
}

static void *open_state(struct store *store)
{
	struct state *state = calloc(1, sizeof(*state));

	if (state)
		state->group = group_of(store, &counters);
	return state;
}

/* The first line at or after `text` that starts with `word`, or NULL. */
static const char *find_line(const char *text, const char *word)
{
	while (text && strncmp(text, word, strlen(word)) != 0) {
		text = strchr(text, '\n');
		text = text ? text + 1 : NULL;
	}
	return text;
}

/* NULL at the end of the line. */
static const char *next_word(const char *text)
{
	text += strcspn(text, " \n");
	return *text == ' ' ? text + 1 : NULL;
}

/* Each protocol has a line of names and then a line of values. Kernels differ in the names. */
static uint64_t find_value(const char *text, const char *protocol, const char *name)
{
	const char *heading = find_line(text, protocol);
	const char *value = heading ? find_line(heading + 1, protocol) : NULL;
	size_t len = strlen(name);
	char *end;

	while (value && (heading = next_word(heading)) && (value = next_word(value))) {
		if (strcspn(heading, " \n") != len || strncmp(heading, name, len) != 0)
			continue;
		errno = 0;
		uint64_t number = strtoull(value, &end, 10);

		if (*value >= '0' && *value <= '9' && !errno && (*end == ' ' || *end == '\n'))
			return number;
	}
	return MISSING;
}

static const char *path_in(const struct root *root, char *path)
{
	snprintf(path, PATH_SIZE, "%s/snmp", root_net_directory(root));
	return path;
}

static bool take_sample(void *opaque, const struct sample *sample, struct error *error)
{
	struct state *state = opaque;
	uint64_t values[COUNT_OF(fields)];
	char path[PATH_SIZE];

	(void)error;
	if (!group_wanted(&state->group, sample))
		return true;
	uint32_t row = row_only(state->group.table);
	int problem = root_read(sample->root, path_in(sample->root, path), &state->text);

	if (problem) {
		group_fail(&state->group, row, problem);
		return true;
	}
	values_clear(values, COUNT_OF(values));
	for (size_t i = 0; i < COUNT_OF(sources); i++)
		values[i] = find_value(state->text.data, sources[i].protocol, sources[i].name);
	group_put(&state->group, row, sample_time(sample), values);
	return true;
}

static void close_state(void *opaque)
{
	struct state *state = opaque;

	buf_free(&state->text);
	free(state);
}

static void copy_files(struct capture *capture)
{
	char path[PATH_SIZE];

	capture_file_as(capture, path_in(capture_root(capture), path), "proc/net/snmp");
}

static const struct reader snmp_reader = {
	.name = "snmp",
	.help = "TCP and UDP counters from /proc/net/snmp",
	.declare = declare,
	.open = open_state,
	.sample = take_sample,
	.close = close_state,
	.capture = copy_files,
};

DRILLTOP_PLUGIN(snmp_reader);
