/*
 * A rule is all that there is to one kind of finding. Each is one file in rules/, and
 * docs/findings.md shows how to add one.
 *
 * A rule has triggers, and each of those names a figure of a table. When a row changes and its
 * figure reaches the threshold, the trigger's judge weighs the rest and writes the sentence.
 */
#ifndef DRILLTOP_FINDINGS_RULE_H
#define DRILLTOP_FINDINGS_RULE_H

#include "findings/look.h"

enum verdict {
	VERDICT_CLEAR,
	VERDICT_UNKNOWN, /* an input is missing */
	VERDICT_FOUND,
};

struct trigger {
	const char *table, *figure; /* the second as in "cpu.pct" or "drops:rate" */
	size_t threshold;   /* which of the rule's the figure must reach; usually the first */
	const char *inputs; /* what else the judge reads: "TABLE/FIELD TABLE/FIELD" */

	enum verdict (*judge)(struct look *look);
	/* In place of `judge`: runs once in each frame, and calls look_add_event() itself. */
	void (*watch)(struct look *look);
	/* May be NULL. If it returns false, no row is judged in this frame. */
	bool (*applies)(const struct look *look);

	bool event;          /* as the rule's `event`, where that holds for this trigger alone */
	bool partial;        /* the judge adds up rows, so it gets any with a figure above 0 */
	bool busy_rows_only; /* the table is costly, so findings ask for it only at REACH_BUSY */
	bool shown_too; /* its reader looks harder while the findings are listed on the screen */
	bool optional;  /* without this figure, the kind still counts as checked */
	/*
	 * For a figure of devices, the table that lists them. The kind does not count as checked if
	 * that is empty, or if any one row has lost the figure, as when its counter was reset.
	 */
	const char *devices;
};

struct rule {
	const char *kind; /* such as "cpu-throttled" */
	/* The next thing to do, for gettext. A judge that knows better calls look_advise(). */
	const char *advice;
	/* The first has the kind's name, and the others are called "KIND.WORD". */
	const struct threshold *thresholds;
	size_t threshold_count;
	/* If several find the same subject in one frame, the first one's sentence is kept. */
	const struct trigger *triggers;
	size_t trigger_count;

	bool event;        /* it is over once it is seen, so it is listed at once, and lingers */
	bool standing;     /* one sample shows it, so it is listed even in a single capture */
	bool bursty;       /* it counts as lasting if it keeps coming back */
	bool lasting_harm; /* it ranks as high when it is over, unless it is only a notice */
	/* The size of look->memory. That is copied byte for byte, so it must hold no pointers. */
	size_t memory_size;
	/* May be NULL. One of its thresholds: until it has watched so long, it is "Not seen". */
	const struct threshold *watch_for;

	/*
	 * May be NULL. If the incident could be missed although the triggers have their figures, it
	 * says why with look_say(). The kind is then under "Not seen", and not under "Checked".
	 */
	void (*blind_spot)(struct look *look);
	bool blind_spot_first; /* its reason is given even if a figure is missing too */
};

/* These fill in an array and its count. The first does not compile with too many. */
#define THRESHOLDS(array) \
	.thresholds = (array), \
	.threshold_count = \
		sizeof(char[COUNT_OF(array) <= THRESHOLDS_PER_RULE ? (int)COUNT_OF(array) : -1])
#define TRIGGERS(array) .triggers = (array), .trigger_count = COUNT_OF(array)

#endif
