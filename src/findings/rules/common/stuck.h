/* For the rules about the table `stuck`. */
#ifndef DRILLTOP_FINDINGS_RULES_COMMON_STUCK_H
#define DRILLTOP_FINDINGS_RULES_COMMON_STUCK_H

#include "findings/look.h"

bool stuck_reason_is(struct place thread, const char *reason);
/* The process that a field of the row names, such as "pid" or "tracer". */
struct place stuck_process(const struct look *look, struct place thread, const char *field);
/* Whether both rows have the same text in a field, or neither has one. */
bool stuck_share(struct place one, struct place other, const char *field);

/*
 * Whether a row, which may also be of `waiting`, has stood still for so long. One that did from the
 * start may have done so for any time, so a glance is enough for it.
 */
bool stuck_has_lasted(struct place thread, double seconds);
/*
 * One incident is one finding, about the thread that has stood longest. If that is the look's row,
 * this gives the number of rows that `are_alike`, itself included; otherwise 0.
 */
size_t stuck_count_if_first(const struct look *look,
			    bool (*are_alike)(const struct look *look, struct place other));
/* Names a process that waits for its lock or its pipe, which makes the finding critical. */
void stuck_say_waiter(struct look *look);

#endif
