/*
 * Times io_uring requests from submission to completion. The tracepoints name a ring by its
 * context, which does not lead back to its file, so `rings` keeps the inode of each.
 */
#include "readers/bpf/trace_common.h"

enum { NO_BUFFERS = -105, ANON_INODE_MAGIC = 0x09041934, REGISTERED_RINGS = 16, WAYS = 4 };
enum { REQUEST_SKIPS_CQE = 1 << 6, ENTER_REGISTERED = 1 << 4, SETUP_REGISTERED = 1 << 15 };
enum { CQE_IS_NOTICE = 1 << 3 };

struct super_block {
	unsigned long s_magic;
} KERNEL_TYPE;

struct inode {
	struct super_block *i_sb;
	unsigned long i_ino;
} KERNEL_TYPE;

struct qstr {
	const unsigned char *name;
} KERNEL_TYPE;

struct dentry {
	struct qstr d_name;
} KERNEL_TYPE;

struct path {
	struct dentry *dentry;
} KERNEL_TYPE;

struct file {
	struct path f_path;
	struct inode *f_inode;
	void *private_data;
} KERNEL_TYPE;

struct fdtable {
	unsigned max_fds;
	struct file **fd;
} KERNEL_TYPE;

struct files_struct {
	struct fdtable *fdt;
} KERNEL_TYPE;

struct io_uring_task {
	struct file *registered_rings[REGISTERED_RINGS];
} KERNEL_TYPE;

struct task_struct___ring {
	struct files_struct *files;
	struct io_uring_task *io_uring;
} KERNEL_TYPE;

struct io_cqe {
	__s32 res;
	__u32 flags;
} KERNEL_TYPE;

struct io_kiocb {
	__u8 opcode;
	__u64 flags;
	struct io_cqe cqe;
	struct io_ring_ctx *ctx;
} KERNEL_TYPE;

struct bpf_iter__task_file {
	struct file *file;
} KERNEL_TYPE;

/*
 * A cache line of requests under way. A hash map would cost twice as much, and would fill up with
 * the requests whose completions never reach a tracepoint.
 */
struct trace_flight {
	__u64 requests[WAYS], since[WAYS];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE); /* which aligns it */
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct trace_flight);
} flights SEC(".maps");

TRACE_MAP(rings, struct trace_ring);
TRACE_MAP(opcodes, struct trace_opcode);

/* By a descriptor, or by its place among those that the thread has registered. */
static __always_inline const struct file *file_of(struct task_struct *task, __u32 fd,
						  bool registered)
{
	const struct task_struct___ring *holder = (void *)task;
	const struct fdtable *table = BPF_CORE_READ(holder, files, fdt);
	const struct io_uring_task *own = BPF_CORE_READ(holder, io_uring);
	struct file *const *files = registered ? own->registered_rings : BPF_CORE_READ(table, fd);
	const struct file *file = NULL;

	if (fd < (registered ? REGISTERED_RINGS : BPF_CORE_READ(table, max_fds)))
		bpf_probe_read_kernel((void *)&file, sizeof(void *), files + fd);
	return file;
}

/* What an earlier ring left at the same address. */
static __noinline void forget_ring(__u64 context)
{
	bpf_map_delete_elem(&rings, &context);
	for (int opcode = 0; opcode < TRACE_OPCODES; opcode++)
		bpf_map_delete_elem(&opcodes, &(__u64){ context + opcode });
}

static __always_inline void meet_ring(const struct file *file)
{
	__u64 context = (__u64)BPF_CORE_READ(file, private_data);
	struct trace_ring first = { BPF_CORE_READ(file, f_inode, i_ino), bpf_ktime_get_ns() };
	const struct trace_ring *known = bpf_map_lookup_elem(&rings, &context);

	if (!context || (known && known->inode == first.inode))
		return;
	forget_ring(context);
	add_entry(&rings, context, &first);
}

/* NULL for a ring that was there before us, and is not in our PID namespace. */
static __always_inline struct trace_opcode *opcode_of(__u64 context, __u8 opcode)
{
	static const struct trace_opcode blank;
	__u64 key = context + opcode % TRACE_OPCODES;
	struct trace_opcode *entry = bpf_map_lookup_elem(&opcodes, &key);
	const struct trace_ring *ring = entry ? NULL : bpf_map_lookup_elem(&rings, &context);

	if (ring && (entry = add_entry(&opcodes, key, &blank))) {
		entry->opcode = opcode;
		entry->inode = ring->inode;
	}
	return entry;
}

static __always_inline struct trace_flight *flight_of(__u64 request)
{
	__u32 index = (request * 0x9e3779b97f4a7c15 >> 32) & (settings.flights - 1);

	return bpf_map_lookup_elem(&flights, &index);
}

/* An earlier request at this address, whose completion no tracepoint told of. */
static __always_inline void forget_request(struct trace_flight *flight, __u64 request)
{
	for (int i = 0; i < WAYS; i++)
		if (flight->requests[i] == request)
			flight->requests[i] = 0;
}

/* It takes the place that this address had, or a free one, or else that of the oldest request. */
static __always_inline int submit(const struct io_kiocb *submitted)
{
	__u64 request = address_of(submitted), way = 0;
	struct trace_flight *flight = flight_of(request);

	if (!flight)
		return 0;
	forget_request(flight, request);
	if (submitted->flags & REQUEST_SKIPS_CQE)
		return 0;
	for (int i = 1; i < WAYS && flight->requests[way]; i++)
		if (!flight->requests[i] || flight->since[i] < flight->since[way])
			way = i;
	flight->since[way] = bpf_ktime_get_ns();
	if (__sync_lock_test_and_set(&flight->requests[way], request))
		lose();
	return 0;
}

