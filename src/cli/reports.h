/* The loop behind -b and `stats`: a sample, a wait, and a report that covers that interval. */
#ifndef DRILLTOP_CLI_REPORTS_H
#define DRILLTOP_CLI_REPORTS_H

#include "cli/cli.h"

struct reports {
	struct source *source;
	struct recording *recording; /* whose damage is told as it is found, or NULL */
	const struct demand *demand;
	uint64_t count; /* UINT64_MAX for no end */
	int64_t delay;  /* not waited for between the trees of a series */

	void *context;
	/* Runs after the first sample, unless it is NULL. False ends the loop, as a failure. */
	bool (*begin)(void *context, struct error *error);
	/* Appends whole lines. */
	void (*put)(void *context, struct buf *out);
	/* May be NULL. After each report, true ends the loop. */
	bool (*is_done)(void *context);
};

bool reports_run(const struct reports *reports, struct error *error);

#endif
