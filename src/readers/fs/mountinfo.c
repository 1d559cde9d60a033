#include "readers/fs/mountinfo.h"

#include <string.h>

#include "base/map.h"
#include "base/scan.h"
#include "base/text.h"

/* These store no files. To ask autofs would mount something, and efivarfs calls the firmware. */
static const char no_storage[] = "autofs,binder,binfmt_misc,bpf,cgroup,cgroup2,configfs,cpuset,"
				 "debugfs,devpts,efivarfs,fusectl,mqueue,nfsd,nsfs,proc,pstore,"
				 "ramfs,rpc_pipefs,securityfs,selinuxfs,sysfs,tracefs";
/* Their statfs reads counters, and the directories above a mount point stay in memory. */
static const char in_memory[] = "btrfs,devtmpfs,erofs,ext2,ext3,ext4,f2fs,hugetlbfs,iso9660,"
				"rootfs,squashfs,tmpfs,xfs";

/* Deeper than this, the mounts of a damaged tree are taken to form a circle. */
enum { DEEPEST = 256 };

struct line {
	struct mount mount; /* whose texts lie in the file's */
	uint64_t parent;
	enum { UNTRACED, REACHED, COVERED } way;
	enum risk way_risk; /* of the path to its mount point */
};

struct parse {
	ARRAY(struct line) lines;
	struct map by_id, by_place;
};

static bool is_listed(const char *list, const char *word)
{
	size_t len = strlen(word);

	for (const char *at = list; len && (at = strstr(at, word)); at += len)
		if ((at == list || at[-1] == ',') && (!at[len] || at[len] == ','))
			return true;
	return false;
}

static enum risk risk_of_type(const char *type)
{
	if (!strncmp(type, "fuse", strlen("fuse")) || !strcmp(type, "virtiofs"))
		return RISK_UNKILLABLE;
	return is_listed(in_memory, type) ? RISK_NONE : RISK_BLOCKS;
}

/* Of walking through its directories, on the way to a mount below. */
static enum risk risk_of_passing(const char *type)
{
	if (!strcmp(type, "autofs"))
		return RISK_BLOCKS;
	if (is_listed(no_storage, type) || !strcmp(type, "overlay"))
		return RISK_NONE;
	return risk_of_type(type);
}

bool mount_scan_device(char **cursor, uint64_t *device)
{
	char *word = scan_word(cursor), *colon = word ? strchr(word, ':') : NULL;
	uint64_t major, minor;

	if (!colon)
		return false;
	*colon = '\0';
	if (!scan_is_uint(word, &major) || !scan_is_uint(colon + 1, &minor))
		return false;
	*device = mount_device(major, minor);
	return (major | minor) <= UINT32_MAX;
}

/* "ID PARENT MAJOR:MINOR TOP POINT OPTIONS [TAGS] - TYPE SOURCE OPTIONS"; SOURCE may be empty. */
static bool parse_line(char *text, struct line *line)
{
	struct mount *mount = &line->mount;
	char *rest = strstr(text, " - ");

	if (!rest)
		return false;
	*rest = '\0';
	rest += strlen(" - ");
	if (!scan_uint(&text, &mount->id) || !scan_uint(&text, &line->parent) ||
	    !mount_scan_device(&text, &mount->device))
		return false;
	char *top = scan_word(&text), *point = scan_word(&text), *options = scan_word(&text);
	char *type = strsep(&rest, " "), *source = strsep(&rest, " ");

	if (!options || !rest || *point != '/')
		return false;
	mount->point = scan_unescape(point);
	mount->type = scan_unescape(type);
	mount->source = scan_unescape(source);
	mount->whole = !strcmp(top, "/");
	mount->readonly = is_listed(options, "ro") || is_listed(rest, "ro") ||
			  is_listed(rest, "emergency_ro");
	mount->overruled = mount->readonly && !is_listed(options, "ro");
	mount->risk = risk_of_type(type);
	/* An overlay asks its top layer. One that cannot be written to may be on FUSE. */
	if (!strcmp(type, "overlay") && !strstr(rest, "upperdir="))
		mount->risk = RISK_UNKILLABLE;
	return true;
}

