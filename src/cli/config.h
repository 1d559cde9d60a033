/* The settings file. */
#ifndef DRILLTOP_CLI_CONFIG_H
#define DRILLTOP_CLI_CONFIG_H

#include "base/buf.h"
#include "cli/config_file.h"
#include "model/schema.h"
#include "tui/settings.h"

/* Where the file is kept, for the caller to free; NULL if there is no home directory. */
char *config_default_path(void);

enum config_result { CONFIG_READ, CONFIG_ABSENT, CONFIG_UNREADABLE };

struct config_problems {
	struct error *at;
	size_t count, cap;
};

/* Applies every good line. Each bad one, or the `problem` in reading the file, goes to `problems`.
 */
enum config_result config_load(const char *path, const struct config_file *file, int problem,
			       const struct schema *schema, struct settings *settings,
			       struct config_problems *problems);
/* The columns and the sort of a table that gains fields are taken on trust until this is called. */
void config_check_extras(const char *path, const struct schema *schema, struct settings *settings,
			 struct config_problems *problems);
/*
 * Changes the values in the file and leaves its other lines alone. The new file takes the old
 * one's place in one step, and the old one stays as PATH.bak.
 */
bool config_save(const char *path, const struct schema *schema, struct settings *settings,
		 struct error *error);

bool config_parse_history(const char *text, size_t *bytes, struct error *error);
/* Adds to an owned list, which is NULL while it is empty. A refusal changes nothing. */
bool config_add_urls(char **list, const char *more, struct error *error);

#endif
