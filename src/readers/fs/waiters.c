/*
 * Who is stuck on a mount that hangs. A thread's wchan says that it waits for some filesystem, and
 * the descriptor or path that it gave to its system call says for which.
 */
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/scan.h"
#include "model/freshness.h"
#include "os/clock.h"
#include "os/taskstat.h"
#include "readers/fds/fd_dir.h"
#include "readers/fs/fs.h"

/* A search reads a file for every thread, so it rests for this many times as long as it took. */
enum { REST = 50 };
/* An argument below this is no address. */
enum { LOWEST_ADDRESS = 1 << 16 };

/* Where the clients of each type of filesystem wait. */
static const struct client {
	const char *wchan, *type; /* how each begins */
} clients[] = {
	{ "request_wait_answer", "fuse" },
	{ "fuse_", "fuse" },
	{ "__fuse_", "fuse" },
	{ "rpc_wait", "nfs" },
	{ "nfs", "nfs" },
	{ "wait_for_response", "cifs" },
	{ "cifs_", "cifs" },
	{ "smb2_", "cifs" },
	{ "ceph_", "ceph" },
	{ "p9_", "9p" },
};

struct stuck {
	pid_t pid;
	uint64_t device;
};

struct search {
	struct root root;
	bool has_root;
	ARRAY(struct stuck) found; /* once for each process and device */
	int64_t took;

	/* While it runs. */
	pid_t pid;
	struct buf text, path;
	struct mount_list mounts; /* as that process sees them; read when they are needed */
};

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static const struct client *client_at(const char *wchan)
{
	for (size_t i = 0; i < COUNT_OF(clients); i++)
		if (starts_with(wchan, clients[i].wchan))
			return &clients[i];
	return NULL;
}

static bool read_string(const struct search *search, uint64_t address, char out[PATH_MAX])
{
	int fd = root_open_file(&search->root, PATH_OF("proc/%d/mem", search->pid), O_RDONLY);
	ssize_t len = fd < 0 ? -1 : pread(fd, out, PATH_MAX - 1, (off_t)address);

	if (fd >= 0)
		close(fd);
	out[MAX(len, 0)] = '\0';
	return len > 0;
}

/*
 * Sets `path` to what a call is about. The numbers of calls differ between machines, so it goes by
 * the arguments: a descriptor, a path, or a directory and then a path.
 */
static void find_path(struct search *search, const char *thread)
{
	const struct root *root = &search->root;
	char name[PATH_MAX] = "";

	buf_truncate(&search->path, 0);
	root_read(root, PATH_OF("%s/syscall", thread), &search->text);
	char *cursor = search->text.data;

	/* "NUMBER 0xFIRST 0xSECOND ...", where the number is -1 outside a call. */
	if (!scan_uint(&cursor, &(uint64_t){ 0 }))
		return;
	uint64_t first = strtoull(cursor, &cursor, 16), second = strtoull(cursor, NULL, 16);

	if (first < LOWEST_ADDRESS) {
		fd_dir_target(root, NULL, search->pid, (int)first, &search->path);
		return;
	}
	if (!read_string(search, (int)first == AT_FDCWD ? second : first, name))
		return;
	if (*name != '/' && !root_read_link(root, PATH_OF("%s/cwd", thread), &search->path) &&
	    search->path.len > 1)
		buf_putc(&search->path, '/');
	buf_puts(&search->path, name);
}

/* The device of the one filesystem of that type, or 0. */
static uint64_t only_one_of(const struct mount_list *mounts, const char *type)
{
	uint64_t device = 0;

	for (size_t i = 0; i < mounts->all.count; i++) {
		const struct mount *mount = &mounts->all.at[i];

		if (!starts_with(mount->type, type))
			continue;
		if (device && device != mount->device)
			return 0;
		device = mount->device;
	}
	return device;
}

static uint64_t device_waited_for(struct search *search, const char *thread,
				  const struct client *client)
{
	if (!search->mounts.all.count &&
	    !root_read(&search->root, PATH_OF("%s/mountinfo", thread), &search->text))
		mountinfo_parse(&search->mounts, search->text.data);
	find_path(search, thread);
	const struct mount *mount =
		search->path.len ? mountinfo_at(&search->mounts, search->path.data) : NULL;

	/* Its path may lead through a link, or its call may not be read. */
	if (client && (!mount || !starts_with(mount->type, client->type)))
		return only_one_of(&search->mounts, client->type);
	return mount ? mount->device : 0;
}

