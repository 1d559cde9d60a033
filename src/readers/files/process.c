#include <errno.h>
#include <string.h>

#include "readers/files/files.h"
#include "readers/files/mapped.h"

/* Of opening a process's directory or list of mappings, in files read. */
enum { OPEN_COST = 2 };

/* Returns whether this sample has read that row, which then counts as met. */
static bool is_read(struct files *files, uint32_t task, uint32_t slot)
{
	if (slot == NONE || files->rows.at[slot].read_in != files->table->store->frame)
		return false;
	files->rows.at[slot].round = files->processes.at[task].round;
	return true;
}

/* Returns 0 or an errno value. */
static int read_descriptor(struct files *files, uint32_t task, int fd, const char *target)
{
	const struct place place = { .hold = HOLD_FD, .number = (uint64_t)fd };
	pid_t via = files->processes.at[task].via;
	uint32_t slot = file_row_find(files, task, &place);
	char protocol[PROTOCOL_SIZE] = "";
	struct file_details details;

	if (is_read(files, task, slot))
		return 0;
	int problem = details_of_descriptor(&details, files->sample, via, fd, target);

	if (problem)
		return problem;
	if (details.type == FILE_SOCKET && !file_row_is_of(files, slot, &details, target))
		details_socket_protocol(files->sample, via, fd, protocol, sizeof(protocol));
	slot = file_row_put(files, task, &place, &details, target);
	if (*protocol)
		memcpy(files->rows.at[slot].protocol, protocol, sizeof(protocol));
	return 0;
}

/* One of the links beside fd/. Returns 0 or an errno value. */
static int read_own_link(struct files *files, uint32_t task, enum hold hold)
{
	struct file_process *process = &files->processes.at[task];
	const struct sample *sample = files->sample;
	const struct place place = { .hold = hold };
	const char *name = file_hold_name(hold);
	struct file_details details;

	if (is_read(files, task, file_row_find(files, task, &place)))
		return 0;
	int problem =
		slow_read_path(sample_slow_pool(sample), process->pid, root_read_link, sample->root,
			       PATH_OF("proc/%d/%s", process->via, name), &files->target);

	if (problem)
		return problem;
	const char *target = buf_text(&files->target);

	details_of_link(&details, sample, process->via, name, target);
	file_row_put(files, task, &place, &details, target);
	if (hold == HOLD_EXE)
		process->exe_key = map_text_key(target);
	return 0;
}

static void note_descriptor(void *context, const struct open_file *file)
{
	struct files *files = context;
	struct file_reading *reading = &files->reading;

	files->processes.at[reading->task].via = reading->listing.via;
	int problem = read_descriptor(files, reading->task, file->fd, file->target);

	if (problem && problem != ENOENT && problem != ESRCH)
		reading->problem = problem;
}

static bool was_not_met(const struct files *files, const struct file_row *row)
{
	return row->place.hold != HOLD_MAP && row->round != files->processes.at[row->task].round;
}

static void end_reading(struct files *files)
{
	struct file_reading *reading = &files->reading;
	struct file_process *process = &files->processes.at[reading->task];
	int problem = reading->listing.problem ? reading->listing.problem : reading->problem;
	bool has_ended = problem == ENOENT || problem == ESRCH ||
			 (process->is_zombie && process->via == process->pid);

	if (problem && !has_ended)
		file_row_put_unknown(files, reading->task, problem);
	file_rows_remove(files, reading->task, was_not_met);
	process->is_due |= problem == ETIMEDOUT;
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
		read_own_link(files, reading->task, reading->next);
	end_reading(files);
}

void file_process_refresh(struct files *files, uint32_t slot)
{
	const struct file_row row = files->rows.at[slot];
	const struct sample *sample = files->sample;
	int fd = (int)row.place.number, problem;

	if (row.place.hold > HOLD_FD || is_read(files, row.task, slot))
		return;
	if (row.place.hold != HOLD_FD)
		problem = read_own_link(files, row.task, row.place.hold);
	else if (!(problem = fd_dir_target(sample->root, sample_slow_pool(sample),
					   files->processes.at[row.task].via, fd, &files->target)))
		problem = read_descriptor(files, row.task, fd, buf_text(&files->target));
	if (!problem)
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
	process->are_maps_due = result != SLOW_DONE;
	if (slow_is_settled(process->maps)) {
		slow_free(process->maps);
		process->maps = NULL;
	}
}
