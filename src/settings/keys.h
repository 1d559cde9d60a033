/* The keys of the settings file: their names, and their values as text in both directions. */
#ifndef DRILLTOP_SETTINGS_KEYS_H
#define DRILLTOP_SETTINGS_KEYS_H

#include "settings/storage.h"

/* Keys are numbered in the order of a new file: the plain ones, then three for each table. */
size_t settings_key_count(const struct schema *schema);
const char *settings_key_section(const struct schema *schema, size_t key);
const char *settings_key_name(size_t key);
/* Only what the screen can change is saved: a flag given once must not outlast its run. */
bool settings_key_is_saved(size_t key);
/* NONE, with the reason, if there is no such key. */
uint32_t settings_key_find(const struct schema *schema, const char *section, const char *name,
			   struct error *error);

/* A value that is refused changes nothing. An empty one means the default. */
bool settings_key_set(const struct schema *schema, size_t key, const char *value,
		      struct settings *settings, struct error *error);
/*
 * For a line that was refused while some plugin is not loaded. Says whether that may be why, and
 * if so takes from it what can still be used.
 */
bool settings_key_excuse(const struct schema *schema, const struct settings_line *line,
			 struct settings *settings);
/* For a key that may name extra fields: where its line's number is kept, and its text. Or NULL. */
size_t *settings_key_unchecked(const struct schema *schema, size_t key, struct settings *settings,
			       char ***text);
/* For a key that is saved. Appends nothing for a text that has its default. */
void settings_key_put(struct buf *out, const struct schema *schema, size_t key,
		      struct settings *settings);

#endif
