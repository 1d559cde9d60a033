/*
 * The open files of all processes, and how fast they grow. It is a client of the walk over
 * descriptors only while space is short, or while someone looks.
 */
#include "model/freshness.h"
#include "readers/fds/walk.h"
#include "readers/fs/mapped.h"

/* A pane that is open has up to so many files looked at in each sample. */
enum { FEW_FILES = 1000 };

struct process {
	pid_t pid; /* 0 once it has ended */
	uint32_t ran_in;
};

struct files {
	struct store *store;
	struct fd_client client;
	ARRAY(struct held) all;
	struct map position_of;          /* by key_of() */
	ARRAY(struct process) processes; /* by slot */
	struct slow_read *read;
	struct mappers mappers;
	struct loops loops;
	int64_t needed_at;
};

static uint64_t key_of(const struct measured *file)
{
	return (uint64_t)file->pid << 32 | (uint32_t)file->fd;
}

static void found_file(void *context, const struct fd_process *process,
		       const struct open_file *open)
{
	struct files *files = context;
	struct held held = { .file = { .pid = process->pid, .via = process->via, .fd = open->fd },
			     .slot = process->slot,
			     .rate = -1 };
	uint32_t at = map_get(&files->position_of, key_of(&held.file));

	if (open->fd < 0)
		return;
	while (files->processes.count <= process->slot)
		ARRAY_PUSH(files->processes, (struct process){ 0 });
	files->processes.at[process->slot].pid = process->pid;
	if (at == NONE) {
		map_put(&files->position_of, key_of(&held.file), (uint32_t)files->all.count);
		ARRAY_PUSH(files->all, held);
		return;
	}
	files->all.at[at].slot = process->slot;
	files->all.at[at].file.via = process->via;
	files->all.at[at].found_again = true;
}

static bool note_run(void *context, const struct sample *sample, uint32_t slot)
{
	struct files *files = context;

	if (slot < files->processes.count)
		files->processes.at[slot].ran_in = sample->store->frame;
	return false;
}

static void forget_process(void *context, uint32_t slot)
{
	struct files *files = context;

	if (slot < files->processes.count)
		files->processes.at[slot] = (struct process){ 0 };
}

/* Findings ask at REACH_BUSY, since they need the files only where space is short. */
static bool is_watched(const struct sample *sample)
{
	const struct table *table = store_table(sample->store, files_group.table);
	const group_mask *asked = sample->demand->tables[table->def->index].groups;
	group_mask watched = fresh_watched(sample, table, true);

	if (sample->demand->freshness == FRESH_REPORT && sample->root->real_proc)
		watched &= asked[REACH_ALL] | asked[REACH_LATER] | asked[REACH_SHOWN];
	return mask_has(watched, schema_group(table->def, files_group.name));
}

static const struct fd_handler handlers[] = { { open_file_may_be_stored, found_file } };

static struct files *start(const struct sample *sample)
{
	struct files *files = mem_zero(1, sizeof(*files));

	files->store = sample->store;
	files->read = slow_new(sample_slow_pool(sample), &measuring_kind, 0, NULL);
	files->client = (struct fd_client){
		.handlers = handlers,
		.handler_count = COUNT_OF(handlers),
		.is_watched = is_watched,
		.recheck = note_run,
		.forget = forget_process,
		.context = files,
	};
	fd_walk_join(files->store, &files->client);
	return files;
}

static void stop_creators(struct filesystem *fs)
{
	creators_free(fs->creators);
	fs->creators = NULL;
}

void files_stop(struct filesystems *state)
{
	struct files *files = state->files;

	if (!files)
		return;
	fd_walk_leave(files->store, &files->client);
	for (size_t i = 0; i < state->all.count; i++)
		stop_creators(state->all.at[i]);
	mapped_free(&files->mappers);
	loops_free(&files->loops);
	slow_free(files->read);
	map_free(&files->position_of);
	free(files->all.at);
	free(files->processes.at);
	free(files);
	state->files = NULL;
}

static void drop(struct files *files, uint32_t at)
{
	uint64_t key = key_of(&files->all.at[at].file);

	files->all.at[at] = files->all.at[--files->all.count];
	map_put(&files->position_of, key_of(&files->all.at[at].file), at);
	map_remove(&files->position_of, key);
}

/* Anyone can delete a file, but it grows only while a process that writes to it runs. */
static bool may_have_changed(const struct held *held)
{
	if (!held->measured_at || held->found_again || held->file.facts.deleted)
		return true;
	return held->file.facts.writable && held->ran;
}

static void note_measured(struct files *files, const struct measured *now, int64_t time)
{
	const struct store *store = files->store;
	uint32_t at = map_get(&files->position_of, key_of(now));

	if (at != NONE && !now->is_open)
		drop(files, at);
	if (at == NONE || !now->is_open)
		return;
	struct held *held = &files->all.at[at];
	const struct file_facts *before = &held->file.facts, *facts = &now->facts;
	bool same = before->inode == facts->inode && before->device == facts->device &&
		    before->born == facts->born;
	double bytes = (double)facts->bytes;

	if (same && held->measured_at && time > held->measured_at)
		held->rate = MAX(bytes - (double)before->bytes, 0) * NS_PER_SEC /
			     (double)(time - held->measured_at);
	else if (store->interval && facts->born && facts->born > store->now.wall - store->interval)
		held->rate = bytes * NS_PER_SEC / (double)store->interval;
	else
		held->rate = -1;
	held->file.facts = *facts;
	held->measured_at = time;
	held->found_again = false;
}

