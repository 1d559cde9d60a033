/*
 * What is wrong, worked out from the tables of a source's frames, and shown as the table `finding`.
 *
 *	rules/			whether one row shows an incident in one frame, and the words for it
 *	rule.h, look.c		what a rule consists of, and what it works with
 *	evidence.c		what a rule made of one frame
 *	rulebook.c		the rules that one schema has the figures for
 *	judging.c		shows a frame's rows to those rules, and notes what they find
 *	episodes.c		where that is kept
 *	tracker.c		those verdicts over time: when a finding begins, ends and is dropped
 *	tracker_list.c		the order in which findings are listed
 *	findings.c		a tracker for the present, and one for wherever the past is shown
 *	bookmarks.c		copies of those, from which the past is worked out
 *	survey.c		one more, for the whole of a recording that is on the screen
 *	table.c			the table
 *	checked.c		what was checked, and what not: see coverage.c and unseen.c
 */
#ifndef DRILLTOP_FINDINGS_FINDINGS_H
#define DRILLTOP_FINDINGS_FINDINGS_H

#include "base/buf.h"
#include "findings/coverage.h"
#include "findings/evidence.h"
#include "findings/thresholds.h"
#include "history/follower.h"

#define FINDING_TABLE "finding"
/* The end of a span that is this long needs a date of its own. */
#define HALF_A_DAY (43200 * NS_PER_SEC)

enum severity { SEVERITY_NOTICE, SEVERITY_WARNING, SEVERITY_CRITICAL };

enum finding_state {
	STATE_ONGOING,
	STATE_ENDED,
	STATE_UNKNOWN, /* its figures have gone missing */
};

struct finding {
	uint64_t id;            /* of its row */
	int kind;               /* an index in all_rules */
	enum severity severity; /* the highest that it has had */
	enum finding_state state;
	char *key, *subject;
	uint64_t cause;                /* the id of the finding that it follows from, or 0 */
	int64_t since, until;          /* wall times, or TIME_UNKNOWN */
	int64_t duration;              /* or TIME_UNKNOWN */
	bool confirmed;                /* it has lasted for the time `hold` */
	bool under_way;                /* it began before the watching did */
	struct evidence latest, worst; /* in the present tense, and in the past */
};

static inline const struct evidence *finding_evidence(const struct finding *finding)
{
	return finding->state == STATE_ONGOING ? &finding->latest : &finding->worst;
}

/* tracker_list.c: whether it is over, and matters less for that. A kill, say, does not. */
bool finding_is_past(const struct finding *finding);

/* Worst first, but with effects after their cause. It is valid until the store's next frame. */
struct finding_list {
	const struct finding **at;
	size_t count, cap;
};

/* tracker_list.c: the listed finding that has this id, or NULL. */
const struct finding *finding_with_id(struct finding_list list, uint64_t id);

struct findings_options {
	const struct thresholds *thresholds;
	uint64_t first; /* no frame before this one is looked at */
	bool translate;
	bool keep_all; /* for findings_show_all(); the table stays empty until then */
};

/* table.c: adds the table to a finished schema, unless it has one of that name or has no room. */
void findings_declare(struct schema *schema);
/* table.c: for findings_new(). From then on, demand for that table brings what the rules read. */
void findings_note_inputs(struct schema *schema, uint32_t index);

/* table.c: "notice", "warning" or "critical"; pass it to gettext for people. */
const char *severity_name(enum severity severity);

/* table.c: appends when it was, as in "since 10:42:04"; nothing if that is unknown. */
void finding_put_time(struct buf *out, const struct finding *finding, bool dated);

/* Borrows all three. NULL if the table cannot be had; otherwise give it to the source. */
struct follower *findings_new(struct store *store, const struct playhead *past,
			      const struct findings_options *options);
/* Those in the table. `follower` may be NULL. */
struct finding_list findings_list(const struct follower *follower);
const struct findings_options *findings_options_of(const struct follower *follower);
const struct store *findings_store(const struct follower *follower);
/* Of the frames up to the one that is shown. */
const struct coverage *findings_coverage(const struct follower *follower);
/* Fills the table with every finding so far, those that have been dropped included. */
void findings_show_all(struct follower *follower);

/* unseen.c: why each kind could have been missed in a frame; empty if it could not. */
struct unseen {
	struct buf reasons[RULE_COUNT];
};

void unseen_find(struct unseen *unseen, const struct store *store,
		 const struct findings_options *options);
/* Appends a line for each reason, with the kinds that share it. */
void unseen_put(struct buf *out, const struct unseen *unseen);
void unseen_free(struct unseen *unseen);

#endif
