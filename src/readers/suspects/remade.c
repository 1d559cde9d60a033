/*
 * systemd and Docker remove a cgroup when its program ends, and make it again for the next run. If
 * the runs are short, samples find neither. But inotify on the cgroup above tells of both.
 */
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/text.h"
#include "model/roster.h"
#include "readers/suspects/suspects.h"

static const struct table_spec table = {
	.name = "remade",
	.title = N_("Remade"),
	.help = N_("Each service or container whose cgroup was made and soon removed, without BPF"),
	.key = "path",
	.label = "name",
	.sort = "runs",
	.columns = "name runs runtime@2 path@1",
	.flags = TABLE_NOT_EXPORTED,
	.empty = N_(
		"No rows: no service or container has ended right after its start, or BPF is on."),
};

enum { PATH, NAME, RUNTIME, RUNS, STORED };

static const struct field_spec fields[] = {
	[PATH] = TEXT("path", "PATH", 24, N_("The path of its cgroup"), .flags = FIELD_INTERVAL),
	[NAME] = TEXT("name", "NAME", 24, N_("The service's or the container's name")),
	[RUNTIME] = TEXT("runtime", "RUNTIME", 7, N_("The runtime, if it is a container")),
	[RUNS] = COUNTER("runs", "RUNS", UNIT_COUNT,
			 N_("How often it has ended before two samples could list it")),
};

static const struct group_spec groups[] = {
	GROUP("remade", "id", fields, "cgroup/id"),
};

#if HAVE_READER_CGROUP
#include "readers/cgroup/mounts.h"
#include "readers/cgroup/runtime.h"

enum { MOST_WATCHES = 256, MOST_JOBS = 64, MOST_READS = 16 };

/* Over twice Docker's longest pause between two runs. */
#define REMEMBERED (150 * NS_PER_SEC)

struct watch {
	int number;
	uint64_t cgroup; /* its row's ID */
};

/* A service or a container. */
struct job {
	char *path, *name;
	const char *runtime; /* NULL for a service */
	uint32_t made_in;    /* a frame; 0 once it has been removed */
	int64_t made_at;
	uint64_t runs;
};

struct remade {
	const struct table *cgroups;
	struct mounts mounts;
	int inotify; /* plus one */
	ARRAY(struct watch) watches;
	ARRAY(struct job) jobs;
	struct roster roster;
};

static const char *text_of(const struct table *cgroups, uint32_t slot, const char *field)
{
	return blob_text(table_blob(cgroups, slot, schema_field(cgroups->def, field)->index));
}

static struct job *find_job(const struct remade *remade, const char *path)
{
	for (size_t i = 0; i < remade->jobs.count; i++)
		if (!strcmp(remade->jobs.at[i].path, path))
			return &remade->jobs.at[i];
	return NULL;
}

static void free_job(const struct job *job)
{
	free(job->path);
	free(job->name);
}

static void forget_job(struct remade *remade, size_t index)
{
	free_job(&remade->jobs.at[index]);
	remade->jobs.at[index] = remade->jobs.at[--remade->jobs.count];
}

static void forget_oldest(struct remade *remade)
{
	size_t oldest = 0;

	for (size_t i = 1; i < remade->jobs.count; i++)
		if (remade->jobs.at[i].made_at < remade->jobs.at[oldest].made_at)
			oldest = i;
	forget_job(remade, oldest);
}

/* The one that is left out runs at each login and logout. */
static bool is_service(const char *path)
{
	return text_ends_with(path, ".service") && !strstr(path, "/user-runtime-dir@");
}

/* NULL if the path is that of no service and no container. */
static struct job *add_job(struct remade *remade, const char *path, struct buf *id)
{
	const char *last = strrchr(path, '/') + 1;
	struct buf name = { 0 };
	enum runtime runtime;
	bool is_container = runtime_recognise(path, &runtime, id) && runtime != RUNTIME_UNKNOWN;

	if (!is_container && !is_service(path))
		return NULL;
	if (is_container && runtime_is_hash(id->data))
		buf_printf(&name, "%s:%.*s", runtime_names[runtime], RUNTIME_SHORT_ID, id->data);
	else
		runtime_unescape(&name, last, strlen(last));
	if (remade->jobs.count == MOST_JOBS)
		forget_oldest(remade);
	ARRAY_PUSH(remade->jobs,
		   (struct job){ mem_string(path), name.data,
				 .runtime = is_container ? runtime_names[runtime] : NULL });
	return &remade->jobs.at[remade->jobs.count - 1];
}

static void note_change(struct remade *remade, const struct pass *pass, const char *path, bool made)
{
	const struct store *store = pass->sample->store;
	struct job *job = find_job(remade, path);

	if (!job && made)
		job = add_job(remade, path, pass->text);
	if (!job)
		return;
	job->runs += !made && job->made_in && store->frame - job->made_in <= 1;
	job->made_in = made ? store->frame : 0;
	if (made)
		job->made_at = store->now.boot;
}

static void note_event(struct remade *remade, const struct pass *pass,
		       const struct inotify_event *event)
{
	struct buf path = { 0 };
	uint32_t slot = NONE;

	for (size_t i = 0; i < remade->watches.count; i++)
		if (remade->watches.at[i].number == event->wd)
			slot = table_find(remade->cgroups, remade->watches.at[i].cgroup);
	if (slot == NONE || !(event->mask & IN_ISDIR) || !event->len)
		return;
	buf_printf(&path, "%s/%s", text_of(remade->cgroups, slot, "path"), event->name);
	note_change(remade, pass, path.data, event->mask & IN_CREATE);
	buf_free(&path);
}

