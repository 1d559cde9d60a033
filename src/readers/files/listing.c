#include "readers/files/listing.h"

#include <errno.h>
#include <string.h>

void fd_listing_begin(struct fd_listing *listing, pid_t pid)
{
	*listing = (struct fd_listing){ .pid = pid, .via = pid, .slice = listing->slice };
	buf_truncate(&listing->slice, 0);
}

static void note_link(void *context, const struct open_file *file)
{
	struct buf *slice = context;

	buf_add(slice, &file->fd, sizeof(file->fd));
	buf_add(slice, file->target, strlen(file->target) + 1);
}

/* When the main thread has exited, the process's own directory is empty, and root's. */
static bool turns_to_other_thread(struct fd_listing *listing, const struct root *root)
{
	if (listing->has_found || listing->via != listing->pid || listing->problem == ETIMEDOUT)
		return false;
	listing->via = fd_dir_live_thread(root, listing->pid);
	return listing->via != listing->pid;
}

static void read_slice(struct fd_listing *listing, const struct sample *sample)
{
	int next = listing->next_fd;

	/* Until it is whole, there is nothing in it to visit. */
	listing->next_at = SIZE_MAX;
	buf_truncate(&listing->slice, 0);
	listing->problem = fd_dir_list(sample->root, sample_slow_pool(sample), listing->via, &next,
				       FD_DIR_SLICE, note_link, &listing->slice);
	listing->next_at = 0;
	listing->next_fd = next;
	listing->has_found |= listing->slice.len > 0;
	listing->has_last_slice = !next && !turns_to_other_thread(listing, sample->root);
}

int fd_listing_step(struct fd_listing *listing, const struct sample *sample,
		    open_file_visitor *visit, void *context)
{
	int count = 0;

	if (listing->next_at >= listing->slice.len)
		read_slice(listing, sample);
	for (; listing->next_at < listing->slice.len; count++) {
		const char *entry = listing->slice.data + listing->next_at;
		struct open_file file = { .target = entry + sizeof(file.fd) };

		memcpy(&file.fd, entry, sizeof(file.fd));
		visit(context, &file);
		listing->next_at += sizeof(file.fd) + strlen(file.target) + 1;
	}
	listing->is_done = listing->has_last_slice;
	return count;
}

void fd_listing_free(struct fd_listing *listing)
{
	buf_free(&listing->slice);
}
