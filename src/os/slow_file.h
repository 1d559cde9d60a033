/* One file, or link, that can block: the commonest kind of os/slow.h. */
#ifndef DRILLTOP_OS_SLOW_FILE_H
#define DRILLTOP_OS_SLOW_FILE_H

#include "os/root.h"
#include "os/slow.h"

/* Such as root_read(). It runs on a helper, and returns 0 or an errno value. */
typedef int slow_file_reader(const struct root *root, const char *path, struct buf *out);

/* As slow_new(). `what` is for people, as in "command line". */
struct slow_read *slow_file_new(struct slow_pool *pool, const char *what, pid_t pid);
/* Does nothing while a read is out, or the source is backed off. */
void slow_file_start(struct slow_read *read, slow_file_reader *reader, const struct root *root,
		     const char *path);

struct slow_file {
	int problem; /* the reader's */
	char *text;
	size_t len;
};

/* As slow_data(). */
const struct slow_file *slow_file_answer(struct slow_read *read);

#endif
