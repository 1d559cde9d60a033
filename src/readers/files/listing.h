/* Visits all of one process's descriptors, with the freedom to read more about each. */
#ifndef DRILLTOP_READERS_FILES_LISTING_H
#define DRILLTOP_READERS_FILES_LISTING_H

#include "model/reader.h"
#include "readers/fds/fd_dir.h"

/* Set it up with fd_listing_begin(). Its owner frees it. */
struct fd_listing {
	pid_t pid;
	pid_t via;   /* the thread whose directory is read */
	int problem; /* 0 or an errno value, once it is done */
	bool is_done;

	int next_fd; /* where the next slice begins */
	bool has_last_slice, has_found;
	struct buf slice; /* a descriptor's number and then its target, for each */
	size_t next_at;   /* in that */
};

void fd_listing_begin(struct fd_listing *listing, pid_t pid);
/*
 * Visits the next few, and returns how many. It is for a pass of os/slow_pass.h. `visit` may make
 * slow calls: if the pass begins again, this goes on with the descriptor that it was at.
 */
int fd_listing_step(struct fd_listing *listing, const struct sample *sample,
		    open_file_visitor *visit, void *context);
void fd_listing_free(struct fd_listing *listing);

#endif
