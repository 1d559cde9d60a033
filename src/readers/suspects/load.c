#include "readers/suspects/load.h"

#include "model/freshness.h"

#define LOAD_OF_ONE 100.0 /* as the loads are stored */
#define LOAD_SPAN (60.0 * NS_PER_SEC)

bool load_calls_for_search(struct load_watch *watch, const struct pass *pass, size_t blocked)
{
	const struct store *store = pass->sample->store;
	uint64_t stored = pass_system_number(pass, "load.1m");
	uint64_t runnable = pass_system_number(pass, "threads.runnable");

	if (stored == MISSING || runnable == MISSING || !runnable)
		return false;
	/* One of the runnable threads is this one. */
	double load = (double)stored / LOAD_OF_ONE, known = (double)(runnable - 1 + blocked);
	double interval = (double)store->interval;

	/* A load that is on its way down is left from before, until it stops falling. */
	if (!watch->begun)
		watch->explained = stored < pass_system_number(pass, "load.5m") ? load : known;
	watch->begun = true;
	watch->explained += (known - watch->explained) * interval / (interval + LOAD_SPAN);
	double rest = MAX(load - watch->explained, 0);

	watch->searched = MIN(watch->searched, rest);
	/* Both averages are of instants, so they differ the more, the busier the machine is. */
	if (rest >= watch->searched + 0.5 + watch->explained / 8) {
		watch->searched = rest;
		watch->search_until = store->now.boot + FRESH_LIMIT;
	}
	return watch->search_until && store->now.boot <= watch->search_until;
}
