/* The table `target`: the addresses that connections, or DNS queries, fail to reach. */
#ifndef DRILLTOP_READERS_SOCKET_TARGETS_H
#define DRILLTOP_READERS_SOCKET_TARGETS_H

#include "model/roster.h"
#include "readers/bpf/connects.h"
#include "readers/socket/info.h"
#include "readers/socket/socket.h"

/* An attempt whose socket no longer tells why it failed. */
enum { CONNECT_FAILED = CONNECT_OUTCOMES, TARGET_OUTCOMES };

struct target {
	uint64_t netns;
	enum socket_protocol protocol;
	struct socket_end remote; /* the address is :: and the port 0 where they are not known */
	int64_t since, last;      /* when it was first and last seen to fail */

	/* In this sample. */
	double failures[TARGET_OUTCOMES];
	uint32_t waiting;
	double blame; /* how many of those are known to be this program's: */
	uint64_t pid; /* 0 if it has none here */
	char comm[16];
};

struct targets {
	struct group_ref group, container;
	struct roster roster;
	ARRAY(struct target) list;
	struct map by_key;
	int64_t now;
};

void targets_declare(struct schema *schema);
void targets_open(struct targets *targets, struct store *store);
void targets_free(struct targets *targets);

/* Clears the figures of the sample before. */
void targets_begin(struct targets *targets, int64_t now);
/* For one that fails in this sample, and has since then. It is valid until the next call. */
struct target *targets_find(struct targets *targets, uint64_t netns, enum socket_protocol protocol,
			    const struct socket_end *remote, int64_t since);
/* Of the programs that try, the one with the most attempts is named. `comm` may be NULL. */
void target_blame(struct target *target, double attempts, uint64_t pid, const char *comm);
double target_failures(const struct target *target);
/* Stores the worst of them. */
void targets_put(struct targets *targets, struct socket_pass *pass);

#endif
