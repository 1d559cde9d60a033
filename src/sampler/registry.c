#include "sampler/registry.h"

#include <string.h>
#include <strings.h>

#include "model/probes.h"
#include "os/bpf.h"
#include "sampler/built_in.h"

static struct reader_choice *find(struct reader_set *set, const char *name, struct error *error)
{
	struct suggestion suggestion = { .typed = name };

	for (size_t i = 0; i < set->count; i++) {
		if (!strcasecmp(set->choices[i].name, name))
			return &set->choices[i];
		suggestion_offer(&suggestion, set->choices[i].name);
	}
	/* `list` has it among the readers. */
	if (!strcasecmp(name, "iterator")) {
		error_set(error, _("the iterator is part of procfs; --no-bpf turns it off"));
		return NULL;
	}
	error_set(error, _("unknown reader '%s'"), name);
	suggestion_append(&suggestion, "", error);
	return NULL;
}

static bool apply_list(struct reader_set *set, char *list, struct error *error)
{
	bool narrowed = false, any = false;

	for (char *name; (name = strsep(&list, ", "));) {
		bool without = *name == '-';

		if (!*name)
			continue;
		struct reader_choice *choice = find(set, name + without, error);

		if (!choice && !set->more_elsewhere)
			return false;
		if (!without && choice && !choice->reader)
			return FAIL(error, _("reader '%s' was left out of this build"), name);
		for (size_t i = 0; !without && !narrowed && i < set->count; i++)
			set->choices[i].on = false;
		narrowed |= !without;
		if (choice)
			choice->on = !without;
		any = true;
	}
	return any || FAIL(error, _("the list of readers is empty"));
}

bool registry_choose(struct reader_set *set, const char *list, struct error *error)
{
	bool is_withheld = false;

	set->list = list;
	set->count = 0;
	for (const struct built_in *own = built_ins; own->name; own++) {
		is_withheld |= set->first_withheld && !strcmp(own->name, set->first_withheld);
		const struct reader *reader = is_withheld ? NULL : own->reader;

		set->choices[set->count++] =
			(struct reader_choice){ own->name, reader, reader != NULL };
	}
	for (size_t i = 0; i < set->plugin_count; i++)
		set->choices[set->count++] = (struct reader_choice){ .name = set->plugins[i]->name,
								     .reader = set->plugins[i],
								     .on = true };
	if (!list)
		return true;
	char *copy = mem_string(list);
	bool ok = apply_list(set, copy, error);

	free(copy);
	return ok;
}

struct schema *registry_schema(const struct reader_set *set, struct error *error)
{
	struct schema *schema = schema_new();

	for (size_t i = 0; i < set->count; i++) {
		schema->plugin = i + set->plugin_count >= set->count ? set->choices[i].name : NULL;
		schema->texts_are_static = !schema->plugin;
		if (set->choices[i].reader)
			set->choices[i].reader->declare(schema);
	}
	schema->plugin = NULL;
	schema->texts_are_static = false;
	if (schema_finish(schema, error))
		return schema;
	schema_free(schema);
	return NULL;
}

bool registry_is_built_in(const char *name)
{
	for (const struct built_in *own = built_ins; own->name; own++)
		if (!strcmp(own->name, name))
			return true;
	return false;
}

static bool has_word(const char *list, const char *word, size_t size)
{
	for (size_t len; *list; list += len + (list[len] == ' ')) {
		len = strcspn(list, " ");
		if (len == size && !strncasecmp(list, word, size))
			return true;
	}
	return false;
}

bool registry_check_built(const char *name, struct error *why)
{
	size_t size = strcspn(name, ".");

	for (const struct built_in *own = built_ins; own->name; own++) {
		if (own->reader || !has_word(own->tables, name, size))
			continue;
		char *table = mem_copy(name, size);

		error_set(why, _("no table '%s': reader '%s' is %s"), table, own->name,
			  _("left out of this build"));
		free(table);
		return false;
	}
	return true;
}

const char *registry_reason_off(const struct reader_choice *choice)
{
	if (!choice->reader)
		return _("left out of this build");
	return choice->on ? NULL : _("left out by --readers or the settings");
}

bool registry_can_trace(const struct reader_set *set, struct error *why)
{
	for (size_t i = 0; i < set->count; i++)
		if (!set->choices[i].on && !strcmp(set->choices[i].name, PROBES_READER))
			return FAIL(why, _("reader '%s' is %s"), PROBES_READER,
				    registry_reason_off(&set->choices[i]));
	return ebpf_possible(NULL, set->no_bpf, why);
}
