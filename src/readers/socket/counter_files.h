/* The counters of a network namespace, and the files of /proc/net that have them. */
#ifndef DRILLTOP_READERS_SOCKET_COUNTER_FILES_H
#define DRILLTOP_READERS_SOCKET_COUNTER_FILES_H

#include "base/util.h"

/* They lie in the order of their fields; counter_fields.c says what each counts. */
enum protocol_counter {
	TCP_OPENS,
	TCP_ACCEPTS,
	TCP_FAILURES,
	TCP_RESETS,
	TCP_RESETS_SENT,
	TCP_SEGMENTS,
	TCP_RETRANSMITS,
	TCP_RECEIVED,
	TCP_ERRORS,
	TCP_CONNECTIONS,

	TCP_OVERFLOWS,
	TCP_LISTEN_DROPS,
	TCP_SYN_DROPS,
	TCP_SYN_COOKIES,
	TCP_SYN_RETRANSMITS,
	TCP_NEEDLESS_RETRANSMITS,
	TCP_OUT_OF_ORDER,
	TCP_ZERO_WINDOWS,
	TCP_WINDOW_PROBES,
	TCP_BUFFER_DROPS,
	TCP_BACKLOG_DROPS,
	TCP_PRUNES,
	TCP_MEMORY_ABORTS,

	TCP_TIMEOUTS,
	TCP_TIMEOUT_ABORTS,
	TCP_PRESSURES,

	UDP_DROPS,
	UDP_OVERFLOWS,
	UDP_UNREACHABLE,

	UDP_RECEIVED,
	UDP_SENT,
	UDP_SEND_DROPS,

	TCP_TIME_WAITS,

	CONNTRACK_ENTRIES,
	CONNTRACK_LIMIT,
	CONNTRACK_DROPS,
	CONNTRACK_EVICTIONS,

	/* These are the whole machine's, in any namespace. */
	TCP_PAGES,
	TCP_SOCKETS,
	TCP_ORPHANS,

	/* These are no fields. */
	IP_RECEIVED, /* IPv4 packets */
	TCP_REOPENED_WINDOWS,
	IP_BYTES_RECEIVED, /* with their headers; netstat has those of IPv4, and snmp6 of IPv6 */
	IP_BYTES_SENT,
	TCP_HALF_OPEN_RESETS,
	PROTOCOL_COUNTERS,
};

enum counter_file {
	FILE_SNMP,
	FILE_SNMP6,
	FILE_NETSTAT,
	FILE_SOCKSTAT,
	FILE_CONNTRACK,
	COUNTER_FILES
};

/* Its path below /proc/net. */
const char *counter_file_name(enum counter_file file);
/*
 * Sets each counter that such a file has, to MISSING if this one lacks it, and leaves the others.
 * Both snmp and snmp6 have those of UDP, each for one version of IP. It cuts up `text`.
 */
void counter_file_parse(enum counter_file file, char *text, uint64_t values[PROTOCOL_COUNTERS]);

#endif
