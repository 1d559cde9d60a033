#include "readers/fs/measure.h"

static void measure(void *data)
{
	struct measuring *job = data;

	for (size_t i = 0; i < job->files.count; i++) {
		struct measured *file = &job->files.at[i];

		file->is_open = open_file_read(&job->root, file->via, file->fd, &file->facts);
	}
}

static void release(void *data)
{
	struct measuring *job = data;

	if (job->has_root)
		root_close(&job->root);
	free(job->files.at);
	*job = (struct measuring){ 0 };
}

const struct slow_kind measuring_kind = { N_("open files"), sizeof(struct measuring), measure,
					  release };

struct measuring *measuring_prepare(struct slow_read *read, const struct root *root)
{
	struct measuring *job = slow_prepare(read);

	if (!job)
		return NULL;
	release(job);
	job->has_root = true;
	return root_copy(&job->root, root) ? job : NULL;
}
