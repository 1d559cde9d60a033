/*
 * The bytes that each process passes to and from Internet sockets. From Linux 6.3 two tracepoints
 * give them. Before that, the returns of the functions that they stand beside do.
 *
 * Neither sees splice() from a TCP socket, for which there is a third program.
 */
#include "readers/bpf/traffic.h"
#include "readers/bpf/registers.h"
#include "readers/bpf/sockets_kernel.h"

enum { RECEIVE_PEEK = 0x2, RECEIVE_ERRORS = 0x2000, SOCKET_GOT_FIN = 1 << 1 };

struct proto___sendpage {
	void *sendpage;
} KERNEL_TYPE;

struct sock_common___sendpage {
	struct proto___sendpage *skc_prot;
} KERNEL_TYPE;

const volatile struct traffic_settings settings SEC(".rodata.settings");
struct traffic_shared shared;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, TRAFFIC_ROOM);
	__type(key, struct traffic_key);
	__type(value, struct traffic_entry);
} processes SEC(".maps");

/* How far a TCP socket has been read, as a sequence number. */
struct read_mark {
	__u32 position;
	bool is_set;
};

SOCKET_STORAGE(marks, struct read_mark);

static __always_inline bool is_loopback(struct address address)
{
	const __u32 *words = address.words;

	if (words[0] | words[1])
		return false;
	return words[2] ? bpf_ntohl(words[3]) >> 24 == 127 : bpf_ntohl(words[3]) == 1;
}

/* What is sent to one of the machine's own addresses goes over loopback too. */
static __always_inline bool stays_inside(const struct sock *sk)
{
	struct address local = local_address(sk), remote = remote_address(sk);
	__u32 difference = 0;

	for (int i = 0; i < 4; i++)
		difference |= local.words[i] ^ remote.words[i];
	return is_loopback(local) || (sk->__sk_common.skc_dport && !difference);
}

/* NULL if there is no room. Of two CPUs that add the same process, both get the one entry. */
static __always_inline struct traffic_entry *current_entry(void)
{
	const struct task_struct *leader = bpf_get_current_task_btf()->group_leader;
	struct traffic_key key = { leader->start_boottime, leader->tgid };
	struct traffic_entry *entry = bpf_map_lookup_elem(&processes, &key);

	if (entry)
		return entry;
	struct traffic_entry first = { .pid = pid_seen(leader, settings.pid_namespace) };

	bpf_map_update_elem(&processes, &key, &first, BPF_NOEXIST);
	return bpf_map_lookup_elem(&processes, &key);
}

static __always_inline int count(const struct sock *sk, enum direction direction, int bytes)
{
	if (bytes <= 0 || !sk || !is_internet(sk))
		return 0;
	struct traffic_entry *entry = current_entry();

	if (!entry) {
		__sync_fetch_and_add(&shared.no_room[direction], bytes);
		return 0;
	}
	/* From within a container, neither this process nor its interfaces can be seen. */
	if (!entry->pid && netns_of(sk) != settings.net_namespace)
		return 0;
	__sync_fetch_and_add(&entry->bytes[direction], bytes);
	if (!stays_inside(sk)) {
		__sync_fetch_and_add(&entry->outside[direction], bytes);
		entry->netns = netns_of(sk);
	}
	return 0;
}

static __always_inline int count_received(const struct sock *sk, int bytes, int flags)
{
	return flags & (RECEIVE_PEEK | RECEIVE_ERRORS) ? 0 : count(sk, RECEIVED, bytes);
}

SEC("tp_btf/sock_send_length")
int BPF_PROG(sent, struct sock *sk, int bytes)
{
	return count(sk, SENT, bytes);
}

SEC("tp_btf/sock_recv_length")
int BPF_PROG(received, struct sock *sk, int bytes, int flags)
{
	return count_received(sk, bytes, flags);
}

/* (socket, message, size), and then the result */
SEC("fexit/inet_sendmsg")
int sent_ipv4(const __u64 *args)
{
	const struct socket *socket = (void *)args[0];

	return count(socket->sk, SENT, (int)args[3]);
}

SEC("fexit/inet6_sendmsg")
int sent_ipv6(const __u64 *args)
{
	const struct socket *socket = (void *)args[0];

	return count(socket->sk, SENT, (int)args[3]);
}

/* (socket, message, size, flags), and then the result */
SEC("fexit/inet_recvmsg")
int received_ipv4(const __u64 *args)
{
	const struct socket *socket = (void *)args[0];

	return count_received(socket->sk, (int)args[4], (int)args[3]);
}

SEC("fexit/inet6_recvmsg")
int received_ipv6(const __u64 *args)
{
	const struct socket *socket = (void *)args[0];

	return count_received(socket->sk, (int)args[4], (int)args[3]);
}

/*
 * Until Linux 6.5, this is the way of sendfile(), and of splice() to a socket. For a protocol that
 * cannot take pages it goes on to sendmsg, where the bytes are counted. It has five arguments.
 */
SEC("fexit/inet_sendpage")
int sent_page(const __u64 *args)
{
	const struct socket *socket = (void *)args[0];
	const struct sock_common___sendpage *common = (const void *)&socket->sk->__sk_common;

	return BPF_CORE_READ(common, skc_prot, sendpage) ? count(socket->sk, SENT, (int)args[5])
							 : 0;
}

/* The peer's FIN has a sequence number, but is no payload. */
static __always_inline __u32 read_position(const struct sock *sk, const struct tcp_sock *tcp)
{
	bool has_fin = sk->__sk_common.skc_flags & SOCKET_GOT_FIN;

	return tcp->copied_seq - (has_fin && tcp->copied_seq == tcp->rcv_nxt);
}

/*
 * This follows every read of a TCP socket, but does not say how much was read. So once some process
 * uses splice(), each socket gets a mark. The first is where the kernel last measured the rate of
 * reading, which for a new connection is its start.
 */
SEC("tp_btf/tcp_rcv_space_adjust")
int BPF_PROG(spliced, struct sock *sk)
{
	/* The kernel reads some sockets in a softirq, on top of any task, without owning them. */
	bool is_splice =
		sk->sk_lock.owned && call_of(bpf_get_current_task_btf()) == settings.splice_call;

	if (!shared.splicing && !is_splice)
		return 0;
	if (!shared.splicing)
		shared.splicing = true;
	const struct tcp_sock *tcp = bpf_skc_to_tcp_sock(sk);
	struct read_mark *mark = bpf_sk_storage_get(&marks, sk, NULL, BPF_SK_STORAGE_GET_F_CREATE);

	if (!tcp || !mark)
		return 0;
	__u32 before = mark->is_set ? mark->position : BPF_CORE_READ(tcp, rcvq_space.seq);

	*mark = (struct read_mark){ read_position(sk, tcp), true };
	return is_splice ? count(sk, RECEIVED, (int)(mark->position - before)) : 0;
}
