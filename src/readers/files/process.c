#include <errno.h>
#include <string.h>

#include "readers/files/files.h"
#include "readers/files/mapped.h"

/* Of opening a process's directory or list of mappings, in files read. */
enum { OPEN_COST = 2 };
/* After so many, a file that will not hold still has only what its link tells. */
enum { MOST_TRIES = 3 };

static void set_target(struct files *files, const char *target)
{
	buf_truncate(&files->target, 0);
	buf_puts(&files->target, target);
}

/* Returns whether this sample has read the row in that place, which then counts as met. */
static bool is_read(struct files *files, uint32_t task, const struct place *place)
{
	uint32_t slot = file_row_find(files, task, place);

	if (slot == NONE || files->rows.at[slot].read_in != files->table->store->frame)
		return false;
	files->rows.at[slot].round = files->processes.at[task].round;
	return true;
}

/* Returns 0 or an errno value. The text is empty if the path is too long for the kernel to tell. */
static int read_link(struct files *files, uint32_t task, const struct place *place, struct buf *out)
{
	const struct file_process *process = &files->processes.at[task];
	const struct root *root = files->sample->root;
	struct slow_pool *pool = sample_slow_pool(files->sample);
	const char *name = file_hold_name(place->hold);
	int problem = place->hold == HOLD_FD
			      ? fd_dir_target(root, pool, process->via, (int)place->number, out)
			      : slow_read_path(pool, process->pid, root_read_link, root,
					       PATH_OF("proc/%d/%s", process->via, name), out);

	return problem == ENAMETOOLONG ? 0 : problem;
}

/* Of the link whose text is in `target`. Returns 0 or an errno value. */
static int read_details(struct files *files, uint32_t task, const struct place *place,
			struct file_details *details)
{
	pid_t via = files->processes.at[task].via;
	const char *target = buf_text(&files->target);

	if (place->hold != HOLD_FD) {
		details_of_link(details, files->sample, via, file_hold_name(place->hold), target);
		return 0;
	}
	int problem =
		details_of_descriptor(details, files->sample, via, (int)place->number, target);

	/* A capture has some links for `fs`, with no fdinfo and often with the path cut off. */
	if (!problem && details->type == FILE_UNKNOWN && details->info.flags == MISSING)
		return ENOENT;
	return problem;
}

/*
 * A process such as tar can have another file in that place from one call to the next. So details
 * that are not those of the row count only if the link says the same after them as before.
 * Returns 0 or an errno value, which is EAGAIN if `target` has had to change.
 */
static int try_to_put(struct files *files, uint32_t task, const struct place *place)
{
	const char *target = buf_text(&files->target);
	char protocol[PROTOCOL_SIZE] = "";
	struct file_details details;
	int problem = read_details(files, task, place, &details);

	if (problem)
		return problem;
	if (!file_row_says(files, file_row_find(files, task, place), &details, target)) {
		if (details.type == FILE_SOCKET)
			details_socket_protocol(files->sample, files->processes.at[task].via,
						(int)place->number, protocol, sizeof(protocol));
		problem = read_link(files, task, place, &files->text);
		if (problem)
			return problem;
		if (strcmp(target, buf_text(&files->text)) != 0) {
			set_target(files, buf_text(&files->text));
			return EAGAIN;
		}
	}
	uint32_t slot = file_row_put(files, task, place, &details, target);

	if (*protocol)
		memcpy(files->rows.at[slot].protocol, protocol, sizeof(protocol));
	return 0;
}

/* Stores the file that `target` names, or that has taken its place. Returns 0 or an errno value. */
static int put_target(struct files *files, uint32_t task, const struct place *place)
{
	struct file_details details;

	for (int tries = 0; tries < MOST_TRIES; tries++) {
		int problem = try_to_put(files, task, place);

		if (problem != EAGAIN)
			return problem;
	}
	details_from_target(&details, buf_text(&files->target));
	file_row_put(files, task, place, &details, buf_text(&files->target));
	return 0;
}