/* Returns whether there was an answer in time. */
static bool measure(struct files *files, const struct sample *sample)
{
	bool all = fresh_common_turn(sample->store) || sample->demand->freshness != FRESH_SHOWN ||
		   (is_watched(sample) && files->all.count <= FEW_FILES);
	struct measuring *job = measuring_prepare(files->read, sample->root);
	int64_t time = sample_time(sample);

	for (uint32_t i = (uint32_t)files->all.count; i-- > 0;) {
		struct held *held = &files->all.at[i];

		held->ran = files->processes.at[held->slot].ran_in == sample->store->frame;
		if (files->processes.at[held->slot].pid != held->file.pid) {
			drop(files, i);
		} else if (!all && !may_have_changed(held)) {
			held->rate = 0;
			held->measured_at = time;
		} else if (job) {
			ARRAY_PUSH(job->files, held->file);
		}
	}
	if (job && !job->files.count)
		return true;
	if (job) {
		slow_start(files->read);
		slow_wait(sample_slow_pool(sample));
	}
	if (slow_take(files->read) != SLOW_DONE)
		return false;
	job = slow_data(files->read);
	for (size_t i = 0; i < job->files.count; i++)
		note_measured(files, &job->files.at[i], time);
	return true;
}

static void set_all_missing(const struct filesystems *state, enum status status)
{
	const struct group_ref *group = &state->groups[FS_FILES];

	table_for_each(slot, group->table)
		table_set_status(group->table, slot, group->index, status);
}

static bool is_needed(const struct filesystems *state)
{
	for (size_t i = 0; i < state->all.count; i++)
		if (state->all.at[i]->slot != NONE && space_is_short(state->all.at[i]))
			return true;
	return state->all.count && is_watched(state->sample);
}

bool files_holders_are_hidden(const struct root *root)
{
	return !root_exists(root, "proc/1/stat");
}

static uint64_t count_unsearched(const struct sample *sample, struct fd_progress progress)
{
	const struct table *tasks = store_table(sample->store, "task");

	/* Under -p, the walk does not hear of the others. */
	if (sample->demand->tables[tasks->def->index].only_pids)
		return MISSING;
	if (!sample->root->real_proc)
		return tree_unsearched(sample->root);
	return files_holders_are_hidden(sample->root) ? MISSING
						      : progress.denied + progress.overdue;
}

static void follow_creators(struct filesystem *fs, const struct root *root)
{
	bool can_watch = root->own_pids && !fs->pid && fs->mount.risk == RISK_NONE;

	if (!can_watch || !space_is_short_of_inodes(fs)) {
		stop_creators(fs);
		return;
	}
	if (!fs->creators)
		fs->creators = creators_watch(fs->mount.point);
	creators_update(fs->creators);
}

/* Adds what no descriptor shows to the open files, and stores it all. */
static void put_all(struct filesystems *state, uint64_t unsearched)
{
	const struct sample *sample = state->sample;
	struct files *files = state->files;
	struct held_list held = { 0 };

	if (!files->loops.read || is_watched(sample) || fresh_common_turn(sample->store))
		loops_update(&files->loops, sample->root, sample_slow_pool(sample));
	for (size_t i = 0; i < state->all.count; i++)
		follow_creators(state->all.at[i], sample->root);
	for (size_t i = 0; i < files->all.count; i++)
		if (files->all.at[i].file.facts.writable || files->all.at[i].file.facts.deleted)
			ARRAY_PUSH(held.all, files->all.at[i]);
	mapped_list(&files->mappers, &held);
	sums_put(state, &held, &files->loops.found, unsearched);
	free(held.all.at);
}

void files_update(struct filesystems *state)
{
	const struct sample *sample = state->sample;
	int64_t now = sample->store->now.boot;
	bool wanted = group_wanted(&state->groups[FS_FILES], sample);

	if (wanted && is_needed(state)) {
		state->files = state->files ? state->files : start(sample);
		state->files->needed_at = now;
	}
	if (!state->files)
		return;
	/* To start again costs a search of every process, so it goes on for a while. */
	if (!wanted || now - state->files->needed_at > FRESH_LIMIT) {
		files_stop(state);
		set_all_missing(state, STATUS_UNASKED);
		return;
	}
	struct fd_progress progress = fd_walk_sample(sample);
	uint32_t unmapped = mapped_update(&state->files->mappers, sample, is_watched(sample));

	/* For the most part, those are the same processes. */
	progress.overdue = MAX(progress.overdue, unmapped);
	if (!measure(state->files, sample)) {
		set_all_missing(state, STATUS_FAILED);
		return;
	}
	put_all(state, count_unsearched(sample, progress));
}
