#include "settings/keys.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/quantity.h"
#include "base/scan.h"
#include "base/url.h"
#include "query/columns.h"
#include "query/totals.h"
#include "sampler/registry.h"

enum key_type {
	KEY_SWITCH,
	KEY_DELAY,
	KEY_HISTORY,
	KEY_READERS,
	KEY_PLUGIN,
	KEY_URLS,
	KEY_PANE,
	KEY_SCALE
};

#define KEY(section, name, type) \
	{ \
		section, #name, type, offsetof(struct settings, name) \
	}

static const struct key {
	const char *section, *name;
	enum key_type type;
	size_t offset;
} keys[] = {
	/* clang-format off */
	KEY("general", delay, KEY_DELAY),
	KEY("general", history, KEY_HISTORY),
	KEY("general", readers, KEY_READERS),
	{ "general", "plugin", KEY_PLUGIN, 0 },
	KEY("general", scrape, KEY_URLS),
	KEY("general", exact, KEY_SWITCH),
	KEY("general", bpf, KEY_SWITCH),
	KEY("screen", pane, KEY_PANE),
	KEY("screen", split, KEY_PANE),
	KEY("screen", color, KEY_SWITCH),
	KEY("screen", mouse, KEY_SWITCH),
	KEY("screen", tree, KEY_SWITCH),
	KEY("screen", threads, KEY_SWITCH),
	KEY("screen", kernel_threads, KEY_SWITCH),
	KEY("screen", full_command, KEY_SWITCH),
	KEY("screen", wide_command, KEY_SWITCH),
	KEY("screen", hide_idle, KEY_SWITCH),
	{ "screen", "mem_unit", KEY_SCALE, offsetof(struct settings, scales.machine) },
	{ "screen", "task_unit", KEY_SCALE, offsetof(struct settings, scales.tasks) },
	/* clang-format on */
};

enum { TABLE_COLUMNS, TABLE_SORT, TABLE_GROUP_BY, TABLE_KEYS };

static const char *const table_keys[TABLE_KEYS] = { "columns", "sort", "group_by" };

/* TABLE_KEYS if it is none of them. */
static size_t find_table_key(const char *name)
{
	size_t i = 0;

	while (i < TABLE_KEYS && strcasecmp(name, table_keys[i]) != 0)
		i++;
	return i;
}

static const struct table_def *table_of(const struct schema *schema, size_t key)
{
	return &schema->tables[(key - COUNT_OF(keys)) / TABLE_KEYS];
}

static size_t table_key_of(size_t key)
{
	return (key - COUNT_OF(keys)) % TABLE_KEYS;
}

size_t settings_key_count(const struct schema *schema)
{
	return COUNT_OF(keys) + schema->table_count * TABLE_KEYS;
}

const char *settings_key_section(const struct schema *schema, size_t key)
{
	return key < COUNT_OF(keys) ? keys[key].section : table_of(schema, key)->spec.name;
}

const char *settings_key_name(size_t key)
{
	return key < COUNT_OF(keys) ? keys[key].name : table_keys[table_key_of(key)];
}

bool settings_key_is_saved(size_t key)
{
	return key >= COUNT_OF(keys) || keys[key].type == KEY_DELAY ||
	       strcmp(keys[key].section, "general") != 0;
}

uint32_t settings_key_find(const struct schema *schema, const char *section, const char *name,
			   struct error *error)
{
	char section_copy[64], typed[64];

	snprintf(section_copy, sizeof(section_copy), "%s", section);
	snprintf(typed, sizeof(typed), "%s", strcasecmp(name, "colour") ? name : "color");
	for (char *at = typed; (at = strpbrk(at, "- "));)
		*at = '_';
	section = scan_trim(section_copy);

	struct suggestion nearest_key = { .typed = typed }, nearest_section = { .typed = section };
	bool section_known = !*section;

