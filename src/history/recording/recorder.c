#include "history/recording/recorder.h"

#include <errno.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>
#include <zstd.h>

#include "history/recording/packet.h"
#include "history/recording/recorder_file.h"
#include "os/clock.h"

enum {
	/* A segment is a minute, but within these many frames. A seek decodes one. */
	FEWEST_FRAMES = 60,
	MOST_FRAMES = 600,
	MOST_BYTES = 16 << 20,
	/* From one copy of a schema to the next, in its own size. The first spare comes sooner. */
	FIRST_SCHEMA_GAP = 8,
	SCHEMA_GAP = 32,
	/* zstd's. Frames are too short to gain from a higher one. */
	FRAME_LEVEL = 3,
	KEYFRAME_LEVEL = 6,
	SCHEMA_LEVEL = 14,
};

#define SEGMENT_TIME (60 * NS_PER_SEC)

struct recorder {
	struct recorder_file file;
	ZSTD_CCtx *zstd;
	struct buf out, plain, packed;
	bool too_large;
	uint64_t left_out; /* the samples since the disk became full */

	/* The run, and its part in this file. */
	uint64_t run, number, opening;
	bool begun;
	size_t fields;      /* in the schema as it was last written */
	bool schema_is_new; /* to this file */
	int64_t schema_due; /* an offset */

	/* The segment. */
	int64_t mark_at, span;
	size_t frames, bytes;
};

static bool flush(struct recorder *recorder, bool sync, struct error *error)
{
	bool ok = !recorder->too_large &&
		  recorder_file_append(&recorder->file, &recorder->out, sync, error);

	if (recorder->too_large)
		error_set(error, _("a sample is too large for a recording: the limit is %d MiB"),
			  PACKET_LIMIT_MIB);
	buf_truncate(&recorder->out, 0);
	recorder->begun &= ok;
	return ok;
}

static struct recorder *new_recorder(const char *path, struct archive *archive)
{
	struct recorder *recorder = mem_zero(1, sizeof(*recorder));

	recorder->file = (struct recorder_file){ path, archive, .fd = -1 };
	recorder->zstd = ZSTD_createCCtx();
	if (!recorder->zstd)
		mem_exhausted();
	return recorder;
}

static void free_recorder(struct recorder *recorder)
{
	recorder_file_close(&recorder->file);
	ZSTD_freeCCtx(recorder->zstd);
	buf_free(&recorder->file.path);
	buf_free(&recorder->out);
	buf_free(&recorder->plain);
	buf_free(&recorder->packed);
	free(recorder);
}

struct recorder *recorder_open(const char *path, struct error *error)
{
	struct recorder *recorder = new_recorder(path, NULL);

	if (recorder_file_open(&recorder->file, error))
		return recorder;
	free_recorder(recorder);
	return NULL;
}

struct recorder *recorder_open_archive(struct archive *archive)
{
	return new_recorder(NULL, archive);
}

void recorder_keep_going(struct recorder *recorder, void (*tell)(const struct error *news))
{
	recorder->file.tell = tell;
}

