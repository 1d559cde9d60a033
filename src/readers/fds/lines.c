#include "readers/fds/lines.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* The limit stops a sysroot's link to an endless device. */
enum { CHUNK_SIZE = 16384, FILE_LIMIT = 256 << 20 };

/* The smallest page, less room for a line that did not fit. */
enum { FILLED_PAGE = 4096 - 512 };

/* A read of less than `least` bytes is the last. */
static int read_lines(int fd, lines_visitor *visit, void *context, const bool *enough,
		      ssize_t least)
{
	char chunk[CHUNK_SIZE];
	size_t kept = 0;
	bool skipping = false;

	for (off_t offset = 0; offset < FILE_LIMIT;) {
		ssize_t got = pread(fd, chunk + kept, sizeof(chunk) - kept, offset);

		if (got < 0 && errno == EINTR)
			continue;
		if (got <= 0)
			return got ? errno : 0;
		char *line = chunk, *end = chunk + kept + got, *newline;

		for (; (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1) {
			*newline = '\0';
			if (!skipping)
				visit(context, line);
			skipping = false;
		}
		if (*enough || got < least)
			return 0;
		offset += got;
		skipping |= end - line == CHUNK_SIZE;
		kept = skipping ? 0 : (size_t)(end - line);
		memmove(chunk, line, kept);
	}
	return EFBIG;
}

int lines_of_fd(int fd, lines_visitor *visit, void *context)
{
	return read_lines(fd, visit, context, &(const bool){ false }, 1);
}

int lines_of_list(int fd, lines_visitor *visit, void *context, const bool *enough)
{
	return read_lines(fd, visit, context, enough, FILLED_PAGE);
}
