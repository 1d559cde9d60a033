#include "history/recorder.h"

#include <errno.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "history/packet.h"
#include "os/clock.h"
#include "os/logfile.h"

enum {
	/* A segment is a minute, but within these many frames. A seek decodes one. */
	FEWEST_FRAMES = 60,
	MOST_FRAMES = 600,
	MOST_BYTES = 16 << 20,
	/* Beyond the first two copies of the schema, copies are this fraction of a file at most. */
	SCHEMA_SHARE = 32,
	LEVEL = 3,
};

#define SEGMENT_TIME (60 * NS_PER_SEC)
#define SYNC_TIME (30 * NS_PER_SEC)

struct recorder {
	int fd;
	const char *path;
	struct archive *archive; /* or NULL */
	ZSTD_CCtx *zstd;
	struct buf out, plain, packed;
	bool too_large;
	int64_t size, synced_at;

	/* The run, and its part in this file. */
	uint64_t run, number, opening;
	bool begun;
	size_t fields; /* in the schema as it was last written */
	unsigned copies_owed;
	int64_t schema_due; /* an offset */

	/* The segment. */
	int64_t mark_at, span;
	size_t frames, bytes;
};

static bool flush(struct recorder *recorder, bool sync, struct error *error)
{
	int problem = recorder->too_large ? EMSGSIZE : logfile_append(recorder->fd, &recorder->out);

	recorder->size += (int64_t)recorder->out.len;
	buf_truncate(&recorder->out, 0);
	if (!problem && (sync || clock_boot() - recorder->synced_at > SYNC_TIME)) {
		problem = fdatasync(recorder->fd) && errno != EINVAL ? errno : 0;
		recorder->synced_at = clock_boot();
	}
	recorder->begun &= !problem;
	return !problem ||
	       FAIL(error, _("cannot write '%s': %s"), recorder->path, strerror(problem));
}

/* Takes the descriptor, which is -1 if opening it failed. */
static bool use_file(struct recorder *recorder, int fd, struct error *error)
{
	struct stat status;

	recorder->fd = fd;
	if (fd < 0)
		return false;
	if (fstat(fd, &status))
		return FAIL(error, _("cannot write '%s': %s"), recorder->path, strerror(errno));
	struct buf *start = &recorder->plain;

	recorder->size = status.st_size;
	logfile_read(fd, 0, (size_t)MIN(status.st_size, RECORDING_HEADER_SIZE), start);
	enum header_kind kind = packet_header_kind(wire_of(start->data, start->len));

	if (kind == HEADER_NEWER || kind == HEADER_OTHER)
		return FAIL(error,
			    kind == HEADER_NEWER
				    ? _("'%s' was written by a newer drilltop, and is left alone")
				    : _("'%s' exists and is not a recording, so it is left alone"),
			    recorder->path);
	if (kind == HEADER_SHORT)
		fchmod(fd, 0600);
	buf_add(&recorder->out, &RECORDING_HEADER[start->len], RECORDING_HEADER_SIZE - start->len);
	return flush(recorder, false, error);
}

static struct recorder *start(const char *path, int fd, struct error *error)
{
	struct recorder *recorder = mem_zero(1, sizeof(*recorder));

	recorder->path = path;
	recorder->synced_at = clock_boot();
	recorder->zstd = ZSTD_createCCtx();
	if (!recorder->zstd)
		mem_exhausted();
	if (use_file(recorder, fd, error))
		return recorder;
	recorder_close(recorder, NULL, error);
	return NULL;
}

struct recorder *recorder_open(const char *path, struct error *error)
{
	return start(path, logfile_open(path, error), error);
}

struct recorder *recorder_open_archive(struct archive *archive, struct error *error)
{
	int fd = archive_next(archive, error);
	struct recorder *recorder = start(archive->file.data, fd, error);

	if (recorder)
		recorder->archive = archive;
	return recorder;
}

