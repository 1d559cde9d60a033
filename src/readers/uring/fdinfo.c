#include "readers/uring/fdinfo.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/scan.h"
#include "model/reader.h"
#include "readers/fds/lines.h"

static const char *const labels[FDINFO_VALUES] = {
	[FDINFO_INODE] = "ino:",
	[FDINFO_SQ_MASK] = "SqMask:",
	[FDINFO_SQ_HEAD] = "SqHead:",
	[FDINFO_SQ_TAIL] = "SqTail:",
	[FDINFO_CQ_MASK] = "CqMask:",
	[FDINFO_CQ_HEAD] = "CqHead:",
	[FDINFO_CQ_TAIL] = "CqTail:",
	[FDINFO_SQ_THREAD] = "SqThread:",
	[FDINFO_SQ_TOTAL] = "SqTotalTime:",
	[FDINFO_SQ_WORK] = "SqWorkTime:",
	[FDINFO_FILES] = "UserFiles:",
	[FDINFO_OVERFLOW] = "CqOverflowList:",
};

struct parser {
	struct fdinfo *info;
	unsigned seen; /* a bit for each label */
	bool in_overflow;
};

static bool is_mask(int index)
{
	return index == FDINFO_SQ_MASK || index == FDINFO_CQ_MASK;
}

static uint64_t parse_value(int index, char *text)
{
	uint64_t value;
	char *end;

	if (!is_mask(index))
		return scan_uint(&text, &value) && value < MISSING ? value : MISSING;
	value = strtoull(text, &end, 16);
	return end > text && !*end ? MIN(value, MISSING) : MISSING;
}

/*
 * Older kernels print the names of registered files as they are, newlines and all. Those come after
 * the figures and before the overflow list, so the first figure counts, and the last list.
 */
static void parse_line(void *context, char *line)
{
	struct parser *parser = context;
	uint64_t *value = parser->info->value;

	parser->info->size += strlen(line) + 1;
	if (*line == ' ') {
		value[FDINFO_OVERFLOW] += parser->in_overflow;
		return;
	}
	const char *label = scan_word(&line);

	parser->in_overflow = label && !strcmp(label, labels[FDINFO_OVERFLOW]);
	if (parser->in_overflow)
		value[FDINFO_OVERFLOW] = 0;
	for (int i = 0; label && i < FDINFO_OVERFLOW && !(parser->seen >> FDINFO_FILES & 1); i++) {
		if (strcmp(label, labels[i]) != 0)
			continue;
		value[i] = parse_value(i, line);
		parser->seen |= 1U << i;
	}
}

static enum fdinfo_form form_of(const struct parser *parser)
{
	if (parser->seen <= 1U << FDINFO_INODE)
		return parser->info->size ? FDINFO_LOCKED : FDINFO_DAMAGED;
	if (parser->seen >> FDINFO_FILES & 1 && !(parser->seen >> FDINFO_SQ_MASK & 1))
		return FDINFO_OLD;
	for (int i = FDINFO_SQ_MASK; i <= FDINFO_CQ_TAIL; i++)
		if (parser->info->value[i] > UINT32_MAX)
			return FDINFO_DAMAGED;
	return FDINFO_WHOLE;
}

int fdinfo_read(int fd, struct fdinfo *info)
{
	struct parser parser = { .info = info };

	info->size = 0;
	values_clear(info->value, FDINFO_VALUES);
	int problem = lines_of_fd(fd, parse_line, &parser);

	info->form = form_of(&parser);
	return problem;
}

int fdinfo_read_path(const struct root *root, const char *path, struct fdinfo *info)
{
	int fd = root_open_file(root, path, O_RDONLY);

	if (fd < 0)
		return -fd;
	int problem = fdinfo_read(fd, info);

	close(fd);
	return problem;
}

void fdinfo_capture(struct capture *capture, const char *path, const struct fdinfo *info)
{
	uint64_t overflow = info->value[FDINFO_OVERFLOW];
	struct buf text = { 0 };

	for (int i = 0; i < FDINFO_OVERFLOW; i++)
		if (info->value[i] != MISSING)
			buf_printf(&text, is_mask(i) ? "%s\t0x%jx\n" : "%s\t%ju\n", labels[i],
				   (uintmax_t)info->value[i]);
	if (overflow != MISSING)
		buf_printf(&text, "%s\n", labels[FDINFO_OVERFLOW]);
	for (uint64_t i = 0; overflow != MISSING && i < overflow; i++)
		buf_puts(&text, "  -\n");
	capture_write(capture, path, buf_text(&text), text.len);
	buf_free(&text);
}
