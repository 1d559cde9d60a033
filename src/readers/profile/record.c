#include "readers/profile/record.h"

#include <string.h>
#include <sys/sysmacros.h>

struct cursor {
	const uint64_t *at;
	size_t left;
	bool bad;
};

static struct numbers_in_record take_many(struct cursor *cursor, uint64_t count)
{
	cursor->bad |= count > cursor->left;
	struct numbers_in_record taken = { cursor->at, cursor->bad ? 0 : (size_t)count };

	cursor->at += taken.count;
	cursor->left -= taken.count;
	return taken;
}

static uint64_t take(struct cursor *cursor)
{
	struct numbers_in_record one = take_many(cursor, 1);

	return one.count ? *one.at : 0;
}

static void take_pair(struct cursor *cursor, int32_t *first, int32_t *second)
{
	uint64_t word = take(cursor);

	memcpy(first, &word, sizeof(*first));
	memcpy(second, (char *)&word + sizeof(*first), sizeof(*second));
}

static char *take_text(struct cursor *cursor)
{
	cursor->bad |= !memchr(cursor->at, '\0', cursor->left * sizeof(uint64_t));
	return (char *)cursor->at;
}

static void parse_sample(struct record *record, struct cursor *cursor, size_t register_count)
{
	record->address = take(cursor);
	take_pair(cursor, &record->pid, &record->tid);
	take(cursor); /* the time */
	if (!cursor->left)
		return;
	record->kernel_chain = take_many(cursor, take(cursor));
	uint64_t abi = take(cursor);

	record->is_64_bit = abi == PERF_SAMPLE_REGS_ABI_64;
	record->registers = take_many(cursor, abi ? register_count : 0);
	struct numbers_in_record room = take_many(cursor, take(cursor) / sizeof(uint64_t));
	uint64_t filled = room.count ? take(cursor) : 0;

	record->stack = (const char *)room.at;
	record->stack_size = (size_t)MIN(filled, room.count * sizeof(uint64_t));
}

static void parse_mapping(struct record *record, struct cursor *cursor)
{
	struct mapping *mapping = &record->mapping;
	int32_t major, minor;

	take_pair(cursor, &record->pid, &record->tid);
	mapping->start = take(cursor);
	mapping->end = mapping->start + take(cursor);
	mapping->offset = take(cursor);
	take_pair(cursor, &major, &minor);
	mapping->device = makedev((unsigned)major, (unsigned)minor);
	mapping->inode = take(cursor);
	take_many(cursor, 2); /* the inode's generation; the protection and flags */
	mapping->path = take_text(cursor);
}

struct record record_parse(const uint64_t *words, size_t count, size_t register_count)
{
	struct cursor cursor = { words, count, false };
	struct perf_event_header header;
	uint64_t first = take(&cursor);
	int32_t parent_thread;

	memcpy(&header, &first, sizeof(header));
	struct record record = { .type = header.type };

	if (header.type == PERF_RECORD_SAMPLE) {
		record.in_kernel =
			(header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
		parse_sample(&record, &cursor, register_count);
	} else if (header.type == PERF_RECORD_MMAP2) {
		parse_mapping(&record, &cursor);
	} else if (header.type == PERF_RECORD_COMM) {
		take_pair(&cursor, &record.pid, &record.tid);
		record.comm = take_text(&cursor);
		record.is_exec = header.misc & PERF_RECORD_MISC_COMM_EXEC;
	} else if (header.type == PERF_RECORD_FORK || header.type == PERF_RECORD_EXIT) {
		take_pair(&cursor, &record.pid, &record.parent);
		take_pair(&cursor, &record.tid, &parent_thread);
	} else if (header.type == PERF_RECORD_LOST) {
		take(&cursor); /* the event */
		record.lost = take(&cursor);
	}
	return cursor.bad ? (struct record){ 0 } : record;
}
