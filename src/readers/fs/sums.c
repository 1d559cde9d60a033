#include "readers/fs/sums.h"

#include <string.h>

#include "readers/fds/fd_dir.h"

enum {
	DELETED,
	UNSEARCHED,
	HOLDER,
	HOLDER_SIZE,
	HOLDER_FILES,
	WRITER,
	WRITER_FILE,
	WRITER_SIZE,
	WRITER_RATE,
	LOOP,
	LOOP_SIZE,
	CREATOR,
	CREATOR_FILES,
	STORED
};

static const struct field_spec fields[] = {
	[DELETED] =
		GAUGE("deleted", "DELETED", UNIT_BYTES,
		      N_("Space in deleted files that the searched processes have open or mapped"),
		      .flags = FIELD_NOT_EXPORTED),
	[UNSEARCHED] = GAUGE("unsearched", "UNSEARCHED", UNIT_COUNT,
			     N_("Processes that could not be searched for open files"),
			     .flags = FIELD_NOT_EXPORTED),
	[HOLDER] = NUMBER("holder", "HOLDER", 7, N_("The PID that holds the largest of them"),
			  .flags = FIELD_NOT_EXPORTED),
	[HOLDER_SIZE] = GAUGE("holder.size", "HELD", UNIT_BYTES,
			      N_("Space in all the deleted files that it holds there"),
			      .flags = FIELD_NOT_EXPORTED),
	[HOLDER_FILES] = GAUGE("holder.files", "HFILES", UNIT_COUNT, N_("How many those are"),
			       .flags = FIELD_NOT_EXPORTED),
	[WRITER] = NUMBER("writer", "WRITER", 7,
			  N_("The PID whose file grows fastest, or else writes to the largest"),
			  .flags = FIELD_NOT_EXPORTED),
	[WRITER_FILE] =
		TEXT("writer.file", "FILE", 20, N_("That file's path, as its writer sees it"),
		     .flags = FIELD_NOT_EXPORTED),
	[WRITER_SIZE] = GAUGE("writer.size", "FSIZE", UNIT_BYTES,
			      N_("Space that the file takes up"), .flags = FIELD_NOT_EXPORTED),
	[WRITER_RATE] = GAUGE("writer.rate", "GROWS/s", UNIT_BYTES,
			      N_("Bytes a second by which the file grows"),
			      .flags = FIELD_NOT_EXPORTED | FIELD_INTERVAL),
	[LOOP] = TEXT("loop", "LOOP", 7,
		      N_("The largest loop device that holds a deleted file there"),
		      .flags = FIELD_NOT_EXPORTED),
	[LOOP_SIZE] = GAUGE("loop.size", "LSIZE", UNIT_BYTES,
			    N_("The size of all such devices; their files take at most that"),
			    .flags = FIELD_NOT_EXPORTED),
	[CREATOR] = NUMBER("creator", "CREATOR", 7,
			   N_("The PID that has made most of the files since inodes became short"),
			   .flags = FIELD_NOT_EXPORTED),
	[CREATOR_FILES] = GAUGE("creator.files", "MADE", UNIT_COUNT,
				N_("Files that it was seen to make, less those that it removed"),
				.flags = FIELD_NOT_EXPORTED),
};

const struct group_spec files_group = GROUP("fs", "files", fields, NULL);

/* What the files of one filesystem come to. */
struct sum {
	uint64_t deleted, held, held_files;
	uint64_t unmeasured; /* processes that have mapped a deleted file of unknown size */
	pid_t last_unmeasured;
	uint64_t loop_bytes;
	const struct loop *largest_loop;
	const struct held *largest_deleted, *largest, *fastest;
};

static uint32_t position_of(struct filesystems *state, const struct measured *file)
{
	return list_position_of(state, file->via, file->facts.device, file->facts.mount);
}

static uint64_t key_of(const struct file_facts *facts)
{
	return map_bytes_key((uint64_t[]){ facts->device, facts->inode }, 2 * sizeof(uint64_t));
}

/* A file counts once, however many descriptors lead to it. */
static bool is_new(struct map *counted, const struct file_facts *facts)
{
	uint64_t key = key_of(facts);
	bool known = map_get(counted, key) != NONE;

	map_put(counted, key, 0);
	return !known;
}

static bool is_larger(const struct held *held, const struct held *than)
{
	return !than || held->file.facts.bytes > than->file.facts.bytes;
}

/* A shell that waits for its command has the command's output open too, but has not run. */
static bool is_faster(const struct held *held, const struct held *than)
{
	if (!than || held->rate != than->rate)
		return held->rate > (than ? than->rate : 0);
	return held->ran;
}

static void add_writer(struct sum *sum, const struct held *held)
{
	if (is_larger(held, sum->largest))
		sum->largest = held;
	if (is_faster(held, sum->fastest))
		sum->fastest = held;
}

static void add_deleted(struct sum *sum, const struct held *held, struct map *counted)
{
	if (is_new(counted, &held->file.facts))
		sum->deleted += held->file.facts.bytes;
	if (is_larger(held, sum->largest_deleted))
		sum->largest_deleted = held;
}

