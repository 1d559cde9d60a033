/* For rules about processes. */
#ifndef DRILLTOP_FINDINGS_RULES_COMMON_TASK_H
#define DRILLTOP_FINDINGS_RULES_COMMON_TASK_H

#include "findings/look.h"

/* The row of `exited` for the parent's children of one name, if they used half of `pct`. */
struct place task_exited_children(const struct look *look, struct place parent, double pct);
/* The nearest of a process and its ancestors that has a finding of that kind, or no row. */
struct place task_ancestor_with(const struct look *look, struct place task, const char *kind);
/*
 * Names as the culprit the process whose reaped children did the most I/O, if their bytes a second
 * are within these bounds. A child's I/O is booked when it is reaped, so more is of earlier times.
 */
bool task_say_whose_children(struct look *look, bool writes, double least, double most);
/* A blind spot: processes that /proc hides, as under hidepid. */
void task_say_if_hidden(struct look *look);

#endif
