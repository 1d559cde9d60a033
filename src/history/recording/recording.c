#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "history/recording/archive.h"
#include "history/recording/parts.h"
#include "os/logfile.h"

enum {
	WAITING_NOTES = 20,
	/* A file that starts wrong is taken for a recording if it has a packet this early. */
	LOOKED_AT = 4 << 20,
	READING = O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK,
};

static void push_note(struct recording *recording, const struct error *note)
{
	if (recording->notes.count < WAITING_NOTES)
		ARRAY_PUSH(recording->notes, *note);
	else
		recording->notes_left_out++;
}

void recording_note(struct recording *recording, uint32_t file, const char *format, ...)
{
	struct error note;
	va_list arguments;

	va_start(arguments, format);
	/* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized) */
	vsnprintf(note.text, sizeof(note.text), format, arguments);
	va_end(arguments);
	error_within(&note, "%s", recording->files.at[file].path);
	push_note(recording, &note);
}

bool recording_next_note(struct recording *recording, struct error *note)
{
	if (recording->notes.count) {
		*note = recording->notes.at[0];
		memmove(recording->notes.at, recording->notes.at + 1,
			--recording->notes.count * sizeof(*note));
	} else if (recording->notes_left_out) {
		error_set(note, _("more places are damaged: %ju"),
			  (uintmax_t)recording->notes_left_out);
		recording->notes_left_out = 0;
	} else if (recording->tape.undecodable && !recording->undecodable_told) {
		error_set(note, _("some samples are damaged, though their checksums are right"));
		recording->undecodable_told = true;
	} else if (recording->tape.refusal && !recording->refusal_told) {
		codec_explain(recording->tape.refusal, note);
		recording->refusal_told = true;
	} else {
		return false;
	}
	return true;
}

uint64_t recording_lost(const struct recording *recording)
{
	return MAX(recording->lost, recording->tape.undecodable || recording->tape.refusal);
}

static void hold(struct recording *recording, uint32_t file, const char *path)
{
	if (recording->fd >= 0)
		close(recording->fd);
	recording->fd = path ? open(path, READING) : -1;
	recording->open_file = file;
}

static void reopen(struct recording *recording, uint32_t index)
{
	struct recording_file *file = &recording->files.at[index];
	struct stat status;

	hold(recording, index, file->path);
	bool opened = recording->fd >= 0 && !fstat(recording->fd, &status);

	file->gone = !opened || status.st_dev != file->device || status.st_ino != file->inode;
	if (!opened && errno != ENOENT) {
		recording_note(recording, index, "%s", strerror(errno));
		recording->lost++;
	} else if (file->gone) {
		recording_note(recording, index, _("it was removed before it could be read"));
	}
}

struct wire recording_read(struct recording *recording, uint32_t index, int64_t offset,
			   int64_t size)
{
	const struct recording_file *file = &recording->files.at[index];

	if (!file->gone && recording->open_file != index)
		reopen(recording, index);
	logfile_read(recording->fd, offset,
		     file->gone ? 0 : (size_t)CLAMP(file->size - offset, 0, size), &recording->raw);
	return wire_of(recording->raw.data, recording->raw.len);
}

struct wire recording_unpack(struct recording *recording, struct wire payload, size_t limit)
{
	unsigned long long size = ZSTD_getFrameContentSize(payload.at, wire_size(payload));

	/* Its codes for an error and for no size are larger than any limit. */
	if (!size || size > MIN(limit, PACKET_LIMIT))
		return (struct wire){ 0 };
	uint8_t *bytes = mem_resize(NULL, (size_t)size, 1);

	if (ZSTD_decompressDCtx(recording->zstd, bytes, (size_t)size, payload.at,
				wire_size(payload)) == size)
		return wire_of(bytes, (size_t)size);
	free(bytes);
	return (struct wire){ 0 };
}

static bool has_packet(struct recording *recording, struct wire in)
{
	struct packet packet;

	for (; (in.at = packet_find(in)) != in.end; in.at++)
		if (packet_take(in, &packet, &recording->scratch))
			return true;
	return false;
}

static bool check_header(struct recording *recording, uint32_t index, struct error *error)
{
	const char *path = recording->files.at[index].path;
	enum header_kind kind =
		packet_header_kind(recording_read(recording, index, 0, RECORDING_HEADER_SIZE));

	if (kind == HEADER_NEWER)
		return FAIL(error, _("'%s' is in a format that needs a newer drilltop"), path);
	if (kind == HEADER_OTHER &&
	    !has_packet(recording, recording_read(recording, index, 0, LOOKED_AT)))
		return FAIL(error, _("'%s' is not a drilltop recording"), path);
	return true;
}

