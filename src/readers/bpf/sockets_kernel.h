/* The kernel's sockets, for the programs that look at them. See kernel.h. */
#ifndef DRILLTOP_READERS_BPF_SOCKETS_KERNEL_H
#define DRILLTOP_READERS_BPF_SOCKETS_KERNEL_H

#include "readers/bpf/kernel.h"

#include <bpf/bpf_endian.h>

enum { FAMILY_IPV4 = 2, FAMILY_IPV6 = 10 };

struct net {
	struct ns_common ns;
} KERNEL_TYPE;

typedef struct {
	struct net *net;
} KERNEL_TYPE possible_net_t;

struct in6_addr {
	union {
		__u32 u6_addr32[4];
	} in6_u;
} KERNEL_TYPE;

struct sock_common {
	__u32 skc_daddr, skc_rcv_saddr;
	__u16 skc_dport;
	unsigned short skc_family;
	possible_net_t skc_net;
	struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
	unsigned long skc_flags;
} KERNEL_TYPE;

typedef struct {
	int owned;
} KERNEL_TYPE socket_lock_t;

struct sock {
	struct sock_common __sk_common; /* NOLINT(bugprone-reserved-identifier) */
	socket_lock_t sk_lock;
	__u16 sk_protocol;
	int sk_err;
} KERNEL_TYPE;

struct socket {
	struct sock *sk;
} KERNEL_TYPE;

struct tcp_sock {
	__u32 rcv_nxt, copied_seq, total_retrans;
	struct {
		__u32 seq;
	} rcvq_space;
} KERNEL_TYPE;

/* As IPv6 has it; an IPv4 one is mapped, as ::ffff:A.B.C.D. */
struct address {
	__u32 words[4];
};

/* An entry goes with its socket. */
#define SOCKET_STORAGE(name, value_type) \
	struct { \
		__uint(type, BPF_MAP_TYPE_SK_STORAGE); \
		__uint(map_flags, BPF_F_NO_PREALLOC); \
		__type(key, int); \
		__type(value, value_type); \
	} name SEC(".maps")

static __always_inline bool is_internet(const struct sock *sk)
{
	unsigned short family = sk->__sk_common.skc_family;

	return family == FAMILY_IPV4 || family == FAMILY_IPV6;
}

/* The inode of its network namespace. */
static __always_inline __u32 netns_of(const struct sock *sk)
{
	return sk->__sk_common.skc_net.net->ns.inum;
}

static __always_inline bool has_ipv6_addresses(const struct sock *sk)
{
	return bpf_core_field_exists(sk->__sk_common.skc_v6_daddr) &&
	       sk->__sk_common.skc_family == FAMILY_IPV6;
}

static __always_inline struct address from_ipv4(__u32 address)
{
	return (struct address){ { 0, 0, bpf_htonl(0xffff), address } };
}

static __always_inline struct address from_ipv6(const struct in6_addr *address)
{
	return (struct address){ { address->in6_u.u6_addr32[0], address->in6_u.u6_addr32[1],
				   address->in6_u.u6_addr32[2], address->in6_u.u6_addr32[3] } };
}

static __always_inline struct address local_address(const struct sock *sk)
{
	return has_ipv6_addresses(sk) ? from_ipv6(&sk->__sk_common.skc_v6_rcv_saddr)
				      : from_ipv4(sk->__sk_common.skc_rcv_saddr);
}

static __always_inline struct address remote_address(const struct sock *sk)
{
	return has_ipv6_addresses(sk) ? from_ipv6(&sk->__sk_common.skc_v6_daddr)
				      : from_ipv4(sk->__sk_common.skc_daddr);
}

#endif
