#include "output/template_action.h"

#include <ctype.h>
#include <string.h>

#include "base/scan.h"
#include "base/text.h"
#include "output/report.h"

#define BLANKS " \t\r\n"

enum { DEPTH_LIMIT = 16 };

struct reading {
	const char *at;
	const struct docker_row *row; /* NULL for the headings */
	bool raw;                     /* fields are not sanitised */
	int depth;
	struct error *error;
};

static bool read_pipeline(struct reading *reading, struct term *result);

static void skip_blanks(struct reading *reading)
{
	reading->at += strspn(reading->at, BLANKS);
}

static bool at_action_end(const char *at)
{
	return !strncmp(at, "}}", 2) || (!strncmp(at, "-}}", 3) && strchr(BLANKS, at[-1]));
}

static bool at_command_end(const char *at)
{
	return !*at || *at == '|' || *at == ')' || at_action_end(at);
}

static bool unexpected(const struct reading *reading)
{
	if (!*reading->at)
		return FAIL(reading->error, _("a '{{' is never closed"));
	return FAIL(reading->error, _("did not expect '%.20s'"), reading->at);
}

/* The caller frees it. */
static char *read_name(struct reading *reading)
{
	const char *start = reading->at;

	while (isalnum((unsigned char)*reading->at))
		reading->at++;
	return mem_copy(start, (size_t)(reading->at - start));
}

static bool find_field(const char *name, enum docker_field *field, struct error *error)
{
	struct suggestion suggestion = { .typed = name };

	for (*field = 0; *field < DOCKER_FIELDS; ++*field) {
		if (!strcmp(name, docker_columns[*field].name))
			return true;
		suggestion_offer(&suggestion, docker_columns[*field].name);
	}
	error_set(error, _("there is no field '.%s'"), name);
	if (!suggestion_append(&suggestion, ".", error))
		error_set(error,
			  _("there is no field '.%s'; there are .Container .Name .ID .CPUPerc "
			    ".MemUsage .MemPerc .NetIO .BlockIO .PIDs"),
			  name);
	return false;
}

static void put_field(struct buf *out, const struct reading *reading, enum docker_field field)
{
	struct buf cell = { 0 };

	if (reading->row)
		docker_put(&cell, reading->row, field);
	else
		buf_puts(&cell, docker_columns[field].heading);
	if (reading->raw)
		buf_puts(out, buf_text(&cell));
	else
		text_append(out, buf_text(&cell), -1);
	buf_free(&cell);
}

static void put_row(struct buf *out, const struct docker_row *row)
{
	struct buf cell = { 0 };

	for (int field = 0; field < DOCKER_FIELDS; field++) {
		buf_truncate(&cell, 0);
		docker_put(&cell, row, (enum docker_field)field);
		buf_printf(out, "%c\"%s\":", field ? ',' : '{', docker_columns[field].name);
		json_put_string(out, buf_text(&cell));
	}
	buf_putc(out, '}');
	buf_free(&cell);
}

/* ".Name", or "." for the whole row. */
static bool read_field(struct reading *reading, struct term *result)
{
	enum docker_field field = DOCKER_FIELDS;

	reading->at++;
	char *name = read_name(reading);
	bool ok = !*name || find_field(name, &field, reading->error);

	result->type = *name ? TERM_TEXT : TERM_ROW;
	if (ok && *name)
		put_field(&result->text, reading, field);
	else if (ok && reading->row)
		put_row(&result->text, reading->row);
	free(name);
	return ok;
}

/* "\t" and "\n" have been replaced in the whole template already. */
static bool read_string(struct reading *reading, struct term *result)
{
	char quote = *reading->at++;

	result->type = TERM_TEXT;
	for (; *reading->at != quote; reading->at++) {
		if (!*reading->at)
			return FAIL(reading->error, _("a string is never closed"));
		if (quote == '"' && *reading->at == '\\') {
			if (reading->at[1] != '"' && reading->at[1] != '\\')
				return unexpected(reading);
			reading->at++;
		}
		buf_putc(&result->text, *reading->at);
	}
	reading->at++;
	return true;
}

static bool read_number(struct reading *reading, struct term *result)
{
	char *digits = read_name(reading);
	uint64_t number;
	bool ok =
		(scan_is_uint(digits, &number) && number <= TERM_WIDTH_LIMIT) ||
		FAIL(reading->error, _("'%s' is not a number up to %d"), digits, TERM_WIDTH_LIMIT);

	result->type = TERM_NUMBER;
	result->number = ok ? (int)number : 0;
	buf_uint(&result->text, (uint64_t)result->number);
	free(digits);
	return ok;
}

/* NOLINTBEGIN(misc-no-recursion): brackets nest, up to DEPTH_LIMIT. */
static bool read_operand(struct reading *reading, struct term *result)
{
	char first = *reading->at;

	if (first == '.')
		return read_field(reading, result);
	if (first == '"' || first == '`')
		return read_string(reading, result);
	if (isdigit((unsigned char)first))
		return read_number(reading, result);
	if (first != '(')
		return unexpected(reading);
	if (++reading->depth > DEPTH_LIMIT)
		return FAIL(reading->error, _("brackets nest %d deep at most"), DEPTH_LIMIT);
	reading->at++;
	if (!read_pipeline(reading, result))
		return false;
	if (*reading->at != ')')
		return unexpected(reading);
	reading->at++;
	reading->depth--;
	return true;
}

/* If `piped`, then `value` becomes the last argument. It is replaced by the result. */
static bool read_call(struct reading *reading, struct term *value, bool piped)
{
	ARRAY(struct term) args = { 0 };
	char *name = read_name(reading);
	bool ok = true;

	for (skip_blanks(reading); ok && !at_command_end(reading->at); skip_blanks(reading)) {
		ARRAY_PUSH(args, (struct term){ 0 });
		ok = read_operand(reading, &args.at[args.count - 1]);
	}
	if (piped)
		ARRAY_PUSH(args, *value);
	*value = (struct term){ 0 };
	ok = ok && template_call(name, args.at, args.count, !reading->row, value, reading->error);
	for (size_t i = 0; i < args.count; i++)
		buf_free(&args.at[i].text);
	free(args.at);
	free(name);
	return ok;
}

static bool read_pipeline(struct reading *reading, struct term *result)
{
	for (bool piped = false;; piped = true) {
		skip_blanks(reading);
		bool is_call = isalpha((unsigned char)*reading->at);

		if (piped && !is_call)
			return unexpected(reading);
		if (is_call ? !read_call(reading, result, piped) : !read_operand(reading, result))
			return false;
		skip_blanks(reading);
		if (*reading->at != '|')
			return true;
		reading->at++;
	}
}
/* NOLINTEND(misc-no-recursion) */

static bool read_action(struct reading *reading, struct term *result)
{
	if (!read_pipeline(reading, result))
		return false;
	if (!at_action_end(reading->at))
		return unexpected(reading);
	return result->type != TERM_ROW || FAIL(reading->error, _("'.' goes with json alone"));
}

bool template_put_action(struct buf *out, const char **at, const struct docker_row *row,
			 struct error *error)
{
	struct reading reading = { *at, row, true, 0, error };
	struct term result = { 0 };
	bool ok = read_action(&reading, &result);

	/* JSON escapes a name in its own way. Anything else must be made of sanitised ones. */
	if (ok && !result.is_json) {
		buf_free(&result.text);
		result = (struct term){ 0 };
		reading = (struct reading){ *at, row, false, 0, error };
		ok = read_action(&reading, &result);
	}
	if (ok)
		template_put_term(out, &result);
	buf_free(&result.text);
	*at = reading.at;
	return ok;
}
