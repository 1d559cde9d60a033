/*
 * The --format of `docker stats`: "table", "json", or a template such as "{{.Name}}: {{.PIDs}}",
 * which "table " before it makes into aligned columns under headings. template_action.h has what
 * may stand between the braces; "{{-" and "-}}" drop the blanks beside them.
 */
#ifndef DRILLTOP_OUTPUT_TEMPLATE_H
#define DRILLTOP_OUTPUT_TEMPLATE_H

#include "output/docker.h"

struct template_piece {
	char *text;   /* what comes before the action */
	char *action; /* with its "}}"; NULL at the end */
};

struct template
{
	ARRAY(struct template_piece) pieces;
	bool is_table, is_usual;
	int width;       /* set it to have a table made narrower than Docker's, where it must be */
	size_t narrowed; /* how far that has gone. It never goes back, so the columns keep still */
};

/* NULL gives the usual table. It has to be freed after a failure too. */
bool template_parse(struct template *template, const char *format, struct error *error);
void template_put(struct buf *out, struct template *template, const struct docker_row *rows,
		  size_t count);
void template_free(struct template *template);

#endif
