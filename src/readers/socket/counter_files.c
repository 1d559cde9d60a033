#include "readers/socket/counter_files.h"

#include <stdlib.h>
#include <string.h>

#include "base/scan.h"

/* The kernel's name for a counter. */
struct entry {
	const char *name; /* NULL ends a list */
	enum protocol_counter counter;
};

/* The lines that begin with one word. */
struct section {
	const char *title; /* NULL ends a list */
	const struct entry *entries;
};

static const struct entry ip_entries[] = { { "InReceives", IP_RECEIVED }, { 0 } };

static const struct entry octet_entries[] = {
	{ "InOctets", IP_BYTES_RECEIVED },
	{ "OutOctets", IP_BYTES_SENT },
	{ 0 },
};

static const struct entry tcp_entries[] = {
	{ "ActiveOpens", TCP_OPENS },
	{ "PassiveOpens", TCP_ACCEPTS },
	{ "AttemptFails", TCP_FAILURES },
	{ "EstabResets", TCP_RESETS },
	{ "CurrEstab", TCP_CONNECTIONS },
	{ "InSegs", TCP_RECEIVED },
	{ "OutSegs", TCP_SEGMENTS },
	{ "RetransSegs", TCP_RETRANSMITS },
	{ "InErrs", TCP_ERRORS },
	{ "OutRsts", TCP_RESETS_SENT },
	{ 0 },
};

static const struct entry udp_entries[] = {
	{ "InDatagrams", UDP_RECEIVED },
	{ "NoPorts", UDP_UNREACHABLE },
	{ "InErrors", UDP_DROPS },
	{ "OutDatagrams", UDP_SENT },
	{ "RcvbufErrors", UDP_OVERFLOWS },
	{ "SndbufErrors", UDP_SEND_DROPS },
	{ 0 },
};

static const struct entry extended_entries[] = {
	{ "EmbryonicRsts", TCP_HALF_OPEN_RESETS },
	{ "PruneCalled", TCP_PRUNES },
	{ "ListenOverflows", TCP_OVERFLOWS },
	{ "ListenDrops", TCP_LISTEN_DROPS },
	{ "TCPTimeouts", TCP_TIMEOUTS },
	{ "TCPDSACKRecvSegs", TCP_NEEDLESS_RETRANSMITS },
	{ "TCPAbortOnMemory", TCP_MEMORY_ABORTS },
	{ "TCPAbortOnTimeout", TCP_TIMEOUT_ABORTS },
	{ "TCPMemoryPressures", TCP_PRESSURES },
	{ "TCPBacklogDrop", TCP_BACKLOG_DROPS },
	{ "TCPReqQFullDoCookies", TCP_SYN_COOKIES },
	{ "TCPReqQFullDrop", TCP_SYN_DROPS },
	{ "TCPOFOQueue", TCP_OUT_OF_ORDER },
	{ "TCPFromZeroWindowAdv", TCP_REOPENED_WINDOWS },
	{ "TCPToZeroWindowAdv", TCP_ZERO_WINDOWS },
	{ "TCPSynRetrans", TCP_SYN_RETRANSMITS },
	{ "TCPWinProbe", TCP_WINDOW_PROBES },
	{ "TCPRcvQDrop", TCP_BUFFER_DROPS },
	{ 0 },
};

static const struct entry sockstat_entries[] = {
	{ "orphan", TCP_ORPHANS },
	{ "tw", TCP_TIME_WAITS },
	{ "alloc", TCP_SOCKETS },
	{ "mem", TCP_PAGES },
	{ 0 },
};

static const struct entry conntrack_entries[] = {
	{ "entries", CONNTRACK_ENTRIES },
	{ "drop", CONNTRACK_DROPS },
	{ "early_drop", CONNTRACK_EVICTIONS },
	{ 0 },
};

static const struct section snmp_sections[] = {
	{ "Ip:", ip_entries }, { "Tcp:", tcp_entries }, { "Udp:", udp_entries }, { 0 }
};
static const struct section netstat_sections[] = { { "TcpExt:", extended_entries },
						   { "IpExt:", octet_entries },
						   { 0 } };

static void clear(const struct entry *entries, uint64_t *values)
{
	for (; entries->name; entries++)
		values[entries->counter] = MISSING;
}

static const struct entry *find(const struct entry *entries, const char *name)
{
	for (; entries->name; entries++)
		if (!strcmp(entries->name, name))
			return entries;
	return NULL;
}

static void set(const struct entry *entry, const char *number, uint64_t *values)
{
	if (entry && !scan_is_uint(number, &values[entry->counter]))
		values[entry->counter] = MISSING;
}

