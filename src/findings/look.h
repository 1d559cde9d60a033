/* What a rule works with: it reads figures by name, finds rows, and makes a sentence. */
#ifndef DRILLTOP_FINDINGS_LOOK_H
#define DRILLTOP_FINDINGS_LOOK_H

#include <math.h>

#include "findings/findings.h"
#include "model/value.h"

/* A row, or with the slot NONE no row. The table may be NULL then. */
struct place {
	const struct table *table;
	uint32_t slot;
};

#define NO_PLACE ((struct place){ NULL, NONE })

struct tracker;

/* One look by a rule at one row. */
struct look {
	struct tracker *tracker;
	const struct store *store;
	bool translate;
	uint64_t at;     /* the frame's place on the tape, or NOWHERE */
	int64_t clock;   /* in ns; it adds up the intervals, so setting the time does not move it */
	int64_t watched; /* the part of that since the samples began, or began again */
	const struct rule *rule;
	const double *thresholds;  /* the values in force, in the order of the rule's own list */
	void *memory;              /* the rule's own, kept between frames; zeroed at first */
	const struct field *field; /* of the trigger's figure */
	struct place row;

	/* What the judge may change. */
	double value;           /* the trigger's figure, at first */
	const char *figure;     /* the name of that; a constant */
	enum severity severity; /* a warning, at first */
	struct place subject;   /* the row, at first */
	struct place culprit;
	const struct finding *cause; /* from look_finding(), if this is only an effect of that */
	const char *cgroup;          /* its path, for look_found_below() in the next frame */
	int64_t lasted;   /* if the judge knows that it has held for longer than this interval */
	bool proven;      /* the harm is done, so it need not last in order to be listed */
	bool undated;     /* it happened before the first frame */
	int64_t happened; /* with `undated`: the wall time, if that is known */
	struct buf now, then; /* the sentence in the present tense, and in the past */

	struct buf advice;      /* see look_advise() */
	struct citations cited; /* see look_cite() */

	struct buf words[8]; /* see look_name() */
	unsigned words_used;
};

/* Resolves a name such as "cpu.pct" or "drops:rate". False if the table has no such number. */
bool look_resolve_figure(const struct table_def *table, const char *name, struct selector *figure);

/* NAN if the figure or the row is missing. */
double place_number(struct place place, const char *name);
/* NULL if the text or the row is missing. */
const char *place_text(struct place place, const char *name);
/* Whether that text is this one. False if either is missing. */
bool place_has(struct place place, const char *name, const char *text);

/* A table's first row. Like the next two, it gives no row if there is none. */
struct place look_first(const struct look *look, const char *table);
/* The row that has this text, or with NULL this number, as its key. */
struct place look_find(const struct look *look, const char *table, const char *text, double number);
/* Of the rows that changed, the one with the highest figure above 0. `accept` may be NULL. */
struct place look_most(const struct look *look, const char *table, const char *figure,
		       bool (*accept)(struct place place, const void *context),
		       const void *context);

/* These give words for a sentence. The eight words given last stay valid. */
const char *look_name(struct look *look, struct place place);
const char *look_bytes(struct look *look, double bytes);
const char *look_count(struct look *look, double count);
const char *look_duration(struct look *look, double ns);
const char *look_word(struct look *look, const char *format, ...); /* the format is for gettext */
/* Appends to the sentence, in both tenses. The formats are for gettext; `then` may be NULL. */
void look_say(struct look *look, const char *now, const char *then, ...);
/* Gives this finding advice of its own, in place of the rule's. The format is for gettext. */
void look_advise(struct look *look, const char *format, ...);
/* Adds a number or a text of a row to the evidence, unless it is missing. */
void look_cite(struct look *look, struct place place, const char *name);
/* Forgets all that was said, advised and cited. */
void look_start_over(struct look *look);
void look_free(struct look *look);

/* judging.c: other ways to find something than by returning VERDICT_FOUND. */
/*
 * For a judge that finds several subjects from one row: takes what was said as a finding, and
 * begins the look again. The judge then returns VERDICT_CLEAR.
 */
void look_found_one(struct look *look);
/*
 * Adds an event that has just ended, in place of any with its key. It copies the texts. The event
 * gets the look's advice, cause and citations, after which the look starts over.
 */
void look_add_event(struct look *look, const struct finding *finding);

/* episodes.c: what the rule has found before. */
/* Its open finding about the look's subject, or NULL. */
const struct finding *look_open_finding(const struct look *look);
/* Whether it has an open finding about anything. */
bool look_kind_is_open(const struct look *look);
/* A kind's finding about a row, or with NO_PLACE about any, unless it is over. May be NULL. */
const struct finding *look_finding(const struct look *look, const char *kind, struct place subject);
/* Whether it found something in the frame before, in a cgroup below this one. */
bool look_found_below(const struct look *look, const char *cgroup);

#endif
