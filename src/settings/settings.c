#include "settings/settings.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/quantity.h"
#include "output/units.h"

void settings_init(struct settings *settings)
{
	*settings = (struct settings){
		.delay = NS_PER_SEC,
		.history = (size_t)32 << 20,
		.color = true,
		.mouse = true,
		.bpf = true,
		.kernel_threads = true,
		.wide_command = true,
	};
	thresholds_init(&settings->thresholds);
}

void settings_free(struct settings *settings)
{
	for (size_t i = 0; i < settings->tables.count; i++) {
		free(settings->tables.at[i].table);
		free(settings->tables.at[i].columns);
		free(settings->tables.at[i].sort);
		free(settings->tables.at[i].group_by);
	}
	free(settings->tables.at);
	free(settings->readers);
	free(settings->scrape);
	free(settings->pane);
	free(settings->split);
}

struct table_settings *settings_table(struct settings *settings, const char *table)
{
	for (size_t i = 0; i < settings->tables.count; i++)
		if (!strcmp(settings->tables.at[i].table, table))
			return &settings->tables.at[i];
	ARRAY_PUSH(settings->tables, (struct table_settings){ .table = mem_string(table) });
	return &settings->tables.at[settings->tables.count - 1];
}

void settings_set_text(char **setting, const char *text)
{
	char *copy = text ? mem_string(text) : NULL;

	free(*setting);
	*setting = copy;
}

bool settings_parse_delay(const char *text, int64_t *delay, struct error *error)
{
	double seconds;

	if (!quantity_parse(text, QUANTITY_SECONDS, &seconds, NULL))
		return FAIL(error, _("'%s' is not a time, such as 2, 0.5 or 500ms"), text);
	if (seconds < 0.0499999 || seconds > 86400)
		return FAIL(error, _("'%s' is not between 0.05 seconds and a day"), text);
	*delay = llround(seconds * NS_PER_SEC);
	return true;
}

bool settings_parse_scale(const char *text, char *scale, struct error *error)
{
	char letter = (char)toupper((unsigned char)*text);

	if (strlen(text) != 1 || !strchr(UNITS_BYTE_LETTERS, letter))
		return FAIL(error, _("'%s' is not k, m, g, t, p or e"), text);
	*scale = letter;
	return true;
}