/* It leaves `errno` at ENOENT only if there is no such file. */
static bool add_file(struct recording *recording, const char *path, struct error *error)
{
	uint32_t index = (uint32_t)recording->files.count;
	struct stat status;

	errno = 0;
	if (!stat(path, &status) && !S_ISREG(status.st_mode))
		return FAIL(error, _("'%s' is not a regular file"), path);
	hold(recording, index, path);
	/* A writer that leaves after this has finished its last packet by the time of the next. */
	bool growing = recording->fd >= 0 && logfile_is_locked(recording->fd);

	if (recording->fd < 0 || fstat(recording->fd, &status)) {
		int problem = errno;

		error_set(error, _("cannot read '%s': %s"), path, strerror(problem));
		errno = problem;
		return false;
	}
	ARRAY_PUSH(recording->files,
		   (struct recording_file){
			   mem_string(path), status.st_dev, status.st_ino, status.st_size,
			   .growing = growing || logfile_is_locked(recording->fd) });
	if (!check_header(recording, index, error))
		return false;
	recording_index(recording, index);
	return true;
}

/* One bad file does not keep the rest from being read, and one that was pruned is no fault. */
static bool add_directory(struct recording *recording, const char *path, struct error *error)
{
	struct archive_list list;
	bool any = false;

	if (!archive_list(path, &list, error))
		return false;
	error_set(error, _("'%s' has no files that 'record --dir' wrote"), path);
	for (size_t i = list.count; i-- > 0;) {
		if (add_file(recording, list.at[i].path, error))
			any = true;
		else if (errno != ENOENT)
			push_note(recording, error);
	}
	archive_list_free(&list);
	return any;
}

static struct reel load(struct tape *tape, uint64_t segment)
{
	struct recording *recording = (struct recording *)tape;
	struct loaded *loaded = recording->loaded;

	for (struct loaded *each = loaded; each < recording->loaded + LOADED_SEGMENTS; each++) {
		if (each->used_at && each->segment == segment) {
			loaded = each;
			break;
		}
		if (each->used_at < loaded->used_at)
			loaded = each;
	}
	if (!loaded->used_at || loaded->segment != segment) {
		loaded->segment = segment;
		recording_load(recording, loaded);
	}
	loaded->used_at = ++recording->loads;
	return (struct reel){ loaded->records.at, loaded->records.count,
			      wire_of(buf_text(&loaded->undos), loaded->undos.len) };
}

/* With its mark lost, a segment has to be read. If it has no frame, the next one answers. */
static int64_t starts_at(struct tape *tape, uint64_t segment)
{
	const struct recording *recording = (struct recording *)tape;

	for (; segment < tape->end_segment; segment++) {
		if (recording->places.at[segment].run != NONE)
			return recording->places.at[segment].wall;
		struct reel reel = load(tape, segment);

		if (reel.count > 1)
			return codec_heading(reel.records[1]).now.wall;
	}
	return INT64_MAX;
}

static void put_in_order(struct recording *recording)
{
	struct place *places = recording->places.at;

	for (size_t i = 0, count = recording->places.count; i < count / 2; i++) {
		struct place first = places[i];

		places[i] = places[count - 1 - i];
		places[count - 1 - i] = first;
	}
	recording->tape.end_segment = recording->places.count;
}

struct recording *recording_open(const char *path, struct error *error)
{
	struct recording *recording = mem_zero(1, sizeof(*recording));
	struct stat status;

	recording->tape = (struct tape){ .load = load, .starts_at = starts_at };
	recording->fd = -1;
	recording->zstd = ZSTD_createDCtx();
	if (!recording->zstd)
		mem_exhausted();
	bool is_directory = !stat(path, &status) && S_ISDIR(status.st_mode);

	if ((is_directory ? add_directory : add_file)(recording, path, error)) {
		put_in_order(recording);
		recording->schema =
			merge_schemas(recording->dialects.at, recording->dialects.count, error);
		if (recording->schema)
			return recording;
		error_within(error, "%s", path);
	}
	recording_close(recording);
	return NULL;
}

void recording_close(struct recording *recording)
{
	if (!recording)
		return;
	hold(recording, 0, NULL);
	for (size_t i = 0; i < recording->files.count; i++)
		free(recording->files.at[i].path);
	for (size_t i = 0; i < recording->dialects.count; i++)
		merge_free_dialect(recording->dialects.at[i]);
	for (size_t i = 0; i < LOADED_SEGMENTS; i++) {
		buf_free(&recording->loaded[i].bytes);
		buf_free(&recording->loaded[i].undos);
		free(recording->loaded[i].records.at);
	}
	schema_free(recording->schema);
	ZSTD_freeDCtx(recording->zstd);
	map_free(&recording->run_of);
	map_free(&recording->openings);
	map_free(&recording->dialect_of);
	buf_free(&recording->raw);
	buf_free(&recording->scratch);
	free(recording->files.at);
	free(recording->places.at);
	free(recording->runs.at);
	free(recording->dialects.at);
	free(recording->notes.at);
	free(recording);
}

struct tape *recording_tape(struct recording *recording)
{
	return &recording->tape;
}

struct schema *recording_schema(struct recording *recording)
{
	return recording->schema;
}
