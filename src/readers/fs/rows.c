/* The `fs` table. */
#include <errno.h>
#include <string.h>

#include "readers/fs/fs.h"

static const struct table_spec fs_table = {
	.name = "fs",
	.title = N_("Filesystems"),
	.help = N_(
		"Each filesystem of the machine and its containers, however often it is mounted"),
	.key = "mount",
	.label = "mount",
	.sort = "used.pct",
	.columns =
		"mount type@4 size used@3 available used.pct used.pct:history@7 inodes.pct@1 "
		"fill.rate@5 full.in@1 hung@2 deleted@3 readonly@3 disk@6 writer@9 writer.file@9 "
		"device@10",
	.opens = "disk",
	.pane = 6,
	.flags = TABLE_RECORDED_WHOLE,
};

enum { MOUNT, DEVICE, TYPE, DISK, CONTAINER, READONLY, ID_STORED };

static const struct field_spec id_fields[] = {
	[MOUNT] = TEXT("mount", "MOUNT", 18,
		       N_("Where it is mounted; CONTAINER:PATH if only a container has it")),
	[DEVICE] = TEXT("device", "DEVICE", 14, N_("What is mounted, such as /dev/sda1")),
	[TYPE] = TEXT("type", "TYPE", 8, N_("The type of filesystem, such as ext4")),
	[DISK] = TEXT("disk", "DISK", 7, N_("The block device that it is on"), .target = "disk"),
	[CONTAINER] = TEXT("container", "CONTAINER", 12, N_("The container whose own it is")),
	[READONLY] = NUMBER("readonly", "RO", 2, N_("1 if none of its mounts can be written to")),
};

enum { SIZE, USED, AVAILABLE, INODES, INODES_USED, SPACE_STORED };

static const struct field_spec space_fields[] = {
	[SIZE] = GAUGE("size", "SIZE", UNIT_BYTES, N_("Its size, with what is reserved for root")),
	[USED] = GAUGE("used", "USED", UNIT_BYTES, N_("Space in use")),
	[AVAILABLE] = GAUGE("available", "AVAIL", UNIT_BYTES, N_("Space that any user can take")),
	[INODES] = GAUGE("inodes", "INODES", UNIT_COUNT,
			 N_("The most files that it can have; missing if it has no such limit")),
	[INODES_USED] = GAUGE("inodes.used", "IUSED", UNIT_COUNT, N_("Inodes in use")),
	DERIVED("used.pct", "USE%", UNIT_PCT, "100 * used / (used + available)",
		N_("Space in use, as a share of that and the available space; df rounds it up")),
	DERIVED("full.pct", "FULL%", UNIT_PCT, "100 * used / ((used + available) * (1 - readonly))",
		N_("The same, but missing if it is read-only, as an image is"),
		.flags = FIELD_NOT_EXPORTED),
	DERIVED("inodes.pct", "IUSE%", UNIT_PCT, "100 * inodes.used / inodes",
		N_("Share of its inodes that are in use")),
};

enum { FILL_RATE, FILL_TIME, FULL_IN, TREND_STORED };

static const struct field_spec trend_fields[] = {
	[FILL_RATE] = GAUGE("fill.rate", "FILL/s", UNIT_BYTES,
			    N_("Bytes a second by which it grows; 0 unless that is steady"),
			    .flags = FIELD_INTERVAL),
	[FILL_TIME] =
		GAUGE("fill.time", "STEADY", UNIT_NS,
		      N_("The time over which that growth was measured"), .flags = FIELD_INTERVAL),
	[FULL_IN] = GAUGE("full.in", "FULL-IN", UNIT_NS,
			  N_("Time until it is full at that rate; missing unless it grows"),
			  .flags = FIELD_INTERVAL),
};

enum { HUNG, PROBLEM, WAITERS, WAITER, HEALTH_STORED };

static const struct field_spec health_fields[] = {
	[HUNG] = GAUGE("hung", "HUNG", UNIT_NS,
		       N_("For how long it has given no answer, or only the error of a dead mount"),
		       .flags = FIELD_ALARM),
	[PROBLEM] = TEXT("problem", "PROBLEM", 20, N_("That error"), .flags = FIELD_PROSE),
	[WAITERS] = GAUGE("waiters", "STUCK", UNIT_COUNT,
			  N_("Processes that are seen to wait for it while it hangs")),
	[WAITER] = NUMBER("waiter", "WAITER", 7, N_("The lowest PID among them"),
			  .flags = FIELD_NOT_EXPORTED),
};

static const struct group_spec groups[] = {
	[FS_ID] = GROUP("fs", "id", id_fields, NULL),
	[FS_SPACE] = GROUP("fs", "space", space_fields, NULL),
	[FS_TREND] = GROUP("fs", "trend", trend_fields, NULL),
	[FS_HEALTH] = GROUP("fs", "health", health_fields, NULL),
};

void fs_rows_declare(struct schema *schema)
{
	schema_add_table(schema, &fs_table);
	for (size_t i = 0; i < COUNT_OF(groups); i++) {
		struct group_spec spec = groups[i];

		/* That group has the process through which a container's mounts are seen. */
		if (i == FS_ID && schema_table(schema, "container"))
			spec.needs = "container/net";
		schema_add_group(schema, fs_reader.name, &spec);
	}
	schema_add_group(schema, fs_reader.name, &files_group);
	schema_add_group(schema, fs_reader.name, &errors_group);
}

