#include "readers/trace/tracer.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "base/scan.h"

enum { ROOM_LEAST = 16, ROOM_USUAL = 16384, ROOM_MOST = 1 << 22, DUMP_STEP = 256 };

/* Four times the threads of all namespaces, whose number follows the slash. */
static uint64_t room_for_threads(const struct root *root)
{
	struct buf text = { 0 };
	const char *slash =
		root_read(root, "proc/loadavg", &text) ? NULL : strchr(buf_text(&text), '/');
	uint64_t room = slash ? 4 * strtoull(slash + 1, NULL, 10) : 0;

	buf_free(&text);
	return room;
}

uint32_t tracer_first_room(const struct root *root)
{
	const char *chosen = secure_getenv("DRILLTOP_TRACE_ROOM");
	uint64_t room;

	if (chosen && scan_is_uint(chosen, &room))
		return (uint32_t)CLAMP(room, ROOM_LEAST, ROOM_MOST);
	room = room_for_threads(root);
	return (uint32_t)CLAMP(room, ROOM_USUAL, ROOM_MOST);
}

uint32_t tracer_more_room(const struct root *root, uint32_t room)
{
	uint64_t needed = room_for_threads(root), more = MAX(needed, 4 * (uint64_t)room);

	return (uint32_t)MIN(more, ROOM_MOST);
}

bool tracer_load(struct tracer *tracer, const struct ebpf_image *image,
		 const struct trace_settings *settings, const struct trace_map *maps,
		 const struct trace_program *programs, struct error *error)
{
	tracer_unload(tracer);
	struct ebpf *ebpf = tracer->ebpf = ebpf_open(image, error);

	if (!ebpf)
		return false;
	ebpf_set_constants(ebpf, ".rodata.settings", settings, sizeof(*settings));
	for (; maps->name; maps++)
		ebpf->bpf_map__set_max_entries(
			ebpf->bpf_object__find_map_by_name(ebpf->object, maps->name),
			MAX(maps->entries, 1));
	for (const struct trace_program *program = programs; program->name; program++)
		if (!program->wanted)
			ebpf_leave_out(ebpf, program->name);
	if (!ebpf_load(ebpf, error))
		return false;
	tracer->shared = ebpf_share(ebpf, ".bss", sizeof(*tracer->shared));
	if (!tracer->shared)
		return FAIL(error, _("cannot read a BPF map: %s"), strerror(errno));
	tracer->clock_offset = ebpf_clock_offset(tracer->sample->root, "monotonic");
	for (; programs->name; programs++)
		if (programs->wanted && ebpf_attach(ebpf, programs->name, error) < 0)
			return false;
	return true;
}

void tracer_unload(struct tracer *tracer)
{
	if (tracer->shared)
		munmap((void *)tracer->shared, sizeof(*tracer->shared));
	ebpf_close(tracer->ebpf);
	tracer->shared = NULL;
	tracer->ebpf = NULL;
}

bool tracer_iterate(const struct tracer *tracer, size_t from_end, struct error *error)
{
	const struct ebpf *ebpf = tracer->ebpf;
	int fd = ebpf->bpf_iter_create(
		ebpf->bpf_link__fd(ebpf->links.at[ebpf->links.count - from_end]));
	ssize_t got = -1;

	/* It writes nothing, and the kernel gives up a read after a million such objects. */
	while (fd >= 0 && (got = read(fd, &(char){ 0 }, 1)) < 0 &&
	       (errno == EAGAIN || errno == EINTR))
		continue;
	if (got < 0)
		error_set(error, _("the kernel refused a BPF program: %s"), strerror(errno));
	if (fd >= 0)
		close(fd);
	return got >= 0;
}

void tracer_tick(struct tracer *tracer)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	tracer->before = tracer->now;
	tracer->now = now.tv_sec * NS_PER_SEC + now.tv_nsec - tracer->clock_offset;
}

/* The kernel skips a program when an interrupt would run it inside itself, and counts that. */
uint64_t tracer_lost(const struct tracer *tracer)
{
	const struct ebpf *ebpf = tracer->ebpf;
	uint64_t lost = tracer->shared->lost;

	for (struct bpf_program *program = NULL;
	     (program = ebpf->bpf_object__next_program(ebpf->object, program));) {
		struct bpf_prog_info info = { 0 };
		int fd = ebpf->bpf_program__fd(program);

		if (fd >= 0 && !ebpf->bpf_obj_get_info_by_fd(fd, &info, &(__u32){ sizeof(info) }))
			lost += info.recursion_misses;
	}
	return lost;
}

bool tracer_dump(const struct tracer *tracer, const char *map, size_t value_size, struct dump *dump,
		 struct error *error)
{
	int fd = ebpf_map(tracer->ebpf, map), problem = 0;
	uint32_t bucket = 0;

	dump->count = 0;
	for (void *from = NULL; !problem; from = &bucket) {
		if (dump->cap < dump->count + DUMP_STEP) {
			dump->cap = 2 * (dump->count + DUMP_STEP);
			dump->keys = mem_resize(dump->keys, dump->cap, sizeof(*dump->keys));
			dump->values = mem_resize(dump->values, dump->cap, value_size);
		}
		__u32 count = (__u32)(dump->cap - dump->count);

		problem = -tracer->ebpf->bpf_map_lookup_batch(
			fd, from, &bucket, dump->keys + dump->count,
			(char *)dump->values + dump->count * value_size, &count, NULL);
		dump->count += count;
	}
	return problem == ENOENT || FAIL(error, _("cannot read a BPF map: %s"), strerror(problem));
}

void tracer_delete(const struct tracer *tracer, const char *map, uint64_t key)
{
	tracer->ebpf->bpf_map_delete_elem(ebpf_map(tracer->ebpf, map), &key);
}

void dump_free(struct dump *dump)
{
	free(dump->keys);
	free(dump->values);
}

/* The row's own reader may have confirmed it as unchanged, which does not hold for this group. */
void tracer_put(const struct tracer *tracer, const struct group_ref *group, uint32_t slot,
		const uint64_t *values)
{
	group_put(group, slot, tracer->sample->store->now.boot, values);
	table_set_elapsed(group->table, slot, group->index, tracer->now - tracer->before);
}

void tracer_put_histogram(const struct group_ref *group, uint32_t slot,
			  const struct trace_histogram *totals, bool brief)
{
#define BOUND(ns) (double)(ns),
	static const double bounds[TRACE_BUCKETS] = { TRACE_BOUNDS(BOUND) INFINITY };
	struct histogram histogram;

	histogram.sum = (double)totals->sum;
	histogram.length = TRACE_BUCKETS;
	for (size_t i = 0; i < TRACE_BUCKETS; i++)
		histogram.buckets[i] = (struct bucket){ bounds[i], totals->counts[i] };
	if (brief && !histogram_count(&histogram)) {
		histogram.sum = 0;
		histogram.length = 1;
		histogram.buckets[0].upper = INFINITY;
	}
	table_set_status(group->table, slot, group->index, STATUS_OK);
	histogram_put(group->table, slot, group->first_field, &histogram);
}

uint64_t trace_histogram_count(const struct trace_histogram *histogram)
{
	uint64_t count = 0;

	for (size_t i = 0; i < TRACE_BUCKETS; i++)
		count += histogram->counts[i];
	return count;
}

void trace_histogram_add(struct trace_histogram *sum, const struct trace_histogram *more)
{
	sum->sum += more->sum;
	for (size_t i = 0; i < TRACE_BUCKETS; i++)
		sum->counts[i] += more->counts[i];
}
