#include "tui/terminfo.h"

#include <string.h>
#include <term.h>

enum { MAGIC_32_BIT = 01036, ABSENT = -1, SIZE_LIMIT = 32768 };

/* The standard capabilities; or the extended ones, whose names are all in one array. */
struct section {
	const char *const *flag_names, *const *number_names, *const *string_names;
	int flag_count, number_count, string_count;
};

static const char *string_of(const char *name)
{
	const char *string = tigetstr(name);

	return (intptr_t)string == -1 ? NULL : string;
}

static bool is_spare(const char *name)
{
	static const char *const motions[] = { "cub", "cub1", "cuf",  "cuf1", "cud", "cud1",
					       "cuu", "cuu1", "home", "ll",   "hpa", "vpa" };

	for (size_t i = 0; i < COUNT_OF(motions); i++)
		if (!strcmp(name, motions[i]))
			return true;
	/* It sets all attributes at once, by a long program. The screen uses only these. */
	return !strcmp(name, "sgr") && string_of("sgr0") && string_of("bold") && string_of("dim") &&
	       string_of("rev") && string_of("smul");
}

static void put_integer(struct buf *out, long value, int size)
{
	for (int i = 0; i < size; i++)
		buf_putc(out, (char)((unsigned long)value >> 8 * i));
}

static void put_string(struct buf *offsets, struct buf *table, const char *string)
{
	put_integer(offsets, string ? (long)table->len : ABSENT, 2);
	if (string)
		buf_add(table, string, strlen(string) + 1);
}

/* With no `title` it is the extended section, which holds its capabilities' names too. */
static void put_section(struct buf *out, const struct section *section, const char *title)
{
	int count = section->flag_count + section->number_count + section->string_count, items = 0;
	struct buf offsets = { 0 }, values = { 0 }, names = { 0 };

	for (int i = 0; i < section->string_count; i++) {
		const char *name = section->string_names[i];
		const char *string = is_spare(name) ? NULL : string_of(name);

		put_string(&offsets, &values, string);
		items += string != NULL;
	}
	if (title) {
		put_integer(out, MAGIC_32_BIT, 2);
		put_integer(out, (long)strlen(title) + 1, 2);
	} else {
		for (int i = 0; i < count; i++)
			put_string(&offsets, &names, section->flag_names[i]);
	}
	put_integer(out, section->flag_count, 2);
	put_integer(out, section->number_count, 2);
	put_integer(out, section->string_count, 2);
	if (!title)
		put_integer(out, items + count, 2);
	put_integer(out, (long)(values.len + names.len), 2);
	if (title)
		buf_add(out, title, strlen(title) + 1);
	for (int i = 0; i < section->flag_count; i++)
		buf_putc(out, (char)(tigetflag(section->flag_names[i]) > 0));
	buf_pad(out, '\0', (int)(out->len % 2));
	for (int i = 0; i < section->number_count; i++)
		put_integer(out, MAX(tigetnum(section->number_names[i]), ABSENT), 4);
	buf_add(out, offsets.data, offsets.len);
	buf_add(out, values.data, values.len);
	buf_add(out, names.data, names.len);
	buf_pad(out, '\0', (int)(out->len % 2));
	buf_free(&offsets);
	buf_free(&values);
	buf_free(&names);
}

void terminfo_put_lean(struct buf *out)
{
	const TERMTYPE *type = (const TERMTYPE *)cur_term;
	const char *const *extended = (const char *const *)type->ext_Names;
	const char *address = string_of("cup");
	struct buf entry = { 0 };

	if (!address || strcmp(address, "\033[%i%p1%d;%p2%dH") != 0)
		return;
	put_section(&entry,
		    &(struct section){ (const char *const *)boolnames,
				       (const char *const *)numnames, (const char *const *)strnames,
				       BOOLCOUNT, NUMCOUNT, STRCOUNT },
		    type->term_names);
	if (extended)
		put_section(&entry,
			    &(struct section){ extended, extended + type->ext_Booleans,
					       extended + type->ext_Booleans + type->ext_Numbers,
					       type->ext_Booleans, type->ext_Numbers,
					       type->ext_Strings },
			    NULL);
	for (size_t i = 0; entry.len < SIZE_LIMIT && i < entry.len; i++) {
		unsigned char byte = (unsigned char)entry.data[i];

		if (!i)
			buf_puts(out, "hex:");
		buf_add(out,
			(char[]){ "0123456789ABCDEF"[byte >> 4], "0123456789ABCDEF"[byte & 15] },
			2);
	}
	buf_free(&entry);
}
