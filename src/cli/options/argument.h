/* The values that flags take. Each function checks one and keeps it, or says what is wrong. */
#ifndef DRILLTOP_CLI_OPTIONS_ARGUMENT_H
#define DRILLTOP_CLI_OPTIONS_ARGUMENT_H

#include "cli/options/options.h"

bool argument_count(const char *text, uint64_t least, uint64_t most, uint64_t *count,
		    struct error *error);
bool argument_window(struct options *options, const char *text, struct error *error);
bool argument_max_age(struct options *options, const char *text, struct error *error);
bool argument_max_size(struct options *options, const char *text, struct error *error);
bool argument_time(const char **kept, const char *text, struct error *error);
bool argument_pids(struct options *options, const char *list, struct error *error);
bool argument_urls(struct options *options, char *argument, struct error *error);

#endif
