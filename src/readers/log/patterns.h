/* The lines of the kernel's log that tell of trouble, and what each means. */
#ifndef DRILLTOP_READERS_LOG_PATTERNS_H
#define DRILLTOP_READERS_LOG_PATTERNS_H

#include "readers/log/kmsg.h"
#include "readers/log/match.h"

enum event_kind {
	EVENT_OOM_KILL,
	EVENT_TASK_HUNG,
	EVENT_CRASH,
	EVENT_KERNEL_ERROR,
	EVENT_DISK_ERROR,
	EVENT_FS_ERROR,
	EVENT_HARDWARE_ERROR,
	EVENT_NETWORK,
	EVENT_LIMIT,
	EVENT_OTHER,
	EVENT_KINDS,
};

/* What else follows from a line. */
enum line_role {
	LINE_PLAIN,
	LINE_REPORT,    /* a dump of registers, stacks or tables follows */
	LINE_FS_STOP,   /* the filesystem takes no more writes, */
	LINE_FS_MOUNT,  /* until it is mounted again */
	LINE_RESUME,    /* the log's clock has stood still, for a time that it does not give */
	LINE_OOM_START, /* these four come before a kill, and describe it */
	LINE_OOM_LIMIT,
	LINE_OOM_SCOPE,
	LINE_OOM_GROUP,
};

struct pattern {
	const char *text; /* see match.h */
	int level;        /* the least urgent that the kernel gives this line */
	enum event_kind kind;
	const char *what; /* a word that scripts can rely on; NULL for EVENT_OTHER */
	enum line_role role;
};

/* Never NULL: the last pattern fits any line. */
const struct pattern *pattern_find(const struct kmsg_record *record, struct match *match);

#endif
