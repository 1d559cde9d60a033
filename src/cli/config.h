/* The settings file. */
#ifndef DRILLTOP_CLI_CONFIG_H
#define DRILLTOP_CLI_CONFIG_H

#include "base/buf.h"
#include "model/schema.h"
#include "tui/settings.h"

/* Where the file is kept, for the caller to free; NULL if there is no home directory. */
char *config_default_path(void);

enum config_result { CONFIG_READ, CONFIG_ABSENT, CONFIG_UNREADABLE };

struct config_problems {
	struct error *at;
	size_t count, cap;
};

/* Applies every good line. Each bad one, or why the file cannot be read, goes to `problems`. */
enum config_result config_load(const char *path, const struct schema *schema,
			       struct settings *settings, struct config_problems *problems);
/*
 * Changes the values in the file and leaves its other lines alone. The new file takes the old
 * one's place in one step, and the old one stays as PATH.bak.
 */
bool config_save(const char *path, const struct schema *schema, struct settings *settings,
		 struct error *error);

bool config_parse_history(const char *text, size_t *bytes, struct error *error);

#endif
