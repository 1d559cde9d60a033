/*
 * What stands between "{{" and "}}" in a template: fields, strings, numbers and calls, joined by
 * "|" and grouped by brackets, as in Go. It is read again for each row; templates are short.
 */
#ifndef DRILLTOP_OUTPUT_TEMPLATE_ACTION_H
#define DRILLTOP_OUTPUT_TEMPLATE_ACTION_H

#include "output/docker.h"

/* Each type is the letter that stands for it in a function's list of parameters. */
enum term_type { TERM_TEXT = 't', TERM_NUMBER = 'n', TERM_LIST = 'l', TERM_ROW = 'r' };

/* A value in a template. */
struct term {
	enum term_type type;
	struct buf text; /* a number's digits; a list's items, each with its NUL; a row's JSON */
	int number;      /* also how many items a list has */
	bool is_json;
};

/* No text grows beyond this, and no padding is wider than the second. */
enum { TERM_LIMIT = 1 << 16, TERM_WIDTH_LIMIT = 1000 };

/*
 * Appends what the action at `*at` gives for a row, or with none for the headings, and moves `*at`
 * to its "}}" or " -}}". An action that works for the headings has no fault but in its values.
 */
bool template_put_action(struct buf *out, const char **at, const struct docker_row *row,
			 struct error *error);

/* template_functions.c */
/* The result is to be freed after a failure too. For a heading, most functions change nothing. */
bool template_call(const char *name, const struct term *args, size_t count, bool heading,
		   struct term *result, struct error *error);
/* Appends a term as Go prints it. */
void template_put_term(struct buf *out, const struct term *term);

#endif
