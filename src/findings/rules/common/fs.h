/* For rules about filesystems. The look's row is one of `fs`. */
#ifndef DRILLTOP_FINDINGS_RULES_COMMON_FS_H
#define DRILLTOP_FINDINGS_RULES_COMMON_FS_H

#include "findings/look.h"

/* A word for the process whose PID is in that field. It becomes the culprit if there is none. */
const char *fs_blame(struct look *look, const char *field);
const char *fs_duration(struct look *look, double ns);
const char *fs_written_file(struct look *look);
/* Says who writes to which file, if that file gains `least` bytes a second. */
bool fs_say_if_growing(struct look *look, double least);
/* A blind spot: filesystems that may not be read. */
void fs_say_if_denied(struct look *look);

#endif
