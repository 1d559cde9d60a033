#include "readers/profile/buffers.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/scan.h"
#include "readers/profile/record.h"

/* A record's size has 16 bits. */
enum { RECORD_LIMIT = 1 << 16, SMALLEST_BUFFER = 2 * RECORD_LIMIT };

struct perf_event_attr buffers_event(void)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(struct perf_event_attr),
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
}

int buffers_open_event(struct perf_event_attr *event, pid_t pid, int cpu, unsigned long flags)
{
	long fd = syscall(SYS_perf_event_open, event, pid, cpu, -1, flags | PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : (int)fd;
}

static size_t mapped_size(const struct buffers *buffers)
{
	return buffers->size + (size_t)sysconf(_SC_PAGESIZE);
}

static int add_buffer(struct buffers *buffers, int cpu)
{
	struct perf_event_attr event = buffers_event();

	event.config = PERF_COUNT_SW_DUMMY;
	event.watermark = 1;
	event.wakeup_watermark = (uint32_t)(buffers->size / 4);
	int fd = buffers_open_event(&event, 0, cpu, 0);

	if (fd < 0)
		return -fd;
	void *control = mmap(NULL, mapped_size(buffers), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (control == MAP_FAILED) {
		close(fd);
		return ENOMEM;
	}
	ARRAY_PUSH(buffers->all, (struct buffer){ cpu, fd, .control = control });
	return 0;
}

static int add_buffers(struct buffers *buffers, const char *cpus)
{
	int problem = 0;

	for (uint64_t cpu, last; !problem && scan_range(&cpus, &cpu, &last);)
		for (; !problem && cpu <= last; cpu++)
			problem = add_buffer(buffers, (int)cpu);
	return problem || buffers->all.count ? problem : ENODEV;
}

int buffers_open(struct buffers *buffers, const char *cpus, size_t size)
{
	int problem = ENOMEM;

	for (; problem == ENOMEM && size >= SMALLEST_BUFFER; size /= 2) {
		buffers->size = size;
		problem = add_buffers(buffers, cpus);
		if (problem)
			buffers_close(buffers);
	}
	if (!problem)
		buffers->copy = mem_zero(1, RECORD_LIMIT);
	return problem;
}

void buffers_close(struct buffers *buffers)
{
	for (size_t i = 0; i < buffers->all.count; i++) {
		munmap(buffers->all.at[i].control, mapped_size(buffers));
		close(buffers->all.at[i].fd);
	}
	free(buffers->all.at);
	free(buffers->copy);
	*buffers = (struct buffers){ 0 };
}

void buffers_wait(const struct buffers *buffers, int timeout, int wake_fd)
{
	struct pollfd *fds = mem_zero(buffers->all.count + 1, sizeof(*fds));

	fds[0] = (struct pollfd){ wake_fd, POLLIN, 0 };
	for (size_t i = 0; i < buffers->all.count; i++)
		fds[i + 1] = (struct pollfd){ buffers->all.at[i].fd, POLLIN, 0 };
	poll(fds, buffers->all.count + 1, timeout);
	free(fds);
}

/* Records are aligned to 64 bits, so no word wraps around. */
static const uint64_t *word_at(const struct buffers *buffers, const struct buffer *buffer,
			       uint64_t position)
{
	const char *data = (const char *)buffer->control + buffer->control->data_offset;

	return (const uint64_t *)(data + position % buffers->size);
}

static const struct perf_event_header *next_header(const struct buffers *buffers,
						   const struct buffer *buffer)
{
	return (const struct perf_event_header *)word_at(buffers, buffer, buffer->tail);
}

/* The one whose next record is the oldest, unless that is from after `until`. */
static struct buffer *oldest(const struct buffers *buffers, uint64_t until)
{
	struct buffer *found = NULL;

	for (size_t i = 0; i < buffers->all.count; i++) {
		struct buffer *buffer = &buffers->all.at[i];

		if (buffer->tail == buffer->head)
			continue;
		size_t time_at = record_time_at(next_header(buffers, buffer)) * sizeof(uint64_t);
		uint64_t time = *word_at(buffers, buffer, buffer->tail + time_at);

		if (time < until) {
			until = time;
			found = buffer;
		}
	}
	return found;
}

static const uint64_t *next_record(struct buffers *buffers, const struct buffer *buffer,
				   size_t size)
{
	const uint64_t *record = word_at(buffers, buffer, buffer->tail);
	size_t before_end = buffers->size - buffer->tail % buffers->size;

	if (size <= before_end)
		return record;
	memcpy(buffers->copy, record, before_end);
	memcpy((char *)buffers->copy + before_end, word_at(buffers, buffer, 0), size - before_end);
	return buffers->copy;
}

static uint64_t head_of(const struct buffer *buffer)
{
	return __atomic_load_n(&buffer->control->data_head, __ATOMIC_ACQUIRE);
}

/* A mapping made on one CPU must be known before a sample in it from another. */
void buffers_read(struct buffers *buffers,
		  bool (*take)(void *context, const uint64_t *words, size_t count), void *context)
{
	struct timespec now;
	bool goes_on = true;

	clock_gettime(CLOCK_MONOTONIC, &now);
	uint64_t until = (uint64_t)(now.tv_sec * NS_PER_SEC + now.tv_nsec);

	for (size_t i = 0; i < buffers->all.count; i++)
		buffers->all.at[i].head = head_of(&buffers->all.at[i]);
	for (struct buffer *buffer; goes_on && (buffer = oldest(buffers, until));) {
		size_t size = next_header(buffers, buffer)->size;

		goes_on =
			take(context, next_record(buffers, buffer, size), size / sizeof(uint64_t));
		buffers->were_full |= head_of(buffer) - buffer->tail + RECORD_LIMIT > buffers->size;
		buffer->tail += size;
		__atomic_store_n(&buffer->control->data_tail, buffer->tail, __ATOMIC_RELEASE);
	}
}
