/* For the rules about the table `waiting`. A `thread` is a row of that. */
#ifndef DRILLTOP_FINDINGS_RULES_COMMON_WAITING_H
#define DRILLTOP_FINDINGS_RULES_COMMON_WAITING_H

#include "findings/look.h"

#define WAITING_INPUTS "task/comm system/waits.denied"

/* A sentence follows a chain for no more steps than this. */
enum { WAITING_STEPS_SAID = 6 };

/* Whether it waits for a file lock or a full pipe. */
bool waiting_is_held_up(struct place thread);
/* The row that it waits for, or no row. */
struct place waiting_next(const struct look *look, struct place thread);
/* That of its process, and its own ID unless it is the main thread. As look_name() gives one. */
const char *waiting_name(struct look *look, struct place thread);
/* As in "a lock on /srv/db, held by backup (812)"; NULL unless it waits for a task. */
const char *waiting_object(struct look *look, struct place thread);
/* Appends ", which waits for" that. False, with nothing said, where there is none. */
bool waiting_say_step(struct look *look, struct place thread);
/* Appends how many more are held up behind those that the sentence has named, unless none. */
void waiting_say_more(struct look *look, size_t count);
/* A blind spot: the processes whose waits may not be read. */
void waiting_say_if_denied(struct look *look);

#endif
