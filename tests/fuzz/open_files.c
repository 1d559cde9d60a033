/* A descriptor's fdinfo, and each of its lines as one of a process's list of mappings. */
#include <string.h>

#include "base/scan.h"
#include "fuzz.h"
#include "readers/files/mapped.h"

static void try_fdinfo(struct wire input)
{
	char *text = mem_copy(input.at, (size_t)(input.end - input.at));
	struct fdinfo info = fdinfo_parse(text);
	struct buf locks = { 0 };

	fdinfo_put_locks(&locks, &info);
	REQUIRE(!locks.len == !info.locks);
	REQUIRE(info.position <= MISSING && info.mount <= MISSING && info.inode <= MISSING);
	REQUIRE(info.flags != MISSING || (!fdinfo_reads(&info) && !fdinfo_writes(&info)));
	buf_free(&locks);
	free(text);
}

/* The line gets memory of its own, so that a read past it is caught. */
static void try_mapping(const char *line)
{
	char *copy = mem_string(line);
	struct file_details details;
	struct map_line map;

	details_from_target(&details, line);
	REQUIRE(details.inode <= MISSING);
	if (map_line_parse(copy, &map))
		REQUIRE(*map.name == '/' && map.inode && map.inode < MISSING &&
			strlen(map.name) < strlen(line));
	free(copy);
}

void fuzz_open_files(const struct fuzzer *target, struct wire input)
{
	char *text = mem_copy(input.at, (size_t)(input.end - input.at)), *rest = text;

	(void)target;
	try_fdinfo(input);
	for (const char *line; (line = scan_line(&rest));)
		try_mapping(line);
	free(text);
}
