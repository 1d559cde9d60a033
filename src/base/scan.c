#include "base/scan.h"

#include <string.h>

static bool is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\n' || c == '\r';
}

static char *skip_blanks(char *at)
{
	while (is_blank(*at))
		at++;
	return at;
}

char *scan_line(char **cursor)
{
	char *line = *cursor, *end = strchr(line, '\n');

	if (!*line)
		return NULL;
	if (end) {
		*cursor = end + 1;
	} else {
		*cursor = end = line + strlen(line);
		while (end > line && strchr("0123456789.", end[-1]))
			end--;
	}
	*end = '\0';
	return line;
}

char *scan_word(char **cursor)
{
	char *word = skip_blanks(*cursor), *end = word;

	while (*end && !is_blank(*end))
		end++;
	*cursor = *end ? end + 1 : end;
	*end = '\0';
	return *word ? word : NULL;
}

char *scan_trim(char *text)
{
	char *start = skip_blanks(text), *end = start + strlen(start);

	while (end > start && is_blank(end[-1]))
		*--end = '\0';
	return start;
}

/* Returns how many digits there were; 0 also on overflow. */
static size_t read_digits(const char *text, uint64_t *value)
{
	size_t len = 0;
	uint64_t sum = 0;

	for (; text[len] >= '0' && text[len] <= '9'; len++)
		if (__builtin_mul_overflow(sum, 10, &sum) ||
		    __builtin_add_overflow(sum, text[len] - '0', &sum))
			return 0;
	*value = sum;
	return len;
}

static bool finish_word(char **cursor, char *end)
{
	if (*end && !is_blank(*end))
		return false;
	*cursor = end;
	return true;
}

bool scan_uint(char **cursor, uint64_t *value)
{
	char *at = skip_blanks(*cursor);
	uint64_t number;
	size_t len = read_digits(at, &number);

	if (!len || !finish_word(cursor, at + len))
		return false;
	*value = number;
	return true;
}

bool scan_int(char **cursor, int64_t *value)
{
	char *at = skip_blanks(*cursor);
	bool negative = *at == '-';
	uint64_t size;
	size_t len = read_digits(at + negative, &size);

	if (!len || size > INT64_MAX || !finish_word(cursor, at + negative + len))
		return false;
	*value = negative ? -(int64_t)size : (int64_t)size;
	return true;
}

bool scan_fixed(char **cursor, int decimals, uint64_t *value)
{
	char *at = skip_blanks(*cursor);
	uint64_t number;
	size_t len = read_digits(at, &number);

	if (!len)
		return false;
	at += len;
	at += *at == '.';
	for (int i = 0; i < decimals; i++) {
		int digit = *at >= '0' && *at <= '9' ? *at++ - '0' : 0;

		if (__builtin_mul_overflow(number, 10, &number) ||
		    __builtin_add_overflow(number, digit, &number))
			return false;
	}
	if (!finish_word(cursor, at + strspn(at, "0123456789")))
		return false;
	*value = number;
	return true;
}

size_t scan_uints(char **cursor, uint64_t *values, size_t limit)
{
	size_t count = 0;

	while (count < limit && scan_uint(cursor, &values[count]))
		count++;
	return count;
}

size_t scan_labelled(char *text, const char *label, uint64_t *values, size_t limit)
{
	char *at = strstr(text, label);

	return at && scan_word(&at) ? scan_uints(&at, values, limit) : 0;
}

bool scan_range(const char **cursor, uint64_t *first, uint64_t *last)
{
	const char *at = *cursor;
	*first = 0;
	size_t len = read_digits(at, first);

	*last = *first;
	if (len && at[len] == '-') {
		at += len + 1;
		len = read_digits(at, last);
	}
	if (!len || *last < *first || *last > UINT32_MAX)
		return false;
	*cursor = at + len + (at[len] == ',');
	return true;
}

bool scan_is_uint(const char *text, uint64_t *value)
{
	size_t len = read_digits(text, value);

	return len && !text[len];
}

char *scan_unescape(char *word)
{
	char *out = word;

	for (const char *in = word; *in; out++) {
		bool octal = *in == '\\' && strspn(in + 1, "01234567") >= 3;

		*out = (char)(octal ? (in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0')
				    : *in);
		in += octal ? 4 : 1;
	}
	*out = '\0';
	return word;
}
