#include "readers/files/ends.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "base/scan.h"
#include "os/clock.h"
#include "os/net_namespace.h"

/* Costs, in links that could be read in the same time. */
enum { OPEN_COST = 4, DETAILS_COST = 3, HOLDERS_PER_LINK = 32 };

/* A narrow search passes over a process with more descriptors. */
enum { FEW_DESCRIPTORS = 64 };

struct search {
	struct ends *ends;
	const struct sample *sample;
	int64_t allowance, spent;
};

uint64_t ends_key(const struct channel *channel, bool writes)
{
	uint64_t parts[] = { channel->type, channel->device, channel->inode,
			     channel->type != FILE_SOCKET && writes };

	return map_bytes_key(parts, sizeof(parts));
}

static int compare_processes(const void *a, const void *b)
{
	return COMPARE(((const struct searched_process *)a)->pid,
		       ((const struct searched_process *)b)->pid);
}

static const struct searched_process *find_process(const struct ends_round *round, pid_t pid)
{
	if (!round->processes.count)
		return NULL;
	return bsearch(&(struct searched_process){ .pid = pid }, round->processes.at,
		       round->processes.count, sizeof(*round->processes.at), compare_processes);
}

static void note_process(void *context, const char *name)
{
	struct ends_round *round = context;
	uint64_t pid;

	if (scan_is_uint(name, &pid) && pid && pid <= INT_MAX)
		ARRAY_PUSH(round->processes, (struct searched_process){ .pid = (pid_t)pid });
}

static void clear_round(struct ends_round *round)
{
	free(round->processes.at);
	free(round->all.at);
	*round = (struct ends_round){ 0 };
}

void ends_begin(struct ends *ends, const struct sample *sample, bool with_fifos)
{
	struct ends_round *round = &ends->coming;

	clear_round(round);
	round->has_fifos = with_fifos || ends->known.has_fifos;
	if (!ends->is_narrow)
		root_list(sample->root, "proc", note_process, round);
	for (size_t i = 0; i < ends->only.count; i++)
		ARRAY_PUSH(round->processes, (struct searched_process){ .pid = ends->only.at[i] });
	if (round->processes.count)
		qsort(round->processes.at, round->processes.count, sizeof(*round->processes.at),
		      compare_processes);
	ends->next = 0;
	ends->is_listing = false;
	ends->is_searching = true;
}

static uint64_t cpu_time_of(const struct sample *sample, pid_t pid)
{
	uint64_t time;

	if (!sample->root->own_pids || sample->demand->freshness == FRESH_EXACT)
		return MISSING;
	return clock_process(pid, &time) ? time : MISSING;
}

static bool is_unchanged(const struct searched_process *before, uint64_t cpu_time)
{
	return before && cpu_time != MISSING && before->cpu_time == cpu_time;
}

/* Returns whether it has to be read. If not, it has been given what the last round found. */
static bool begin_process(struct search *search, struct searched_process *process)
{
	const struct ends_round *known = &search->ends->known;
	struct ends_round *round = &search->ends->coming;
	const struct searched_process *before = find_process(known, process->pid);

	process->cpu_time = cpu_time_of(search->sample, process->pid);
	process->first = (uint32_t)round->all.count;
	if (!is_unchanged(before, process->cpu_time) || round->has_fifos != known->has_fifos)
		return !search->ends->is_narrow ||
		       fd_dir_count(search->sample->root, process->pid) <= FEW_DESCRIPTORS;
	process->problem = before->problem;
	process->netns = before->netns;
	process->via = before->via;
	for (uint32_t i = 0; i < before->count; i++)
		ARRAY_PUSH(round->all, known->all.at[before->first + i]);
	return false;
}

static void note_descriptor(void *context, const struct open_file *file)
{
	struct search *search = context;
	struct ends_round *round = &search->ends->coming;
	struct searched_process *process = &round->processes.at[search->ends->next];
	pid_t via = search->ends->listing.via;
	struct file_details details;
	struct channel channel;

	details_from_target(&details, file->target);
	if (details.type == FILE_PIPE || (details.type == FILE_UNKNOWN && round->has_fifos)) {
		search->spent += DETAILS_COST;
		if (details_of_descriptor(&details, search->sample, via, file->fd, file->target))
			return;
	}
	if (!channel_from(&details, process->pid, &channel))
		return;
	if (channel.type == FILE_SOCKET && !process->netns) {
		process->netns = net_namespace_of(search->sample->root, (uint64_t)via);
		process->via = via;
	}
	if (channel.reads)
		ARRAY_PUSH(round->all, (struct holder){ ends_key(&channel, false), process->pid,
							file->fd, NONE });
	if (channel.writes && channel.type != FILE_SOCKET)
		ARRAY_PUSH(round->all, (struct holder){ ends_key(&channel, true), process->pid,
							file->fd, NONE });
}

