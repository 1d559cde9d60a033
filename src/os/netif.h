/* Questions about the network interfaces of our own namespace that /proc does not answer. */
#ifndef DRILLTOP_OS_NETIF_H
#define DRILLTOP_OS_NETIF_H

#include "base/mem.h"
#include "os/root.h"
#include "os/slow.h"

#define NETIF_SYSFS(name, file) PATH_OF("sys/class/net/%s/%s", name, file)

/* A read that holds the RTNL lock for no longer than this can be made in every sample. */
#define NETIF_CHEAP_READ (5 * NS_PER_MS)

enum netif_dir { NETIF_RX, NETIF_TX, NETIF_DIRS };

/* "rx" and "tx" */
extern const char *const netif_dir_names[NETIF_DIRS];

/* Some of the columns of net/dev, and how many it has. */
enum {
	NETIF_RX_BYTES,
	NETIF_RX_ERRORS = 2,
	NETIF_RX_DROPS,
	NETIF_RX_FRAME = 5,
	NETIF_TX_BYTES = 8,
	NETIF_TX_ERRORS = 10,
	NETIF_TX_DROPS,
	NETIF_COLUMNS = 16,
};

/*
 * Cuts up a line of net/dev, and returns the interface's name; NULL if it has no counters. Those
 * that a short line lacks are UINT64_MAX.
 */
const char *netif_scan_line(char *line, uint64_t columns[NETIF_COLUMNS]);
/* The same, for the bytes alone. */
const char *netif_scan_bytes(char *line, uint64_t bytes[NETIF_DIRS]);

/* A socket to ask through, which the caller closes; -1 if there is none. It sends nothing. */
int netif_open(void);
/* Makes a request whose argument is `data`. Returns 0 or an errno value. */
int netif_request(int socket, const char *name, unsigned long request, void *data);
/* The interface's index, or 0. Unlike sysfs, this cannot belong to another namespace. */
uint64_t netif_index(int socket, const char *name);

/* A socket for the kernel's notices of links and addresses, which the caller closes; or -1. */
int netif_open_notices(void);
/* Calls `changed` with the index in each notice that waits there. False if some were lost. */
bool netif_take_notices(int socket, void (*changed)(void *, uint64_t index), void *context);

/* The index according to sysfs, or 0. */
uint64_t netif_sysfs_index(const struct root *root, const char *name);
/*
 * Whether what sysfs has under that name is this interface. After `unshare -n`, it goes on
 * showing the namespace that it was mounted in. A sysroot's is taken on trust.
 */
bool netif_in_sysfs(const struct root *root, int socket, const char *name, uint64_t index);
/* How many queues are in use each way, according to sysfs; 0 if it does not say. */
void netif_count_queues(const struct root *root, const char *name, uint32_t counts[NETIF_DIRS]);
/* A number that changes with the sum of those counts, and is much cheaper to get. */
uint64_t netif_queues_mark(const struct root *root, const char *name);

/* A file in sysfs, such as `speed`, whose read takes the RTNL lock and may ask the firmware. */
struct netif_file {
	uint64_t owner; /* any number of the caller's */
	int fd;         /* which the read closes; or negative */
	char text[32];  /* empty if it could not be read */
	int64_t cost;
};

/* The data of a slow read of such files. */
struct netif_files {
	ARRAY(struct netif_file) all;
};

extern const struct slow_kind netif_speeds_kind, netif_ports_kind;

void netif_files_clear(struct netif_files *files);

#endif