void fs_rows_bind(struct filesystems *state, struct store *store)
{
	for (size_t i = 0; i < COUNT_OF(groups); i++)
		state->groups[i] = group_of(store, &groups[i]);
	state->groups[FS_FILES] = group_of(store, &files_group);
	state->groups[FS_ERRORS] = group_of(store, &errors_group);
}

static void put_id(const struct group_ref *group, const struct filesystem *fs)
{
	group_put(group, fs->slot, 0, (uint64_t[ID_STORED]){ [READONLY] = fs->mount.readonly });
	group_put_text(group, fs->slot, MOUNT, fs->name);
	group_put_text(group, fs->slot, DEVICE, fs->mount.source);
	group_put_text(group, fs->slot, TYPE, fs->mount.type);
	group_put_text(group, fs->slot, DISK, *fs->disk ? fs->disk : NULL);
	group_put_text(group, fs->slot, CONTAINER, fs->container);
}

/* Why it has no figures, as an errno value; or 0. */
static int lack_of(const struct filesystem *fs)
{
	if (fs->hung || !fs->answered)
		return ETIMEDOUT;
	if (fs->space.problem)
		return fs->space.problem;
	return fs->space.blocks ? 0 : EOPNOTSUPP;
}

static void put_space(const struct group_ref *group, const struct filesystem *fs)
{
	const struct space *space = &fs->space;
	bool has_inodes =
		space->inodes && space->inodes < MISSING && space->free_inodes <= space->inodes;
	uint64_t values[SPACE_STORED] = {
		[SIZE] = space->blocks * space->block_size,
		[USED] = (space->blocks - space->free) * space->block_size,
		[AVAILABLE] = space->available * space->block_size,
		[INODES] = has_inodes ? space->inodes : MISSING,
		[INODES_USED] = has_inodes ? space->inodes - space->free_inodes : MISSING,
	};

	if (lack_of(fs))
		group_fail(group, fs->slot, lack_of(fs));
	else
		group_put(group, fs->slot, fs->read_at, values);
}

static void put_trend(const struct group_ref *group, const struct filesystem *fs)
{
	const struct trend *trend = &fs->trend;
	uint64_t values[TREND_STORED] = {
		[FILL_RATE] = trend->known ? (uint64_t)MIN(trend->rate, 1e18) : MISSING,
		[FILL_TIME] = trend->rate > 0 ? (uint64_t)trend->lasted : MISSING,
		[FULL_IN] = space_time_left(fs),
	};

	if (lack_of(fs))
		group_fail(group, fs->slot, lack_of(fs));
	else
		group_put(group, fs->slot, fs->read_at, values);
}

static const char *problem_text(int problem)
{
	if (problem == ENOTCONN || problem == ECONNABORTED)
		return N_("its daemon has ended");
	if (problem == ESTALE)
		return N_("its server no longer exports it");
	return problem == EIO ? N_("it gives I/O errors") : N_("its server cannot be reached");
}

static void put_health(const struct group_ref *group, const struct filesystem *fs)
{
	int problem = fs->space.problem;
	uint64_t values[HEALTH_STORED] = {
		[HUNG] = fs->hung || fs->answered ? (uint64_t)fs->hung : MISSING,
		[WAITERS] = fs->hung ? fs->waiters.count : MISSING,
		[WAITER] = fs->hung ? fs->waiters.lowest : MISSING,
	};

	if (problem && !fs->hung) {
		group_fail(group, fs->slot, problem);
		return;
	}
	group_put(group, fs->slot, fs->read_at, values);
	group_put_text(group, fs->slot, PROBLEM,
		       space_is_dead(problem) ? problem_text(problem) : NULL);
}

/* As in df, one without a size has no row. But a FUSE mount has, since it may yet hang. */
static bool deserves_row(const struct filesystem *fs)
{
	if (fs->hung)
		return true;
	if (fs->twin || fs->space.problem == ENOENT)
		return false;
	if (!strcmp(fs->mount.type, "overlay"))
		return fs->space.blocks;
	return fs->space.blocks || lack_of(fs) != EOPNOTSUPP || fs->mount.risk == RISK_UNKILLABLE;
}

void fs_rows_drop(const struct filesystems *state, struct filesystem *fs)
{
	if (fs->slot != NONE)
		table_remove(state->groups[FS_ID].table, fs->slot);
	fs->slot = NONE;
}

static void update_row(const struct filesystems *state, struct filesystem *fs, uint32_t wanted)
{
	static void (*const put[])(const struct group_ref *, const struct filesystem *) = {
		[FS_ID] = put_id,
		[FS_SPACE] = put_space,
		[FS_TREND] = put_trend,
		[FS_HEALTH] = put_health,
	};
	struct table *table = state->groups[FS_ID].table;

	if (fs->slot == NONE)
		fs->slot = row_add(table, BORN_UNSEEN);
	for (size_t i = 0; i < COUNT_OF(put); i++) {
		const struct group_ref *group = &state->groups[i];
		bool changed = i == FS_ID ? fs->relisted : fs->news;

		if (wanted >> i & 1 &&
		    (changed || table_status(table, fs->slot, group->index) == STATUS_UNASKED))
			put[i](group, fs);
	}
}

void fs_rows_update(struct filesystems *state)
{
	const struct table_def *table = state->groups[FS_ID].table->def;
	uint32_t wanted = groups_among(state->groups, FS_GROUPS,
				       demand_groups(&state->sample->demand->tables[table->index]));

	for (size_t i = 0; i < state->all.count; i++) {
		struct filesystem *fs = state->all.at[i];

		if (deserves_row(fs))
			update_row(state, fs, wanted);
		else
			fs_rows_drop(state, fs);
		fs->news = fs->relisted = false;
	}
}
