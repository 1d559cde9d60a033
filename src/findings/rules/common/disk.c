#include "findings/rules/common/disk.h"

#include <ctype.h>
#include <string.h>

#include "base/mem.h"

/* Whether `name` is `whole`, then `joint`, then a number, as in "nvme0n1p2". */
static bool is_numbered(const char *name, const char *whole, const char *joint)
{
	if (strncmp(name, whole, strlen(whole)) != 0)
		return false;
	name += strlen(whole);
	if (strncmp(name, joint, strlen(joint)) != 0)
		return false;
	name += strlen(joint);
	return *name && !name[strspn(name, "0123456789")];
}

/* "sda1" is part of "sda", but "dm-10" is no part of "dm-1". */
static bool is_partition_of(const char *name, const char *disk)
{
	return *disk &&
	       is_numbered(name, disk, isdigit((unsigned char)disk[strlen(disk) - 1]) ? "p" : "");
}

struct place disk_named(const struct look *look, const char *name)
{
	const struct table *disks = store_table(look->store, "disk");

	if (!disks)
		return NO_PLACE;
	table_for_each(slot, disks) {
		struct place disk = { disks, slot };
		const char *own = place_text(disk, "name");

		if (own && (is_partition_of(name, own) || is_numbered(own, name, "n")))
			return disk;
	}
	return look_find(look, "disk", name, 0);
}

/* `devices` has blanks between its names, and may be NULL. */
static bool holds_any(const char *disk, const char *devices)
{
	char *copy = mem_string(devices ? devices : "");
	bool holds = false;

	for (char *rest = copy, *name; !holds && (name = strsep(&rest, " "));)
		holds = !strcmp(name, disk) || is_partition_of(name, disk);
	free(copy);
	return holds;
}

bool disk_holds(const char *disk, struct place fs)
{
	if (!disk || !*disk)
		return false;
	return holds_any(disk, place_text(fs, "disk")) ||
	       holds_any(disk, place_text(fs, "disk.under"));
}