	suggestion_offer(&nearest_section, "thresholds");
	for (uint32_t key = 0; key < settings_key_count(schema); key++) {
		bool here = !strcasecmp(section, settings_key_section(schema, key));

		section_known |= here;
		suggestion_offer(&nearest_section, settings_key_section(schema, key));
	}
	/* The plain keys have names of their own, so they may stand in any known section. */
	for (uint32_t key = 0; section_known && key < settings_key_count(schema); key++) {
		if (key >= COUNT_OF(keys) &&
		    strcasecmp(section, settings_key_section(schema, key)) != 0)
			continue;
		if (!strcasecmp(typed, settings_key_name(key)))
			return key;
		suggestion_offer(&nearest_key, settings_key_name(key));
	}
	if (section_known && find_table_key(typed) < TABLE_KEYS) {
		error_set(error, _("'%s' belongs in a table's section, such as [task]"), name);
		return NONE;
	}
	if (section_known)
		error_set(error, _("unknown setting '%s' in [%s]"), name, section);
	else
		error_set(error, _("'%s' is in the unknown section [%s]"), name, section);
	suggestion_append(section_known ? &nearest_key : &nearest_section, "", error);
	return NONE;
}

bool settings_parse_history(const char *text, size_t *bytes, struct error *error)
{
	double size;

	if (!quantity_parse(text, QUANTITY_BYTES, &size, NULL) || size < 0 ||
	    size > (double)(SIZE_MAX / 2))
		return FAIL(error, _("'%s' is not a size, such as 32MiB"), text);
	if (size > 0 && size < 16384)
		return FAIL(error,
			    _("'%s' is too small to hold anything; give a unit, as in 32MiB"),
			    text);
	*bytes = (size_t)size;
	return true;
}

static bool parse_switch(const char *text, bool *on, struct error *error)
{
	static const char *const words[] = { "no", "yes", "false", "true", "off", "on", "0", "1" };

	for (size_t i = 0; i < COUNT_OF(words); i++) {
		if (!strcasecmp(text, words[i])) {
			*on = i % 2;
			return true;
		}
	}
	return FAIL(error, _("'%s' is neither yes nor no"), text);
}

bool settings_add_urls(char **list, const char *more, struct error *error)
{
	struct urls urls = { 0 };
	struct buf all = { 0 };

	buf_printf(&all, "%s %s", *list ? *list : "", more);
	bool ok = url_parse_list(&urls, all.data, error) &&
		  (HAVE_LIBCURL || !urls.count ||
		   FAIL(error, _("this drilltop was built without libcurl, so it cannot scrape")));

	if (ok && urls.count)
		settings_set_text(list, all.data);
	url_free_list(&urls);
	buf_free(&all);
	return ok;
}

static bool set_plain(const struct schema *schema, const struct key *key, const char *value,
		      struct settings *settings, struct error *error)
{
	void *setting = (char *)settings + key->offset;
	struct reader_set readers = { 0 };

	if (!*value)
		return true;
	switch (key->type) {
	case KEY_SWITCH:
		return parse_switch(value, setting, error);
	case KEY_DELAY:
		return settings_parse_delay(value, setting, error);
	case KEY_HISTORY:
		return settings_parse_history(value, setting, error);
	case KEY_SCALE:
		return settings_parse_scale(value, setting, error);
	case KEY_PLUGIN: /* it was loaded before any line was applied */
		return true;
	case KEY_READERS:
		if (settings->known_readers)
			readers = *settings->known_readers;
		if (!registry_choose(&readers, value, error))
			return false;
		break;
	case KEY_URLS:
		return settings_add_urls(setting, value, error);
	case KEY_PANE:
		if (settings->is_own_pane && settings->is_own_pane(value))
			break;
		if (!names_table(schema, value, error))
			return false;
		break;
	}
	settings_set_text(setting, value);
	return true;
}

static char **text_in(struct table_settings *table, size_t table_key)
{
	char **texts[TABLE_KEYS] = { &table->columns, &table->sort, &table->group_by };

	return texts[table_key];
}

