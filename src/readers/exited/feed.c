#include "readers/exited/feed.h"

#include "os/bpf.h"

#if !HAVE_BPF
struct exit_feed *exit_feed_open(const struct root *root, bool no_bpf, struct error *error)
{
	ebpf_possible(root, no_bpf, error);
	return NULL;
}

void exit_feed_close(struct exit_feed *feed)
{
	(void)feed;
}

bool exit_feed_next(struct exit_feed *feed, int64_t time, struct exit_event *event)
{
	(void)feed;
	(void)time;
	(void)event;
	return false;
}

uint64_t exit_feed_lost(const struct exit_feed *feed)
{
	(void)feed;
	return 0;
}
#else
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/scan.h"
#include "os/clock.h"
#include "readers/exited/watcher.h"

extern const struct ebpf_image exits_bpf_image;

/* A process that has been gone for this long was freed without our seeing it. */
#define OVERDUE (3 * NS_PER_SEC)

enum {
	SWEEP_STEP = 64,
	RECORD_SIZE = BPF_RINGBUF_HDR_SZ + sizeof(struct exit_event),
	/* A CPU can start a few thousand programs a second. */
	RING_PER_CPU = 256 << 10,
	RING_LEAST = 1 << 20,
	RING_MOST = 16 << 20,
	SAVED_MOST = 1 << 20,
	/* Room for one that is not there takes 16 bytes. */
	ZOMBIES_LEAST = 1 << 14,
	ZOMBIES_MOST = 1 << 20,
};

_Static_assert(RECORD_SIZE % 8 == 0, "the kernel adds no padding");

/*
 * The ring is a page with our position, a page with the kernel's, and the records, twice over so
 * that none wraps. libbpf's reader would map both copies, and cannot leave a record for later.
 */
struct exit_feed {
	struct ebpf *ebpf;
	size_t page, ring_size;
	unsigned long *consumed, *produced;
	struct exit_counts *counts;
	ARRAY(struct exit_event) unseen; /* taken from `ending` by us */
	int64_t swept_at;
	int64_t clock_offset;

	/* Between samples, it moves events out of a ring that is filling. It may be NULL. */
	struct watcher *watcher;
	pthread_mutex_t lock; /* for these, and for taking from the ring */
	ARRAY(struct exit_event) saved;
	size_t first_saved;
};

static size_t ring_size(void)
{
	size_t wanted = (size_t)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1) * RING_PER_CPU;
	size_t size = RING_LEAST;

	while (size < wanted && size < RING_MOST)
		size *= 2;
	return size;
}

/* A zombie counts against the kernel's limit on threads, so there cannot be more. */
static uint32_t most_zombies(const struct root *root)
{
	struct buf text = { 0 };
	uint64_t most = ZOMBIES_LEAST;

	if (!root_read(root, "proc/sys/kernel/threads-max", &text))
		scan_uint(&(char *){ text.data }, &most);
	buf_free(&text);
	return (uint32_t)CLAMP(most, ZOMBIES_LEAST, ZOMBIES_MOST);
}

static size_t produced_size(const struct exit_feed *feed)
{
	return feed->page + feed->ring_size + feed->page;
}

static bool map_ring(struct exit_feed *feed, struct error *error)
{
	void *at = mmap(NULL, produced_size(feed), PROT_READ, MAP_SHARED,
			ebpf_map(feed->ebpf, "events"), (off_t)feed->page);

	feed->produced = at == MAP_FAILED ? NULL : at;
	feed->consumed = ebpf_share(feed->ebpf, "events", feed->page);
	feed->counts = ebpf_share(feed->ebpf, ".bss", sizeof(*feed->counts));
	return (feed->produced && feed->consumed && feed->counts) ||
	       FAIL(error, _("cannot map a BPF program's memory: %s"), strerror(errno));
}

static void to_our_clock(const struct exit_feed *feed, struct exit_event *event)
{
	event->started += feed->clock_offset;
	event->ended += feed->clock_offset;
	event->freed += feed->clock_offset;
}

static bool next_in_ring(struct exit_feed *feed, int64_t time, struct exit_event *event)
{
	unsigned long at = *feed->consumed;
	const char *record = (char *)feed->produced + feed->page + (at & (feed->ring_size - 1));

	if (at == __atomic_load_n(feed->produced, __ATOMIC_ACQUIRE) ||
	    __atomic_load_n((const uint32_t *)record, __ATOMIC_ACQUIRE) & BPF_RINGBUF_BUSY_BIT)
		return false;
	memcpy(event, record + BPF_RINGBUF_HDR_SZ, sizeof(*event));
	to_our_clock(feed, event);
	if ((int64_t)event->freed > time)
		return false;
	__atomic_store_n(feed->consumed, at + RECORD_SIZE, __ATOMIC_RELEASE);
	return true;
}

static void save_ring(void *context)
{
	struct exit_feed *feed = context;
	struct exit_event event;

	pthread_mutex_lock(&feed->lock);
	while (feed->saved.count < SAVED_MOST && next_in_ring(feed, INT64_MAX, &event))
		ARRAY_PUSH(feed->saved, event);
	pthread_mutex_unlock(&feed->lock);
}

