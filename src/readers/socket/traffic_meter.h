/* The two ways to measure what each process sends and receives. traffic.c chooses one. */
#ifndef DRILLTOP_READERS_SOCKET_TRAFFIC_METER_H
#define DRILLTOP_READERS_SOCKET_TRAFFIC_METER_H

#include "readers/bpf/traffic.h"
#include "readers/socket/socket.h"

/* One process's payload in one interval. */
struct traffic_gain {
	uint64_t bytes[DIRECTIONS];
	uint64_t outside[DIRECTIONS]; /* the part that did not go over loopback */
	uint64_t netns;               /* in which that part was, if there is any */
	int problem;                  /* an errno value, if it cannot be measured */
	bool incomplete;              /* some of this interval's bytes may be lacking */
};

/* One interval. It is zeroed before a meter fills it in. A meter's first has no gains. */
struct traffic_reading {
	const struct table *tasks;
	struct traffic_gain *gains;        /* by slot of `task` */
	uint64_t unattributed[DIRECTIONS]; /* or MISSING */
	int64_t time;
};

/* traffic_bpf.c: counts in the kernel. NULL if that cannot be done. */
struct bpf_meter *bpf_meter_open(const struct sample *sample);
bool bpf_meter_read(struct bpf_meter *meter, struct traffic_reading *reading);
void bpf_meter_close(struct bpf_meter *meter);

/* traffic_tcp.c: compares dumps of the TCP connections. */
struct tcp_meter *tcp_meter_open(struct socket_pass *pass);
void tcp_meter_read(struct tcp_meter *meter, struct socket_pass *pass,
		    struct traffic_reading *reading);
void tcp_meter_close(struct tcp_meter *meter);

#endif
