#include "readers/uring/holder.h"

#include <errno.h>
#include <linux/kcmp.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/taskstat.h"

/* A ring with no inode of its own is numbered by its first holder's PID and these many digits. */
#define FD_DIGITS UINT64_C(10000000)

/* NULL if that process holds nothing. */
static struct holder *holders_find(const struct holders *holders, uint32_t slot)
{
	uint32_t index = map_get(&holders->index_of, slot);

	return index == NONE ? NULL : holders->all.at[index];
}

/* Returns whether the process can still hold anything. */
static bool read_stat(struct holders *holders, struct holder *holder, const struct sample *sample)
{
	const struct root *root = sample->root;
	struct taskstat stat;

	holder->ran_in = sample->store->frame;
	holder->via = holder->pid;
	if (slow_read_path(holders->finder.pool, holder->pid, root_read, root,
			   PATH_OF("proc/%d/stat", holder->pid), &holders->text) ||
	    !taskstat_parse(holders->text.data, &stat))
		return !root->real_proc;
	if (holder->start != stat.column[STAT_START]) {
		holders->unsorted = true;
		holder->inner_pid = 0;
		iothreads_free(&holder->iothreads);
	}
	holder->start = stat.column[STAT_START];
	holder->thread_count = stat.column[STAT_THREADS];
	if (stat.state[0] == 'Z')
		holder->via = fd_dir_live_thread(root, holder->pid);
	free(holder->comm);
	holder->comm = mem_string(stat.comm);
	return stat.state[0] != 'Z' || holder->thread_count > 1;
}

static struct holder *add_holder(struct holders *holders, uint32_t slot)
{
	struct holder *holder = mem_zero(1, sizeof(*holder));

	holder->slot = slot;
	holder->start = INT64_MAX;
	map_put(&holders->index_of, slot, (uint32_t)holders->all.count);
	ARRAY_PUSH(holders->all, holder);
	return holder;
}

/* Where inodes do not tell rings apart, the kernel can still say whether two files are one. */
static uint64_t key_without_inode(const struct holders *holders, const struct root *root,
				  const struct holder *finder, const struct find *find)
{
	for (size_t i = 0; i < holders->all.count; i++) {
		const struct holder *holder = holders->all.at[i];

		for (size_t j = 0; j < holder->holdings.count; j++) {
			const struct holding *holding = &holder->holdings.at[j];

			if ((holder == finder && holding->find.fd == find->fd) ||
			    (root->own_pids && !syscall(SYS_kcmp, holder->via, finder->via,
							KCMP_FILE, holding->find.fd, find->fd)))
				return holding->key;
		}
	}
	return (uint64_t)finder->pid * FD_DIGITS + (uint64_t)find->fd;
}

void holders_note(struct holders *holders, const struct fd_process *process, enum find_kind kind,
		  const struct open_file *file)
{
	const struct root *root = process->sample->root;
	struct holder *holder = holders_find(holders, process->slot);
	struct find find = { .kind = kind };

	if (!finder_identify(&holders->finder, root, process->via, file, &find))
		return;
	if (!holder)
		holder = add_holder(holders, process->slot);
	if (!holder->holdings.count) {
		holder->pid = process->pid;
		if (!read_stat(holders, holder, process->sample))
			return;
	}
	uint64_t key = find.inode ? find.inode : key_without_inode(holders, root, holder, &find);

	for (size_t i = 0; i < holder->holdings.count; i++) {
		struct holding *holding = &holder->holdings.at[i];

		if (holding->key != key || holding->find.kind != kind)
			continue;
		holding->mapped |= find.fd < 0;
		if (holding->find.fd < 0)
			holding->find.fd = find.fd;
		return;
	}
	ARRAY_PUSH(holder->holdings, (struct holding){ find, key, find.fd < 0 });
}

bool holders_recheck(void *context, const struct sample *sample, uint32_t slot)
{
	struct holders *holders = context;
	struct holder *holder = holders_find(holders, slot);

	if (!holder)
		return false;
	size_t before = holder->holdings.count;

	/* A zombie's fd/ is root's, so others are denied the sight of its being empty. */
	if (!read_stat(holders, holder, sample))
		holder->holdings.count = 0;
	/* The list is whole at each read, since the pass may begin again there. */
	for (size_t i = holder->holdings.count; i-- > 0;) {
		struct holding *holding = &holder->holdings.at[i];

		if (holding->find.fd >= 0 &&
		    finder_is_closed(&holders->finder, sample->root, holder->via, &holding->find))
			memmove(holding, holding + 1,
				(--holder->holdings.count - i) * sizeof(*holding));
	}
	return holder->holdings.count < before;
}

void holders_drop_unmapped(void *holders, uint32_t slot)
{
	struct holder *holder = holders_find(holders, slot);
	size_t kept = 0;

	if (!holder)
		return;
	for (size_t i = 0; i < holder->holdings.count; i++) {
		struct holding holding = holder->holdings.at[i];

		if (holding.find.fd < 0 && !holding.mapped)
			continue;
		holding.mapped = false;
		holder->holdings.at[kept++] = holding;
	}
	holder->holdings.count = kept;
}

void holders_forget(void *holders, uint32_t slot)
{
	struct holder *holder = holders_find(holders, slot);

	if (holder)
		holder->holdings.count = 0;
}

uint32_t holder_origin(const struct holder *holder, struct origins *origins)
{
	return origin_claim_process(origins, holder->pid, holder->start, holder->comm);
}

static void free_holder(struct holder *holder)
{
	iothreads_free(&holder->iothreads);
	free(holder->holdings.at);
	free(holder->comm);
	free(holder);
}

static int by_age(const void *left, const void *right)
{
	const struct holder *a = *(struct holder *const *)left, *b = *(struct holder *const *)right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->pid, b->pid);
}

void holders_settle(struct holders *holders)
{
	size_t kept = 0;

	for (size_t i = 0; i < holders->all.count; i++) {
		if (holders->all.at[i]->holdings.count)
			holders->all.at[kept++] = holders->all.at[i];
		else
			free_holder(holders->all.at[i]);
	}
	if (kept == holders->all.count && !holders->unsorted)
		return;
	holders->all.count = kept;
	holders->unsorted = false;
	qsort(holders->all.at, kept, sizeof(*holders->all.at), by_age);
	map_clear(&holders->index_of);
	for (uint32_t i = 0; i < kept; i++)
		map_put(&holders->index_of, holders->all.at[i]->slot, i);
}

void holders_free(struct holders *holders)
{
	for (size_t i = 0; i < holders->all.count; i++)
		free_holder(holders->all.at[i]);
	free(holders->all.at);
	map_free(&holders->index_of);
	buf_free(&holders->text);
}
