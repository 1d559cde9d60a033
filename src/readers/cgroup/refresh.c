/*
 * Which figures of which cgroups are read in a sample. CPU time and I/O only rise, and a cgroup's
 * include those below it, so where they stand still a whole branch is passed over. On the screen,
 * the other figures are read for the cgroups that did something, and by a slow sweep for the rest.
 */
#include "readers/cgroup/cgroup.h"

#define BIT(group) (1U << (group))
#define PROBES (BIT(FIGURES_CPU) | BIT(FIGURES_IO))
#define LIMITS \
	(BIT(FIGURES_THROTTLE) | BIT(FIGURES_CPU_LIMIT) | BIT(FIGURES_CPUSET) | \
	 BIT(FIGURES_MEM_LIMIT) | BIT(FIGURES_PIDS_LIMIT))

/* One cgroup's turn. */
struct turn {
	struct cgroups *cgroups;
	struct node *node;
	uint32_t wanted[SIDES];
	bool look;    /* all of it is to be read, whatever the probes say */
	bool stirred; /* a probe moved, or cannot tell */
	bool restarted;
};

static void read_demand(struct side *side, const struct sample *sample, bool hurried)
{
	const struct table *table = side->id.table;
	const struct table_demand *demand = &sample->demand->tables[table->def->index];
	uint32_t later = demand->groups[REACH_LATER] | demand->groups[REACH_BUSY];
	uint32_t everywhere = demand->groups[REACH_ALL] | (hurried ? 0 : later);

	side->everywhere = side->where_shown = 0;
	for (int i = 0; i < FIGURE_GROUPS; i++) {
		side->everywhere |= (everywhere >> side->figures[i].index & 1) << i;
		side->where_shown |= (demand_groups(demand) >> side->figures[i].index & 1) << i;
	}
	map_clear(&side->shown);
	for (size_t i = 0; i < demand->shown.count; i++)
		if (table_find(table, demand->shown.at[i]) != NONE)
			map_put(&side->shown, table_find(table, demand->shown.at[i]), 0);
}

static bool is_shown(const struct side *side, uint32_t slot)
{
	return slot != NONE && side->shown.count && map_get(&side->shown, slot) != NONE;
}

static uint32_t wanted_of(const struct side *side, uint32_t slot)
{
	return slot == NONE ? 0 : is_shown(side, slot) ? side->where_shown : side->everywhere;
}

/* Clears the group where it is no longer wanted, and says whether a row that wants it lacks it. */
static bool is_lacking(const struct turn *turn, int group)
{
	bool lacking = false;

	for (int side = 0; side < SIDES; side++) {
		const struct group_ref *handle = &turn->cgroups->sides[side].figures[group];
		uint32_t slot = turn->node->slots[side];

		if (slot == NONE)
			continue;
		bool has = table_status(handle->table, slot, handle->index) != STATUS_UNASKED;

		if (turn->wanted[side] & BIT(group))
			lacking |= !has;
		else if (has)
			table_set_status(handle->table, slot, handle->index, STATUS_UNASKED);
	}
	return lacking;
}

static void put_side(const struct turn *turn, int side, int group, int problem,
		     const uint64_t *values)
{
	const struct sample *sample = turn->cgroups->sample;
	const struct group_ref *handle = &turn->cgroups->sides[side].figures[group];
	uint32_t slot = turn->node->slots[side];

	if (!(turn->wanted[side] & BIT(group)))
		return;
	if (problem) {
		group_fail(handle, slot, problem);
		return;
	}
	/* What a sweep finds may have built up since the last; the rest is of this interval. */
	if (turn->stirred || BIT(group) & PROBES)
		group_confirm(handle, slot, sample->store->now.boot - sample->store->interval);
	group_put(handle, slot, sample_time(sample), values);
	if (turn->restarted)
		group_restart(handle, slot);
}

static void put(const struct turn *turn, int group, int problem, const uint64_t *values)
{
	for (int side = 0; side < SIDES; side++)
		put_side(turn, side, group, problem, values);
}