static bool is_refusal(int problem)
{
	return problem == EACCES || problem == EPERM;
}

static bool is_failure(int problem)
{
	return problem && !is_refusal(problem) && problem != ENOENT && problem != ESRCH;
}

/* A pass of os/slow_pass.h. */
static void search_processes(void *context)
{
	struct search *search = context;
	struct ends *ends = search->ends;
	struct ends_round *round = &ends->coming;

	while (ends->next < round->processes.count && search->spent < search->allowance) {
		struct searched_process *process = &round->processes.at[ends->next];

		if (!ends->is_listing && begin_process(search, process)) {
			fd_listing_begin(&ends->listing, process->pid);
			ends->is_listing = true;
		}
		if (ends->is_listing) {
			int links = fd_listing_step(&ends->listing, search->sample, note_descriptor,
						    search);

			search->spent += OPEN_COST + links;
			/* Before Linux 6.2, only listing them tells how many there are. */
			if (!ends->listing.is_done && !(ends->is_narrow && links > FEW_DESCRIPTORS))
				continue;
			process->problem = ends->listing.problem;
		}
		if (is_failure(process->problem))
			process->cpu_time = MISSING;
		process->count = (uint32_t)round->all.count - process->first;
		ends->is_listing = false;
		ends->next++;
	}
}

/* A process that holds an end many times is in that end's chain once. */
static void end_round(struct ends *ends)
{
	struct ends_round *round = &ends->known;

	clear_round(round);
	*round = ends->coming;
	ends->coming = (struct ends_round){ 0 };
	ends->is_searching = ends->some_denied = ends->some_failed = false;
	map_clear(&ends->first_of);
	for (size_t i = round->all.count; i--;) {
		struct holder *holder = &round->all.at[i];

		holder->next = map_get(&ends->first_of, holder->key);
		if (holder->next != NONE && round->all.at[holder->next].pid == holder->pid)
			holder->next = round->all.at[holder->next].next;
		map_put(&ends->first_of, holder->key, (uint32_t)i);
	}
	for (size_t i = 0; i < round->processes.count; i++) {
		ends->some_denied |= is_refusal(round->processes.at[i].problem);
		ends->some_failed |= is_failure(round->processes.at[i].problem);
	}
}

int64_t ends_search(struct ends *ends, const struct sample *sample, int64_t allowance)
{
	struct search search = { ends, sample, allowance, 0 };

	slow_pass(sample_slow_pool(sample), search_processes, &search);
	if (ends->next < ends->coming.processes.count)
		return search.spent;
	end_round(ends);
	return search.spent +
	       (int64_t)(ends->known.processes.count + ends->known.all.count / HOLDERS_PER_LINK);
}

static const struct holder *holder_at(const struct ends *ends, uint32_t place)
{
	return place == NONE ? NULL : &ends->known.all.at[place];
}

const struct holder *ends_first(const struct ends *ends, uint64_t key)
{
	return holder_at(ends, map_get(&ends->first_of, key));
}

const struct holder *ends_next(const struct ends *ends, const struct holder *holder)
{
	return holder_at(ends, holder->next);
}

bool ends_has_lost(const struct ends *ends, const struct sample *sample,
		   const struct holder *holder)
{
	struct channel channel;

	if (is_unchanged(find_process(&ends->known, holder->pid), cpu_time_of(sample, holder->pid)))
		return false;
	int problem = channel_of(sample, holder->pid, holder->fd, &channel);

	/* A process that hangs closes nothing. */
	if (problem)
		return problem != ETIMEDOUT;
	return holder->key != ends_key(&channel, false) && holder->key != ends_key(&channel, true);
}

void ends_free(struct ends *ends)
{
	clear_round(&ends->known);
	clear_round(&ends->coming);
	free(ends->only.at);
	map_free(&ends->first_of);
	fd_listing_free(&ends->listing);
	*ends = (struct ends){ 0 };
}
