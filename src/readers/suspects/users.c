/*
 * The users who are short of tasks. A process can start none once its real user has as many as its
 * own RLIMIT_NPROC, so each process has a limit, and a user has a count.
 */
#include "base/scan.h"
#include "model/roster.h"
#include "readers/suspects/soft_limit.h"
#include "readers/suspects/suspects.h"

static const struct table_spec table = {
	.name = "nproc",
	.title = N_("Task limits"),
	.help = N_("Each user with half as many tasks as one of their processes is limited to"),
	.key = "uid",
	.label = "user",
	.sort = "pct",
	.columns = "uid user tasks limit pct pid",
	.flags = TABLE_NOT_EXPORTED,
	.empty = N_("No rows: no user is near a limit on tasks."),
};

enum { UID, USER };

static const struct field_spec id_fields[] = {
	[UID] = NUMBER("uid", "UID", 6, N_("Real user ID")),
	[USER] = TEXT("user", "USER", 8, N_("That user's name, or the ID if it has none")),
};

enum { TASKS, LIMIT, PID, STORED };

static const struct field_spec count_fields[] = {
	[TASKS] = GAUGE("tasks", "TASKS", UNIT_COUNT,
			N_("The user's processes and threads that can be seen, zombies included")),
	[LIMIT] = GAUGE("limit", "NPROC", UNIT_COUNT, N_("The tightest limit that is set on them")),
	[PID] = REFERENCE("pid", "PID", "task", N_("The oldest process that has this limit")),
	DERIVED("pct", "USED%", UNIT_PCT, "100 * tasks / limit",
		N_("The share of the limit that is in use")),
};

static const struct group_spec groups[] = {
	GROUP("nproc", "id", id_fields, "task/owner"),
	GROUP("nproc", "count", count_fields, "system/tasks"),
};

/* Of one process. */
struct known {
	uint64_t task;     /* its row's ID */
	uint32_t limit;    /* 0 if it has none that the machine's threads come near */
	uint32_t real_uid; /* plus one; 0 until it is read */
};

struct user {
	uint32_t uid;
	uint64_t tasks;
	uint32_t limited; /* the slot of the process with the tightest limit, or NONE */
};

struct users_state {
	ARRAY(struct known) known; /* by slot; empty until some process has a limit worth noting */
	size_t limited;            /* how many had one at the last count, or have been given one */
	bool changed;              /* since that count */
	uint64_t threads;          /* of the machine */
	ARRAY(struct user) users;
	struct map index_of; /* by UID */
	struct roster roster;
};

static struct known *known_of(struct users_state *state, const struct pass *pass, uint32_t task)
{
	while (state->known.count <= task)
		ARRAY_PUSH(state->known, (struct known){ 0 });
	if (state->known.at[task].task != pass->tasks->rows[task].id)
		state->known.at[task] = (struct known){ .task = pass->tasks->rows[task].id };
	return &state->known.at[task];
}

/* The kernel does not hold root to it. */
static uint32_t read_limit(const struct users_state *state, const struct pass *pass, uint32_t task)
{
	uint64_t uid = pass_number(pass, task, IN_UID), limit = MISSING;

	if (uid && uid != MISSING)
		limit = soft_limit_read(pass->sample->root, (pid_t)pass_number(pass, task, IN_PID),
					LIMIT_OF_TASKS, pass->text);
	return limit != MISSING && limit / 2 <= state->threads ? (uint32_t)limit : 0;
}

/* A count rises by new processes and threads, so their limits are read when it matters. */
static void consider(void *context, const struct pass *pass, uint32_t task)
{
	struct users_state *state = context;
	bool has_news = pass_changed(pass, task, IN_THREADS) || pass_changed(pass, task, IN_UID) ||
			pass_changed(pass, task, IN_COMM);

	if (!has_news && !pass_is_due(pass, task))
		return;
	uint32_t limit = read_limit(state, pass, task);

	state->changed = true;
	state->limited += limit != 0;
	if (limit || task < state->known.count)
		*known_of(state, pass, task) =
			(struct known){ pass->tasks->rows[task].id, .limit = limit };
}

static uint64_t real_uid(struct users_state *state, const struct pass *pass, uint32_t task)
{
	struct known *known = known_of(state, pass, task);
	const char *path = PATH_OF("proc/%d/status", (pid_t)pass_number(pass, task, IN_PID));
	uint64_t uid;

	if (!known->real_uid && !root_read(pass->sample->root, path, pass->text) &&
	    scan_labelled(pass->text->data, "\nUid:", &uid, 1) && uid < UINT32_MAX)
		known->real_uid = (uint32_t)uid + 1;
	return known->real_uid ? known->real_uid - 1 : MISSING;
}

