#include "output/template.h"

#include <string.h>

#include "base/text.h"
#include "output/template_action.h"

#define USUAL_COLUMNS \
	"{{.Name}}\t{{.CPUPerc}}\t{{.MemUsage}}\t{{.MemPerc}}\t{{.NetIO}}\t{{.BlockIO}}\t{{.PIDs}}"
#define USUAL_TABLE "table {{.ID}}\t" USUAL_COLUMNS
#define TIGHT(field) "{{join (split " field " \" \") \"\"}}\t"
#define TIGHT_START "{{.Name}}\t{{.CPUPerc}}\t" TIGHT(".MemUsage")
#define TIGHT_END TIGHT(".NetIO") TIGHT(".BlockIO") "{{.PIDs}}"
#define BLANKS " \t\r\n"

enum { NAME_LEAST = 10 };

/* The ways to lay a table out, from Docker's own to the narrowest. */
static const struct layout {
	int least, gap;      /* a column's width with its gap, and the gap */
	const char *columns; /* in place of the usual ones, or NULL */
	bool cuts_name;
} layouts[] = {
	{ 10, 3, NULL, false },
	{ 0, 2, NULL, false },
	{ 0, 2, USUAL_COLUMNS, false },
	{ 0, 2, TIGHT_START "{{.MemPerc}}\t" TIGHT_END, false },
	{ 0, 1, TIGHT_START "{{.MemPerc}}\t" TIGHT_END, false },
	{ 0, 1, TIGHT_START TIGHT_END, true },
};

/* A shell leaves "\t" and "\n" as they were typed. */
static char *unescape(const char *format)
{
	char *text = mem_string(format + strspn(format, " ")), *out = text;

	for (const char *in = text; *in; out++) {
		bool escape = in[0] == '\\' && (in[1] == 't' || in[1] == 'n');

		*out = (char)(!escape ? *in : in[1] == 't' ? '\t' : '\n');
		in += 1 + escape;
	}
	while (out > text && out[-1] == ' ')
		out--;
	*out = '\0';
	return text;
}

static bool parse_pieces(struct template *template, const char *at, struct error *error)
{
	for (;;) {
		const char *open = strstr(at, "{{");
		size_t len = open ? (size_t)(open - at) : strlen(at);
		bool trims = open && !strncmp(open, "{{- ", 4);
		struct buf heading = { 0 };

		while (trims && len && strchr(BLANKS, at[len - 1]))
			len--;
		ARRAY_PUSH(template->pieces, (struct template_piece){ mem_copy(at, len), NULL });
		if (!open)
			return true;
		const char *action = open + 2 + trims, *close = action;
		bool ok = template_put_action(&heading, &close, NULL, error);

		buf_free(&heading);
		if (!ok)
			return false;
		at = strstr(close, "}}") + 2;
		template->pieces.at[template->pieces.count - 1].action =
			mem_copy(action, (size_t)(at - action));
		if (*close == '-')
			at += strspn(at, BLANKS);
	}
}

static void clear_pieces(struct template *template)
{
	for (size_t i = 0; i < template->pieces.count; i++) {
		free(template->pieces.at[i].text);
		free(template->pieces.at[i].action);
	}
	template->pieces.count = 0;
}

bool template_parse(struct template *template, const char *format, struct error *error)
{
	bool is_usual = !format || !*format || !strcmp(format, "table");

	*template = (struct template){ .is_usual = is_usual };
	if (is_usual)
		format = USUAL_TABLE;
	else if (!strcmp(format, "json"))
		format = "{{json .}}";
	/* Docker would print the word once for each container. */
	if (!strstr(format, "{{"))
		return FAIL(error, _("'%s' is not table, json or a template such as '{{.Name}}'"),
			    format);
	template->is_table = !strncmp(format, "table", 5);
	char *text = unescape(format + (template->is_table ? 5 : 0));
	bool ok = parse_pieces(template, text, error);

	free(text);
	return ok;
}

