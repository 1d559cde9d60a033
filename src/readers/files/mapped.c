#include "readers/files/mapped.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/scan.h"
#include "base/text.h"
#include "readers/fds/lines.h"

/* Reads two numbers in hex, with `separator` between them. */
static bool parse_pair(const char *word, char separator, uint64_t *first, uint64_t *second)
{
	static const char digits[] = "0123456789abcdef";
	size_t len = word ? strspn(word, digits) : 0;

	if (!len || word[len] != separator)
		return false;
	const char *rest = word + len + 1;

	*first = strtoull(word, NULL, 16);
	*second = strtoull(rest, NULL, 16);
	return *rest && !rest[strspn(rest, digits)];
}

/* Shared memory is listed under such names. */
static bool is_memory(const char *name)
{
	static const char *const prefixes[] = { "/dev/zero ", "/SYSV", "/anon_hugepage ", "/[",
						NULL };

	return text_has_prefix(name, prefixes) && text_ends_with(name, DELETED_MARK);
}

/* The kernel escapes nothing else here. */
static void restore_newlines(char *name)
{
	static const char escape[] = "\\012";
	char *to = name;

	for (const char *from = name; *from;) {
		bool is_escape = !strncmp(from, escape, strlen(escape));

		*to++ = (char)(is_escape ? '\n' : *from);
		from += is_escape ? strlen(escape) : 1;
	}
	*to = '\0';
}

/* START-END MODE OFFSET MAJOR:MINOR INODE NAME */
bool map_line_parse(char *line, struct map_line *map)
{
	const char *range = scan_word(&line), *mode = scan_word(&line);
	const char *device = scan_word(&line) ? scan_word(&line) : NULL;
	uint64_t high, low;

	if (!parse_pair(range, '-', &map->start, &map->end) ||
	    !parse_pair(device, ':', &high, &low) || !scan_uint(&line, &map->inode))
		return false;
	map->device = makedev(high & 0xfff, low & 0xfffff);
	map->writes = strlen(mode) == 4 && mode[1] == 'w' && mode[3] == 's';
	map->name = line + strspn(line, " ");
	restore_newlines(map->name);
	return map->inode && map->inode < MISSING && *map->name == '/' && !is_memory(map->name);
}

struct found_file {
	struct mapped_file file;
	struct map_line first; /* of its mappings; it owns the name */
};

struct found_files {
	ARRAY(struct found_file) all;
	struct map place_of, inodes;
};

static void note_line(void *context, char *line)
{
	struct found_files *found = context;
	struct map_line map;

	if (!map_line_parse(line, &map))
		return;
	uint64_t key = map_bytes_key((uint64_t[]){ map.device, map.inode }, 2 * sizeof(uint64_t));
	uint32_t place = map_get(&found->place_of, key);

	if (place != NONE) {
		found->all.at[place].first.writes |= map.writes;
		return;
	}
	bool is_second = map_get(&found->inodes, map.inode) != NONE;

	map_put(&found->inodes, map.inode, 0);
	map_put(&found->place_of, key, (uint32_t)found->all.count);
	map.name = mem_string(map.name);
	ARRAY_PUSH(found->all,
		   (struct found_file){
			   { .inode = map.inode, .device = is_second ? map.device : 0 }, map });
}

/* A name that has "\012" in it looks the same in the list as one with a newline. */
static void check_name(struct map_line *map, const struct root *root, const char *link)
{
	struct buf name = { 0 };

	if (strchr(map->name, '\n') && !root_read_link(root, link, &name)) {
		free(map->name);
		map->name = mem_string(buf_text(&name));
	}
	buf_free(&name);
}

/* To follow a link in map_files takes CAP_SYS_ADMIN. Without it, the list is all that is known. */
static void describe(struct found_file *found, const struct root *root, const char *path)
{
	struct map_line *map = &found->first;
	struct file_details *details = &found->file.details;
	const char *link =
		PATH_OF("%s/map_files/%jx-%jx", path, (uintmax_t)map->start, (uintmax_t)map->end);

	check_name(map, root, link);
	details_from_target(details, map->name);
	details->device = map->device;
	details->inode = map->inode;
	details->info.flags = map->writes ? O_RDWR : O_RDONLY;
	details_add_status(details, root, link + strlen("proc/"));
}

int mapped_files_read(const struct root *root, const char *path, struct buf *out)
{
	struct found_files found = { 0 };
	int fd = root_open_file(root, PATH_OF("%s/maps", path), O_RDONLY);

	if (fd < 0)
		return -fd;
	int problem = lines_of_fd(fd, note_line, &found);

	close(fd);
	for (size_t i = 0; i < found.all.count; i++) {
		struct found_file *each = &found.all.at[i];

		describe(each, root, path);
		buf_add(out, &each->file, sizeof(each->file));
		buf_add(out, each->first.name, strlen(each->first.name) + 1);
		free(each->first.name);
	}
	free(found.all.at);
	map_free(&found.place_of);
	map_free(&found.inodes);
	return problem;
}

const char *mapped_files_next(const struct slow_file *answer, size_t *at, struct mapped_file *file)
{
	if (*at >= answer->len)
		return NULL;
	const char *name = answer->text + *at + sizeof(*file);

	memcpy(file, answer->text + *at, sizeof(*file));
	*at += sizeof(*file) + strlen(name) + 1;
	return name;
}