static bool next_saved(struct exit_feed *feed, int64_t time, struct exit_event *event)
{
	*event = feed->saved.at[feed->first_saved];
	if ((int64_t)event->freed <= time) {
		feed->first_saved++;
		return true;
	}
	/* The rest are for the next sample. */
	feed->saved.count -= feed->first_saved;
	memmove(feed->saved.at, &feed->saved.at[feed->first_saved],
		feed->saved.count * sizeof(*event));
	feed->first_saved = 0;
	return false;
}

static bool next_reported(struct exit_feed *feed, int64_t time, struct exit_event *event)
{
	pthread_mutex_lock(&feed->lock);
	if (feed->saved.count && feed->first_saved == feed->saved.count) {
		free(feed->saved.at);
		memset(&feed->saved, 0, sizeof(feed->saved));
		feed->first_saved = 0;
	}
	bool found =
		feed->saved.count ? next_saved(feed, time, event) : next_in_ring(feed, time, event);

	pthread_mutex_unlock(&feed->lock);
	return found;
}

static bool start(struct exit_feed *feed, const struct root *root, struct error *error)
{
	struct ebpf *ebpf = feed->ebpf;
	uint32_t namespace = ebpf_pid_namespace();

	if (!namespace ||
	    !ebpf_set_constants(ebpf, ".rodata.settings", &namespace, sizeof(namespace)))
		return FAIL(error, _("cannot tell which PID namespace this is"));
	ebpf->bpf_map__set_max_entries(ebpf->bpf_object__find_map_by_name(ebpf->object, "events"),
				       (uint32_t)feed->ring_size);
	ebpf->bpf_map__set_max_entries(ebpf->bpf_object__find_map_by_name(ebpf->object, "ending"),
				       most_zombies(root));
	/* In this order, no exit is noted that nothing would come to collect. */
	return ebpf_load(ebpf, error) && map_ring(feed, error) &&
	       ebpf_attach(ebpf, "note_free", error) >= 0 &&
	       ebpf_attach(ebpf, "note_exit", error) >= 0;
}

struct exit_feed *exit_feed_open(const struct root *root, bool no_bpf, struct error *error)
{
	if (!ebpf_possible(root, no_bpf, error))
		return NULL;
	struct exit_feed *feed = mem_zero(1, sizeof(*feed));

	pthread_mutex_init(&feed->lock, NULL);
	feed->page = (size_t)sysconf(_SC_PAGESIZE);
	feed->ring_size = ring_size();
	/* Start times in /proc are shifted as the boot clock is. */
	feed->clock_offset = ebpf_clock_offset(root, "boottime");
	feed->ebpf = ebpf_open(&exits_bpf_image, error);
	if (!feed->ebpf || !start(feed, root, error)) {
		exit_feed_close(feed);
		return NULL;
	}
	feed->watcher = watcher_start(ebpf_map(feed->ebpf, "events"), save_ring, feed);
	return feed;
}

void exit_feed_close(struct exit_feed *feed)
{
	if (!feed)
		return;
	watcher_stop(feed->watcher);
	if (feed->produced)
		munmap(feed->produced, produced_size(feed));
	if (feed->consumed)
		munmap(feed->consumed, feed->page);
	if (feed->counts)
		munmap(feed->counts, sizeof(*feed->counts));
	ebpf_close(feed->ebpf);
	free(feed->unseen.at);
	free(feed->saved.at);
	pthread_mutex_destroy(&feed->lock);
	free(feed);
}

/* A zombie still has its clock. */
static void take_if_overdue(struct exit_feed *feed, int map, uint64_t key, struct exit_event event)
{
	uint64_t clock;

	to_our_clock(feed, &event);
	if (feed->swept_at - (int64_t)event.ended < OVERDUE ||
	    clock_process((pid_t)event.pid, &clock))
		return;
	/* The kernel may have reported it meanwhile, and noted another process in its place. */
	if (feed->ebpf->bpf_map_lookup_and_delete_elem(map, &key, &event))
		return;
	to_our_clock(feed, &event);
	__atomic_fetch_add(&feed->counts->reported, 1, __ATOMIC_RELAXED);
	event.freed = (uint64_t)clock_boot();
	ARRAY_PUSH(feed->unseen, event);
}

static void sweep(struct exit_feed *feed, int64_t time)
{
	struct exit_event events[SWEEP_STEP];
	uint64_t keys[SWEEP_STEP];
	int map = ebpf_map(feed->ebpf, "ending"), problem = 0;

	feed->swept_at = time;
	for (uint32_t bucket = 0; !problem;) {
		uint32_t count = SWEEP_STEP;

		problem = feed->ebpf->bpf_map_lookup_batch(map, &bucket, &bucket, keys, events,
							   &count, NULL);
		for (uint32_t i = 0; (!problem || problem == -ENOENT) && i < count; i++)
			take_if_overdue(feed, map, keys[i], events[i]);
	}
}

bool exit_feed_next(struct exit_feed *feed, int64_t time, struct exit_event *event)
{
	if (next_reported(feed, time, event))
		return true;
	if (feed->unseen.count && (int64_t)feed->unseen.at[feed->unseen.count - 1].freed <= time) {
		*event = feed->unseen.at[--feed->unseen.count];
		return true;
	}
	if (time - feed->swept_at >= OVERDUE && feed->counts->noted != feed->counts->reported)
		sweep(feed, time);
	return false;
}

uint64_t exit_feed_lost(const struct exit_feed *feed)
{
	return __atomic_load_n(&feed->counts->lost, __ATOMIC_RELAXED);
}
#endif
