/* One socket, as a dump gives it. A number that its source does not tell is MISSING. */
#ifndef DRILLTOP_READERS_SOCKET_INFO_H
#define DRILLTOP_READERS_SOCKET_INFO_H

#include "base/buf.h"

enum socket_protocol { SOCKET_TCP, SOCKET_UDP, SOCKET_UNIX, SOCKET_PROTOCOLS };

/* The kernel's numbers. A UDP or Unix socket is ESTABLISHED while it has a peer, or else CLOSE. */
enum socket_state {
	SOCKET_ESTABLISHED = 1,
	SOCKET_SYN_SENT,
	SOCKET_SYN_RECV,
	SOCKET_FIN_WAIT1,
	SOCKET_FIN_WAIT2,
	SOCKET_TIME_WAIT,
	SOCKET_CLOSE,
	SOCKET_CLOSE_WAIT,
	SOCKET_LAST_ACK,
	SOCKET_LISTEN,
	SOCKET_CLOSING,
	SOCKET_STATES,
};

#define SOCKET_IN(state) (UINT32_C(1) << (state))
#define SOCKET_ANY_STATE (SOCKET_IN(SOCKET_STATES) - SOCKET_IN(SOCKET_ESTABLISHED))

/* An IPv4 address is held as IPv6 maps it, ::ffff:A.B.C.D, whatever the socket's family. */
struct socket_end {
	uint8_t address[16];
	uint16_t port;
};

/* From `struct tcp_info`. Times are in nanoseconds. */
struct socket_tcp {
	uint64_t received, acked; /* bytes of payload */
	uint64_t unsent;          /* bytes that have yet to be sent for the first time */
	uint64_t segments;        /* sent, the retransmitted ones included */
	uint64_t segments_received;
	uint64_t retransmits;
	uint64_t timeouts; /* in a row, for the oldest segment that is unanswered */
	uint64_t rtt, least_rtt;
	uint64_t congestion_window, peer_window; /* bytes */
	uint64_t window;                         /* the room that it last offered */
	uint64_t sent_size;                      /* of a full segment of its own */
	uint64_t received_size;                  /* of the peer's segments */
	uint64_t since_acked;                /* the last segment with an ACK, which a FIN has too */
	uint64_t since_sent, since_received; /* the last data */
	/* For how long it has had data to send; and of that, was held up by each of the two. */
	uint64_t busy_time, receiver_time, buffer_time;
};

/* The longest name of a Unix socket. */
enum { SOCKET_NAME_LIMIT = 108 };

struct socket_info {
	uint64_t key; /* its cookie; or where there is none, a number that stands for it */
	uint64_t netns;
	enum socket_protocol protocol;
	enum socket_state state;
	bool is_ipv6;
	bool takes_ipv4; /* an IPv6 listener is known to */
	struct socket_end local, remote;
	uint32_t interface; /* the index of the one that it is bound to, or 0 */
	uint64_t inode;     /* 0 while no descriptor can lead to it, as before accept() */
	uint64_t uid;
	uint64_t cgroup; /* the ID of the v2 cgroup in which it was made */

	uint64_t rx_queue, tx_queue;   /* bytes; MISSING for a listener, which has instead: */
	uint64_t waiting, backlog;     /* connections; it is full when waiting > backlog */
	uint64_t rx_memory, rx_buffer; /* what its queue takes up, and may take up */
	uint64_t reserved_memory;      /* what it has been given and does not use */
	uint64_t tx_memory, tx_buffer;
	uint64_t drops;
	uint64_t wants_errors; /* 1 if it has IP_RECVERR set, else 0 */
	struct socket_tcp tcp;

	/* Of a Unix socket. */
	uint8_t type; /* such as SOCK_STREAM */
	uint64_t peer_inode;
	char name[SOCKET_NAME_LIMIT + 1]; /* empty if it has none; an abstract one starts with @ */
};

typedef void socket_visitor(void *context, const struct socket_info *socket);

/* Makes every number missing. */
void socket_info_clear(struct socket_info *socket, enum socket_protocol protocol, uint64_t netns);
/* Each NUL among the bytes becomes an @, as in /proc/net/unix. */
void socket_info_set_name(struct socket_info *socket, const char *bytes, size_t size);
/* A key for a socket without a cookie. It is no other socket's cookie, and is exact in JSON. */
uint64_t socket_info_made_key(const struct socket_info *socket);
/* Whether it is a listening TCP socket, or a UDP one that is bound and has no peer. */
bool socket_info_is_port(const struct socket_info *socket);
/* Whether it is a TCP connection that its listener has yet to hand to a process. */
bool socket_info_is_unaccepted(const struct socket_info *socket);
/* Whether it is known to have carried no data for well over that time. */
bool socket_info_was_idle_for(const struct socket_info *socket, int64_t time);

/* The inode in a link such as "socket:[123]", or 0. */
uint64_t socket_inode_in(const char *target);
const char *socket_protocol_name(enum socket_protocol protocol);
const char *socket_state_name(enum socket_protocol protocol, enum socket_state state);

void socket_end_set_ipv4(struct socket_end *end, const void *address);
bool socket_end_is_ipv4(const struct socket_end *end);
/* Whether the address is 0.0.0.0 or ::. */
bool socket_end_is_any(const struct socket_end *end);
/* These append "10.0.0.1" or "::1", and "10.0.0.1:80" or "[::1]:80". */
void socket_end_put_address(struct buf *out, const struct socket_end *end);
void socket_end_put(struct buf *out, const struct socket_end *end);

#endif
