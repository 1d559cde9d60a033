#include "os/net_namespace.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define LINK_OF(pid) ((pid) ? PATH_OF("proc/%ju/ns/net", (uintmax_t)(pid)) : "proc/self/ns/net")

/* A process's link needs privilege, but each namespace has a net/dev with an inode of its own. */
static uint64_t number_in_procfs(const struct root *root, uint64_t pid)
{
	const char *path = pid ? PATH_OF("%ju/net/dev", (uintmax_t)pid) : "thread-self/net/dev";
	struct stat status;

	return fstatat(root->proc_fd, path, &status, 0) ? 0 : status.st_ino;
}

/* A tree has the link, or a file with the link's text. */
static uint64_t number_in_tree(const struct root *root, uint64_t pid)
{
	struct buf text = { 0 };
	bool found =
		!root_read_link(root, LINK_OF(pid), &text) || !root_read(root, LINK_OF(pid), &text);
	uint64_t number =
		found && !strncmp(text.data, "net:[", 5) ? strtoull(text.data + 5, NULL, 10) : 0;

	buf_free(&text);
	return number;
}

uint64_t net_namespace_of(const struct root *root, uint64_t pid)
{
	return root->real_proc ? number_in_procfs(root, pid) : number_in_tree(root, pid);
}

void net_namespace_capture(struct capture *capture, uint64_t pid, uint64_t number)
{
	const char *text = PATH_OF("net:[%ju]\n", (uintmax_t)number);

	if (number)
		capture_write(capture, LINK_OF(pid), text, strlen(text));
}