static char **table_text(const struct schema *schema, size_t key, struct settings *settings)
{
	return text_in(settings_table(settings, table_of(schema, key)->spec.name),
		       table_key_of(key));
}

size_t *settings_key_unchecked(const struct schema *schema, size_t key, struct settings *settings,
			       char ***text)
{
	if (key < COUNT_OF(keys) || !table_of(schema, key)->open)
		return NULL;
	struct table_settings *table = settings_table(settings, table_of(schema, key)->spec.name);
	size_t *lines[TABLE_KEYS] = { &table->columns_line, &table->sort_line,
				      &table->group_by_line };

	*text = text_in(table, table_key_of(key));
	return lines[table_key_of(key)];
}

static bool check_for_table(const struct table_def *table, size_t table_key, const char *value,
			    struct error *error)
{
	struct columns columns = { 0 };
	struct sort sort;

	if (table_key == TABLE_SORT)
		return names_sort(table, value, &sort, error);
	if (table_key == TABLE_GROUP_BY)
		return totals_parse_by(table, value, error);
	bool ok = columns_parse(&columns, table, value, error);

	free(columns.at);
	return ok;
}

bool settings_key_set(const struct schema *schema, size_t key, const char *value,
		      struct settings *settings, struct error *error)
{
	if (key < COUNT_OF(keys))
		return set_plain(schema, &keys[key], value, settings, error);
	if (!*value)
		return true;
	if (!check_for_table(table_of(schema, key), table_key_of(key), value, error))
		return false;
	settings_set_text(table_text(schema, key, settings), value);
	return true;
}

static void keep_known_readers(const char *list, struct settings *settings)
{
	char *copy = mem_string(list);
	struct buf known = { 0 };
	struct error ignored;

	for (char *rest = copy, *name; (name = strsep(&rest, ", "));) {
		struct reader_set readers = *settings->known_readers;

		if (registry_choose(&readers, name, &ignored))
			buf_printf(&known, "%s,", name);
	}
	settings_set_text(&settings->readers, known.data);
	buf_free(&known);
	free(copy);
}

bool settings_key_excuse(const struct schema *schema, const struct settings_line *line,
			 struct settings *settings)
{
	struct error ignored;

	if (!line->name)
		return false;
	uint32_t key = settings_key_find(schema, line->section, line->name, &ignored);
	size_t table_key = find_table_key(line->name);
	/* The other machine's tables are not known yet, and a pane passes over what it lacks. */
	bool usable = settings->known_readers->more_elsewhere && *line->value;

	if (key < COUNT_OF(keys)) {
		if (keys[key].type == KEY_READERS)
			keep_known_readers(line->value, settings);
		if (keys[key].type == KEY_PANE && usable)
			settings_set_text((char **)((char *)settings + keys[key].offset),
					  line->value);
		return keys[key].type == KEY_READERS || keys[key].type == KEY_PANE;
	}
	if (table_key == TABLE_KEYS)
		return false;
	if (usable)
		settings_set_text(text_in(settings_table(settings, line->section), table_key),
				  line->value);
	return true;
}

static void put_scale(struct buf *out, char scale)
{
	if (scale)
		buf_putc(out, (char)tolower((unsigned char)scale));
}

void settings_key_put(struct buf *out, const struct schema *schema, size_t key,
		      struct settings *settings)
{
	bool plain = key < COUNT_OF(keys);
	void *setting = plain ? (char *)settings + keys[key].offset
			      : (void *)table_text(schema, key, settings);

	if (plain && keys[key].type == KEY_SWITCH)
		buf_puts(out, *(bool *)setting ? "yes" : "no");
	else if (plain && keys[key].type == KEY_DELAY)
		buf_printf(out, "%.9g", (double)settings->delay / NS_PER_SEC);
	else if (plain && keys[key].type == KEY_SCALE)
		put_scale(out, *(char *)setting);
	else if (*(char **)setting)
		buf_puts(out, *(char **)setting);
}
