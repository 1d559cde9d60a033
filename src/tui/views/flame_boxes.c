#include <string.h>

#include "tui/views/flame_parts.h"

/* The position of the call with this key; failing that, of the one that stands for all. */
static uint32_t position_of(const struct profile *profile, uint64_t key)
{
	for (uint32_t i = 1; key && i < profile->calls.count; i++)
		if (profile->calls.at[i].key == key)
			return i;
	return 0;
}

static void add_callers(struct flame *flame, uint32_t position)
{
	const struct call *calls = flame->profile.calls.at;

	ARRAY_RESERVE(flame->boxes, (size_t)calls[position].depth + 1);
	flame->boxes.count = (size_t)calls[position].depth;
	for (uint32_t at = position; at; at = calls[at].caller)
		flame->boxes.at[calls[at].depth - 1] =
			(struct box){ at, calls[at].depth, 0, flame->width };
}

/* `before` is the samples to the left of the caller. Edges are rounded, so the boxes line up. */
static void add_callees(struct flame *flame, uint32_t caller, uint64_t before, double scale)
{
	const struct call *calls = flame->profile.calls.at;

	for (uint32_t at = calls[caller].first_callee; at != NONE; at = calls[at].next) {
		int left = (int)((double)before * scale + 0.5);
		int right = (int)((double)(before + calls[at].samples) * scale + 0.5);

		if (right > left && right <= flame->width) {
			ARRAY_PUSH(flame->boxes,
				   (struct box){ at, calls[at].depth, left, right - left });
			add_callees(flame, at, before, scale);
		}
		before += calls[at].samples;
	}
}

void flame_refresh(struct flame *flame, const struct workspace *workspace)
{
	const struct store *store = workspace->store;
	struct profile *profile = &flame->profile;

	if (flame->read_in != store->frame || flame->read_at != workspace->source->past.at)
		profile_read(profile, store);
	flame->read_in = store->frame;
	flame->read_at = workspace->source->past.at;
	flame->boxes.count = 0;
	if (!profile_is_answer(store, &flame->request))
		profile->functions.count = profile->samples = 0;
	flame->list_cursor = CLAMP(flame->list_cursor, 0, (int)profile->functions.count - 1);
	if (!profile->samples)
		return;
	uint32_t zoomed = position_of(profile, flame->zoomed);

	add_callers(flame, zoomed);
	add_callees(flame, zoomed, 0,
		    flame->width / (double)MAX(profile->calls.at[zoomed].samples, 1));
}

const struct box *flame_selected(const struct flame *flame)
{
	const struct call *calls = flame->profile.calls.at;
	const struct box *found = flame->boxes.count ? flame->boxes.at : NULL;

	for (size_t i = 0; i < flame->boxes.count; i++)
		if (2 * flame->boxes.at[i].width > flame->width)
			found = &flame->boxes.at[i];
	/* One that has become too narrow gives way to its caller. */
	for (uint32_t at = found ? position_of(&flame->profile, flame->selected) : 0; at;
	     at = calls[at].caller)
		for (size_t i = 0; i < flame->boxes.count; i++)
			if (flame->boxes.at[i].call == at)
				return &flame->boxes.at[i];
	return found;
}

bool flame_matches(const struct flame *flame, const struct call *call)
{
	if (!flame->in_list || !flame->profile.functions.count)
		return flame->search && strcasestr(call->function, flame->search);
	const struct function_total *function = &flame->profile.functions.at[flame->list_cursor];

	return !strcmp(call->function, function->name) && !strcmp(call->code, function->code) &&
	       !strcmp(call->file ? call->file : "", function->file ? function->file : "");
}