/* The payload is what `plain` holds, which is then emptied. */
static void put_packet(struct recorder *recorder, enum packet_type type)
{
	struct buf *payload = &recorder->plain;

	recorder->too_large |= payload->len > PACKET_LIMIT;
	if (type != PACKET_MARK && type != PACKET_END) {
		size_t room = ZSTD_compressBound(payload->len);

		buf_truncate(&recorder->packed, 0);
		size_t size = ZSTD_compressCCtx(recorder->zstd, buf_room(&recorder->packed, room),
						room, payload->data, payload->len, LEVEL);

		/* With that much room, it fails only for want of memory. */
		if (ZSTD_isError(size))
			mem_exhausted();
		payload = &recorder->packed;
		buf_commit(payload, size);
	}
	struct packet packet = { type, recorder->run, recorder->number,
				 .payload = wire_of(buf_text(payload), payload->len) };

	recorder->too_large |= !packet_put(&recorder->out, &packet);
	buf_truncate(&recorder->plain, 0);
}

static int64_t offset_now(const struct recorder *recorder)
{
	return recorder->size + (int64_t)recorder->out.len;
}

static void put_schema(struct recorder *recorder, const struct schema *schema)
{
	int64_t at = offset_now(recorder);

	codec_put_schema(&recorder->plain, schema);
	put_packet(recorder, PACKET_SCHEMA);
	recorder->copies_owed -= recorder->copies_owed > 0;
	recorder->schema_due = at + SCHEMA_SHARE * (offset_now(recorder) - at);
}

static void begin_segment(struct recorder *recorder, const struct store *before, int64_t wall)
{
	int64_t at = offset_now(recorder);

	if (!recorder->begun) {
		recorder->opening = recorder->number;
		recorder->copies_owed = 2;
	}
	buf_truncate(&recorder->plain, 0);
	wire_put_uint(&recorder->plain, recorder->begun ? (uint64_t)(at - recorder->mark_at) : 0);
	wire_put_int(&recorder->plain, wall);
	wire_put_uint(&recorder->plain, recorder->opening);
	put_packet(recorder, PACKET_MARK);
	if (recorder->copies_owed || at >= recorder->schema_due)
		put_schema(recorder, before->schema);
	codec_put_keyframe(&recorder->plain, before);
	put_packet(recorder, PACKET_KEYFRAME);
	recorder->begun = true;
	recorder->mark_at = at;
	recorder->span = 0;
	recorder->frames = recorder->bytes = 0;
}

/* From the closing keyframe, a reader works back to the frames that follow a hole. */
static bool finish_file(struct recorder *recorder, const struct store *last, struct error *error)
{
	if (!recorder->begun)
		return true;
	buf_truncate(&recorder->plain, 0);
	if (last) {
		put_schema(recorder, last->schema);
		codec_put_keyframe(&recorder->plain, last);
		put_packet(recorder, PACKET_KEYFRAME);
	}
	put_packet(recorder, PACKET_END);
	recorder->begun = false;
	return flush(recorder, true, error);
}

static bool rotate(struct recorder *recorder, const struct store *last, struct error *error)
{
	if (!finish_file(recorder, last, error))
		return false;
	close(recorder->fd);
	int fd = archive_next(recorder->archive, error);

	recorder->path = recorder->archive->file.data;
	return use_file(recorder, fd, error);
}

static bool has_rows(const struct store *store)
{
	for (uint32_t i = 0; i < store->schema->table_count; i++)
		if (store->tables[i].row_count)
			return true;
	return false;
}

static void begin_run(struct recorder *recorder, const struct store *before)
{
	uint64_t random = (uint64_t)(clock_wall() ^ clock_boot() << 16);

	/* Early in a boot the kernel may have none to give, and then the clocks will do. */
	while (getrandom(&random, sizeof(random), GRND_NONBLOCK) < 0 && errno == EINTR)
		continue;
	recorder->run = (random & ((UINT64_C(1) << 42) - 1)) | 1;
	/* Frame 0 is known to follow nothing, even if its keyframe is lost. */
	recorder->number = has_rows(before);
}

static size_t count_fields(const struct schema *schema)
{
	size_t count = 0;

	for (uint32_t i = 0; i < schema->table_count; i++)
		count += schema->tables[i].fields.count;
	return count;
}

