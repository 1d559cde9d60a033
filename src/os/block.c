#include "os/block.h"

#include <string.h>

#include "base/text.h"

/* sysfs has "cciss!c0d0" for "cciss/c0d0". */
const char *block_path(char *path, const char *name, const char *file)
{
	const size_t prefix = strlen("sys/class/block/");

	root_format_path(path, ROOT_PATH_SIZE, "sys/class/block/%s/%s", name, file);
	for (size_t i = 0; *path && name[i]; i++)
		if (name[i] == '/')
			path[prefix + i] = '!';
	return path;
}

bool block_has_slaves(const struct root *root, const char *name)
{
	char path[ROOT_PATH_SIZE];
	uint64_t count;

	return !root_count(root, block_path(path, name, "slaves"), &count) && count;
}

/* The names decide too, for a tree without sysfs and for loop devices, which have no slaves. */
bool block_is_virtual(const struct root *root, const char *name)
{
	static const char *const virtual[] = { "dm-",  "md",     "loop", "ram", "zram",
					       "drbd", "bcache", "zd",   NULL };

	return text_has_prefix(name, virtual) || block_has_slaves(root, name);
}

bool block_is_nvme_path(const char *name)
{
	return !strncmp(name, "nvme", 4) && name[4 + strspn(name + 4, "0123456789")] == 'c';
}
