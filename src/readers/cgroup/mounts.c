#include "readers/cgroup/mounts.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/scan.h"

#define USUAL_MOUNT "sys/fs/cgroup"

static const char *const controller_names[CONTROLLER_COUNT] = {
	[CONTROLLER_CPUACCT] = "cpuacct", [CONTROLLER_CPU] = "cpu",
	[CONTROLLER_PIDS] = "pids",       [CONTROLLER_BLKIO] = "blkio",
	[CONTROLLER_V2] = "unified",      [CONTROLLER_MEMORY] = "memory",
	[CONTROLLER_SYSTEMD] = "systemd", [CONTROLLER_CPUSET] = "cpuset",
};

/* A line of mountinfo. */
struct listed {
	const char *mount, *top;
	unsigned controllers;
};

struct search {
	struct mounts *mounts;
	const struct root *root;
	ARRAY(struct listed) listed;
};

unsigned mounts_parse_controllers(const char *list)
{
	unsigned controllers = 0;

	for (size_t len; *list; list += len + (list[len] == ',')) {
		list += strncmp(list, "name=systemd", 12) ? 0 : strlen("name=");
		len = strcspn(list, ",");
		for (int i = 0; i < CONTROLLER_COUNT; i++)
			if (!strncmp(list, controller_names[i], len) && !controller_names[i][len])
				controllers |= 1U << i;
	}
	return controllers;
}

const char *mounts_controller_name(enum controller controller)
{
	return controller == CONTROLLER_V2        ? ""
	       : controller == CONTROLLER_SYSTEMD ? "name=systemd"
						  : controller_names[controller];
}

uint32_t mounts_index(const struct mounts *mounts, enum controller controller)
{
	for (uint32_t i = 0; i < mounts->count; i++)
		if (mounts->at[i].controllers >> controller & 1)
			return i;
	return NONE;
}

bool hierarchy_path(const struct hierarchy *hierarchy, const char *cgroup, const char *file,
		    struct buf *out)
{
	size_t top = strlen(hierarchy->top);

	if (strncmp(cgroup, hierarchy->top, top) != 0 || (cgroup[top] && cgroup[top] != '/'))
		return false;
	cgroup += top + (cgroup[top] == '/');
	buf_truncate(out, 0);
	buf_puts(out, cgroup);
	if (*cgroup)
		buf_putc(out, '/');
	buf_puts(out, file);
	return true;
}

uint64_t hierarchy_count(const struct hierarchy *hierarchy, const struct root *root,
			 struct buf *counts)
{
	bool v2 = hierarchy->controllers >> CONTROLLER_V2 & 1;
	const char *name = controller_names[__builtin_ctz(hierarchy->controllers)];
	struct buf text = { 0 };
	uint64_t numbers[2], count = 0;

	if (v2 && !root_read_often(&hierarchy->dir, "cgroup.stat", &text) &&
	    scan_labelled(text.data, "nr_descendants ", numbers, 1))
		count = numbers[0] + 1;
	/* "NAME HIERARCHY CGROUPS ENABLED" */
	if (!v2 && root->real_proc &&
	    (counts->len || !root_read_often(root, "proc/cgroups", counts)))
		buf_puts(&text, counts->data);
	if (!v2 && text.len && scan_labelled(text.data, PATH_OF("\n%s\t", name), numbers, 2) == 2)
		count = numbers[1];
	buf_free(&text);
	return count;
}

/* "36 27 0:32 TOP MOUNT OPTIONS... - TYPE SOURCE OPTIONS". Returns a hash of a cgroup's line. */
static uint64_t parse_line(struct search *search, char *line)
{
	char *rest = strstr(line, " - cgroup"), *words[5], *kind[3];
	uint64_t hash = rest ? map_text_key(line) : 0;

	if (!rest)
		return 0;
	*rest = '\0';
	rest += strlen(" - ");
	for (size_t i = 0; i < COUNT_OF(words); i++)
		words[i] = scan_word(&line);
	for (size_t i = 0; i < COUNT_OF(kind); i++)
		kind[i] = scan_word(&rest);
	if (!words[4] || *words[3] != '/' || *words[4] != '/' || !kind[2])
		return hash;
	struct listed listed = { scan_unescape(words[4]) + 1, scan_unescape(words[3]),
				 strcmp(kind[0], "cgroup2") ? mounts_parse_controllers(kind[2])
							    : 1U << CONTROLLER_V2 };

	/* A later mount hides an earlier one in the same place. */
	for (size_t i = 0; i < search->listed.count; i++)
		if (!strcmp(search->listed.at[i].mount, listed.mount))
			search->listed.at[i].controllers = 0;
	ARRAY_PUSH(search->listed, listed);
	return hash;
}

static void set_top(struct hierarchy *hierarchy, const struct search *search)
{
	const char *top = "/";

	for (size_t i = 0; i < search->listed.count; i++)
		if (search->listed.at[i].controllers &&
		    !strcmp(search->listed.at[i].mount, hierarchy->mount))
			top = search->listed.at[i].top;
	for (; !strncmp(top, "/..", 3) && (!top[3] || top[3] == '/'); top += 3)
		hierarchy->origin_depth++;
	hierarchy->top = mem_string(strcmp(top, "/") ? top : "");
}

