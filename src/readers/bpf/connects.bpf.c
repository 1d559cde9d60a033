/* Attempts to connect that fail, and who made them. */
#include <linux/errno.h>
#include <linux/in.h>

#include "readers/bpf/connects.h"
#include "readers/bpf/sockets_kernel.h"

enum { DNS_PORT = 53 };

const volatile __u32 pid_namespace SEC(".rodata.settings");

struct caller {
	char comm[16];
	__u32 pid;
};

/* The answer to a SYN comes in a softirq, on top of any task. */
SOCKET_STORAGE(callers, struct caller);

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, CONNECTS_ROOM);
	__type(key, struct connects_key);
	__type(value, struct connects_entry);
} failures SEC(".maps");

static __always_inline void note_current(struct caller *caller)
{
	const struct task_struct *leader = bpf_get_current_task_btf()->group_leader;

	caller->pid = pid_seen(leader, pid_namespace);
	BPF_CORE_READ_STR_INTO(&caller->comm, leader, comm);
}

static __always_inline void count(const struct sock *sk, const struct caller *caller,
				  enum connect_outcome outcome)
{
	struct connects_key key = { .netns = netns_of(sk),
				    .port = bpf_ntohs(sk->__sk_common.skc_dport),
				    .protocol = sk->sk_protocol };
	struct address address = remote_address(sk);

	__builtin_memcpy(key.address, &address, sizeof(key.address));
	if (caller)
		__builtin_memcpy(key.comm, caller->comm, sizeof(key.comm));
	bpf_map_update_elem(&failures, &key, &(struct connects_entry){ 0 }, BPF_NOEXIST);
	struct connects_entry *entry = bpf_map_lookup_elem(&failures, &key);

	if (!entry)
		return;
	__sync_fetch_and_add(&entry->failures[outcome], 1);
	entry->pid = caller ? caller->pid : 0;
}

static __always_inline bool is_unreachable(int problem)
{
	return problem == EHOSTUNREACH || problem == ENETUNREACH;
}

/* A program that gives up before the first SYN is sent again may just have changed its mind. */
static __always_inline void count_ended_attempt(struct sock *sk)
{
	const struct caller *caller = bpf_sk_storage_get(&callers, sk, NULL, 0);
	const struct tcp_sock *tcp = bpf_skc_to_tcp_sock(sk);

	if (sk->sk_err == ECONNREFUSED)
		count(sk, caller, CONNECT_REFUSED);
	else if (is_unreachable(sk->sk_err))
		count(sk, caller, CONNECT_UNREACHABLE);
	else if (tcp && tcp->total_retrans)
		count(sk, caller, CONNECT_UNANSWERED);
}

SEC("tp_btf/inet_sock_set_state")
int BPF_PROG(state_changed, struct sock *sk, int from, int to)
{
	if (sk->sk_protocol != IPPROTO_TCP)
		return 0;
	if (to == BPF_TCP_SYN_SENT) {
		struct caller *caller =
			bpf_sk_storage_get(&callers, sk, NULL, BPF_SK_STORAGE_GET_F_CREATE);

		if (caller)
			note_current(caller);
	} else if (from == BPF_TCP_SYN_SENT && to == BPF_TCP_CLOSE) {
		count_ended_attempt(sk);
	}
	return 0;
}

/* A resolver learns that its query was turned away when it reads the socket. */
static __always_inline int count_failed_query(const struct sock *sk, int problem)
{
	struct caller caller = { 0 };

	if (problem != ECONNREFUSED && !is_unreachable(problem))
		return 0;
	if (!sk || !is_internet(sk) || sk->sk_protocol != IPPROTO_UDP)
		return 0;
	if (sk->__sk_common.skc_dport != bpf_htons(DNS_PORT))
		return 0;
	note_current(&caller);
	if (problem == ECONNREFUSED)
		count(sk, &caller, CONNECT_REFUSED);
	else
		count(sk, &caller, CONNECT_UNREACHABLE);
	return 0;
}

/* As in traffic.bpf.c, kernels before 6.3 need the other two, whose result follows 4 arguments. */
SEC("tp_btf/sock_recv_length")
int BPF_PROG(received, struct sock *sk, int result)
{
	return count_failed_query(sk, -result);
}

SEC("fexit/inet_recvmsg")
int received_ipv4(const __u64 *args)
{
	const struct socket *socket = (void *)args[0];

	return count_failed_query(socket->sk, -(int)args[4]);
}

SEC("fexit/inet6_recvmsg")
int received_ipv6(const __u64 *args)
{
	const struct socket *socket = (void *)args[0];

	return count_failed_query(socket->sk, -(int)args[4]);
}
