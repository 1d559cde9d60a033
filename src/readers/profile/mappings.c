#include "readers/profile/mappings.h"

#include <string.h>
#include <sys/sysmacros.h>

#include "base/scan.h"

/* The kernel's usual limit for all kinds of mapping. */
enum { MAPPING_LIMIT = 65536 };

/* The position of the first that ends after the address. */
static size_t first_after(const struct mappings *mappings, uint64_t address)
{
	size_t low = 0, high = mappings->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (mappings->at[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Inserts a copy of the part of `from` between two addresses. */
static void insert(struct mappings *mappings, size_t at, struct mapping from, uint64_t start,
		   uint64_t end)
{
	ARRAY_RESERVE(*mappings, mappings->count + 1);
	memmove(&mappings->at[at + 1], &mappings->at[at], (mappings->count++ - at) * sizeof(from));
	from.offset += start - from.start;
	from.start = start;
	from.end = end;
	from.path = mem_string(from.path);
	from.reported = false;
	if (from.binary)
		from.binary->users++;
	mappings->at[at] = from;
}

static void release(struct mapping *mapping)
{
	free(mapping->path);
	binary_release(mapping->binary);
}

bool mappings_add(struct mappings *mappings, const struct mapping *mapping)
{
	size_t at = first_after(mappings, mapping->start);
	bool replaced = false;

	if (mapping->end <= mapping->start)
		return false;
	while (at < mappings->count && mappings->at[at].start < mapping->end) {
		struct mapping old = mappings->at[at];

		memmove(&mappings->at[at], &mappings->at[at + 1],
			(--mappings->count - at) * sizeof(old));
		if (old.start < mapping->start)
			insert(mappings, at++, old, old.start, mapping->start);
		if (old.end > mapping->end)
			insert(mappings, at, old, mapping->end, old.end);
		replaced |= old.reported;
		release(&old);
	}
	if (mappings->count < MAPPING_LIMIT)
		insert(mappings, at, *mapping, mapping->start, mapping->end);
	return replaced;
}

/* A number in hex, and the one character after it. */
static uint64_t take_hex(char **cursor)
{
	uint64_t value = strtoull(*cursor, cursor, 16);

	*cursor += **cursor != '\0';
	return value;
}

/* "START-END r-xp OFFSET MAJOR:MINOR INODE PATH" */
void mappings_parse(struct mappings *mappings, char *text)
{
	for (char *line; (line = scan_line(&text));) {
		struct mapping mapping = { .start = take_hex(&line) };

		mapping.end = take_hex(&line);
		const char *access = scan_word(&line);

		if (!access || !strchr(access, 'x'))
			continue;
		mapping.offset = take_hex(&line);
		unsigned major = (unsigned)take_hex(&line), minor = (unsigned)take_hex(&line);

		mapping.device = makedev(major, minor);
		if (!scan_uint(&line, &mapping.inode))
			continue;
		mapping.path = scan_unescape(line + strspn(line, " "));
		mappings_add(mappings, &mapping);
	}
}

struct mapping *mappings_find(const struct mappings *mappings, uint64_t address)
{
	size_t at = first_after(mappings, address);

	return at < mappings->count && mappings->at[at].start <= address ? &mappings->at[at] : NULL;
}

void mappings_clear(struct mappings *mappings)
{
	for (size_t i = 0; i < mappings->count; i++)
		release(&mappings->at[i]);
	free(mappings->at);
	*mappings = (struct mappings){ 0 };
}
