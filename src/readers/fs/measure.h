/* A slow read that looks at many open files in one go. */
#ifndef DRILLTOP_READERS_FS_MEASURE_H
#define DRILLTOP_READERS_FS_MEASURE_H

#include "base/mem.h"
#include "os/slow.h"
#include "readers/fs/open_file.h"

struct measured {
	pid_t pid, via; /* the second is the thread whose fd/ is read */
	int fd;
	bool is_open; /* the answer, with `facts` */
	struct file_facts facts;
};

struct measuring {
	struct root root;
	bool has_root;
	ARRAY(struct measured) files;
};

extern const struct slow_kind measuring_kind;

/* As slow_prepare(). It has no files yet. */
struct measuring *measuring_prepare(struct slow_read *read, const struct root *root);

#endif
