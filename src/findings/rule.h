/*
 * A rule names a figure of a table. Of the rows that changed in a frame, those in which the figure
 * reaches its threshold go to the rule's judge, which weighs the rest and says what it saw.
 */
#ifndef DRILLTOP_FINDINGS_RULE_H
#define DRILLTOP_FINDINGS_RULE_H

#include <math.h>

#include "findings/findings.h"
#include "model/value.h"

enum verdict {
	VERDICT_CLEAR,
	VERDICT_UNKNOWN, /* an input is missing */
	VERDICT_FOUND,
};

/* A row, or with the slot NONE no row. The table may be NULL then. */
struct place {
	const struct table *table;
	uint32_t slot;
};

struct tracker;

/* One row under one rule. The judge starts with that row as the subject. */
struct look {
	struct tracker *tracker;
	const struct store *store;
	const double *thresholds;
	bool translate;
	uint64_t at;
	struct place row;

	/* What the judge may change. */
	double value;
	enum severity severity;
	struct place subject, culprit;
	const char *cgroup; /* for tracker_had_within() */
	bool undated;       /* it happened before the first frame */
	struct buf now, then;

	struct buf words[4]; /* see look_name() */
	unsigned words_used;
};

struct rule {
	enum finding_kind kind;
	int threshold; /* 0 for the kind's own */
	const char *table, *figure;
	enum verdict (*judge)(struct look *look);
	/* May be NULL. False spares the rows a look in this frame. */
	bool (*applies)(const struct look *look);
	/* In place of `judge`: runs once in each frame, and calls tracker_add_event() itself. */
	void (*watch)(struct look *look);
	bool event;    /* it is over once it is seen, so it needs no holding, and lingers */
	bool bursty;   /* it counts as lasting if it keeps coming back */
	bool partial;  /* the figure is part of a sum, so any amount of it goes to the judge */
	bool optional; /* without its figure, the kind is still looked for */
	/* The machine's devices of this kind. With none, or with a gain lost, it is not seen. */
	const char *devices;
	const char *inputs; /* what else it reads: "TABLE/FIELD TABLE/FIELD" */
};

/* Each ends with a zeroed rule. */
extern const struct rule cgroup_rules[], cpu_rules[], spike_rules[], disk_rules[], net_rules[],
	uring_rules[];

/* unseen.c: whether the table's reader failed, or the rule lacks its figure. */
bool unseen_by_rule(const struct rule *rule, const struct table *table,
		    const struct selector *figure);

/* look.c */
/* The rules in turn, and then NULL. */
const struct rule *rule_at(size_t index);
/* Whether the store has the rule's table and figure. */
bool rule_bind(const struct rule *rule, const struct schema *schema, uint32_t *table,
	       struct selector *figure);

/* A figure such as "cpu.pct" or "drops:rate"; NAN if it or the row is missing. */
double place_number(struct place place, const char *name);
/* NULL if it or the row is missing. */
const char *place_text(struct place place, const char *name);
/* The caller frees these. The first is NULL for no row. */
char *place_dotted_name(struct place place);
char *place_finding_key(struct place subject, enum finding_kind kind);

/* The one row of `system`. Like those below, it gives no row if there is none. */
struct place look_system(const struct look *look);
/* The row that has this text, or with NULL this number, as its key. */
struct place look_find(const struct look *look, const char *table, const char *text, double number);
/* Of the rows that changed and that `accept` takes, if not NULL, the one with the most above 0. */
struct place look_most(const struct look *look, const char *table, const char *figure,
		       bool (*accept)(struct place place, const void *context),
		       const void *context);
/* Of `exited`: the children of a task, of one name, that used most of `pct`, if any did. */
struct place look_exited(const struct look *look, struct place parent, double pct);
/* The container that a cgroup is, or is the payload of; or else the cgroup. */
struct place look_holder(const struct look *look, struct place cgroup);

/* These give words for a sentence. The last four stay valid. */
const char *look_name(struct look *look, struct place place);
const char *look_bytes(struct look *look, double bytes);
const char *look_count(struct look *look, double count);
/* Appends to the sentence, in both tenses. The formats are for gettext; `then` may be NULL. */
void look_say(struct look *look, const char *now, const char *then, ...);
void look_free(struct look *look);

#endif