/* Where the two lines differ in length, no number can be trusted to be under its name. */
static void parse_pair(const struct entry *entries, char *names, char *numbers, uint64_t *values)
{
	for (;;) {
		const char *name = scan_word(&names), *number = scan_word(&numbers);

		if (!name != !number)
			clear(entries, values);
		if (!name || !number)
			return;
		set(find(entries, name), number, values);
	}
}

static bool starts_with(const char *line, const char *start)
{
	return line && !strncmp(line, start, strlen(start));
}

/* "Udp: InDatagrams NoPorts", and then "Udp: 340 0" */
static void parse_pairs(const struct section *sections, char *text, uint64_t *values)
{
	char *names = scan_line(&text);

	for (const struct section *section = sections; section->title; section++)
		clear(section->entries, values);
	for (char *numbers; (numbers = scan_line(&text)); names = numbers)
		for (const struct section *section = sections; section->title; section++)
			if (starts_with(names, section->title) &&
			    starts_with(numbers, section->title))
				parse_pair(section->entries, names, numbers, values);
}

/* "Udp6InDatagrams    340" */
static void parse_snmp6(char *text, uint64_t *values)
{
	static const struct section sections[] = { { "Ip6", octet_entries },
						   { "Udp6", udp_entries } };

	for (size_t i = 0; i < COUNT_OF(sections); i++)
		clear(sections[i].entries, values);
	for (char *line; (line = scan_line(&text));) {
		const char *name = scan_word(&line), *number = scan_word(&line);

		for (size_t i = 0; number && i < COUNT_OF(sections); i++)
			if (starts_with(name, sections[i].title))
				set(find(sections[i].entries, name + strlen(sections[i].title)),
				    number, values);
	}
}

/* "TCP: inuse 1 orphan 0 tw 0 alloc 1 mem 71" */
static void parse_sockstat(char *text, uint64_t *values)
{
	clear(sockstat_entries, values);
	for (char *line; (line = scan_line(&text));) {
		if (!starts_with(scan_word(&line), "TCP:"))
			continue;
		for (const char *name, *number;
		     (name = scan_word(&line)) && (number = scan_word(&line));)
			set(find(sockstat_entries, name), number, values);
	}
}

static uint64_t hex_number(const char *word)
{
	enum { DIGITS = 8 };

	if (!word || strlen(word) != DIGITS || strspn(word, "0123456789abcdef") != DIGITS)
		return MISSING;
	return strtoull(word, NULL, 16);
}

/* Every line repeats the count of entries. The other columns are each CPU's own. */
static void add_cpu(uint64_t *total, enum protocol_counter counter, uint64_t number, bool is_first)
{
	if (is_first)
		*total = number;
	else if (counter != CONNTRACK_ENTRIES)
		*total = *total == MISSING || number == MISSING ? MISSING : *total + number;
}

/* A line of names, and then a line of hexadecimal numbers for each CPU. */
static void parse_conntrack(char *text, uint64_t *values)
{
	enum { COLUMN_LIMIT = 32 };
	const struct entry *columns[COLUMN_LIMIT];
	size_t length = strlen(text), count = 0;
	bool is_whole = length && text[length - 1] == '\n';
	char *names = scan_line(&text);
	bool is_first = true;

	clear(conntrack_entries, values);
	for (const char *name; is_whole && count < COLUMN_LIMIT && (name = scan_word(&names));)
		columns[count++] = find(conntrack_entries, name);
	for (char *line; (line = scan_line(&text)); is_first = false) {
		for (size_t i = 0; i < count; i++) {
			const char *word = scan_word(&line);

			if (columns[i])
				add_cpu(&values[columns[i]->counter], columns[i]->counter,
					hex_number(word), is_first);
		}
	}
}

const char *counter_file_name(enum counter_file file)
{
	static const char *const names[COUNTER_FILES] = {
		[FILE_SNMP] = "snmp",
		[FILE_SNMP6] = "snmp6",
		[FILE_NETSTAT] = "netstat",
		[FILE_SOCKSTAT] = "sockstat",
		[FILE_CONNTRACK] = "stat/nf_conntrack",
	};

	return names[file];
}

void counter_file_parse(enum counter_file file, char *text, uint64_t values[PROTOCOL_COUNTERS])
{
	if (file == FILE_SNMP)
		parse_pairs(snmp_sections, text, values);
	else if (file == FILE_NETSTAT)
		parse_pairs(netstat_sections, text, values);
	else if (file == FILE_SNMP6)
		parse_snmp6(text, values);
	else if (file == FILE_SOCKSTAT)
		parse_sockstat(text, values);
	else
		parse_conntrack(text, values);
}