/* A container is held by the tighter of its own cgroup's limits and its payload's. */
static void read_group(const struct turn *turn, enum figure_group group)
{
	struct figures *figures = &turn->cgroups->figures;
	struct node *payload =
		turn->wanted[OF_CONTAINER] & BIT(group) & LIMITS ? turn->node->payload : NULL;
	uint64_t values[FIGURES_MOST], inner[FIGURES_MOST];
	int problem = figures_read(figures, turn->node, group, values);
	bool tighter =
		payload && !figures_read(figures, payload, group, inner) &&
		(group == FIGURES_THROTTLE ? inner[THROTTLE_PERIODS] > 0 : inner[0] < values[0]);

	if (group == FIGURES_MEM_LIMIT)
		turn->node->past.mem_ceiling = problem ? 0 : values[1];
	put_side(turn, OF_CGROUP, group, problem, values);
	put_side(turn, OF_CONTAINER, group, tighter ? 0 : problem, tighter ? inner : values);
}

/*
 * A v1 cgroup that is in no hierarchy but memory's has no CPU time, so its usage stands in for
 * that. Near its limit, much can happen while the usage stays the same.
 */
static bool memory_stands_still(struct turn *turn)
{
	struct figures *figures = &turn->cgroups->figures;
	struct node *node = turn->node;
	uint64_t values[FIGURES_MOST], before = node->past.mem_usage;

	if (__builtin_popcount(node->present) != 1 ||
	    !files_node_has(&figures->files, node, V1_MEM_USAGE) ||
	    figures_read(figures, node, FIGURES_MEM_USAGE, values))
		return false;
	node->past.mem_usage = values[0];
	return values[0] == before && before < node->past.mem_ceiling / 2;
}

static void probe(struct turn *turn, int group, bool lacking)
{
	struct node *node = turn->node, *parent = node->parent;
	struct node_past *past = &node->past;
	const struct sample *sample = turn->cgroups->sample;
	uint64_t values[FIGURES_MOST];

	/* The root's figures are made apart from its children's, in ticks or from the disks'. */
	if (!lacking && node->fate == NODE_SAME && sample->root->real_proc &&
	    sample->demand->freshness != FRESH_EXACT && parent && parent->parent &&
	    parent->present == node->present && parent->past.quiet & BIT(group)) {
		past->quiet |= BIT(group);
		return;
	}
	int problem = figures_read(&turn->cgroups->figures, node, (enum figure_group)group, values);
	uint64_t *before = group == FIGURES_CPU ? &past->cpu_time : &past->io_bytes;
	uint64_t now = problem                ? MISSING
		       : group == FIGURES_CPU ? values[0]
					      : values[IO_READ_LAYERS] + values[IO_WRITE_LAYERS];

	/* In a tree, this is the only sign that a cgroup was made again. */
	turn->restarted |= group == FIGURES_CPU && *before != MISSING && now < *before;
	if (now == *before && now != MISSING)
		past->quiet |= BIT(group);
	else
		turn->stirred |=
			now != *before || (group == FIGURES_CPU && !memory_stands_still(turn));
	*before = now;
	put(turn, group, problem, values);
}

/* v1 counts a kill only in the cgroup where it happened, so those above are told of it. */
static void count_kills(struct turn *turn)
{
	struct node_past *past = &turn->node->past;
	uint64_t values[FIGURES_MOST];

	past->kills_problem =
		figures_read(&turn->cgroups->figures, turn->node, FIGURES_KILLS, values);
	past->kills_counted = true;
	if (past->kills_problem)
		return;
	const struct sample *sample = turn->cgroups->sample;
	/* A cgroup that turns up with a past has been renamed; in a tree, it may also be new. */
	bool has_past = !past->kills_since && turn->node->fate == NODE_FOUND;

	past->kills_since = past->kills_since ? past->kills_since : sample->store->frame;
	for (struct node *at = turn->node; at && values[0] > past->kills_own; at = at->parent) {
		bool may_know = has_past && at->past.kills_since != sample->store->frame;

		if (!may_know || !sample->root->real_proc)
			at->past.kills += values[0] - past->kills_own;
		at->past.kills_jumped |= may_know;
	}
	past->kills_own = values[0];
}

