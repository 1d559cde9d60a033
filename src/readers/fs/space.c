/* When each filesystem is asked how full it is, and what follows from its answers. */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "model/freshness.h"
#include "os/clock.h"
#include "readers/fs/fs.h"

/* From here on its figures are missing, and it is said to hang. */
#define SLOWEST_ANSWER (250 * NS_PER_MS)
/* Space counts as short from this share, or this close to being full. */
#define SHORT_SHARE 0.9
#define SHORT_TIME (7200.0 * NS_PER_SEC)
/* A later date says nothing, and would not fit in the field. */
#define FURTHEST (3650 * 86400.0 * NS_PER_SEC)

/*
 * The cheap probe is statfs itself, for so many filesystems in a sample: where it has no risk, it
 * costs less than to wake a helper.
 */
enum { GLANCES = 3 };

static uint64_t available_bytes(const struct space *space)
{
	return space->available * space->block_size;
}

bool space_is_dead(int problem)
{
	return problem == ENOTCONN || problem == ECONNABORTED || problem == ECONNREFUSED ||
	       problem == ESTALE || problem == EIO || problem == ETIMEDOUT ||
	       problem == EHOSTDOWN || problem == EHOSTUNREACH;
}

uint64_t space_time_left(const struct filesystem *fs)
{
	if (fs->trend.rate <= 0)
		return MISSING;
	double left = (double)available_bytes(&fs->space) / fs->trend.rate * NS_PER_SEC;

	return left < FURTHEST ? (uint64_t)left : MISSING;
}

static bool is_nearly_used(uint64_t all, uint64_t free, uint64_t available)
{
	double used = (double)all - (double)free;

	return used > 0 && used >= SHORT_SHARE * (used + (double)available);
}

bool space_is_short_of_inodes(const struct filesystem *fs)
{
	const struct space *space = &fs->space;

	return !fs->mount.readonly &&
	       is_nearly_used(space->inodes, space->free_inodes, space->free_inodes);
}

bool space_is_short(const struct filesystem *fs)
{
	const struct space *space = &fs->space;

	if (fs->mount.readonly)
		return false;
	return is_nearly_used(space->blocks, space->free, space->available) ||
	       space_is_short_of_inodes(fs) || (double)space_time_left(fs) < SHORT_TIME;
}

/* Some servers have no limit, and say so with the highest number that there is. */
static bool is_too_large(const struct space *space)
{
	return (double)MAX(space->blocks, space->available) * (double)space->block_size >=
	       (double)MISSING;
}

void space_note(struct filesystem *fs, struct space space, int64_t at)
{
	if (is_too_large(&space) || space.free > space.blocks)
		space.blocks = space.free = space.available = 0;
	double left = (double)available_bytes(&space);
	double taken = (double)available_bytes(&fs->space) - left;

	if (space.blocks)
		trend_add(&fs->trend, (struct trend_mark){ at, available_bytes(&space) });
	else
		fs->trend = (struct trend){ 0 };
	if (!space_is_dead(space.problem))
		fs->failing_at = 0;
	else if (!fs->failing_at)
		fs->failing_at = at;
	fs->space = space;
	fs->moving = taken * SHORT_TIME > left * (double)(at - fs->read_at) ||
		     (double)space_time_left(fs) < SHORT_TIME;
	fs->read_at = at;
	fs->answered = fs->news = true;
}

static void take_answer(struct filesystem *fs)
{
	if (!fs->out)
		return;
	enum slow_result result = slow_take(fs->read);
	/* That no helper could be had says nothing about the filesystem. */
	bool refused = result == SLOW_STALLED && !fs->out->began && slow_prepare(fs->read);

	if (result == SLOW_DONE)
		space_note(fs, fs->out->answer, fs->out->ended);
	else if (refused)
		space_note(fs, (struct space){ .problem = EAGAIN }, clock_boot());
	else
		return;
	fs->out = NULL;
}

static bool is_asked_in_place(const struct filesystem *fs)
{
	return fs->mount.risk == RISK_NONE && !fs->pid;
}

/* Returns whether a helper is to ask. */
static bool ask(struct filesystems *state, struct filesystem *fs)
{
	if (is_asked_in_place(fs)) {
		space_note(fs, ask_in_place(&fs->mount), clock_boot());
		return false;
	}
	if (!state->pool)
		state->pool = slow_pool_new();
	if (!fs->read)
		fs->read = slow_new(state->pool, &question_kind, 0, NULL);
	struct question *question = slow_prepare(fs->read);

	if (!question)
		return false;
	ask_prepare(question, state->sample->root, fs->pid, &fs->mount);
	fs->out = question;
	slow_start(fs->read);
	return true;
}

