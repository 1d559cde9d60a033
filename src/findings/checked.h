/* What the findings rest on: which kinds were checked, over what time, and what was not. */
#ifndef DRILLTOP_FINDINGS_CHECKED_H
#define DRILLTOP_FINDINGS_CHECKED_H

#include "findings/findings.h"

/* Appends whole lines. With `dated`, it says on which day and at what time the watching was. */
void checked_put_text(struct buf *out, const struct follower *follower, bool dated);
/* Appends members of a JSON object, each after a comma. */
void checked_put_json(struct buf *out, const struct follower *follower);
/* How many kinds were looked for in full. */
size_t checked_count(const struct follower *follower);

#endif