/* With no row, the heading. */
static void put_line(struct buf *out, const struct template *template, const struct docker_row *row)
{
	struct error ignored;

	for (size_t i = 0; i < template->pieces.count; i++) {
		const char *action = template->pieces.at[i].action;

		buf_puts(out, template->pieces.at[i].text);
		if (action && !template_put_action(out, &action, row, &ignored))
			buf_puts(out, "--");
	}
	buf_putc(out, '\n');
}

/* Lines of cells with tabs between them. */
struct grid {
	struct buf text;
	ARRAY(int) widths; /* of the columns that a tab ends, with their gaps */
	int width;         /* of the widest line */
};

/* The caller frees it. */
static char *copy_cell(const char *cell)
{
	return mem_copy(cell, strcspn(cell, "\t\n"));
}

static void measure(struct grid *grid, const struct layout *layout)
{
	size_t column = 0;
	int last = 0;

	for (const char *at = grid->text.data; *at; at++) {
		char *cell = copy_cell(at);

		at += strlen(cell);
		if (*at == '\t' && column == grid->widths.count)
			ARRAY_PUSH(grid->widths, layout->least);
		if (*at == '\t')
			grid->widths.at[column] =
				MAX(grid->widths.at[column], text_width(cell) + layout->gap);
		else
			last = MAX(last, text_width(cell));
		column = *at == '\t' ? column + 1 : 0;
		free(cell);
	}
	grid->width = last;
	for (size_t i = 0; i < grid->widths.count; i++)
		grid->width += grid->widths.at[i];
}

/* A cell that is wider than its column is cut, and ends in a '+'. */
static void put_aligned(struct buf *out, const struct grid *grid, int gap)
{
	size_t column = 0;

	for (const char *at = grid->text.data; *at; at++) {
		char *cell = copy_cell(at);
		int used = text_width(cell);

		at += strlen(cell);
		if (*at == '\t' && used + gap > grid->widths.at[column]) {
			used = text_append(out, cell, grid->widths.at[column] - gap - 1) + 1;
			buf_putc(out, '+');
		} else {
			buf_puts(out, cell);
		}
		if (*at == '\t')
			buf_pad(out, ' ', grid->widths.at[column] - used);
		else
			buf_putc(out, '\n');
		column = *at == '\t' ? column + 1 : 0;
		free(cell);
	}
}

/* Goes on to the next layout, if there is one. Columns that the user chose all stay. */
static bool narrow(struct template *template)
{
	size_t next = template->narrowed + 1;
	struct error ignored;

	if (next == COUNT_OF(layouts) || (layouts[next].columns && !template->is_usual))
		return false;
	template->narrowed = next;
	if (layouts[next].columns) {
		clear_pieces(template);
		parse_pieces(template, layouts[next].columns, &ignored);
	}
	return true;
}

static void put_table(struct buf *out, struct template *template, const struct docker_row *rows,
		      size_t count)
{
	struct grid grid = { 0 };
	int excess;

	do {
		buf_truncate(&grid.text, 0);
		grid.widths.count = 0;
		put_line(&grid.text, template, NULL);
		for (size_t i = 0; i < count; i++)
			put_line(&grid.text, template, &rows[i]);
		measure(&grid, &layouts[template->narrowed]);
		excess = template->width ? grid.width - template->width : 0;
	} while (excess > 0 && narrow(template));
	const struct layout *layout = &layouts[template->narrowed];

	if (excess > 0 && layout->cuts_name && grid.widths.count)
		grid.widths.at[0] =
			MAX(grid.widths.at[0] - excess, MIN(grid.widths.at[0], NAME_LEAST));
	put_aligned(out, &grid, layout->gap);
	buf_free(&grid.text);
	free(grid.widths.at);
}

void template_put(struct buf *out, struct template *template, const struct docker_row *rows,
		  size_t count)
{
	if (template->is_table)
		put_table(out, template, rows, count);
	for (size_t i = 0; !template->is_table && i < count; i++)
		put_line(out, template, &rows[i]);
}

void template_free(struct template *template)
{
	clear_pieces(template);
	free(template->pieces.at);
}
