/*
 * The --format of `docker stats`: "table", "json", or a template such as "{{.Name}}: {{.PIDs}}",
 * which "table " before it makes into aligned columns under headings. Of Go's template language
 * it has {{.Field}}, {{json .}} and {{json .Field}}, with "{{-" and "-}}" to drop blanks.
 */
#ifndef DRILLTOP_OUTPUT_TEMPLATE_H
#define DRILLTOP_OUTPUT_TEMPLATE_H

#include "output/docker.h"

struct template_piece {
	char *text;              /* what comes before the action */
	enum docker_field field; /* DOCKER_FIELDS for all of them, or with no `json` for none */
	bool json;
};

struct template
{
	ARRAY(struct template_piece) pieces;
	bool is_table;
};

/* NULL gives the usual table. It has to be freed after a failure too. */
bool template_parse(struct template *template, const char *format, struct error *error);
void template_put(struct buf *out, const struct template *template, const struct docker_row *rows,
		  size_t count);
void template_free(struct template *template);

#endif
