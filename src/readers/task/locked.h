/*
 * The files of a process that wait for one of its locks, such as cmdline. A process that waits for
 * a hung filesystem can hold those for ever, so helpers read them. A zeroed struct is ready.
 */
#ifndef DRILLTOP_READERS_TASK_LOCKED_H
#define DRILLTOP_READERS_TASK_LOCKED_H

#include "model/reader.h"
#include "os/slow_file.h"

struct locked_file {
	const char *name; /* in the process's directory */
	const char *what; /* for people, when it hangs */
	slow_file_reader *read;
	void (*put)(const struct group_ref *group, uint32_t slot, char *text);
};

struct locked_reads {
	ARRAY(struct locked_read) out;
	size_t late; /* so many at the start of `out` have been waited for before */
};

/* Has the file read into a group of a row of `task`, by locked_finish() at the latest. */
void locked_start(struct locked_reads *reads, const struct sample *sample,
		  const struct locked_file *file, const struct group_ref *group, uint32_t slot);
/* Waits up to the deadline, and stores what has come. What is late goes on in later samples. */
void locked_finish(struct locked_reads *reads, const struct sample *sample);
void locked_free(struct locked_reads *reads);

/* A `put` for a group that is one text. */
void locked_put_text(const struct group_ref *group, uint32_t slot, char *text);

#endif
