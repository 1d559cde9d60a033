/*
 * Which figures of which cgroups are read in a sample. CPU time and I/O only rise, and a cgroup's
 * include those below it, so where they stand still a whole branch is passed over. They are the
 * probes for the other figures: see model/freshness.h.
 */
#include "model/cpu_bound.h"
#include "model/freshness.h"
#include "readers/cgroup/cgroup.h"
#include "readers/cgroup/limits.h"

#define BIT(group) (1U << (group))
#define PROBES (BIT(FIGURES_CPU) | BIT(FIGURES_IO))
#define LIMITS (BIT(FIGURES_CPU_LIMIT) | BIT(FIGURES_MEM_LIMIT) | BIT(FIGURES_PIDS_LIMIT))
#define LONGEST_THROTTLE (60 * NS_PER_SEC)

/* One cgroup in one sample. */
struct visit {
	struct cgroups *cgroups;
	struct node *node;
	uint32_t wanted[SIDES];
	uint32_t watched; /* the groups that are sorted by, filtered by or reported */
	bool look;        /* all of it is to be read, whatever the probes say */
	bool shown;
	bool stirred; /* a probe moved, or cannot tell */
	bool restarted;
};

static void read_demand(struct side *side, const struct sample *sample, bool hurried)
{
	const struct table *table = side->id.table;
	const struct table_demand *demand = &sample->demand->tables[table->def->index];
	group_mask later = demand->groups[REACH_LATER] | demand->groups[REACH_BUSY];
	group_mask everywhere = demand->groups[REACH_ALL] | (hurried ? 0 : later);
	group_mask watched = fresh_watched(sample, table, false);

	side->everywhere = groups_among(side->figures, FIGURE_GROUPS, everywhere);
	side->where_shown = groups_among(side->figures, FIGURE_GROUPS, demand_groups(demand));
	side->watched = groups_among(side->figures, FIGURE_GROUPS, watched);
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
static bool is_lacking(const struct visit *visit, int group)
{
	bool lacking = false;

	for (int side = 0; side < SIDES; side++) {
		const struct group_ref *handle = &visit->cgroups->sides[side].figures[group];
		uint32_t slot = visit->node->slots[side];

		if (slot == NONE)
			continue;
		bool has = table_status(handle->table, slot, handle->index) != STATUS_UNASKED;

		if (visit->wanted[side] & BIT(group))
			lacking |= !has;
		else if (has)
			table_set_status(handle->table, slot, handle->index, STATUS_UNASKED);
	}
	return lacking;
}

static void put_side(const struct visit *visit, int side, int group, int problem,
		     const uint64_t *values)
{
	const struct sample *sample = visit->cgroups->sample;
	const struct group_ref *handle = &visit->cgroups->sides[side].figures[group];
	uint32_t slot = visit->node->slots[side];

	if (!(visit->wanted[side] & BIT(group)))
		return;
	if (problem) {
		group_fail(handle, slot, problem);
		return;
	}
	/* What an idle cgroup's turn finds may have built up since the last; the rest is of this
	 * interval. */
	if (visit->stirred || BIT(group) & PROBES)
		group_confirm(handle, slot, sample->store->now.boot - sample->store->interval);
	/* A cgroup that was stalled moved no probe, so its pressure may be from before. */
	group_put_late(handle, slot, sample_time(sample), values, FRESH_LIMIT);
	if (group == FIGURES_CPU)
		cpu_bound_apply(visit->cgroups->cpus, handle, slot, 0, 0);
	/* A throttle is booked when it ends, which can take many periods. */
	if (group == FIGURES_THROTTLE)
		cpu_bound_apply(visit->cgroups->cpus, handle, slot, THROTTLE_TIME,
				LONGEST_THROTTLE);
	if (visit->restarted)
		group_restart(handle, slot);
}

static void put(const struct visit *visit, int group, int problem, const uint64_t *values)
{
	for (int side = 0; side < SIDES; side++)
		put_side(visit, side, group, problem, values);
}

static void read_limit(const struct visit *visit, enum figure_group group)
{
	struct figures *figures = &visit->cgroups->figures;
	struct node *node = visit->node;
	uint64_t values[FIGURES_MOST];
	int problem = limits_read(figures, node, NULL, group, values);

	if (group == FIGURES_MEM_LIMIT)
		node->past.mem_ceiling = problem ? 0 : values[CEILING_IN_FORCE];
	put_side(visit, OF_CGROUP, group, problem, values);
	if (node->payload)
		problem = limits_read(figures, node, node->payload, group, values);
	put_side(visit, OF_CONTAINER, group, problem, values);
}

/* The kernel counts throttling in the cgroup that has the quota, which may be an ancestor. */
static void read_throttling(const struct visit *visit)
{
	struct figures *figures = &visit->cgroups->figures;
	struct node *node = visit->node, *inner = node->payload ? node->payload : node;
	uint64_t values[FIGURES_MOST];
	int problem = figures_read(figures, node, FIGURES_THROTTLE, values);

	put_side(visit, OF_CGROUP, FIGURES_THROTTLE, problem, values);
	if (!(visit->wanted[OF_CONTAINER] & BIT(FIGURES_THROTTLE)))
		return;
	struct node *holder = limits_quota_holder(figures, inner);
	struct visit container = *visit;

	if (holder == node)
		holder = NULL;
	if (holder)
		problem = figures_read(figures, holder, FIGURES_THROTTLE, values);
	container.restarted |= node->past.throttling_read && holder != node->past.throttled_by;
	node->past.throttled_by = holder;
	node->past.throttling_read = true;
	put_side(&container, OF_CONTAINER, FIGURES_THROTTLE, problem, values);
}

/* The kernel has already narrowed a cpuset to its ancestors', but a payload's may be narrower. */
static void read_cpuset(const struct visit *visit)
{
	struct figures *figures = &visit->cgroups->figures;
	struct node *payload = visit->node->payload;
	uint64_t values[FIGURES_MOST], inner[FIGURES_MOST];
	int problem = figures_read(figures, visit->node, FIGURES_CPUSET, values);
	bool tighter = payload && !figures_read(figures, payload, FIGURES_CPUSET, inner) &&
		       inner[0] < values[0];

	put_side(visit, OF_CGROUP, FIGURES_CPUSET, problem, values);
	put_side(visit, OF_CONTAINER, FIGURES_CPUSET, tighter ? 0 : problem,
		 tighter ? inner : values);
}

static void read_group(const struct visit *visit, enum figure_group group)
{
	uint64_t values[FIGURES_MOST];

	if (BIT(group) & LIMITS)
		read_limit(visit, group);
	else if (group == FIGURES_THROTTLE)
		read_throttling(visit);
	else if (group == FIGURES_CPUSET)
		read_cpuset(visit);
	else
		put(visit, group,
		    figures_read(&visit->cgroups->figures, visit->node, group, values), values);
}

/* Others under an ancestor's quota can use it up while this container stands still. */
static bool shares_busy_quota(const struct node *node)
{
	const struct node *holder = node->past.throttled_by;

	for (const struct node *above = node->parent; holder && above; above = above->parent)
		if (above == holder)
			return !(above->past.quiet & BIT(FIGURES_CPU));
	return false;
}

/*
 * A v1 cgroup that is in no hierarchy but memory's has no CPU time, so its usage stands in for
 * that. Near its limit, much can happen while the usage stays the same.
 */
static bool memory_stands_still(struct visit *visit)
{
	struct figures *figures = &visit->cgroups->figures;
	struct node *node = visit->node;
	uint64_t values[FIGURES_MOST], before = node->past.mem_usage;

	if (__builtin_popcount(node->present) != 1 ||
	    !files_node_has(&figures->files, node, V1_MEM_USAGE) ||
	    figures_read(figures, node, FIGURES_MEM_USAGE, values))
		return false;
	node->past.mem_usage = values[0];
	return values[0] == before && before < node->past.mem_ceiling / 2;
}

static void probe(struct visit *visit, int group, bool lacking)
{
	struct node *node = visit->node, *parent = node->parent;
	struct node_past *past = &node->past;
	const struct sample *sample = visit->cgroups->sample;
	uint64_t values[FIGURES_MOST];

	/* The root's figures are made apart from its children's, in ticks or from the disks'. */
	if (!lacking && node->fate == NODE_SAME && sample->root->real_proc &&
	    sample->demand->freshness != FRESH_EXACT && parent && parent->parent &&
	    parent->present == node->present && parent->past.quiet & BIT(group)) {
		past->quiet |= BIT(group);
		return;
	}
	int problem =
		figures_read(&visit->cgroups->figures, node, (enum figure_group)group, values);
	uint64_t *before = group == FIGURES_CPU ? &past->cpu_time : &past->io_bytes;
	uint64_t now = problem                ? MISSING
		       : group == FIGURES_CPU ? values[0]
					      : values[IO_READ_LAYERS] + values[IO_WRITE_LAYERS];

	/* In a tree, this is the only sign that a cgroup was made again. */
	visit->restarted |= group == FIGURES_CPU && *before != MISSING && now < *before;
	if (now == *before && now != MISSING)
		past->quiet |= BIT(group);
	else
		visit->stirred |=
			now != *before || (group == FIGURES_CPU && !memory_stands_still(visit));
	*before = now;
	put(visit, group, problem, values);
}

/* v1 counts a kill only in the cgroup where it happened, so those above are told of it. */
static void count_kills(struct visit *visit)
{
	struct node_past *past = &visit->node->past;
	uint64_t values[FIGURES_MOST];

	past->kills_problem =
		figures_read(&visit->cgroups->figures, visit->node, FIGURES_KILLS, values);
	past->kills_counted = true;
	if (past->kills_problem)
		return;
	const struct sample *sample = visit->cgroups->sample;
	/* A cgroup that turns up with a past has been renamed; in a tree, it may also be new. */
	bool has_past = !past->kills_since && visit->node->fate == NODE_FOUND;

	past->kills_since = past->kills_since ? past->kills_since : sample->store->frame;
	for (struct node *at = visit->node; at && values[0] > past->kills_own; at = at->parent) {
		bool may_know = has_past && at->past.kills_since != sample->store->frame;

		/* The machine's own count has them all. */
		if (at != visit->node && figures_is_kernel_root(&visit->cgroups->figures, at))
			break;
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

static struct visit begin_visit(struct cgroups *cgroups, struct node *node)
{
	struct visit visit = { cgroups, node, .restarted = node->fate == NODE_ALTERED };

	visit.look = node->past.changed || node->fate != NODE_SAME;
	for (int side = 0; side < SIDES; side++) {
		visit.wanted[side] = wanted_of(&cgroups->sides[side], node->slots[side]);
		/* On v1, a row's kills are counted in the cgroups below it too. */
		visit.watched |=
			cgroups->sides[side].watched & (visit.wanted[side] | BIT(FIGURES_KILLS));
		visit.shown |= is_shown(&cgroups->sides[side], node->slots[side]);
	}
	visit.look |= visit.shown;
	return visit;
}

/* The kernel's root cgroup is always at work, and can be neither limited nor frozen. */
static uint32_t fixed_groups(const struct cgroups *cgroups, const struct node *node)
{
	if (node->fate != NODE_SAME || cgroups->sample->demand->freshness != FRESH_SHOWN)
		return 0;
	if (!figures_is_kernel_root(&cgroups->figures, node))
		return 0;
	return LIMITS | BIT(FIGURES_THROTTLE) | BIT(FIGURES_IO_LIMIT) | BIT(FIGURES_PIDS_REFUSED) |
	       BIT(FIGURES_FROZEN);
}

static bool has_waited_for_memory(const struct visit *visit)
{
	const struct group_ref *pressure =
		&visit->cgroups->sides[OF_CGROUP].figures[FIGURES_PSI_MEM];

	return table_change(pressure->table, visit->node->slots[OF_CGROUP],
			    pressure->first_field) != NULL;
}

/* The groups that seldom change, though the cgroup is at work, wait for their turn. */
static uint32_t resting_groups(const struct visit *visit)
{
	const struct node *node = visit->node;
	bool shown_or_new = node->fate != NODE_SAME || visit->shown;
	uint32_t resting = BIT(FIGURES_CPUSET);

	if (node->past.quiet & BIT(FIGURES_IO) && !io_limits_have_backlog(node))
		resting |= BIT(FIGURES_IO_LIMIT);
	if (!has_waited_for_memory(visit))
		resting |= BIT(FIGURES_MEM_HIGH);
	return shown_or_new ? 0 : resting & ~visit->watched;
}

static void visit_node(struct cgroups *cgroups, struct node *node, bool local_kills)
{
	struct visit visit = begin_visit(cgroups, node);
	uint32_t wanted = visit.wanted[OF_CGROUP] | visit.wanted[OF_CONTAINER];
	uint32_t frame = cgroups->sample->store->frame;
	bool has_turn = fresh_turn(cgroups->sample->store, node->slots[OF_CGROUP]);
	uint32_t fixed = has_turn ? 0 : fixed_groups(cgroups, node);

	if (has_turn || node->fate == NODE_ALTERED ||
	    frame - node->past.read_in == RECENT_SAMPLES + 1)
		files_close(&cgroups->figures.files, node, node->fate == NODE_ALTERED);
	visit.look |= has_turn;
	visit.stirred = !(wanted & BIT(FIGURES_CPU));
	node->past.kills_counted &= local_kills;
	for (int group = 0; group < FIGURE_GROUPS; group++) {
		bool lacking = is_lacking(&visit, group);
		bool due = visit.look || visit.stirred || visit.watched & BIT(group);

		due |= group == FIGURES_THROTTLE && shares_busy_quota(node);
		if (due && !has_turn)
			due = !(resting_groups(&visit) & BIT(group));
		if (group == FIGURES_KILLS && local_kills) {
			if (due || !node->past.kills_counted)
				count_kills(&visit);
		} else if (wanted & BIT(group) & PROBES) {
			probe(&visit, group, lacking);
		} else if (wanted & BIT(group) && ((due && !(fixed & BIT(group))) || lacking)) {
			read_group(&visit, (enum figure_group)group);
		}
	}
	if (visit.look || visit.stirred || visit.watched & ~PROBES)
		node->past.read_in = frame;
	figures_leave_node(&cgroups->figures);
}

static void end_visit(struct cgroups *cgroups, struct node *node, bool local_kills)
{
	if (local_kills) {
		struct visit visit = begin_visit(cgroups, node);

		visit.restarted |= node->past.kills_jumped;
		node->past.kills_jumped = false;
		put(&visit, FIGURES_KILLS, node->past.kills_problem,
		    (uint64_t[FIGURES_MOST]){
			    [OOM_KILLS] = node->past.kills, [OOM_AT_LIMIT] = MISSING });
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
		visit_node(cgroups, walk->nodes.at[i], local_kills);
	for (size_t i = 0; i < walk->nodes.count; i++)
		end_visit(cgroups, walk->nodes.at[i], local_kills);
}
