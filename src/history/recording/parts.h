/* What the files that read a recording share. */
#ifndef DRILLTOP_HISTORY_RECORDING_PARTS_H
#define DRILLTOP_HISTORY_RECORDING_PARTS_H

#include <sys/types.h>
#include <zstd.h>

#include "history/recording/merge.h"
#include "history/recording/packet.h"
#include "history/recording/recording.h"

enum {
	/* Where marks are further apart than this, a segment starts at any packet. */
	SEGMENT_SPAN = 32 << 20,
	/* What one segment may unpack to. */
	SEGMENT_BUDGET = 256 << 20,
	LOADED_SEGMENTS = 3,
};

struct recording_file {
	char *path;
	dev_t device;
	ino_t inode;
	int64_t size;
	bool growing, gone;
};

/* The bytes from a mark up to the next. It is all that is kept of a segment that is not loaded. */
struct place {
	int64_t offset, wall;
	uint64_t number;
	uint32_t run; /* NONE if it does not start with a mark */
	uint32_t file : 31;
	bool examined : 1; /* its damage has been noted */
};

struct run {
	const struct dialect *dialect; /* NULL if no copy of its schema can be read */
};

/* A frame or keyframe as it was written. */
struct entry {
	enum packet_type type;
	uint32_t run;
	uint64_t number;
	int64_t offset;
	struct wire bytes; /* owned */
};

struct entries {
	struct entry *at;
	size_t count, cap;
	size_t bytes;
};

struct loaded {
	uint64_t segment, used_at; /* never used if that is 0 */
	struct buf bytes, undos;
	ARRAY(struct wire) records;
};

struct recording {
	struct tape tape;
	struct schema *schema;
	ARRAY(struct recording_file) files;
	ARRAY(struct place) places;
	ARRAY(struct run) runs;
	ARRAY(struct dialect *) dialects; /* the newest first */
	struct map run_of, dialect_of;
	struct map openings; /* by recording_part(): the number of its first frame */

	int fd; /* the only one held, for `open_file` */
	uint32_t open_file;
	ZSTD_DCtx *zstd;
	struct buf raw, scratch;
	struct loaded loaded[LOADED_SEGMENTS];
	uint64_t loads;

	ARRAY(struct error) notes; /* those that wait */
	uint64_t notes_left_out, lost;
	bool undecodable_told, refusal_told;
};

/* A key for the part of a run that is in one file. */
static inline uint64_t recording_part(uint32_t file, uint32_t run)
{
	return (uint64_t)file << 32 | run;
}

/* recording.c */
PRINTF_LIKE(3)
void recording_note(struct recording *recording, uint32_t file, const char *format, ...);
/* Reads into `raw`. Nothing is read if the file has gone. */
struct wire recording_read(struct recording *recording, uint32_t index, int64_t offset,
			   int64_t size);
/* The caller frees `.at`, which is NULL if the payload is bad or comes to more than `limit`. */
struct wire recording_unpack(struct recording *recording, struct wire payload, size_t limit);

/* recording_index.c: adds a file's places, last first. Files are taken last first too. */
void recording_index(struct recording *recording, uint32_t file);

/* recording_gather.c: appends a segment's entries, and with `examine` notes its damage. */
void recording_gather(struct recording *recording, uint64_t segment, bool examine,
		      struct entries *entries);
void recording_free_entries(struct entries *entries);

/* recording_load.c */
void recording_load(struct recording *recording, struct loaded *loaded);

#endif