SEC("tp_btf/io_uring_submit_req")
int ring_submit(const __u64 *args)
{
	return submit((void *)args[0]);
}

/* Its name before Linux 6.4. */
SEC("tp_btf/io_uring_submit_sqe")
int ring_submit_old(const __u64 *args)
{
	return submit((void *)args[0]);
}

/* A malformed request completes without having been submitted. */
SEC("tp_btf/io_uring_req_failed")
int ring_refused(const __u64 *args)
{
	__u64 request = address_of((void *)args[1]);
	struct trace_flight *flight = flight_of(request);

	if (flight)
		forget_request(flight, request);
	return 0;
}

/* Only the first two arguments are the same in every kernel. */
SEC("tp_btf/io_uring_complete")
int ring_done(const __u64 *args)
{
	const struct io_kiocb *done = (void *)args[1];
	__u64 request = args[1], since = 0;
	/* A multishot request is named by its last completion alone. */
	struct trace_flight *flight = request ? flight_of(request) : NULL;

	if (!flight)
		return 0;
	for (int i = 0; i < WAYS; i++) {
		if (flight->requests[i] == request) {
			since = flight->since[i];
			flight->requests[i] = 0;
			break;
		}
	}
	__u8 opcode = BPF_CORE_READ(done, opcode);
	bool starved = BPF_CORE_READ(done, cqe.res) == NO_BUFFERS;

	/* A zero-copy send's second completion is of a no-op that the kernel made for itself. */
	if ((!since && !starved) || (!opcode && BPF_CORE_READ(done, cqe.flags) & CQE_IS_NOTICE))
		return 0;
	struct trace_opcode *entry = opcode_of((__u64)BPF_CORE_READ(done, ctx), opcode);

	if (entry && starved)
		__sync_fetch_and_add(&entry->enobufs, 1);
	if (entry && since) {
		__u64 now = bpf_ktime_get_ns(), ns = now > since ? now - since : 0;

		observe(&entry->latency, bucket_of(ns), ns);
	}
	return 0;
}

SEC("tp_btf/io_uring_cqe_overflow")
int ring_overflow(const __u64 *args)
{
	struct trace_ring *ring = bpf_map_lookup_elem(&rings, &(__u64){ args[0] });

	if (ring && (__s32)args[2] == NO_BUFFERS)
		__sync_fetch_and_add(&ring->enobufs, 1);
	return 0;
}

SEC("tp_btf/io_uring_queue_async_work")
int ring_punt(const __u64 *args)
{
	const struct io_kiocb *request = (void *)args[0];
	struct trace_opcode *entry = opcode_of(address_of(request->ctx), request->opcode);

	if (entry)
		__sync_fetch_and_add(&entry->punts, 1);
	return 0;
}

SEC("tp_btf/sys_enter")
int ring_enter(const __u64 *args)
{
	if (args[1] != settings.enter_call)
		return 0;
	const struct pt_regs___x86 *x86 = (void *)args[0];
	const struct pt_regs___arm64 *arm64 = (void *)x86;
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 fd, flags;

	/* The call has the same number in 32-bit programs. */
	if (!is_x86()) {
		fd = BPF_CORE_READ(arm64, regs[0]);
		flags = BPF_CORE_READ(arm64, regs[3]);
	} else if (in_i386_call(task)) {
		fd = BPF_CORE_READ(x86, bx);
		flags = BPF_CORE_READ(x86, si);
	} else {
		fd = BPF_CORE_READ(x86, di);
		flags = BPF_CORE_READ(x86, r10);
	}
	const struct file *file = file_of(task, fd, flags & ENTER_REGISTERED);
	__u64 context = (__u64)BPF_CORE_READ(file, private_data);
	struct trace_ring *ring = bpf_map_lookup_elem(&rings, &context);

	if (ring && ring->inode == BPF_CORE_READ(file, f_inode, i_ino))
		__sync_fetch_and_add(&ring->enters, 1);
	return 0;
}

SEC("tp_btf/io_uring_create")
int ring_made(const __u64 *args)
{
	__u64 context = address_of((void *)args[1]);
	const struct file *file =
		file_of(bpf_get_current_task_btf(), args[0], args[4] & SETUP_REGISTERED);

	if ((__u64)BPF_CORE_READ(file, private_data) == context)
		meet_ring(file);
	else
		forget_ring(context);
	return 0;
}

/* These two find the rings that are there already. */
SEC("iter/task_file")
int ring_seed(struct bpf_iter__task_file *iterator)
{
	const struct file *file = iterator->file;
	char name[sizeof("[io_uring]")];

	if (!file || file->f_inode->i_sb->s_magic != ANON_INODE_MAGIC)
		return 0;
	bpf_probe_read_kernel(name, sizeof(name), BPF_CORE_READ(file, f_path.dentry, d_name.name));
	for (unsigned i = 0; i < sizeof(name); i++)
		if (name[i] != "[io_uring]"[i])
			return 0;
	meet_ring(file);
	return 0;
}

SEC("iter/task")
int ring_seed_hidden(struct bpf_iter__task *iterator)
{
	struct task_struct *task = iterator->task;

	if (!task || !((struct task_struct___ring *)task)->io_uring)
		return 0;
	for (int i = 0; i < REGISTERED_RINGS; i++)
		meet_ring(file_of(task, i, true));
	return 0;
}