static bool kills_are_local(const struct cgroups *cgroups)
{
	uint32_t wanted =
		cgroups->sides[OF_CGROUP].where_shown | cgroups->sides[OF_CONTAINER].where_shown;

	return wanted & BIT(FIGURES_KILLS) &&
	       files_choose(&cgroups->figures.files, V1_MEM_OOM, V2_MEM_EVENTS) == V1_MEM_OOM;
}

static struct turn begin_turn(struct cgroups *cgroups, struct node *node)
{
	const struct sample *sample = cgroups->sample;
	struct turn turn = { cgroups, node, .restarted = node->fate == NODE_ALTERED };

	turn.look = node->past.changed || node->fate != NODE_SAME || !sample->root->real_proc ||
		    sample->demand->freshness != FRESH_SHOWN;
	for (int side = 0; side < SIDES; side++) {
		turn.wanted[side] = wanted_of(&cgroups->sides[side], node->slots[side]);
		turn.look |= is_shown(&cgroups->sides[side], node->slots[side]);
	}
	return turn;
}

/* The kernel's root cgroup is always at work, and can be given no limit. */
static uint32_t fixed_groups(const struct cgroups *cgroups, const struct node *node)
{
	if (node->parent || node->fate != NODE_SAME ||
	    cgroups->sample->demand->freshness != FRESH_SHOWN)
		return 0;
	for (uint32_t i = 0; i < cgroups->mounts.count; i++)
		if (!cgroups->mounts.at[i].from_root)
			return 0;
	return LIMITS & ~BIT(FIGURES_CPUSET);
}

static void take_turn(struct cgroups *cgroups, struct node *node, bool local_kills)
{
	struct turn turn = begin_turn(cgroups, node);
	uint32_t wanted = turn.wanted[OF_CGROUP] | turn.wanted[OF_CONTAINER];
	uint32_t frame = cgroups->sample->store->frame;
	bool swept = cgroups->now - node->past.swept_at >= SWEEP_INTERVAL;
	uint32_t fixed = swept ? 0 : fixed_groups(cgroups, node);

	if (swept || node->fate == NODE_ALTERED || frame - node->past.read_in == RECENT_SAMPLES + 1)
		files_close(&cgroups->figures.files, node, node->fate == NODE_ALTERED);
	if (swept)
		node->past.swept_at = cgroups->now;
	turn.look |= swept;
	turn.stirred = !(wanted & BIT(FIGURES_CPU));
	node->past.kills_counted &= local_kills;
	for (int group = 0; group < FIGURE_GROUPS; group++) {
		bool lacking = is_lacking(&turn, group), due = turn.look || turn.stirred;

		if (group == FIGURES_KILLS && local_kills) {
			if (due || !node->past.kills_counted)
				count_kills(&turn);
		} else if (wanted & BIT(group) & PROBES) {
			probe(&turn, group, lacking);
		} else if (wanted & BIT(group) && ((due && !(fixed & BIT(group))) || lacking)) {
			read_group(&turn, (enum figure_group)group);
		}
	}
	if (turn.look || turn.stirred)
		node->past.read_in = frame;
	figures_leave_node(&cgroups->figures);
}

static void end_turn(struct cgroups *cgroups, struct node *node, bool local_kills)
{
	if (local_kills) {
		struct turn turn = begin_turn(cgroups, node);

		turn.restarted |= node->past.kills_jumped;
		node->past.kills_jumped = false;
		put(&turn, FIGURES_KILLS, node->past.kills_problem, &node->past.kills);
	}
	node->past.quiet = 0;
	node->past.changed = false;
	for (int side = 0; side < SIDES; side++) {
		const struct table *table = cgroups->sides[side].id.table;

		if (node->slots[side] != NONE)
			node->past.changed |=
				table->stamps[node->slots[side]] == table->store->frame;
	}
}

void refresh_figures(struct cgroups *cgroups, bool hurried)
{
	const struct walk *walk = &cgroups->walk;

	for (int side = 0; side < SIDES; side++)
		read_demand(&cgroups->sides[side], cgroups->sample, hurried);
	bool local_kills = kills_are_local(cgroups);

	for (size_t i = 0; i < walk->nodes.count; i++)
		take_turn(cgroups, walk->nodes.at[i], local_kills);
	for (size_t i = 0; i < walk->nodes.count; i++)
		end_turn(cgroups, walk->nodes.at[i], local_kills);
}
