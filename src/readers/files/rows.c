#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "readers/files/files.h"

const char *file_hold_name(enum hold hold)
{
	static const char *const names[] = {
		[HOLD_CWD] = "cwd", [HOLD_ROOT] = "root", [HOLD_EXE] = "exe",
		[HOLD_FD] = "fd",   [HOLD_MAP] = "map",   [HOLD_UNKNOWN] = "unknown",
	};

	return names[hold];
}

static uint64_t place_key(const struct place *place)
{
	uint64_t parts[] = { place->hold, place->number, place->device };

	return map_bytes_key(parts, sizeof(parts));
}

uint32_t file_row_find(const struct files *files, uint32_t task, const struct place *place)
{
	return map_get(&files->processes.at[task].slot_of, place_key(place));
}

/* A file keeps it when it is renamed or deleted. Where no inode is known, the name must do. */
static uint64_t identity_of(const struct file_details *details, const char *target)
{
	uint64_t parts[] = { details->type,
			     details->info.mount,
			     details->info.inode,
			     details->device,
			     details->inode == MISSING ? map_text_key(target) : details->inode,
			     details->born,
			     fdinfo_reads(&details->info),
			     fdinfo_writes(&details->info) };

	return map_bytes_key(parts, sizeof(parts));
}

bool file_row_says(const struct files *files, uint32_t slot, const struct file_details *details,
		   const char *target)
{
	return slot != NONE && files->rows.at[slot].identity == identity_of(details, target) &&
	       files->rows.at[slot].target_key == map_text_key(target);
}

static void put_id(struct files *files, uint32_t slot, pid_t pid, const struct place *place)
{
	const struct group_ref *group = &files->groups[FILES_ID];
	uint64_t values[ID_FIELDS] = {
		[ID_PID] = (uint64_t)pid, [ID_FD] = place->hold == HOLD_FD ? place->number : MISSING
	};
	struct buf *key = &files->text;

	buf_truncate(key, 0);
	buf_uint(key, (uint64_t)pid);
	buf_putc(key, '/');
	if (place->hold == HOLD_FD)
		buf_uint(key, place->number);
	else
		buf_puts(key, file_hold_name(place->hold));
	if (place->hold == HOLD_MAP)
		buf_printf(key, "-%ju", (uintmax_t)place->number);
	if (place->device)
		buf_printf(key, "-%u-%u", major(place->device), minor(place->device));
	group_put(group, slot, 0, values);
	group_put_text(group, slot, ID_KEY, key->data);
	group_put_text(group, slot, ID_HELD, file_hold_name(place->hold));
}

static uint32_t claim(struct files *files, uint32_t task, const struct place *place,
		      uint64_t identity)
{
	struct file_process *process = &files->processes.at[task];
	uint32_t slot = file_row_find(files, task, place);

	if (slot != NONE && files->rows.at[slot].identity != identity) {
		file_row_remove(files, slot);
		slot = NONE;
	}
	if (slot == NONE) {
		slot = row_add(files->table, BORN_UNSEEN);
		ARRAY_RESERVE(files->rows, (size_t)slot + 1);
		files->rows.at[slot] =
			(struct file_row){ .task = task, .place = *place, .identity = identity };
		map_put(&process->slot_of, place_key(place), slot);
		put_id(files, slot, process->pid, place);
	}
	files->rows.at[slot].read_in = files->table->store->frame;
	files->rows.at[slot].round = process->round;
	return slot;
}

/* From a link such as "anon_inode:[eventfd]", "anon_inode:inotify" or "net:[4026531840]". */
static const char *kernel_type(struct buf *out, const struct file_details *details,
			       const char *target)
{
	static const char prefix[] = "anon_inode:";

	if (strncmp(target, prefix, strlen(prefix)) != 0)
		return details->inode == MISSING ? NULL : "namespace";
	const char *name = target + strlen(prefix);

	name += *name == '[';
	buf_add(out, name, strcspn(name, ":]"));
	return out->data;
}

static const char *type_name(struct buf *out, const struct file_details *details,
			     const char *target)
{
	static const char *const names[] = {
		[FILE_REGULAR] = "file",   [FILE_DIRECTORY] = "dir", [FILE_LINK] = "link",
		[FILE_CHARACTER] = "char", [FILE_BLOCK] = "block",   [FILE_FIFO] = "fifo",
		[FILE_PIPE] = "pipe",      [FILE_SOCKET] = "socket", [FILE_MEMFD] = "memfd",
	};

	buf_truncate(out, 0);
	return details->type == FILE_KERNEL ? kernel_type(out, details, target)
					    : names[details->type];
}

static const char *mode_name(const struct fdinfo *info)
{
	if (info->flags == MISSING)
		return NULL;
	if (fdinfo_writes(info))
		return fdinfo_reads(info) ? "rw" : "w";
	return fdinfo_reads(info) ? "r" : "";
}