/* The payload is what `plain` holds, which is then emptied. */
static void put_packet(struct recorder *recorder, enum packet_type type)
{
	struct buf *payload = &recorder->plain;

	recorder->too_large |= payload->len > PACKET_LIMIT;
	if (type != PACKET_MARK && type != PACKET_END) {
		size_t room = ZSTD_compressBound(payload->len);
		int level = type == PACKET_FRAME    ? FRAME_LEVEL
			    : type == PACKET_SCHEMA ? SCHEMA_LEVEL
						    : KEYFRAME_LEVEL;

		buf_truncate(&recorder->packed, 0);
		size_t size = ZSTD_compressCCtx(recorder->zstd, buf_room(&recorder->packed, room),
						room, payload->data, payload->len, level);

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
	return recorder->file.size + (int64_t)recorder->out.len;
}

static void put_schema(struct recorder *recorder, const struct schema *schema)
{
	int64_t at = offset_now(recorder);

	codec_put_schema(&recorder->plain, schema);
	put_packet(recorder, PACKET_SCHEMA);
	recorder->schema_due = at + (recorder->schema_is_new ? FIRST_SCHEMA_GAP : SCHEMA_GAP) *
					    (offset_now(recorder) - at);
	recorder->schema_is_new = false;
}

static void begin_segment(struct recorder *recorder, const struct store *before, int64_t wall)
{
	int64_t at = offset_now(recorder);

	if (!recorder->begun) {
		recorder->opening = recorder->number;
		recorder->schema_is_new = true;
	}
	buf_truncate(&recorder->plain, 0);
	wire_put_uint(&recorder->plain, recorder->begun ? (uint64_t)(at - recorder->mark_at) : 0);
	wire_put_int(&recorder->plain, wall);
	wire_put_uint(&recorder->plain, recorder->opening);
	put_packet(recorder, PACKET_MARK);
	if (recorder->schema_is_new || at >= recorder->schema_due)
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

static enum file_fate find_fate(const struct recorder_file *file, struct error *news)
{
	static const char *const wordings[] = {
		[FILE_MOVED] = N_("it was moved"),
		[FILE_DELETED] = N_("it was deleted"),
		[FILE_REPLACED] = N_("it was replaced"),
		[FILE_TRUNCATED] = N_("it was truncated"),
	};
	enum file_fate fate =
		file->tell && file->fd >= 0 ? recorder_file_fate(file) : FILE_IN_PLACE;

	if (fate != FILE_IN_PLACE)
		error_set(news, "%s: %s", file->path.data, _(wordings[fate]));
	return fate;
}

static bool replace_lost_file(struct recorder *recorder, const struct store *last,
			      struct error *error)
{
	struct recorder_file *file = &recorder->file;
	struct error lost, news;
	enum file_fate fate = find_fate(file, &lost);

	if (fate == FILE_IN_PLACE)
		return true;
	/* It may live on under another name. */
	if (fate == FILE_MOVED || fate == FILE_REPLACED)
		finish_file(recorder, last, &news);
	recorder->begun = false;
	recorder_file_close(file);
	if (!recorder_file_reopen(file, error)) {
		file->tell(&lost);
		return false;
	}
	error_set(&news, _("%s; recording goes on in '%s'"), lost.text, file->path.data);
	file->tell(&news);
	return true;
}

static bool is_due_for_rotation(const struct recorder_file *file)
{
	return file->archive && file->fd >= 0 && file->size > RECORDING_HEADER_SIZE &&
	       archive_is_due(file->archive, file->size);
}

/* Leaves a file open for the next frame. `last` is as for recorder_close(). */
static bool prepare_file(struct recorder *recorder, const struct store *last, struct error *error)
{
	struct recorder_file *file = &recorder->file;

	if (!replace_lost_file(recorder, last, error))
		return false;
	if (!last && !finish_file(recorder, NULL, error))
		return false;
	if (is_due_for_rotation(file)) {
		if (!finish_file(recorder, last, error))
			return false;
		recorder_file_close(file);
	}
	return file->fd >= 0 || recorder_file_reopen(file, error);
}

/* A long run waits out a full disk. Says whether to go on. */
static bool wait_for_room(struct recorder *recorder, const struct error *why)
{
	const struct recorder_file *file = &recorder->file;
	struct error news;

	if (!file->no_room || !file->tell)
		return false;
	error_set(&news, _("%s; samples are left out until there is room"), why->text);
	if (!recorder->left_out++)
		file->tell(&news);
	return true;
}

static void end_waiting(struct recorder *recorder)
{
	struct error news;

	if (!recorder->left_out)
		return;
	error_set(&news, _("there is room again; samples lost: %ju"),
		  (uintmax_t)recorder->left_out);
	recorder->file.tell(&news);
	recorder->left_out = 0;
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
		recorder->schema_is_new = true;
	if (!recorder->begun || fields != recorder->fields || recorder->frames >= MOST_FRAMES ||
	    recorder->bytes >= MOST_BYTES ||
	    (recorder->frames >= FEWEST_FRAMES && recorder->span >= SEGMENT_TIME))
		begin_segment(recorder, before, heading.now.wall);
	recorder->fields = fields;
	codec_shorten_frame(&recorder->plain, before, frame);
	buf_add(&recorder->plain, undo->data, undo->len);
	recorder->bytes += recorder->plain.len;
	recorder->span += MIN(heading.interval, SEGMENT_TIME);
	recorder->frames++;
	put_packet(recorder, PACKET_FRAME);
}

bool recorder_add(struct recorder *recorder, const struct store *before, struct wire frame,
		  bool restart, struct error *error)
{
	struct buf undo = { 0 };

	if (!codec_put_undo(&undo, before, frame)) {
		buf_free(&undo);
		return FAIL(error, _("a sample is damaged"));
	}
	recorder->file.no_room = false;
	bool ok = prepare_file(recorder, restart ? NULL : before, error);

	if (restart || !recorder->run)
		begin_run(recorder, before);
	if (ok)
		put_frame(recorder, before, frame, &undo);
	buf_free(&undo);
	/* One that is left out has its number too, so that a reader can count the loss. */
	recorder->number++;
	if (!ok || !flush(recorder, false, error))
		return wait_for_room(recorder, error);
	end_waiting(recorder);
	return true;
}

bool recorder_close(struct recorder *recorder, const struct store *last, struct error *error)
{
	enum file_fate fate = find_fate(&recorder->file, error);
	bool ok;

	if (fate == FILE_DELETED || fate == FILE_TRUNCATED)
		ok = false;
	else if (recorder->left_out)
		ok = FAIL(error, _("the disk is still full; samples lost: %ju"),
			  (uintmax_t)recorder->left_out);
	else
		ok = finish_file(recorder, last, error);
	free_recorder(recorder);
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
	struct recorder *recorder = new_recorder(path, NULL);
	struct store *store = store_new(schema);

	*saved = (struct saved){ 0 };
	bool ok = recorder_file_create(&recorder->file, error) &&
		  copy_tape(recorder, tape, store, saved, error);

	saved->bytes = (uint64_t)recorder->file.size;
	if (!ok && recorder->file.fd >= 0)
		unlink(path);
	free_recorder(recorder);
	store_free(store);
	return ok;
}
