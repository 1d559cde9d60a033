#include <errno.h>

#include "readers/task/task.h"

/* So many are read before any is stored, which bounds the memory that they take. */
enum { BATCH = 1024 };

struct locked_read {
	struct slow_read *slow;
	const struct locked_file *file;
	const struct group_ref *group;
	uint64_t row;
	pid_t pid;
};

void locked_put_text(const struct group_ref *group, uint32_t slot, char *text)
{
	group_put(group, slot, 0, NULL);
	group_put_text(group, slot, 0, text);
}

void locked_start(struct locked_reads *reads, const struct sample *sample,
		  const struct locked_file *file, const struct group_ref *group, uint32_t slot)
{
	pid_t pid = (pid_t)row_key_number(group->table, slot);
	struct locked_read read = { NULL, file, group, group->table->rows[slot].id, pid };

	if (reads->out.count - reads->late == BATCH)
		locked_finish(reads, sample);
	/* From now on the row is known to want it. */
	if (task_status(group, slot) == STATUS_UNASKED)
		group_fail(group, slot, ETIMEDOUT);
	for (size_t i = 0; i < reads->late; i++)
		if (reads->out.at[i].row == read.row && reads->out.at[i].file == file)
			return;
	read.slow = slow_file_new(sample_slow_pool(sample), file->what, pid);
	ARRAY_PUSH(reads->out, read);
}

static void take(const struct locked_read *read, uint32_t slot)
{
	enum slow_result result = slow_take(read->slow);
	const struct slow_file *answer = result == SLOW_DONE ? slow_file_answer(read->slow) : NULL;

	if (answer && !answer->problem)
		read->file->put(read->group, slot, answer->text);
	else if (answer) /* ESRCH: a kernel thread has no memory to describe. */
		group_fail(read->group, slot, answer->problem == ESRCH ? ENOENT : answer->problem);
	else if (result == SLOW_STALLED) /* While a source rests, its last answer stands. */
		group_fail(read->group, slot, ETIMEDOUT);
}

/* The slot of its row, or NONE if that has gone or no longer wants it. */
static uint32_t slot_wanting(const struct locked_read *read)
{
	uint32_t slot = table_find(read->group->table, read->row);

	return slot != NONE && task_status(read->group, slot) != STATUS_UNASKED ? slot : NONE;
}

void locked_finish(struct locked_reads *reads, const struct sample *sample)
{
	for (size_t i = 0; i < reads->out.count; i++) {
		const struct locked_read *read = &reads->out.at[i];

		if (slot_wanting(read) != NONE)
			slow_file_start(read->slow, read->file->read, sample->root,
					PATH_OF("proc/%d/%s", read->pid, read->file->name));
	}
	slow_wait(sample_slow_pool(sample));
	reads->late = 0;
	for (size_t i = 0; i < reads->out.count; i++) {
		struct locked_read read = reads->out.at[i];

		if (slot_wanting(&read) != NONE)
			take(&read, slot_wanting(&read));
		/* One that hangs is kept while its row lives, so that it takes only one helper. */
		if (slow_is_settled(read.slow) || table_find(read.group->table, read.row) == NONE)
			slow_free(read.slow);
		else
			reads->out.at[reads->late++] = read;
	}
	reads->out.count = reads->late;
}

void locked_free(struct locked_reads *reads)
{
	for (size_t i = 0; i < reads->out.count; i++)
		slow_free(reads->out.at[i].slow);
	free(reads->out.at);
}