/* The effective user costs nothing, and is nearly always the real one. NULL if it is not known. */
static struct user *user_of(struct users_state *state, const struct pass *pass, uint32_t task,
			    bool real)
{
	uint64_t uid = real ? real_uid(state, pass, task) : pass_number(pass, task, IN_UID);

	if (!uid || uid > UINT32_MAX)
		return NULL;
	if (map_get(&state->index_of, uid) == NONE) {
		map_put(&state->index_of, uid, (uint32_t)state->users.count);
		ARRAY_PUSH(state->users, (struct user){ (uint32_t)uid, 0, NONE });
	}
	return &state->users.at[map_get(&state->index_of, uid)];
}

static bool is_tighter(const struct users_state *state, const struct pass *pass, uint32_t task,
		       uint32_t other)
{
	if (other == NONE)
		return true;
	if (state->known.at[task].limit != state->known.at[other].limit)
		return state->known.at[task].limit < state->known.at[other].limit;
	return pass_number(pass, task, IN_START) < pass_number(pass, other, IN_START);
}

/* A limit far below the count was not run into, but set to keep one program from forking. */
static bool is_near(uint64_t tasks, uint64_t limit)
{
	return 2 * tasks >= limit && tasks <= 2 * limit;
}

/* Returns whether any user is near a limit. */
static bool count_tasks(struct users_state *state, const struct pass *pass, bool real)
{
	bool any = false;

	state->users.count = state->limited = 0;
	map_clear(&state->index_of);
	table_for_each(task, pass->tasks) {
		uint64_t threads = pass_number(pass, task, IN_THREADS);
		struct user *user = user_of(state, pass, task, real);

		if (user)
			user->tasks += threads == MISSING ? 1 : threads;
	}
	table_for_each(task, pass->tasks) {
		uint32_t limit = known_of(state, pass, task)->limit;
		struct user *user = limit ? user_of(state, pass, task, real) : NULL;

		state->limited += limit != 0;
		if (user && is_near(user->tasks, limit) &&
		    is_tighter(state, pass, task, user->limited)) {
			user->limited = task;
			any = true;
		}
	}
	return any;
}

/* Someone else may raise the limit of a process that is asleep. */
static void check_limits(struct users_state *state, const struct pass *pass)
{
	for (uint32_t task = 0; task < state->known.count; task++) {
		struct known *known = &state->known.at[task];

		if (!known->limit || known->task != pass->tasks->rows[task].id ||
		    !pass_is_due(pass, task))
			continue;
		uint32_t limit = read_limit(state, pass, task);

		state->changed |= limit != known->limit;
		known->limit = limit;
	}
}

static void put(struct users_state *state, const struct pass *pass, const struct user *user)
{
	uint32_t slot = roster_claim(&state->roster, pass->groups->table, user->uid);
	uint64_t values[STORED] = { [TASKS] = user->tasks,
				    [LIMIT] = state->known.at[user->limited].limit,
				    [PID] = pass_number(pass, user->limited, IN_PID) };
	bool is_effective = pass_number(pass, user->limited, IN_UID) == user->uid;

	group_put(pass->groups, slot, 0, (uint64_t[]){ user->uid, MISSING });
	group_put_text(pass->groups, slot, USER,
		       is_effective ? pass_text(pass, user->limited, IN_USER)
				    : PATH_OF("%u", user->uid));
	if (group_wanted(&pass->groups[1], pass->sample))
		group_put(&pass->groups[1], slot, 0, values);
}

static void sample_users(void *context, const struct pass *pass)
{
	struct users_state *state = context;

	state->threads = pass_system_number(pass, "threads");
	state->changed = pass->tasks->deaths.count;
	pass_each_changed(pass, consider, state);
	if (state->roster.slot_of.count)
		check_limits(state, pass);
	if (state->limited && state->changed && count_tasks(state, pass, false))
		count_tasks(state, pass, true);
	for (size_t i = 0; i < state->users.count; i++)
		if (state->users.at[i].limited != NONE)
			put(state, pass, &state->users.at[i]);
	roster_drop_unclaimed(&state->roster, pass->groups->table);
}

static void release_users(void *context)
{
	struct users_state *state = context;

	free(state->known.at);
	free(state->users.at);
	map_free(&state->index_of);
	roster_free(&state->roster);
}

const struct suspects_part users_part = {
	.table = &table,
	.groups = groups,
	.group_count = COUNT_OF(groups),
	.state_size = sizeof(struct users_state),
	.sample = sample_users,
	.release = release_users,
};
