#include "readers/cgroup/walk.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A directory in a cgroup's directory. */
struct child {
	uint64_t inode;
	size_t name; /* its place in `names` */
	bool is_leaf;
};

struct children {
	ARRAY(struct child) list;
	struct buf names;
};

/* The directory is closed again before any child is entered, so depth takes no descriptors. */
static void list_children(const struct hierarchy *hierarchy, const char *cgroup, struct buf *below,
			  struct children *children)
{
	int fd = strlen(cgroup) < PATH_MAX && hierarchy_path(hierarchy, cgroup, ".", below)
			 ? root_open_file(&hierarchy->dir, below->data, O_RDONLY | O_DIRECTORY)
			 : -1;
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);
	struct stat status;

	for (const struct dirent *entry; dir && (entry = readdir(dir));) {
		const char *name = entry->d_name;

		if ((entry->d_type != DT_DIR && entry->d_type != DT_UNKNOWN) ||
		    !strcmp(name, ".") || !strcmp(name, "..") ||
		    fstatat(fd, name, &status, AT_SYMLINK_NOFOLLOW) || !S_ISDIR(status.st_mode))
			continue;
		/* A copy's inodes say nothing, and not every file system counts links. */
		ARRAY_PUSH(children->list,
			   (struct child){ hierarchy->in_kernel ? status.st_ino : 1,
					   children->names.len,
					   hierarchy->in_kernel && status.st_nlink == 2 });
		buf_add(&children->names, name, strlen(name) + 1);
	}
	if (dir)
		closedir(dir);
	else if (fd >= 0)
		close(fd);
}

static void free_children(struct children *children)
{
	free(children->list.at);
	buf_free(&children->names);
}

/* Replaces what follows the first `len` bytes of a path with a child's name. */
static void enter(struct buf *path, size_t len, const struct children *children, size_t index)
{
	buf_truncate(path, len);
	if (len > 1)
		buf_putc(path, '/');
	buf_puts(path, children->names.data + children->list.at[index].name);
}

void walk_below(const struct hierarchy *hierarchy, const char *cgroup,
		bool (*visit)(void *context, const char *cgroup), void *context)
{
	struct children children = { 0 };
	struct buf path = { 0 };

	if (!visit(context, cgroup))
		return;
	list_children(hierarchy, cgroup, &path, &children);
	buf_truncate(&path, 0);
	buf_puts(&path, cgroup);
	for (size_t i = 0; i < children.list.count; i++) {
		enter(&path, strlen(cgroup), &children, i);
		walk_below(hierarchy, path.data, visit, context);
	}
	free_children(&children);
	buf_free(&path);
}

/* One hierarchy's part of a walk. */
struct pass {
	struct walk *walk;
	struct hierarchy *hierarchy;
	uint32_t index;
	uint64_t newest_before; /* UINT64_MAX if that is not known */
};

static struct node *claim(const struct pass *pass, struct node *parent, uint64_t inode)
{
	struct walk *walk = pass->walk;
	uint64_t key = map_bytes_key(walk->path.data, walk->path.len);
	uint32_t position = map_get(&walk->position_of, key);
	uint8_t bit = (uint8_t)(1U << pass->index);

	if (position == NONE) {
		struct node *added = mem_zero(1, sizeof(*added));

		added->path = mem_string(walk->path.data);
		added->slots[0] = added->slots[1] = NONE;
		position = (uint32_t)walk->nodes.count;
		map_put(&walk->position_of, key, position);
		ARRAY_PUSH(walk->nodes, added); /* NOLINT(bugprone-sizeof-expression) */
	}
	struct node *node = walk->nodes.at[position];

	if (!node->seen)
		node->parent = parent;
	node->seen |= bit;
	if (node->present & bit && node->inodes[pass->index] == inode)
		node->kept |= bit;
	/* The kernel numbers cgroups in order. On v1, one can get a new path by being renamed. */
	if (inode <= pass->newest_before)
		node->old |= bit;
	node->inodes[pass->index] = inode;
	pass->hierarchy->newest_inode = MAX(pass->hierarchy->newest_inode, inode);
	return node;
}

static void descend(const struct pass *pass, struct node *node)
{
	struct children children = { 0 };
	struct buf *path = &pass->walk->path;
	size_t len = path->len;

	list_children(pass->hierarchy, node->path, &pass->walk->below, &children);
	for (size_t i = 0; i < children.list.count; i++) {
		enter(path, len, &children, i);
		struct node *child = claim(pass, node, children.list.at[i].inode);

		if (!children.list.at[i].is_leaf)
			descend(pass, child);
	}
	free_children(&children);
}

static enum node_fate fate_of(const struct node *node)
{
	if (!node->seen)
		return NODE_GONE;
	if (!node->kept)
		return node->old ? NODE_FOUND : NODE_CREATED;
	return node->kept == node->present && node->kept == node->seen ? NODE_SAME : NODE_ALTERED;
}

void walk_update(struct walk *walk, struct mounts *mounts, bool continues)
{
	for (uint32_t i = 0; i < mounts->count; i++) {
		struct hierarchy *hierarchy = &mounts->at[i];
		bool known = continues && hierarchy->in_kernel && hierarchy->newest_inode;
		struct pass pass = { walk, hierarchy, i,
				     known ? hierarchy->newest_inode : UINT64_MAX };

		buf_truncate(&walk->path, 0);
		buf_puts(&walk->path, *hierarchy->top ? hierarchy->top : "/");
		descend(&pass, claim(&pass, NULL, 1));
	}
	for (size_t i = 0; i < walk->nodes.count; i++) {
		struct node *node = walk->nodes.at[i];

		node->fate = fate_of(node);
		node->present = node->seen;
		node->seen = node->kept = node->old = 0;
	}
}

static void free_node(struct node *node)
{
	free(node->path);
	free(node);
}

void walk_forget_gone(struct walk *walk)
{
	uint32_t kept = 0;

	for (uint32_t i = 0; i < walk->nodes.count; i++) {
		struct node *node = walk->nodes.at[i];

		if (node->fate == NODE_GONE) {
			map_remove(&walk->position_of,
				   map_bytes_key(node->path, strlen(node->path)));
			free_node(node);
			continue;
		}
		if (kept != i)
			map_put(&walk->position_of, map_bytes_key(node->path, strlen(node->path)),
				kept);
		walk->nodes.at[kept++] = node;
	}
	walk->nodes.count = kept;
}

void walk_free(struct walk *walk)
{
	for (size_t i = 0; i < walk->nodes.count; i++)
		free_node(walk->nodes.at[i]);
	free(walk->nodes.at);
	map_free(&walk->position_of);
	buf_free(&walk->path);
	buf_free(&walk->below);
}
