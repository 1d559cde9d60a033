#include "query/traced.h"

#include <string.h>

#define SLEEP_COLUMNS "sleep.futex.pct sleep.voluntary.pct sleep.ipc.pct sleep.other.pct"

static const struct {
	const char *table;
	uint32_t probes;
	const char *columns;
} additions[] = {
	{ "system", PROBE_RUNQ, "runq.latency" },
	{ "system", PROBE_SLEEP, SLEEP_COLUMNS },
	{ "system", PROBES_KNOWN, "trace.lost" },
	{ "cpu", PROBE_SWITCHES, "conswitches:rate" },
	{ "task", PROBE_RUNQ, "runq.latency:p99" },
	{ "task", PROBE_SLEEP, SLEEP_COLUMNS },
	{ "thread", PROBE_SLEEP, SLEEP_COLUMNS },
	{ "cgroup", PROBE_RUNQ, "runq.latency:p99" },
	{ "disk", PROBE_DISK, "latency:p50@1 latency:p99" },
	{ "ring", PROBE_RING, "latency:p50@3 latency:p99 punts:rate enobufs:rate@1" },
	{ "ring", PROBE_ENTERS, "enters:rate" },
};

void traced_add_columns(struct columns *columns, const struct table_def *table, uint32_t probes,
			bool whole)
{
	struct columns more = { 0 };
	struct error ignored;
	bool ends_in_text = columns->count > 1 &&
			    columns->at[columns->count - 1].selector.field->spec.kind == KIND_TEXT;

	for (size_t i = 0; probes && i < COUNT_OF(additions); i++) {
		if (!(probes & additions[i].probes) ||
		    strcmp(additions[i].table, table->spec.name) != 0 ||
		    !columns_parse(&more, table, additions[i].columns, &ignored))
			continue;
		for (size_t j = table->key != NULL; j < more.count; j++) {
			if (whole)
				more.at[j].selector.over = OVER_NOW;
			columns_insert(columns, columns->count - ends_in_text, more.at[j]);
		}
	}
	free(more.at);
}
