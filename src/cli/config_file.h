/* An INI file as people save one: any line ends, a BOM, UTF-16, indentation, no-break spaces. */
#ifndef DRILLTOP_CLI_CONFIG_FILE_H
#define DRILLTOP_CLI_CONFIG_FILE_H

#include "base/buf.h"
#include "base/mem.h"

struct config_line {
	char *text;                   /* as it stands, without its line end */
	char *section, *name, *value; /* NULL unless it sets something */
	const char *comment;          /* the part of `text` after the value, or NULL */
	bool malformed, too_long;
};

/* A zeroed one is empty. */
struct config_file {
	ARRAY(struct config_line) lines;
	struct buf bytes; /* as they were read */
	bool crlf;
};

/* Returns 0 or an errno value. The caller frees the file either way. */
int config_file_read(struct config_file *file, const char *path);
void config_file_free(struct config_file *file);

#endif