/* A directory's is a cookie, and that of a pipe or a terminal stays 0. */
static uint64_t position_of(const struct file_details *details)
{
	enum file_type type = details->type;
	bool has_bytes = type == FILE_REGULAR || type == FILE_BLOCK || type == FILE_MEMFD ||
			 type == FILE_UNKNOWN;
	bool is_usable = fdinfo_reads(&details->info) || fdinfo_writes(&details->info);

	return has_bytes && is_usable ? details->info.position : MISSING;
}

/* A writer moves the end as it goes, so it would seem to have finished all along. */
static uint64_t bytes_ahead(const struct file_details *details)
{
	uint64_t position = position_of(details);

	if (position == MISSING || details->size == MISSING || !fdinfo_reads(&details->info) ||
	    details->info.flags & O_APPEND)
		return MISSING;
	return details->size - MIN(position, details->size);
}

static void put_path(struct files *files, uint32_t slot, const struct file_details *details,
		     const char *target)
{
	size_t len = strlen(target);

	/* That of a socket comes from relations.c. */
	if (details->type == FILE_SOCKET && files->rows.at[slot].is_channel)
		return;
	if (len && (details->deleted == 1 || details->type == FILE_MEMFD))
		len -= strlen(DELETED_MARK);
	buf_truncate(&files->text, 0);
	buf_add(&files->text, target, len);
	group_put_text(&files->groups[FILES_STATE], slot, STATE_PATH,
		       len ? files->text.data : NULL);
}

static void put_state(struct files *files, uint32_t slot, const struct file_details *details,
		      const char *target)
{
	const struct group_ref *group = &files->groups[FILES_STATE];
	uint64_t values[STATE_STORED] = { [STATE_POSITION] = position_of(details),
					  [STATE_SIZE] = details->size,
					  [STATE_DELETED] = details->deleted,
					  [STATE_INODE] = details->inode,
					  [STATE_AHEAD] = bytes_ahead(details) };
	struct buf *text = &files->text;

	group_put(group, slot, sample_time(files->sample), values);
	group_put_text(group, slot, STATE_TYPE, type_name(text, details, target));
	group_put_text(group, slot, STATE_MODE, mode_name(&details->info));
	put_path(files, slot, details, target);

	buf_truncate(text, 0);
	fdinfo_put_locks(text, &details->info);
	group_put_text(group, slot, STATE_LOCK, text->len ? text->data : NULL);

	buf_truncate(text, 0);
	if (details->device != MISSING)
		buf_printf(text, "%u:%u", major(details->device), minor(details->device));
	group_put_text(group, slot, STATE_DEVICE, text->len ? text->data : NULL);
}

uint32_t file_row_put(struct files *files, uint32_t task, const struct place *place,
		      const struct file_details *details, const char *target)
{
	uint32_t slot = claim(files, task, place, identity_of(details, target));
	struct file_row *row = &files->rows.at[slot];

	row->target_key = map_text_key(target);
	row->is_channel = channel_from(details, files->processes.at[task].pid, &row->channel);
	put_state(files, slot, details, target);
	return slot;
}

void file_row_set_unknown(struct files *files, uint32_t task)
{
	const struct file_process *process = &files->processes.at[task];
	const struct place place = { .hold = HOLD_UNKNOWN };
	int problem = !process->problem && process->are_maps_late ? ETIMEDOUT : process->problem;
	uint32_t slot =
		problem ? claim(files, task, &place, 0) : file_row_find(files, task, &place);

	if (!problem) {
		if (slot != NONE)
			file_row_remove(files, slot);
		return;
	}
	group_fail(&files->groups[FILES_STATE], slot, problem);
	if (group_wanted(&files->groups[FILES_PEER], files->sample))
		group_fail(&files->groups[FILES_PEER], slot, problem);
}

void file_row_remove(struct files *files, uint32_t slot)
{
	const struct file_row *row = &files->rows.at[slot];

	map_remove(&files->processes.at[row->task].slot_of, place_key(&row->place));
	table_remove(files->table, slot);
}

void file_rows_remove(struct files *files, uint32_t task,
		      bool (*is_stale)(const struct files *, const struct file_row *))
{
	const struct map *slot_of = &files->processes.at[task].slot_of;
	ARRAY(uint32_t) stale = { 0 };

	for (size_t i = 0; i < slot_of->cap; i++) {
		uint32_t slot = slot_of->values[i];

		if (slot != NONE && (!is_stale || is_stale(files, &files->rows.at[slot])))
			ARRAY_PUSH(stale, slot);
	}
	for (size_t i = 0; i < stale.count; i++)
		file_row_remove(files, stale.at[i]);
	free(stale.at);
}
