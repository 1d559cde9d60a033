#include "readers/socket/owners.h"

#include <errno.h>

#include "os/capability.h"
#include "readers/fds/walk.h"
#include "readers/socket/holdings.h"

static const struct sample *sample_of(const struct owners *owners)
{
	return owners->processes.pass->sample;
}

static uint32_t handle_of(const struct owners *owners, const struct holding *holding)
{
	return (uint32_t)(holding - owners->holdings.at);
}

void holdings_set_stage(struct owners *owners, struct holding *holding, enum stage stage)
{
	if (holding->stage == STAGE_FOUND) {
		uint64_t key = descriptor_key(holding->task, holding->fd);

		if (map_get(&owners->by_descriptor, key) == handle_of(owners, holding))
			map_remove(&owners->by_descriptor, key);
		owners->notes.at[holding->task].holdings--;
	}
	owners->counts[holding->stage]--;
	owners->counts[stage]++;
	holding->stage = (uint8_t)stage;
	/* A part that is being closed drops its sockets outside any sample. */
	owners->changed_in = owners->processes.tasks->store->frame;
}

void holdings_set_owner(struct owners *owners, struct holding *holding, uint32_t task, int fd)
{
	holdings_set_stage(owners, holding, STAGE_FOUND);
	holding->task = task;
	holding->fd = fd;
	holding->checked_in = sample_of(owners)->store->frame;
	/* A server that accepts a connection often hands it on a moment later. */
	holding->is_doubted = true;
	owners->notes.at[task].holdings++;
	map_put(&owners->by_descriptor, descriptor_key(task, fd), handle_of(owners, holding));
}

pid_t holdings_thread_of(const struct owners *owners, uint32_t task)
{
	const char *state = processes_text(&owners->processes, task, PROCESS_STATE);
	pid_t pid = (pid_t)processes_number(&owners->processes, task, PROCESS_PID);

	return state && *state == 'Z' ? fd_dir_live_thread(sample_of(owners)->root, pid) : pid;
}

/* Another user's socket is seldom in a process that we may inspect, and all would be searched. */
static bool is_worth_skimming_for(const struct owners *owners, const struct socket_info *socket)
{
	const struct sample *sample = sample_of(owners);

	if (sample->demand->freshness != FRESH_SHOWN || !sample->root->real_proc)
		return true;
	return socket->uid == MISSING || socket->uid == owners->user || owners->sees_all;
}

uint32_t owners_add(struct owners *owners, const struct socket_info *socket, uint32_t absent_in)
{
	if (!socket->inode)
		return NONE;
	uint32_t handle = map_get(&owners->by_inode, socket->inode);

	if (handle != NONE) {
		owners->holdings.at[handle].askers++;
		return handle;
	}
	if (owners->free_handles.count) {
		handle = owners->free_handles.at[--owners->free_handles.count];
	} else {
		handle = (uint32_t)owners->holdings.count;
		ARRAY_PUSH(owners->holdings, (struct holding){ 0 });
		owners->counts[STAGE_FREE]++;
	}
	owners->holdings.at[handle] = (struct holding){ socket->inode, socket->cgroup,
							socket->netns, absent_in, .askers = 1 };
	holdings_set_stage(owners, &owners->holdings.at[handle],
			   is_worth_skimming_for(owners, socket) ? STAGE_WAITING : STAGE_SKIMMED);
	map_put(&owners->by_inode, socket->inode, handle);
	return handle;
}

void owners_drop(struct owners *owners, uint32_t handle)
{
	if (handle == NONE || --owners->holdings.at[handle].askers)
		return;
	holdings_set_stage(owners, &owners->holdings.at[handle], STAGE_FREE);
	map_remove(&owners->by_inode, owners->holdings.at[handle].inode);
	ARRAY_PUSH(owners->free_handles, handle);
}

void owners_insist(struct owners *owners, uint32_t handle)
{
	if (handle == NONE)
		return;
	struct holding *holding = &owners->holdings.at[handle];

	holding->insisted_in = sample_of(owners)->store->frame;
	if (holding->stage == STAGE_SKIMMED)
		holdings_set_stage(owners, holding, STAGE_WAITING);
}

void owners_doubt(struct owners *owners, uint32_t handle)
{
	if (handle != NONE && owners->holdings.at[handle].stage == STAGE_FOUND)
		owners->holdings.at[handle].is_doubted = true;
}

/* Whoever has it now may have had it for long, and been idle. */
static void seek_again(struct owners *owners, struct holding *holding)
{
	holding->absent_in = 0;
	holding->was_missed = false;
	holdings_set_stage(owners, holding, STAGE_WAITING);
}

/* Returns whether the owner of a socket has left. */
static bool note_process(struct owners *owners, uint32_t task, bool has_left)
{
	struct process_note *note = &owners->notes.at[task];

	note->ran_in = sample_of(owners)->store->frame;
	note->is_denied = false;
	if (has_left && note->holdings)
		note->left_in = note->ran_in;
	return note->left_in == note->ran_in;
}

