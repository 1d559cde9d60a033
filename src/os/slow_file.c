#include "os/slow_file.h"

#include <string.h>

#include "base/mem.h"
#include "os/slow_pool.h"

struct job {
	struct root root; /* a copy, of which only the descriptors are used */
	slow_file_reader *reader;
	char *path;
	struct slow_file answer;
};

/* Many are out at once, so the text gets no more memory than it needs. */
static void work(void *data)
{
	struct job *job = data;
	struct buf text = { 0 };

	job->answer.problem = job->reader(&job->root, job->path, &text);
	job->answer.text = memcpy(mem_zero(1, text.len + 1), buf_text(&text), text.len);
	job->answer.len = text.len;
	buf_free(&text);
}

static void release(void *data)
{
	struct job *job = data;

	free(job->path);
	free(job->answer.text);
}

struct slow_read *slow_file_new(struct slow_pool *pool, const char *what, pid_t pid)
{
	static const struct slow_kind kind = { NULL, sizeof(struct job), work, release };
	struct slow_read *read = slow_new(pool, &kind, pid, NULL);

	read->about.what = what;
	return read;
}

void slow_file_start(struct slow_read *read, slow_file_reader *reader, const struct root *root,
		     const char *path)
{
	struct job *job = slow_prepare(read);

	if (!job)
		return;
	release(job);
	*job = (struct job){ .root = *root, .reader = reader, .path = mem_string(path) };
	slow_start(read);
}

const struct slow_file *slow_file_answer(struct slow_read *read)
{
	return &((const struct job *)slow_data(read))->answer;
}