static bool is_same_directory(int a, int b)
{
	struct stat first, second;

	return !fstat(a, &first) && !fstat(b, &second) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

/* Takes the hierarchy at `mount`, for those of the controllers that have none yet. */
static void adopt(struct search *search, const char *mount, unsigned controllers)
{
	struct mounts *mounts = search->mounts;
	struct statfs filesystem = { 0 };
	uint64_t entries = 0;
	int fd = root_open_file(search->root, mount, O_RDONLY | O_DIRECTORY);

	if (fd < 0) {
		mounts->problem = fd == -ENOENT || fd == -ENOTDIR ? mounts->problem : -fd;
		return;
	}
	fstatfs(fd, &filesystem);
	bool v2 = filesystem.f_type == CGROUP2_SUPER_MAGIC;
	bool in_kernel = v2 || filesystem.f_type == CGROUP_SUPER_MAGIC;
	/* A `path` keeps the links of a copy from leading out of it. */
	struct root dir = { in_kernel ? NULL : mem_string(mount), fd, .proc_fd = -1 };

	controllers = v2 ? 1U << CONTROLLER_V2 : controllers;
	for (uint32_t i = 0; i < mounts->count; i++)
		controllers &= ~mounts->at[i].controllers;
	for (uint32_t i = 0; controllers && i < mounts->count; i++) {
		if (is_same_directory(mounts->at[i].dir.fd, fd)) {
			mounts->at[i].controllers |= controllers;
			controllers = 0;
		}
	}
	/* What is listed may have been mounted over, or left out of a bind mount of the host. */
	if (!controllers ||
	    (!in_kernel && (!search->root->path || root_count(&dir, ".", &entries) || !entries))) {
		root_close(&dir);
		return;
	}
	if (v2 && search->root->kept)
		root_keep_files(&dir);
	struct hierarchy *hierarchy = &mounts->at[mounts->count++];

	*hierarchy =
		(struct hierarchy){ mem_string(mount), dir, controllers, .in_kernel = in_kernel };
	struct stat status;

	hierarchy->from_root = in_kernel && !fstat(dir.fd, &status) && status.st_ino == 1;
	set_top(hierarchy, search);
}

static void adopt_controller(void *search, const char *controller, const char *mount)
{
	adopt(search, mount + (*mount == '/'), mounts_parse_controllers(controller));
}

static void adopt_by_name(void *search, const char *name)
{
	unsigned controllers = mounts_parse_controllers(name);

	if (controllers)
		adopt(search, PATH_OF(USUAL_MOUNT "/%s", name), controllers);
}

/* A mount of the whole hierarchy is better than one of a part, so shorter tops go first. */
static int compare_tops(const void *a, const void *b)
{
	const struct listed *first = a, *second = b;
	int order = COMPARE(strlen(first->top), strlen(second->top));

	return order ? order : COMPARE(first->mount, second->mount);
}

static void adopt_all(struct search *search, cgroup_lister *list)
{
	if (list && !search->root->path)
		list(adopt_controller, search);
	/* libcgroup passes over a v2 mount that has no controllers, or fails on it altogether. */
	for (size_t i = 0; i < search->listed.count; i++)
		if (search->listed.at[i].controllers)
			adopt(search, search->listed.at[i].mount, search->listed.at[i].controllers);
	/* A tree need not have a mountinfo. */
	if (!search->mounts->count && !root_exists(search->root, USUAL_MOUNT "/cgroup.controllers"))
		root_list(search->root, USUAL_MOUNT, adopt_by_name, search);
	if (!search->mounts->count)
		adopt(search, USUAL_MOUNT, 1U << CONTROLLER_V2);
}

void mounts_find(struct mounts *mounts, const struct root *root, cgroup_lister *list)
{
	struct search search = { mounts, root, { 0 } };
	struct buf text = { 0 };
	uint64_t signature = 1;

	/* In a host's procfs that is mounted into a container, self is in the container. */
	if (root_read(root,
		      root->path && root->real_proc ? "proc/1/mountinfo" : "proc/self/mountinfo",
		      &text) &&
	    root->path)
		root_read(root, "proc/1/mountinfo", &text);
	for (char *cursor = text.data, *line; (line = scan_line(&cursor));)
		signature += parse_line(&search, line);
	if (search.listed.count)
		qsort(search.listed.at, search.listed.count, sizeof(struct listed), compare_tops);
	if (!root->real_proc || signature != mounts->signature) {
		mounts_free(mounts);
		mounts->signature = signature;
		adopt_all(&search, list);
	}
	free(search.listed.at);
	buf_free(&text);
}

void mounts_free(struct mounts *mounts)
{
	for (uint32_t i = 0; i < mounts->count; i++) {
		root_close(&mounts->at[i].dir);
		free(mounts->at[i].mount);
		free(mounts->at[i].top);
		free(mounts->at[i].origin);
	}
	memset(mounts, 0, sizeof(*mounts));
}

static void put_escaped(struct buf *out, const char *path)
{
	for (; *path; path++)
		buf_printf(out, strchr(" \t\n\\", *path) ? "\\%03o" : "%c", *path);
}

void mounts_capture(const struct mounts *mounts, struct capture *capture)
{
	struct buf text = { 0 };

	for (uint32_t i = 0; i < mounts->count; i++) {
		const struct hierarchy *hierarchy = &mounts->at[i];
		bool v2 = hierarchy->controllers >> CONTROLLER_V2 & 1;

		buf_printf(&text, "%u 0 0:0 ", i + 1);
		put_escaped(&text, *hierarchy->top ? hierarchy->top : "/");
		buf_puts(&text, " /");
		put_escaped(&text, hierarchy->mount);
		buf_printf(&text, " rw - %s cgroup rw", v2 ? "cgroup2" : "cgroup");
		for (int c = 0; !v2 && c < CONTROLLER_COUNT; c++)
			if (hierarchy->controllers >> c & 1)
				buf_printf(&text, ",%s",
					   mounts_controller_name((enum controller)c));
		buf_putc(&text, '\n');
	}
	if (mounts->count)
		capture_write(capture, "proc/self/mountinfo", text.data, text.len);
	buf_free(&text);
}