static bool is_due(const struct filesystems *state, size_t position)
{
	const struct filesystem *fs = state->all.at[position];
	const struct sample *sample = state->sample;
	const struct table *table = state->groups[FS_ID].table;

	if (!fs->answered || fresh_turn(sample->store, (uint32_t)position))
		return true;
	if (fs->slot == NONE)
		return false;
	if (fs->moving || fs->failing_at || fresh_watched(sample, table, false))
		return true;
	return fresh_watched(sample, table, true) && row_is_shown(sample, table, fs->slot);
}

static void glance(struct filesystems *state)
{
	size_t left = GLANCES;

	for (size_t i = 0; i < state->all.count && left; i++) {
		struct filesystem *fs = state->all.at[state->next_glance++ % state->all.count];

		if (fs->news || fs->mount.readonly || !is_asked_in_place(fs))
			continue;
		ask(state, fs);
		left--;
	}
}

static void ask_those_due(struct filesystems *state, int64_t patience)
{
	bool any_out = false;

	for (size_t i = 0; i < state->all.count; i++) {
		struct filesystem *fs = state->all.at[i];

		take_answer(fs);
		if (!fs->out && is_due(state, i))
			any_out |= ask(state, fs);
	}
	glance(state);
	if (!any_out)
		return;
	/* An answer is taken however late, since it has its own time. */
	slow_pool_set_limits(state->pool, patience, INT64_MAX);
	slow_wait(state->pool);
	for (size_t i = 0; i < state->all.count; i++)
		take_answer(state->all.at[i]);
}

static void note_silence(struct filesystem *fs, int64_t now)
{
	int64_t since = fs->failing_at ? fs->failing_at : fs->out ? fs->out->began : now;
	int64_t hung = fs->failing_at || now - since >= SLOWEST_ANSWER ? MAX(now - since, 1) : 0;

	fs->news |= hung || fs->hung;
	fs->hung = hung;
}

static bool is_overlay(const struct filesystem *fs)
{
	return !strcmp(fs->mount.type, "overlay") || !strcmp(fs->mount.type, "fuse.fuse-overlayfs");
}

static bool is_root(const struct filesystem *fs)
{
	return !strcmp(fs->name, "/");
}

/* They are not read at the same moment, so their use may differ a little. */
static bool are_alike(const struct space *one, const struct space *other)
{
	return one->blocks && one->blocks == other->blocks &&
	       one->block_size == other->block_size &&
	       fabs((double)one->free - (double)other->free) <= (double)one->blocks / 50;
}

/*
 * An overlay repeats the figures of the filesystem under it. Its options name a directory that may
 * be in any namespace, so the figures are what tells which that is.
 */
static uint64_t twin_of_overlay(const struct filesystems *state, const struct filesystem *overlay)
{
	bool earlier = true;

	for (size_t i = 0; i < state->all.count; i++) {
		const struct filesystem *other = state->all.at[i];

		earlier &= other != overlay;
		if (!other->twin && (earlier || !is_overlay(other)) &&
		    are_alike(&overlay->space, &other->space))
			return other->mount.device;
	}
	return 0;
}

/* In a container, the overlay is the root, and the disk shows only as /etc/hosts and the like. */
static void fold_overlays(const struct filesystems *state)
{
	const struct filesystem *root = NULL;

	for (size_t i = 0; i < state->all.count && !root; i++)
		root = is_root(state->all.at[i]) ? state->all.at[i] : NULL;
	for (size_t i = 0; i < state->all.count; i++) {
		struct filesystem *fs = state->all.at[i];

		if (fs->twin && !list_find(state, fs->twin))
			fs->twin = 0;
		if (!fs->news || fs == root)
			continue;
		if (is_overlay(fs))
			fs->twin = twin_of_overlay(state, fs);
		else if (root && is_overlay(root) && !fs->mount.whole)
			fs->twin = are_alike(&fs->space, &root->space) ? root->mount.device : 0;
	}
}

void space_update(struct filesystems *state, int64_t patience)
{
	if (state->sample->root->real_proc) {
		ask_those_due(state, patience);
		int64_t now = clock_boot();

		for (size_t i = 0; i < state->all.count; i++)
			note_silence(state->all.at[i], now);
	} else {
		tree_read_answers(state);
	}
	fold_overlays(state);
}
