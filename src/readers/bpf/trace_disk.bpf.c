/* Times block requests. Each carries the time that it began, which /proc/diskstats uses too. */
#include "readers/bpf/trace_common.h"

enum { OP_MASK = 0xff, OP_FLUSH = 2, OP_FIRST_PRIVATE = 34 };

struct block_device {
	__u32 bd_dev;
} KERNEL_TYPE;

struct gendisk {
	struct block_device *part0;
} KERNEL_TYPE;

struct request_queue {
	struct gendisk *disk;
} KERNEL_TYPE;

struct request {
	struct request_queue *q;
	unsigned cmd_flags, __data_len; /* NOLINT(bugprone-reserved-identifier) */
	struct block_device *part;
	__u64 start_time_ns;
} KERNEL_TYPE;

TRACE_MAP(disks, struct trace_histogram); /* by the kernel's device number */

static __always_inline void count(__u64 device, __u64 bucket, __u64 ns)
{
	static const struct trace_histogram blank;
	struct trace_histogram *histogram = bpf_map_lookup_elem(&disks, &device);

	observe(histogram ? histogram : add_entry(&disks, device, &blank), bucket, ns);
}

SEC("tp_btf/block_rq_complete")
int disk_done(const __u64 *args)
{
	const struct request *request = (void *)args[0];
	unsigned bytes = args[2], op = request->cmd_flags & OP_MASK;

	/* A request may complete in pieces, and again with no bytes once the cache is flushed. */
	if (op >= OP_FIRST_PRIVATE || bytes < request->__data_len || (!bytes && op != OP_FLUSH))
		return 0;
	__u64 start = request->start_time_ns, now = bpf_ktime_get_ns();
	__u32 disk = request->q->disk->part0->bd_dev, part = request->part->bd_dev;

	/* The queue has its iostats turned off. */
	if (!start || start > now || (!part && op != OP_FLUSH)) {
		lose();
		return 0;
	}
	__u64 bucket = bucket_of(now - start);

	count(disk, bucket, now - start);
	if (part && part != disk)
		count(part, bucket, now - start);
	return 0;
}
