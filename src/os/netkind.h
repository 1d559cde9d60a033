/* Which layer an interface is in. A byte crosses several, and a total counts only one. */
#ifndef DRILLTOP_OS_NETKIND_H
#define DRILLTOP_OS_NETKIND_H

#include "os/capture.h"

/* From the outside in. A total is over the first that its namespace has. */
enum net_kind {
	NET_HARDWARE,
	NET_VIRTUAL, /* such as a container's eth0 */
	NET_TAP,     /* the only way out of a rootless container */
	NET_RELAY,   /* the near end of a guest's link */
	NET_TUNNEL,
	NET_STACKED, /* a bridge, a bond, a VLAN */
	NET_LOOPBACK,
	NET_KINDS,
};

/* For users, to whom taps and tunnels are relays too. */
const char *netkind_name(enum net_kind kind);

/*
 * `sysfs` has the interface's sys/class/net, or is NULL, and then the name decides. Nothing that
 * these read takes the RTNL lock. The first gives what an interface is for life; the second, what
 * its present neighbours make of that.
 */
enum net_kind netkind_alone(const struct root *sysfs, const char *name);
enum net_kind netkind_in_place(const struct root *sysfs, const char *name, enum net_kind alone);
/* Each namespace has unused tunnels, such as tunl0, which must not pass for its way out. */
enum net_kind netkind_rank(enum net_kind kind, bool has_carried);

/* Whether hardware could be a representor: a switch's port for a virtual function. */
bool netkind_may_represent(const struct root *sysfs, const char *name);
/* Whether it is, by its phys_port_name. To read that takes the RTNL lock. */
bool netkind_is_representor(const char *port_name);

/* Copies what the first two read, to the same paths after `prefix`. */
void netkind_capture(struct capture *capture, const struct root *sysfs, const char *name,
		     const char *prefix);

#endif