/* Returns 0 or an errno value. */
static int read_place(struct files *files, uint32_t task, const struct place *place)
{
	if (is_read(files, task, place))
		return 0;
	int problem = read_link(files, task, place, &files->target);

	if (!problem)
		problem = put_target(files, task, place);
	if (!problem && place->hold == HOLD_EXE)
		files->processes.at[task].exe_key = map_text_key(buf_text(&files->target));
	return problem;
}

static void note_descriptor(void *context, const struct open_file *file)
{
	const struct place place = { .hold = HOLD_FD, .number = (uint64_t)file->fd };
	struct files *files = context;
	struct file_reading *reading = &files->reading;

	files->processes.at[reading->task].via = reading->listing.via;
	if (is_read(files, reading->task, &place))
		return;
	set_target(files, file->target);
	int problem = put_target(files, reading->task, &place);

	if (problem && problem != ENOENT && problem != ESRCH)
		reading->problem = problem;
}

static bool was_not_met(const struct files *files, const struct file_row *row)
{
	return row->place.hold <= HOLD_FD && row->round != files->processes.at[row->task].round;
}

static void end_reading(struct files *files)
{
	struct file_reading *reading = &files->reading;
	struct file_process *process = &files->processes.at[reading->task];
	int problem = reading->listing.problem ? reading->listing.problem : reading->problem;
	bool has_ended = problem == ENOENT || problem == ESRCH ||
			 (process->is_zombie && process->via == process->pid);

	process->problem = has_ended ? 0 : problem;
	file_row_set_unknown(files, reading->task);
	file_rows_remove(files, reading->task, was_not_met);
	process->is_due |= problem == ETIMEDOUT;
	process->is_awaited = false;
	reading->task = NONE;
}

void file_process_read(struct files *files)
{
	struct file_reading *reading = &files->reading;

	while (!reading->listing.is_done && files->allowance > 0)
		files->allowance -= OPEN_COST + fd_listing_step(&reading->listing, files->sample,
								note_descriptor, files);
	if (!reading->listing.is_done)
		return;
	files->processes.at[reading->task].via = reading->listing.via;
	for (; reading->next < HOLD_FD; reading->next++, files->allowance--)
		read_place(files, reading->task, &(struct place){ .hold = reading->next });
	end_reading(files);
}

void file_process_refresh(struct files *files, uint32_t slot)
{
	const struct file_row row = files->rows.at[slot];

	files->processes.at[row.task].are_maps_due |= row.place.hold == HOLD_MAP;
	if (row.place.hold > HOLD_FD || !read_place(files, row.task, &row.place))
		return;
	file_row_remove(files, slot);
	files->processes.at[row.task].is_due = true;
}

void file_process_start_maps(struct files *files, uint32_t task)
{
	struct file_process *process = &files->processes.at[task];

	if (!process->maps)
		process->maps = slow_file_new(sample_slow_pool(files->sample), N_("memory map"),
					      process->pid);
	slow_file_start(process->maps, mapped_files_read, files->sample->root,
			PATH_OF("proc/%d", process->via));
	files->allowance -= OPEN_COST;
}

static bool is_unmapped(const struct files *files, const struct file_row *row)
{
	return row->place.hold == HOLD_MAP && row->read_in != files->table->store->frame;
}

void file_process_take_maps(struct files *files, uint32_t task)
{
	struct file_process *process = &files->processes.at[task];
	enum slow_result result = slow_take(process->maps);
	struct mapped_file file;
	const char *name;

	if (result == SLOW_RESTING)
		return;
	for (size_t at = 0; result == SLOW_DONE &&
			    (name = mapped_files_next(slow_file_answer(process->maps), &at, &file));
	     files->allowance--)
		if (map_text_key(name) != process->exe_key)
			file_row_put(files, task,
				     &(struct place){ HOLD_MAP, file.inode, file.device },
				     &file.details, name);
	file_rows_remove(files, task, is_unmapped);
	process->are_maps_due = process->are_maps_late = result != SLOW_DONE;
	file_row_set_unknown(files, task);
	if (slow_is_settled(process->maps)) {
		slow_free(process->maps);
		process->maps = NULL;
	}
}