static void put_frame(struct recorder *recorder, const struct store *before, struct wire frame,
		      const struct buf *undo)
{
	struct frame_heading heading = codec_heading(frame);
	size_t fields = count_fields(before->schema);

	/* A reader must know every field when it opens the file, without reading every frame. */
	if (fields != recorder->fields)
		recorder->copies_owed = 2;
	if (!recorder->begun || fields != recorder->fields || recorder->frames >= MOST_FRAMES ||
	    recorder->bytes >= MOST_BYTES ||
	    (recorder->frames >= FEWEST_FRAMES && recorder->span >= SEGMENT_TIME))
		begin_segment(recorder, before, heading.now.wall);
	recorder->fields = fields;
	buf_add(&recorder->plain, frame.at, wire_size(frame));
	buf_add(&recorder->plain, undo->data, undo->len);
	recorder->bytes += recorder->plain.len;
	recorder->span += MIN(heading.interval, SEGMENT_TIME);
	recorder->frames++;
	put_packet(recorder, PACKET_FRAME);
	recorder->number++;
}

bool recorder_add(struct recorder *recorder, const struct store *before, struct wire frame,
		  bool restart, struct error *error)
{
	struct buf undo = { 0 };

	if (restart && !finish_file(recorder, NULL, error))
		return false;
	if (recorder->archive && recorder->size > RECORDING_HEADER_SIZE &&
	    archive_is_due(recorder->archive, recorder->size) && !rotate(recorder, before, error))
		return false;
	if (restart || !recorder->run)
		begin_run(recorder, before);
	bool sound = codec_put_undo(&undo, before, frame);

	if (sound)
		put_frame(recorder, before, frame, &undo);
	buf_free(&undo);
	return sound ? flush(recorder, false, error) : FAIL(error, _("a sample is damaged"));
}

bool recorder_close(struct recorder *recorder, const struct store *last, struct error *error)
{
	bool ok = finish_file(recorder, last, error);

	if (recorder->fd >= 0)
		close(recorder->fd);
	ZSTD_freeCCtx(recorder->zstd);
	buf_free(&recorder->out);
	buf_free(&recorder->plain);
	buf_free(&recorder->packed);
	free(recorder);
	return ok;
}

/* Applies a keyframe, and says whether that changed anything. */
static bool breaks_run(struct store *store, struct wire keyframe)
{
	struct buf before = { 0 }, after = { 0 };

	codec_put_keyframe(&before, store);
	codec_apply(keyframe, store, NULL);
	codec_put_keyframe(&after, store);
	bool differs = before.len != after.len || memcmp(before.data, after.data, after.len) != 0;

	buf_free(&before);
	buf_free(&after);
	return differs;
}

static bool copy_tape(struct recorder *recorder, struct tape *tape, struct store *store,
		      struct saved *saved, struct error *error)
{
	bool restart = false;

	for (uint64_t segment = tape->first_segment; segment < tape->end_segment; segment++) {
		struct reel reel = tape->load(tape, segment);

		for (size_t i = 0; i < reel.count; i++) {
			if (codec_heading(reel.records[i]).type == RECORD_KEYFRAME) {
				restart |= breaks_run(store, reel.records[i]);
				continue;
			}
			if (!recorder_add(recorder, store, reel.records[i], restart, error))
				return false;
			if (!codec_apply(reel.records[i], store, NULL))
				return FAIL(error, _("a sample is damaged"));
			restart = false;
			saved->samples++;
		}
	}
	return finish_file(recorder, store, error);
}

bool recorder_save(const char *path, struct tape *tape, struct schema *schema, struct saved *saved,
		   struct error *error)
{
	int fd = logfile_create(path, error);

	if (fd < 0)
		return false;
	struct recorder *recorder = start(path, fd, error);
	struct store *store = store_new(schema);
	struct error ignored;

	*saved = (struct saved){ 0 };
	bool ok = recorder && copy_tape(recorder, tape, store, saved, error);

	if (recorder) {
		saved->bytes = (uint64_t)recorder->size;
		recorder_close(recorder, NULL, &ignored);
	}
	if (!ok)
		unlink(path);
	store_free(store);
	return ok;
}