static void add(struct search *search, uint64_t device)
{
	for (size_t i = search->found.count; i && search->found.at[i - 1].pid == search->pid; i--)
		if (search->found.at[i - 1].device == device)
			return;
	ARRAY_PUSH(search->found, (struct stuck){ search->pid, device });
}

static void visit_thread(void *context, const char *name)
{
	struct search *search = context;
	const char *thread = PATH_OF("proc/%d/task/%s", search->pid, name);
	struct taskstat stat;

	if (root_read(&search->root, PATH_OF("%s/wchan", thread), &search->text))
		return;
	const struct client *client = client_at(search->text.data);

	/* Others queue behind the first, for a lock or a page, in state D. */
	if (root_read(&search->root, PATH_OF("%s/stat", thread), &search->text) ||
	    !taskstat_parse(search->text.data, &stat) || (!client && stat.state[0] != 'D'))
		return;
	if (taskstat_is_kernel(&stat) == 1 || !strcmp(stat.comm, ASK_PROCESS_NAME))
		return;
	uint64_t device = device_waited_for(search, thread, client);

	if (device)
		add(search, device);
}

static void visit_process(void *context, const char *name)
{
	struct search *search = context;
	uint64_t pid;

	if (!scan_is_uint(name, &pid) || (search->root.own_pids && pid == (uint64_t)getpid()))
		return;
	search->pid = (pid_t)pid;
	root_list(&search->root, PATH_OF("proc/%s/task", name), visit_thread, search);
	mountinfo_free(&search->mounts);
}

static void work(void *data)
{
	struct search *search = data;
	int64_t began = clock_thread();

	root_list(&search->root, "proc", visit_process, search);
	search->took = clock_thread() - began;
}

static void release(void *data)
{
	struct search *search = data;

	if (search->has_root)
		root_close(&search->root);
	free(search->found.at);
	buf_free(&search->text);
	buf_free(&search->path);
	*search = (struct search){ 0 };
}

static const struct slow_kind search_kind = { N_("processes that wait for a mount"),
					      sizeof(struct search), work, release };

static void set_all(const struct filesystems *state, uint64_t count)
{
	for (size_t i = 0; i < state->all.count; i++)
		state->all.at[i]->waiters = (struct waiters){ count, MISSING };
}

static bool take(struct filesystems *state)
{
	if (slow_take(state->waiter_search) != SLOW_DONE)
		return false;
	const struct search *search = slow_data(state->waiter_search);

	set_all(state, 0);
	for (size_t i = 0; i < search->found.count; i++) {
		struct filesystem *fs = list_find(state, search->found.at[i].device);

		if (!fs)
			continue;
		fs->waiters.count++;
		fs->waiters.lowest = MIN(fs->waiters.lowest, (uint64_t)search->found.at[i].pid);
	}
	state->waiters_at = clock_boot();
	state->waiters_due = state->waiters_at + MIN(search->took * REST, FRESH_LIMIT / 2);
	return true;
}

static bool any_is_silent(const struct filesystems *state)
{
	for (size_t i = 0; i < state->all.count; i++)
		if (state->all.at[i]->hung && state->all.at[i]->out)
			return true;
	return false;
}

void waiters_update(struct filesystems *state)
{
	if (!state->sample->root->real_proc)
		return;
	if (!any_is_silent(state)) {
		set_all(state, MISSING);
		slow_free(state->waiter_search);
		state->waiter_search = NULL;
		state->waiters_due = 0;
		return;
	}
	if (!state->waiter_search)
		state->waiter_search = slow_new(state->pool, &search_kind, 0, NULL);
	if (take(state) || clock_boot() < state->waiters_due)
		return;
	struct search *search = slow_prepare(state->waiter_search);

	if (search) {
		release(search);
		search->has_root = true;
		if (root_copy(&search->root, state->sample->root))
			slow_start(state->waiter_search);
		slow_wait(state->pool);
	}
	if (!take(state) && clock_boot() - state->waiters_at > FRESH_LIMIT)
		set_all(state, MISSING);
}
