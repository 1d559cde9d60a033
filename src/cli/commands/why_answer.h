/* What `drilltop why` prints, once it has watched. */
#ifndef DRILLTOP_CLI_COMMANDS_WHY_ANSWER_H
#define DRILLTOP_CLI_COMMANDS_WHY_ANSWER_H

#include "cli/cli.h"
#include "query/filter.h"

/* The exit status of --check, as monitoring systems take it. */
enum health { HEALTH_OK, HEALTH_WARNING, HEALTH_CRITICAL, HEALTH_UNKNOWN };

struct why_answer {
	const struct source *source;
	const struct table *table;  /* of findings, with all of them in it */
	struct filter *filter;      /* -F, or NULL */
	struct finding_list passed; /* those that the filter lets through */
};

/* Borrows the source and the filter. Release it with free(answer.passed.at). */
struct why_answer why_answer_of(const struct source *source, struct filter *filter);

/* `complete` is whether the watching ended without a failure. */
enum health why_health(const struct why_answer *answer, bool complete);
/* The first line of --check. `failure` is why the watching ended early, or NULL. */
void why_put_health(struct buf *out, const struct why_answer *answer, const char *failure);
/* The same where there is no answer at all. */
void why_put_unknown(struct buf *out, const char *reason);

void why_put_text(struct buf *out, const struct why_answer *answer);
/* A report of the table, and in JSON the evidence and what was checked. */
void why_put_report(struct buf *out, const struct why_answer *answer, enum format format);

#endif