/* A process's mappings come together, and after all descriptors. */
static void add_unmeasured(struct sum *sum, const struct held *held, const struct map *counted)
{
	if (map_get(counted, key_of(&held->file.facts)) != NONE)
		return;
	sum->unmeasured += held->file.pid != sum->last_unmeasured;
	sum->last_unmeasured = held->file.pid;
}

static void add_up(struct filesystems *state, const struct held_list *list, struct map *counted,
		   struct sum *sums)
{
	for (size_t i = 0; i < list->all.count; i++) {
		const struct held *held = &list->all.at[i];
		const struct file_facts *facts = &held->file.facts;
		uint32_t at =
			facts->writable || facts->deleted ? position_of(state, &held->file) : NONE;

		if (at == NONE)
			continue;
		if (facts->writable && facts->bytes)
			add_writer(&sums[at], held);
		if (facts->bytes == MISSING)
			add_unmeasured(&sums[at], held, counted);
		else if (facts->deleted)
			add_deleted(&sums[at], held, counted);
	}
}

static void add_up_loops(struct filesystems *state, const struct loop_list *loops,
			 struct map *counted, struct sum *sums)
{
	for (size_t i = 0; i < loops->all.count; i++) {
		const struct loop *loop = &loops->all.at[i];
		uint32_t at = list_position_of(state, 0, loop->facts.device, 0);

		if (at == NONE || !is_new(counted, &loop->facts))
			continue;
		sums[at].loop_bytes += loop->facts.bytes;
		if (!sums[at].largest_loop ||
		    loop->facts.bytes > sums[at].largest_loop->facts.bytes)
			sums[at].largest_loop = loop;
	}
}

static void add_up_holders(struct filesystems *state, const struct held_list *list,
			   struct sum *sums)
{
	struct map counted = { 0 };

	for (size_t i = 0; i < list->all.count; i++) {
		const struct measured *file = &list->all.at[i].file;
		bool counts = file->facts.deleted && file->facts.bytes != MISSING;
		uint32_t at = counts ? position_of(state, file) : NONE;
		const struct held *largest = at == NONE ? NULL : sums[at].largest_deleted;

		if (largest && largest->file.pid == file->pid && is_new(&counted, &file->facts)) {
			sums[at].held += file->facts.bytes;
			sums[at].held_files++;
		}
	}
	map_free(&counted);
}

/* A log that gains a line is not what fills it. */
static const struct held *main_writer(const struct filesystem *fs, const struct sum *sum)
{
	bool matters =
		sum->fastest && fs->trend.rate > 0 && sum->fastest->rate >= fs->trend.rate / 10;

	return matters ? sum->fastest : sum->largest;
}

static void put_sum(const struct filesystems *state, const struct filesystem *fs,
		    const struct sum *sum, uint64_t unsearched)
{
	const struct group_ref *group = &state->groups[FS_FILES];
	const struct held *writer = main_writer(fs, sum);
	struct creator creator = creators_main(fs->creators);
	struct buf path = { 0 };
	uint64_t values[STORED];

	values_clear(values, STORED);
	values[UNSEARCHED] = unsearched == MISSING ? MISSING : unsearched + sum->unmeasured;
	/* To have found none in some of the processes is not to know that there are none. */
	if (sum->deleted || (!values[UNSEARCHED] && !sum->largest_loop))
		values[DELETED] = sum->deleted;
	if (sum->largest_deleted) {
		values[HOLDER] = (uint64_t)sum->largest_deleted->file.pid;
		values[HOLDER_SIZE] = sum->held;
		values[HOLDER_FILES] = sum->held_files;
	}
	if (sum->largest_loop)
		values[LOOP_SIZE] = sum->loop_bytes;
	if (creator.pid) {
		values[CREATOR] = (uint64_t)creator.pid;
		values[CREATOR_FILES] = (uint64_t)creator.files;
	}
	if (writer) {
		values[WRITER] = (uint64_t)writer->file.pid;
		values[WRITER_SIZE] = writer->file.facts.bytes;
		values[WRITER_RATE] =
			writer->rate < 0 ? MISSING : (uint64_t)MIN(writer->rate, 1e18);
		fd_dir_target(state->sample->root, sample_slow_pool(state->sample),
			      writer->file.via, writer->file.fd, &path);
	}
	group_put(group, fs->slot, sample_time(state->sample), values);
	group_put_text(group, fs->slot, WRITER_FILE,
		       path.len > strlen(TREE_NO_PATH) ? path.data : NULL);
	group_put_text(group, fs->slot, LOOP,
		       sum->largest_loop ? PATH_OF("loop%ju", (uintmax_t)sum->largest_loop->number)
					 : NULL);
	buf_free(&path);
}

void sums_put(struct filesystems *state, const struct held_list *held,
	      const struct loop_list *loops, uint64_t unsearched)
{
	struct sum *sums = mem_zero(state->all.count + 1, sizeof(*sums));
	struct map counted = { 0 };

	add_up(state, held, &counted, sums);
	add_up_loops(state, loops, &counted, sums);
	map_free(&counted);
	add_up_holders(state, held, sums);
	for (size_t i = 0; i < state->all.count; i++)
		if (state->all.at[i]->slot != NONE)
			put_sum(state, state->all.at[i], &sums[i], unsearched);
	free(sums);
}
