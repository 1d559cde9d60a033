/* The reads that hang. That one does says as much about the machine as its value would have. */
#include "model/roster.h"
#include "os/slow.h"
#include "readers/host/procfs.h"

static const struct table_spec stall_table = {
	.name = "stall",
	.title = N_("Stalls"),
	.help = N_("Each of drilltop's own reads that hangs, and whose value is missing meanwhile"),
	.key = "stall",
	.label = "what",
	.sort = "time",
	.columns = "stall what pid name time",
};

enum { SERIAL, WHAT, PID, NAME, TIME, STORED };

static const struct field_spec fields[] = {
	[SERIAL] = NUMBER("stall", "READ", 7, N_("The read's serial number")),
	[WHAT] = TEXT("what", "WHAT", 20, N_("What is being read, such as a command line"),
		      .flags = FIELD_PROSE),
	[PID] = REFERENCE("pid", "PID", "task", N_("The process that it is of, if any")),
	[NAME] = TEXT("name", "NAME", 16, N_("The interface, plugin or the like that it is of")),
	[TIME] = GAUGE("time", "TIME", UNIT_NS, N_("For how long it has hung")),
};

static const struct group_spec groups[] = {
	GROUP("stall", "id", fields, NULL),
};

struct listing {
	struct roster *roster;
	const struct group_ref *group;
	int64_t now;
};

static void put_stall(void *context, const struct slow_stall *stall)
{
	const struct listing *listing = context;
	uint32_t slot = roster_claim(listing->roster, listing->group->table, stall->serial);
	uint64_t values[STORED] = { [SERIAL] = stall->serial,
				    [PID] = stall->pid > 0 ? (uint64_t)stall->pid : MISSING,
				    [TIME] = (uint64_t)(listing->now - stall->since) };

	group_put(listing->group, slot, 0, values);
	group_put_text(listing->group, slot, WHAT, stall->what);
	group_put_text(listing->group, slot, NAME, stall->name);
}

static void sample_stalls(void *roster, const struct sample *sample,
			  const struct group_ref *handles, struct buf *text)
{
	(void)text;
	slow_each_stall(sample_slow_pool(sample), put_stall,
			&(struct listing){ roster, handles, sample_time(sample) });
	roster_drop_unclaimed(roster, handles->table);
}

static void close_stalls(void *roster)
{
	roster_free(roster);
}

const struct procfs_part procfs_stalls = {
	PROCFS_TABLES(&stall_table), PROCFS_GROUPS(groups), .state_size = sizeof(struct roster),
	.sample = sample_stalls,     .close = close_stalls,
};