static void read_events(struct remade *remade, const struct pass *pass)
{
	_Alignas(struct inotify_event) char events[4096];
	ssize_t got;

	for (int n = 0;
	     n < MOST_READS && (got = read(remade->inotify - 1, events, sizeof(events))) > 0; n++) {
		for (const char *at = events; at < events + got;) {
			const struct inotify_event *event = (const void *)at;

			note_event(remade, pass, event);
			at += sizeof(*event) + event->len;
		}
	}
}

static void drop_stale_watches(struct remade *remade)
{
	for (size_t i = remade->watches.count; i-- > 0;) {
		if (table_find(remade->cgroups, remade->watches.at[i].cgroup) != NONE)
			continue;
		inotify_rm_watch(remade->inotify - 1, remade->watches.at[i].number);
		remade->watches.at[i] = remade->watches.at[--remade->watches.count];
	}
}

/* systemd and the engines keep each of these hierarchies whole. */
static const struct hierarchy *chosen_hierarchy(const struct mounts *mounts)
{
	static const enum controller wanted[] = { CONTROLLER_V2, CONTROLLER_SYSTEMD,
						  CONTROLLER_PIDS };

	for (size_t i = 0; i < COUNT_OF(wanted); i++)
		if (mounts_index(mounts, wanted[i]) != NONE)
			return &mounts->at[mounts_index(mounts, wanted[i])];
	return NULL;
}

static void watch(struct remade *remade, const struct pass *pass, uint32_t slot, const char *path)
{
	if (!remade->inotify) {
		mounts_find(&remade->mounts, pass->sample->root,
			    pass->sample->demand->list_cgroups);
		remade->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC) + 1;
	}
	const struct hierarchy *hierarchy = chosen_hierarchy(&remade->mounts);
	struct buf full = { 0 };

	drop_stale_watches(remade);
	if (remade->watches.count == MOST_WATCHES || !hierarchy ||
	    !hierarchy_path(hierarchy, path, ".", pass->text))
		return;
	buf_printf(&full, "/proc/self/fd/%d/%s", hierarchy->dir.fd, pass->text->data);
	int number = inotify_add_watch(remade->inotify - 1, full.data, IN_CREATE | IN_DELETE);

	if (number >= 0)
		ARRAY_PUSH(remade->watches,
			   (struct watch){ number, remade->cgroups->rows[slot].id });
	buf_free(&full);
}

/* Kubernetes gives each run a new name, so its many slices would tell nothing. */
static bool holds_jobs(const char *path)
{
	return (text_ends_with(path, ".slice") && !strstr(path, "/kubepods")) ||
	       text_ends_with(path, "/docker") || text_ends_with(path, "/libpod_parent");
}

static void note_new_cgroup(struct remade *remade, const struct pass *pass, uint32_t slot)
{
	const char *path = text_of(remade->cgroups, slot, "path");
	const char *name = text_of(remade->cgroups, slot, "name");
	struct job *job = path && name ? find_job(remade, path) : NULL;

	if (path && holds_jobs(path))
		watch(remade, pass, slot, path);
	/* A sample has caught it, and so has asked its engine. */
	if (job) {
		free(job->name);
		job->name = mem_string(name);
	}
}

static void put_jobs(struct remade *remade, const struct pass *pass)
{
	int64_t now = pass->sample->store->now.boot;
	struct table *rows = pass->groups->table;

	for (size_t i = remade->jobs.count; i-- > 0;)
		if (now - remade->jobs.at[i].made_at > REMEMBERED)
			forget_job(remade, i);
	for (size_t i = 0; i < remade->jobs.count; i++) {
		const struct job *job = &remade->jobs.at[i];

		if (!job->runs)
			continue;
		uint32_t slot = roster_claim(&remade->roster, rows, map_text_key(job->path));

		/* Its counter starts with it, so its first run is a gain. */
		if (rows->rows[slot].birth == BORN_UNSEEN)
			rows->rows[slot].birth = BORN_FROM_ZERO;
		group_put(pass->groups, slot, now, (uint64_t[STORED]){ [RUNS] = job->runs });
		group_put_text(pass->groups, slot, PATH, job->path);
		group_put_text(pass->groups, slot, NAME, job->name);
		group_put_text(pass->groups, slot, RUNTIME, job->runtime);
	}
	roster_drop_unclaimed(&remade->roster, rows);
}

static void sample_remade(void *state, const struct pass *pass)
{
	struct remade *remade = state;
	const struct table *cgroups = store_table(pass->sample->store, "cgroup");
	bool all = !remade->cgroups;

	if (!cgroups || !pass->sample->root->real_proc || pass_has_exited(pass))
		return;
	remade->cgroups = cgroups;
	if (remade->inotify)
		read_events(remade, pass);
	for (uint32_t i = 0; i < (all ? cgroups->slot_count : cgroups->touched.count); i++) {
		uint32_t slot = all ? i : cgroups->touched.at[i];

		if (cgroups->rows[slot].id && (all || cgroups->rows[slot].birth != BORN_EARLIER))
			note_new_cgroup(remade, pass, slot);
	}
	put_jobs(remade, pass);
}

static void release_remade(void *state)
{
	struct remade *remade = state;

	for (size_t i = 0; i < remade->jobs.count; i++)
		free_job(&remade->jobs.at[i]);
	if (remade->inotify)
		close(remade->inotify - 1);
	free(remade->jobs.at);
	free(remade->watches.at);
	mounts_free(&remade->mounts);
	roster_free(&remade->roster);
}
#endif

const struct suspects_part remade_part = {
	.table = &table,
	.groups = groups,
	.group_count = COUNT_OF(groups),
#if HAVE_READER_CGROUP
	.state_size = sizeof(struct remade),
	.sample = sample_remade,
	.release = release_remade,
#endif
};
