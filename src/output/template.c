#include "output/template.h"

#include <string.h>

#include "base/scan.h"
#include "base/text.h"
#include "output/report.h"

#define USUAL_TABLE \
	"table {{.ID}}\t{{.Name}}\t{{.CPUPerc}}\t{{.MemUsage}}\t{{.MemPerc}}\t{{.NetIO}}\t" \
	"{{.BlockIO}}\t{{.PIDs}}"
#define BLANKS " \t\r\n"

enum { CELL_LEAST = 10, CELL_PADDING = 3 };

static bool parse_field(const char *name, struct template_piece *piece, struct error *error)
{
	struct suggestion suggestion = { .typed = name };

	for (piece->field = 0; piece->field < DOCKER_FIELDS; piece->field++) {
		if (!strcmp(name, docker_columns[piece->field].name))
			return true;
		suggestion_offer(&suggestion, docker_columns[piece->field].name);
	}
	error_set(error, _("there is no field '.%s'"), name);
	if (!suggestion_append(&suggestion, ".", error))
		error_set(error,
			  _("there is no field '.%s'; there are .Container .Name .ID .CPUPerc "
			    ".MemUsage .MemPerc .NetIO .BlockIO .PIDs"),
			  name);
	return false;
}

static bool parse_action(char *action, struct template_piece *piece, struct error *error)
{
	error_set(error,
		  _("cannot do '{{%s}}'; there are {{.Field}}, {{json .Field}} and {{json .}}"),
		  action);
	const char *word = scan_word(&action);

	piece->json = word && !strcmp(word, "json");
	if (piece->json)
		word = scan_word(&action);
	if (!word || *word != '.' || scan_word(&action))
		return false;
	return word[1] ? parse_field(word + 1, piece, error) : piece->json;
}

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

static bool parse_pieces(struct template *template, char *at, struct error *error)
{
	for (;;) {
		char *open = strstr(at, "{{"), *close = open ? strstr(open, "}}") : NULL;
		size_t len = open ? (size_t)(open - at) : strlen(at);
		bool trims = open && !strncmp(open, "{{- ", 4);

		while (trims && len && strchr(BLANKS, at[len - 1]))
			len--;
		ARRAY_PUSH(template->pieces,
			   (struct template_piece){ mem_copy(at, len), DOCKER_FIELDS, false });
		if (!close)
			return !open || FAIL(error, _("the '{{' at '%s' is never closed"), open);
		at = close + 2;
		if (close - open > 4 && !strncmp(close - 2, " -", 2)) {
			at += strspn(at, BLANKS);
			close--;
		}
		*close = '\0';
		if (!parse_action(open + 2 + trims,
				  &template->pieces.at[template->pieces.count - 1], error))
			return false;
	}
}

bool template_parse(struct template *template, const char *format, struct error *error)
{
	*template = (struct template){ 0 };
	if (!format || !*format || !strcmp(format, "table"))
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
static void put_cell(struct buf *out, const struct docker_row *row, enum docker_field field,
		     bool json)
{
	struct buf cell = { 0 };

	if (row)
		docker_put(&cell, row, field);
	else
		buf_puts(&cell, docker_columns[field].heading);
	if (json && row)
		json_put_string(out, buf_text(&cell));
	else
		text_append(out, buf_text(&cell), -1);
	buf_free(&cell);
}

static void put_line(struct buf *out, const struct template *template, const struct docker_row *row)
{
	for (size_t i = 0; i < template->pieces.count; i++) {
		const struct template_piece *piece = &template->pieces.at[i];

		buf_puts(out, piece->text);
		if (piece->field != DOCKER_FIELDS)
			put_cell(out, row, piece->field, piece->json);
		if (piece->field != DOCKER_FIELDS || !piece->json || !row)
			continue;
		for (int field = 0; field < DOCKER_FIELDS; field++) {
			buf_printf(out, "%c\"%s\":", field ? ',' : '{', docker_columns[field].name);
			put_cell(out, row, (enum docker_field)field, true);
		}
		buf_putc(out, '}');
	}
	buf_putc(out, '\n');
}

/* Pads each cell that a tab ends to the width of its column. It writes into `text`. */
static void put_aligned(struct buf *out, struct buf *text)
{
	ARRAY(int) widths = { 0 };

	for (int writing = 0; writing < 2; writing++) {
		size_t column = 0;

		for (char *cell = text->data; *cell;) {
			size_t len = strcspn(cell, "\t\n");
			char end = cell[len];

			cell[len] = '\0';
			int width = text_width(cell);

			if (column == widths.count)
				ARRAY_PUSH(widths, CELL_LEAST);
			if (end == '\t')
				widths.at[column] = MAX(widths.at[column], width + CELL_PADDING);
			if (writing) {
				buf_puts(out, cell);
				buf_pad(out, end == '\t' ? ' ' : '\n',
					end == '\t' ? widths.at[column] - width : 1);
			}
			cell[len] = end;
			cell += len + 1;
			column = end == '\t' ? column + 1 : 0;
		}
	}
	free(widths.at);
}

void template_put(struct buf *out, const struct template *template, const struct docker_row *rows,
		  size_t count)
{
	struct buf table = { 0 };

	if (template->is_table)
		put_line(&table, template, NULL);
	for (size_t i = 0; i < count; i++)
		put_line(template->is_table ? &table : out, template, &rows[i]);
	if (template->is_table)
		put_aligned(out, &table);
	buf_free(&table);
}

void template_free(struct template *template)
{
	for (size_t i = 0; i < template->pieces.count; i++)
		free(template->pieces.at[i].text);
	free(template->pieces.at);
}
