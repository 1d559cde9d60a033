/* What connects.bpf.c shares with the program. */
#ifndef DRILLTOP_READERS_BPF_CONNECTS_H
#define DRILLTOP_READERS_BPF_CONNECTS_H

#include <linux/types.h>

enum connect_outcome { CONNECT_REFUSED, CONNECT_UNREACHABLE, CONNECT_UNANSWERED, CONNECT_OUTCOMES };

/* The program takes the entries out at every sample. */
enum { CONNECTS_ROOM = 1 << 12 };

/* One program's attempts at one address and port. */
struct connects_key {
	__u8 address[16]; /* an IPv4 one is mapped, as ::ffff:A.B.C.D */
	char comm[16];    /* empty if the attempt began before the program was attached */
	__u32 netns;
	__u16 port;
	__u16 protocol;
};

struct connects_entry {
	__u32 failures[CONNECT_OUTCOMES];
	__u32 pid; /* of the last to try, in our PID namespace; 0 if it is not known */
};

#endif
