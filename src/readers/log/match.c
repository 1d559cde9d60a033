#include "readers/log/match.h"

#include <string.h>

#include "base/mem.h"

#define DIGITS "0123456789"
#define WORDS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ/ "

enum { LONGEST_COMM = 15, LONGEST_WORD = 64, LONGEST_NUMBER = 15 };

/* How much of the line a placeholder can take. */
static size_t most_for(char placeholder, const char *line)
{
	switch (placeholder) {
	case 'c':
		return strnlen(line, LONGEST_COMM);
	case 's':
		return MIN(strcspn(line, " "), (size_t)LONGEST_WORD);
	case 'w':
		return MIN(strspn(line, WORDS), (size_t)LONGEST_WORD);
	case 'p':
	case 'n':
	case 'd':
		return MIN(strspn(line, DIGITS), (size_t)LONGEST_NUMBER);
	default:
		return strlen(line);
	}
}

static void keep(struct match *match, char placeholder, struct part part)
{
	if (placeholder == 'c' || placeholder == 's')
		match->subject = part;
	else if (placeholder == 'p')
		match->pid = part;
	else if (placeholder == 'n')
		match->number = part;
	else if (placeholder == 'g')
		match->cgroup = part;
	else if (placeholder == 'l')
		match->limiter = part;
}

/*
 * A placeholder takes as much as it can. So a process whose name imitates the words after it gets
 * all of that name, and the PID is still the one that the kernel wrote.
 */
bool match_line(const char *pattern, const char *line, struct match *match)
{
	for (; *pattern && *pattern != '%'; pattern++, line++)
		if (*pattern != *line)
			return false;
	if (!*pattern)
		return true;
	char placeholder = pattern[1];
	const char *rest = pattern + 2;
	size_t least = !strchr("c*", placeholder);

	for (size_t len = most_for(placeholder, line) + 1; len-- > least;) {
		bool may_follow = !*rest || *rest == '%' || *rest == line[len];

		if (may_follow && match_line(rest, line + len, match)) {
			keep(match, placeholder, (struct part){ line, len });
			return true;
		}
	}
	return false;
}

char *part_text(struct part part)
{
	return part.at ? mem_copy(part.at, part.len) : NULL;
}

uint64_t part_number(struct part part)
{
	uint64_t number = 0;

	for (size_t i = 0; i < part.len; i++)
		number = number * 10 + (uint64_t)(part.at[i] - '0');
	return part.at ? number : MISSING;
}
