#include "readers/suspects/soft_limit.h"

#include <string.h>
#include <sys/resource.h>

#include "base/scan.h"
#include "model/reader.h"

enum { LARGEST_FENCE = 4 };

static uint64_t read_limit(const struct root *root, pid_t pid, enum soft_limit which,
			   struct buf *text)
{
	bool descriptors = which == LIMIT_OF_DESCRIPTORS;
	struct rlimit limit;
	uint64_t soft;

	/* The call needs privilege for another user's process, and the file does not. */
	if (root->own_pids &&
	    !prlimit(pid, descriptors ? RLIMIT_NOFILE : RLIMIT_NPROC, NULL, &limit))
		return limit.rlim_cur == RLIM_INFINITY ? MISSING : limit.rlim_cur;
	if (root_read(root, PATH_OF("proc/%d/limits", pid), text))
		return MISSING;
	const char *label = descriptors ? "\nMax open files " : "\nMax processes ";
	char *at = strstr(text->data, label);

	if (!at)
		return MISSING;
	at += strlen(label);
	/* The hard limit follows, unless the file was cut short. */
	return scan_uint(&at, &soft) && *at == ' ' ? soft : MISSING;
}

uint64_t soft_limit_read(const struct root *root, pid_t pid, enum soft_limit which,
			 struct buf *text)
{
	uint64_t limit = read_limit(root, pid, which, text);

	return limit > LARGEST_FENCE && limit <= UINT32_MAX ? limit : MISSING;
}
