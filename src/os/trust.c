#include "os/trust.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buf.h"

enum { LINK_LIMIT = 40 }; /* the kernel's */

struct walk {
	struct buf done; /* has no links in it, and is empty at the root */
	struct buf rest;
	size_t at;
	int links;
};

static bool cannot_check(const char *path, int problem, struct error *error)
{
	return FAIL(error, _("cannot check '%s': %s"), path, strerror(problem));
}

/*
 * In a sticky directory, such as /tmp, others cannot replace what is root's. An ACL that lets
 * someone write shows in the group's bits.
 */
static bool check(const char *path, struct stat *status, struct error *error)
{
	if (lstat(path, status))
		return cannot_check(path, errno, error);
	if (status->st_uid)
		return FAIL(error, _("'%s' belongs to user %u"), path, (unsigned)status->st_uid);
	if (S_ISLNK(status->st_mode) || (S_ISDIR(status->st_mode) && status->st_mode & S_ISVTX) ||
	    !(status->st_mode & (S_IWGRP | S_IWOTH)))
		return true;
	return FAIL(error,
		    status->st_mode & S_IWOTH ? _("anyone can write to '%s'")
					      : _("a group can write to '%s'"),
		    path);
}

/* Replaces the link that `done` ends in, after its first `parent` bytes, with its target. */
static bool follow(struct walk *walk, size_t parent, struct error *error)
{
	char target[PATH_MAX];
	struct buf rest = { 0 };
	ssize_t len = readlink(walk->done.data, target, sizeof(target));

	if (len <= 0 || ++walk->links > LINK_LIMIT)
		return cannot_check(walk->done.data, len <= 0 ? errno : ELOOP, error);
	buf_printf(&rest, "%.*s/%s", (int)len, target, walk->rest.data + walk->at);
	buf_free(&walk->rest);
	walk->rest = rest;
	walk->at = 0;
	buf_truncate(&walk->done, *target == '/' ? 0 : parent);
	return true;
}

static bool step(struct walk *walk, struct error *error)
{
	const char *name = walk->rest.data + walk->at;
	size_t len = strcspn(name, "/"), parent = walk->done.len;
	struct stat status;

	walk->at += len + (name[len] == '/');
	if (len <= 2 && !strncmp(name, "..", len)) {
		if (len == 2 && parent)
			buf_truncate(&walk->done,
				     (size_t)(strrchr(walk->done.data, '/') - walk->done.data));
		return true;
	}
	buf_printf(&walk->done, "/%.*s", (int)len, name);
	return check(walk->done.data, &status, error) &&
	       (!S_ISLNK(status.st_mode) || follow(walk, parent, error));
}

bool trust_path(const char *path, struct error *error)
{
	struct walk walk = { 0 };
	struct stat status;
	char *here = *path == '/' ? NULL : getcwd(NULL, 0);

	if (*path != '/' && !here)
		return cannot_check(".", errno, error);
	buf_printf(&walk.rest, "%s/%s", here ? here : "", path);
	free(here);
	bool ok = check("/", &status, error);

	while (ok && walk.at < walk.rest.len)
		ok = step(&walk, error);
	buf_free(&walk.done);
	buf_free(&walk.rest);
	return ok;
}
