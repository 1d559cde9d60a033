/* The table `waiting`: the suspect links of chains.h. */
#include "model/roster.h"
#include "readers/waits/chains.h"
#include "readers/waits/waits.h"

static const struct table_spec table = {
	.name = "waiting",
	.title = N_("Waiting"),
	.help = N_("Each thread that stands still for a file lock, a full pipe or a deadlock, and "
		   "those that it waits for"),
	.key = "tid",
	.label = "comm",
	.sort = "time",
	.columns = "tid pid@3 time for blocker@2 ending@1 waits comm",
	.flags = TABLE_NOT_EXPORTED,
	.empty = N_("No rows: no thread waits for a file lock or a full pipe."),
};

enum {
	TID,
	PID,
	COMM,
	KIND,
	WAITS,
	PATH,
	TIME,
	EARLIER,
	FOR,
	NEXT,
	BLOCKER,
	STEPS,
	LAST,
	ENDING,
	CYCLE,
	STORED
};

static const struct field_spec fields[] = {
	[TID] = NUMBER("tid", "TID", 7, N_("Thread ID"), .flags = FIELD_INTERVAL),
	[PID] = REFERENCE("pid", "PID", "task", N_("Process ID")),
	[COMM] = TEXT("comm", "COMMAND", 16, N_("The program's short name")),
	[KIND] = TEXT("kind", "KIND", 10, N_("The kind of wait, such as lock, pipe-full or timer")),
	[WAITS] = TEXT("waits", "WAITS", 36, N_("What it waits on, in a few words"),
		       .flags = FIELD_KEEPS_END),
	[PATH] = TEXT("path", "PATH", 24, N_("The file of the system call that it is in")),
	[TIME] = GAUGE("time", "TIME", UNIT_NS,
		       N_("For how long it has been seen to wait; for a lock, on one holder")),
	[EARLIER] = NUMBER("earlier", "EARLIER", 1,
			   N_("1 if it was already so at the first sample, else 0")),
	[FOR] = REFERENCE("for", "FOR", "task", N_("The process that it waits for")),
	[NEXT] = NUMBER("next", "NEXT", 7, N_("The TID of the row that it waits for")),
	[BLOCKER] = REFERENCE("blocker", "BLOCKER", "task",
			      N_("The first in its chain that waits for no lock and no full pipe")),
	[STEPS] = NUMBER("steps", "STEPS", 3, N_("How many waits lead to that one")),
	[LAST] = REFERENCE("last", "LAST", "task",
			   N_("Where its chain ends, or the lowest PID of the cycle")),
	[ENDING] = TEXT("ending", "ENDING", 8,
			N_("What is there: deadlock, running, terminal, asleep or hidden")),
	[CYCLE] = NUMBER("cycle", "CYCLE", 3,
			 N_("How many threads its deadlock has, if it is one of them; else 0")),
};

static const struct field_spec denied_fields[] = {
	GAUGE("waits.denied", "NOWAITS", UNIT_COUNT,
	      N_("Sleeping processes whose waits may not be read"),
	      .flags = FIELD_NAMED_ONLY | FIELD_NOT_EXPORTED),
};

enum { ROWS, DENIED };

static const struct group_spec groups[] = {
	[ROWS] = GROUP("waiting", "id", fields, "system/tasks"),
	[DENIED] = GROUP("system", "waits", denied_fields, "waiting/id"),
};

struct waiting {
	struct chains chains;
	struct roster roster;
	struct buf words;
};

static void put(struct waiting *waiting, const struct group_ref *group, const struct link *link)
{
	static const char *const endings[] = {
		[ENDS_DEADLOCK] = "deadlock", [ENDS_RUNNING] = "running",
		[ENDS_TERMINAL] = "terminal", [ENDS_ASLEEP] = "asleep",
		[ENDS_HIDDEN] = "hidden",
	};
	const struct chains *chains = &waiting->chains;
	const struct processes *processes = chains->processes;
	const struct wait *wait = &link->wait;
	uint32_t slot = roster_claim(&waiting->roster, group->table, link->serial);
	uint32_t task = table_find(processes->table, link->task);
	uint64_t values[STORED] = {
		[TID] = (uint64_t)wait->tid,
		[PID] = (uint64_t)wait->pid,
		[TIME] = (uint64_t)(processes_now(processes) - link->since),
		[EARLIER] = link->earlier,
		[FOR] = missing_if_zero((uint64_t)wait_awaited_pid(wait)),
		[NEXT] = link->next == NONE ? MISSING
					    : (uint64_t)chains->links.at[link->next].wait.tid,
		[BLOCKER] = missing_if_zero((uint64_t)link->blocker),
		[STEPS] = link->steps,
		[LAST] = (uint64_t)link->last,
		[CYCLE] = link->cycle,
	};

	group_put(group, slot, 0, values);
	group_put_text(group, slot, COMM,
		       blob_text(table_blob(processes->table, task, processes->comm)));
	group_put_text(group, slot, KIND, wait_kind_name(wait->kind));
	group_put_text(group, slot, WAITS, wait_words(wait, &waiting->words));
	group_put_text(group, slot, PATH, wait->file);
	group_put_text(group, slot, ENDING, endings[link->ending]);
}

static bool is_shown(const struct group_ref *group, const struct sample *sample)
{
	return mask_has(sample->demand->tables[group->table->def->index].groups[REACH_SHOWN],
			group->index);
}

static void sample_waiting(void *state, struct processes *processes, const struct group_ref *refs)
{
	struct waiting *waiting = state;
	struct chains *chains = &waiting->chains;

	/* A tree may have no clock, and then nothing can be seen to last. */
	bool has_clock = processes_now(processes) != TIME_UNKNOWN;

	if (!is_shown(&refs[ROWS], processes->sample))
		chains->suspicion.hidden_at = processes_now(processes);
	if (has_clock)
		chains_update(chains, processes);
	for (size_t i = 0; has_clock && i < chains->links.count; i++)
		if (chains->links.at[i].is_suspect && link_has_lasted(chains, &chains->links.at[i]))
			put(waiting, &refs[ROWS], &chains->links.at[i]);
	roster_drop_unclaimed(&waiting->roster, refs[ROWS].table);
	if (group_wanted(&refs[DENIED], processes->sample))
		group_put(&refs[DENIED], row_only(refs[DENIED].table), 0,
			  &(uint64_t){ chains->suspicion.denied });
}

static void release_waiting(void *state)
{
	struct waiting *waiting = state;

	chains_free(&waiting->chains);
	roster_free(&waiting->roster);
	buf_free(&waiting->words);
}

const struct waits_part waiting_part = {
	.table = &table,
	.groups = groups,
	.group_count = COUNT_OF(groups),
	.state_size = sizeof(struct waiting),
	.sample = sample_waiting,
	.release = release_waiting,
};