/* In a tree, a link can change although its process has not run. */
static void follow_processes(struct owners *owners)
{
	const struct sample *sample = sample_of(owners);
	const struct table *tasks = owners->processes.tasks;
	bool afresh = owners->followed_in + 1 != sample->store->frame || !sample->root->real_proc;
	size_t count = afresh ? tasks->slot_count : tasks->touched.count;
	bool owner_has_left = false;

	owners->followed_in = sample->store->frame;
	while (owners->notes.count < tasks->slot_count)
		ARRAY_PUSH(owners->notes, (struct process_note){ 0 });
	for (uint32_t i = 0; i < count; i++) {
		uint32_t task = afresh ? i : tasks->touched.at[i];
		const struct row *row = &tasks->rows[task];

		owner_has_left |= note_process(owners, task, afresh || !row->id || row->birth);
	}
	for (size_t i = 0; owner_has_left && i < owners->holdings.count; i++) {
		struct holding *holding = &owners->holdings.at[i];

		if (holding->stage == STAGE_FOUND &&
		    owners->notes.at[holding->task].left_in == owners->followed_in)
			seek_again(owners, holding);
	}
}

/* Without the CPU clocks, a process can run for less than a tick and leave no trace. */
static bool may_have_run(const struct owners *owners, const struct holding *holding)
{
	return owners->notes.at[holding->task].ran_in > holding->checked_in ||
	       !sample_of(owners)->root->own_pids;
}

static bool is_due(const struct owners *owners, const struct holding *holding)
{
	const struct sample *sample = sample_of(owners);

	return holding->is_doubted || sample->demand->freshness == FRESH_EXACT ||
	       fresh_turn(sample->store, handle_of(owners, holding));
}

static void check_descriptor(struct owners *owners, struct holding *holding)
{
	const struct sample *sample = sample_of(owners);
	struct buf *target = &owners->processes.pass->text;
	int problem = fd_dir_target(sample->root, sample_slow_pool(sample),
				    holdings_thread_of(owners, holding->task), holding->fd, target);

	/* A process that hangs closes nothing. */
	if (problem == ETIMEDOUT)
		return;
	holding->checked_in = sample->store->frame;
	if (problem || socket_inode_in(buf_text(target)) != holding->inode)
		seek_again(owners, holding);
}

/* It may have been on its way between two processes, or in one that hung. */
static bool deserves_another_round(const struct owners *owners, const struct holding *holding)
{
	const struct store *store = sample_of(owners)->store;

	if (holding->stage <= STAGE_FOUND)
		return false;
	if (holding->is_doubted)
		return true;
	return holding->stage == STAGE_ABSENT && holding->insisted_in == store->frame &&
	       fresh_common_turn(store);
}

struct review {
	struct owners *owners;
	size_t next;
};

/* A pass of os/slow_pass.h. */
static void review_holdings(void *context)
{
	struct review *review = context;
	struct owners *owners = review->owners;

	for (; review->next < owners->holdings.count; review->next++) {
		struct holding *holding = &owners->holdings.at[review->next];

		if (holding->stage == STAGE_FOUND && is_due(owners, holding) &&
		    may_have_run(owners, holding))
			check_descriptor(owners, holding);
		else if (deserves_another_round(owners, holding))
			holdings_set_stage(owners, holding, STAGE_WAITING);
		holding->is_doubted = false;
	}
}

static void free_holdings(void *state)
{
	struct owners *owners = state;

	processes_forget(&owners->processes);
	free(owners->holdings.at);
	free(owners->free_handles.at);
	free(owners->notes.at);
	free(owners->round.candidates.at);
	map_free(&owners->by_inode);
	map_free(&owners->by_descriptor);
	*owners = (struct owners){ .processes = owners->processes,
				   .user = owners->user,
				   .sees_all = owners->sees_all };
}

void owners_search(struct owners *owners)
{
	const struct sample *sample = sample_of(owners);

	if (!owners->by_inode.count)
		return;
	if (owners->followed_in != sample->store->frame) {
		owners->spent = 0;
		follow_processes(owners);
		slow_pass(sample_slow_pool(sample), review_holdings, &(struct review){ owners, 0 });
	}
	holdings_search(owners);
}

bool owners_have_changed(const struct owners *owners)
{
	return owners->changed_in == sample_of(owners)->store->frame;
}

enum owner_status owners_get(const struct owners *owners, uint32_t handle, uint32_t *task)
{
	enum stage stage = handle == NONE ? STAGE_ABSENT : owners->holdings.at[handle].stage;

	*task = stage == STAGE_FOUND ? owners->holdings.at[handle].task : NONE;
	if (stage == STAGE_FOUND)
		return OWNER_FOUND;
	if (stage == STAGE_DENIED)
		return OWNER_DENIED;
	return stage == STAGE_ABSENT ? OWNER_ABSENT : OWNER_SOUGHT;
}

struct processes *owners_processes(struct owners *owners)
{
	return &owners->processes;
}

static void owners_open(void *state, struct store *store, struct socket_pass *pass)
{
	pass->owners = state;
	pass->owners->user = geteuid();
	pass->owners->sees_all = has_capability(CAP_SYS_PTRACE);
	processes_bind(&pass->owners->processes, store, pass);
}

static void owners_finish(void *state, struct socket_pass *pass)
{
	struct owners *owners = state;

	if (owners->followed_in != pass->sample->store->frame)
		owners_search(owners);
	processes_forget(&owners->processes);
	if (!owners->by_inode.count && owners->holdings.count)
		free_holdings(owners);
}

const struct socket_part owners_part = {
	.state_size = sizeof(struct owners),
	.open = owners_open,
	.finish = owners_finish,
	.release = free_holdings,
};