static uint64_t place_key(uint64_t parent, const char *path, size_t len)
{
	return map_bytes_key(path, len) + parent;
}

/* Whether something is mounted on `parent` at the first `len` bytes of `path`. */
static bool is_taken(const struct parse *parse, uint64_t parent, const char *path, size_t len)
{
	/* A path starts at its process's root, and never meets what is mounted on top of that. */
	return len > 1 && map_get(&parse->by_place, place_key(parent, path, len)) != NONE;
}

static bool has_mount_in_its_way(const struct parse *parse, const struct line *line)
{
	const char *point = line->mount.point;

	for (const char *slash = point; (slash = strchr(slash + 1, '/'));)
		if (is_taken(parse, line->parent, point, (size_t)(slash - point)))
			return true;
	return false;
}

static void trace_way(struct parse *parse, struct line *line, int depth)
{
	if (line->way != UNTRACED)
		return;
	uint32_t at = line->parent == line->mount.id ? NONE : map_get(&parse->by_id, line->parent);

	line->way = COVERED;
	if (depth > DEEPEST || has_mount_in_its_way(parse, line))
		return;
	if (at == NONE) {
		line->way = REACHED;
		return;
	}
	struct line *parent = &parse->lines.at[at];
	bool stacked = !strcmp(parent->mount.point, line->mount.point);

	trace_way(parse, parent, depth + 1);
	line->way = line->mount.point[1] ? parent->way : COVERED;
	line->way_risk = parent->way_risk;
	if (!stacked || !strcmp(parent->mount.type, "autofs"))
		line->way_risk = MAX(line->way_risk, risk_of_passing(parent->mount.type));
}

void mount_copy(struct mount *to, const struct mount *from)
{
	*to = *from;
	to->point = mem_string(from->point);
	to->type = mem_string(from->type);
	to->source = mem_string(from->source);
}

void mount_free(struct mount *mount)
{
	free(mount->point);
	free(mount->type);
	free(mount->source);
}

static void keep_if_seen(struct mount_list *list, struct parse *parse, struct line *line)
{
	struct mount *mount = &line->mount, copy;

	if (is_listed(no_storage, mount->type))
		return;
	trace_way(parse, line, 0);
	if (line->way != REACHED || is_taken(parse, mount->id, mount->point, strlen(mount->point)))
		return;
	mount_copy(&copy, mount);
	copy.risk = MAX(mount->risk, line->way_risk);
	ARRAY_PUSH(list->all, copy);
}

void mountinfo_parse(struct mount_list *list, char *text)
{
	struct parse parse = { 0 };

	mountinfo_free(list);
	for (char *next; (next = scan_line(&text));) {
		struct line line = { 0 };

		if (!parse_line(next, &line))
			continue;
		map_put(&parse.by_id, line.mount.id, (uint32_t)parse.lines.count);
		map_put(&parse.by_place,
			place_key(line.parent, line.mount.point, strlen(line.mount.point)), 0);
		ARRAY_PUSH(parse.lines, line);
	}
	for (size_t i = 0; i < parse.lines.count; i++)
		keep_if_seen(list, &parse, &parse.lines.at[i]);
	free(parse.lines.at);
	map_free(&parse.by_id);
	map_free(&parse.by_place);
}

const struct mount *mountinfo_at(const struct mount_list *list, const char *path)
{
	const struct mount *found = NULL;

	for (size_t i = 0; i < list->all.count; i++) {
		const struct mount *mount = &list->all.at[i];

		if (text_path_within(path, mount->point) &&
		    (!found || strlen(mount->point) > strlen(found->point)))
			found = mount;
	}
	return found;
}

void mountinfo_free(struct mount_list *list)
{
	for (size_t i = 0; i < list->all.count; i++)
		mount_free(&list->all.at[i]);
	free(list->all.at);
	*list = (struct mount_list){ 0 };
}
