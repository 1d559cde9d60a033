#include "source/remote/message.h"

#include <stdio.h>
#include <string.h>

#include "base/url.h"
#include "history/codec/codec.h"

#define PATIENCE_LIMIT (60 * NS_PER_SEC)

enum {
	SETUP_READERS = 1,
	SETUP_SCRAPE,
	SETUP_SYSROOT,
	SETUP_EXTRAS,
	SETUP_LAST_ID,
	SETUP_NO_BPF,
	SETUP_TRACE,
	SETUP_PLUGIN,
	SETUP_ENCODING,
};
enum { DEMAND_MANNER = 1, DEMAND_PIDS, DEMAND_TABLE, DEMAND_SHOWN, DEMAND_TRACE, DEMAND_PROFILE };

static void put_text(struct buf *out, uint64_t type, const char *text)
{
	if (!text)
		return;
	size_t mark = wire_begin(out, type);

	wire_put_string(out, text);
	wire_end(out, mark);
}

static void put_number(struct buf *out, uint64_t type, uint64_t number)
{
	size_t mark = wire_begin(out, type);

	wire_put_uint(out, number);
	wire_end(out, mark);
}

void message_put_choices(struct buf *out, const struct live_options *options)
{
	put_number(out, SETUP_ENCODING, CODEC_VERSION);
	put_text(out, SETUP_READERS, options->readers.list);
	put_text(out, SETUP_SCRAPE, options->readers.scrape);
	for (size_t i = 0; i < options->sysroot_count; i++)
		put_text(out, SETUP_SYSROOT, options->sysroots[i]);
	if (options->readers.no_bpf)
		wire_end(out, wire_begin(out, SETUP_NO_BPF));
	if (options->readers.trace)
		put_number(out, SETUP_TRACE, options->readers.trace);
	for (size_t i = 0; i < options->remote.plugin_count; i++)
		put_text(out, SETUP_PLUGIN, basename(options->remote.plugins[i]));
}

void message_put_progress(struct buf *out, const struct schema *known, uint64_t last_id)
{
	put_number(out, SETUP_LAST_ID, last_id);
	for (uint32_t i = 0; known && i < known->table_count; i++) {
		if (!known->tables[i].open)
			continue;
		size_t mark = wire_begin(out, SETUP_EXTRAS);

		wire_put_string(out, known->tables[i].spec.name);
		codec_put_extras(out, &known->tables[i], 0);
		wire_end(out, mark);
	}
}

/* The other end numbers tables and fields by its own schema. One that we cannot have is left out.
 */
static void read_extras(struct wire *in, struct schema *schema)
{
	const char *name = wire_string(in);
	const struct table_def *table = name ? schema_table(schema, name) : NULL;
	struct buf ours = { 0 };
	struct wire extra;
	uint64_t type;

	while (table && wire_record(in, &type, &extra)) {
		wire_uint(&extra);
		wire_uint(&extra);
		buf_truncate(&ours, 0);
		wire_put_uint(&ours, table->index);
		wire_put_uint(&ours, table->fields.count);
		buf_add(&ours, extra.at, (size_t)(extra.end - extra.at));
		if (type == RECORD_EXTRA)
			codec_read_extra(wire_of(ours.data, ours.len), schema);
	}
	buf_free(&ours);
}

static void read_setup_part(struct wire *in, uint64_t type, struct setup *setup)
{
	struct live_options *options = &setup->options;

	if (type == SETUP_READERS) {
		options->readers.list = wire_string(in);
	} else if (type == SETUP_SCRAPE) {
		options->readers.scrape = wire_string(in);
	} else if (type == SETUP_SYSROOT) {
		const char *path = wire_string(in);

		in->bad |= !path;
		ARRAY_PUSH(setup->sysroots, path);
	} else if (type == SETUP_EXTRAS) {
		read_extras(in, setup->known);
	} else if (type == SETUP_LAST_ID) {
		options->last_id = wire_uint(in);
		in->bad |= options->last_id > ROW_ID_LIMIT;
	} else if (type == SETUP_NO_BPF) {
		options->readers.no_bpf = true;
	} else if (type == SETUP_TRACE) {
		options->readers.trace = (uint32_t)wire_uint(in);
	} else if (type == SETUP_PLUGIN) {
		const char *name = wire_string(in);

		in->bad |= !name;
		ARRAY_PUSH(setup->plugins, name);
	}
}

/* The newest that the other end reads. */
static uint64_t read_encoding(struct wire in)
{
	struct wire part;
	uint64_t type;

	while (wire_record(&in, &type, &part))
		if (type == SETUP_ENCODING)
			return wire_uint(&part);
	return 1;
}

bool message_read_setup(struct wire in, const struct reader_set *readers, struct setup *setup,
			struct error *error)
{
	struct live_options *options = &setup->options;
	size_t size = (size_t)(in.end - in.at);
	uint64_t encoding = read_encoding(in);
	struct urls urls = { 0 };
	struct wire part;
	uint64_t type;

	*setup = (struct setup){ .options.readers = *readers, .bytes = mem_copy(in.at, size) };
	options->version_1 = encoding < CODEC_SHARED_TEXTS;
	/* The schema is too wide from its groups on `system` on. */
	options->readers.first_withheld = encoding < CODEC_WIDE_SCHEMAS ? "socket" : NULL;
	registry_choose(&options->readers, NULL, error);
	options->known = setup->known = registry_schema(&options->readers, error);
	if (!setup->known)
		return false;
	for (in = wire_of(setup->bytes, size); wire_record(&in, &type, &part); in.bad |= part.bad)
		read_setup_part(&part, type, setup);
	if (in.bad)
		return FAIL(error, _("a request is damaged"));
	options->sysroots = setup->sysroots.at;
	options->sysroot_count = setup->sysroots.count;
	bool ok =
		registry_choose(&options->readers, options->readers.list, error) &&
		(!options->readers.scrape || url_parse_list(&urls, options->readers.scrape, error));

	url_free_list(&urls);
	return ok;
}

void message_free_setup(struct setup *setup)
{
	free(setup->bytes);
	free(setup->sysroots.at);
	free(setup->plugins.at);
	schema_free(setup->known);
}

static void put_numbers(struct buf *out, const uint64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		wire_put_uint(out, numbers[i]);
}

static void put_table(struct buf *out, uint32_t index, const struct table_demand *table)
{
	size_t mark = wire_begin(out, DEMAND_TABLE);

	wire_put_uint(out, index);
	wire_put_uint(out, table->only_pids);
	for (int reach = 0; reach < REACH_COUNT; reach++)
		wire_put_uint(out, table->groups[reach]);
	wire_put_uint(out, table->compared);
	wire_end(out, mark);
	if (!table->shown.count)
		return;
	mark = wire_begin(out, DEMAND_SHOWN);
	wire_put_uint(out, index);
	put_numbers(out, table->shown.at, table->shown.count);
	wire_end(out, mark);
}

static void put_profile(struct buf *out, const struct profile_request *request)
{
	size_t mark = wire_begin(out, DEMAND_PROFILE);

	wire_put_uint(out, request->serial);
	wire_put_uint(out, request->kind);
	wire_put_uint(out, request->id);
	wire_put_string(out, request->cgroup);
	wire_end(out, mark);
}

static void read_profile(struct wire *in, struct profile_request *request)
{
	uint64_t serial = wire_uint(in), kind = wire_uint(in), id = wire_uint(in);
	const char *cgroup = wire_string(in);

	in->bad |= kind > PROFILE_CGROUP || id > INT32_MAX ||
		   (cgroup && strlen(cgroup) >= sizeof(request->cgroup));
	if (in->bad)
		return;
	*request = (struct profile_request){ (uint32_t)serial, (enum profile_kind)kind, .id = id };
	snprintf(request->cgroup, sizeof(request->cgroup), "%s", cgroup ? cgroup : "");
}

_Static_assert(REACH_SHOWN == 3 && FRESH_EXACT == 2, "their numbers are part of the protocol");

void message_put_demand(struct buf *out, const struct demand *demand)
{
	size_t mark = wire_begin(out, DEMAND_MANNER);

	wire_put_uint(out, demand->freshness);
	wire_put_uint(out, (uint64_t)demand->patience);
	wire_put_uint(out, demand->times_gauges);
	wire_end(out, mark);
	mark = wire_begin(out, DEMAND_PIDS);
	put_numbers(out, demand->pids.at, demand->pids.count);
	wire_end(out, mark);
	if (demand->trace_chosen)
		put_number(out, DEMAND_TRACE, demand->trace);
	if (demand->profile.serial)
		put_profile(out, &demand->profile);
	for (uint32_t i = 0; i < TABLE_LIMIT; i++)
		if (demand_groups(&demand->tables[i]) || demand->tables[i].shown.count)
			put_table(out, i, &demand->tables[i]);
}

static void read_table(struct wire *in, uint64_t type, const struct schema *schema,
		       struct demand *demand)
{
	uint64_t index = wire_uint(in);

	if (index >= schema->table_count)
		return;
	struct table_demand *table = &demand->tables[index];
	group_mask groups = mask_of_first(schema->tables[index].groups.count);

	if (type == DEMAND_SHOWN) {
		while (wire_more(in))
			ARRAY_PUSH(table->shown, wire_uint(in));
		return;
	}
	table->only_pids = wire_uint(in) & 1;
	for (int reach = 0; reach < REACH_COUNT; reach++)
		table->groups[reach] = wire_uint(in) & groups;
	if (wire_more(in))
		table->compared = wire_uint(in) & table->groups[REACH_ALL];
}

bool message_read_demand(struct wire in, const struct schema *schema, struct demand *demand)
{
	struct wire part;
	uint64_t type;

	demand_free(demand);
	for (; wire_record(&in, &type, &part); in.bad |= part.bad) {
		if (type == DEMAND_MANNER) {
			uint64_t freshness = wire_uint(&part), patience = wire_uint(&part);

			demand->freshness = (enum freshness)MIN(freshness, FRESH_EXACT);
			demand->patience = (int64_t)MIN(patience, (uint64_t)PATIENCE_LIMIT);
			demand->times_gauges = wire_more(&part) && wire_uint(&part) & 1;
		} else if (type == DEMAND_TABLE || type == DEMAND_SHOWN) {
			read_table(&part, type, schema, demand);
		} else if (type == DEMAND_TRACE) {
			demand->trace = (uint32_t)wire_uint(&part);
			demand->trace_chosen = true;
		} else if (type == DEMAND_PROFILE) {
			read_profile(&part, &demand->profile);
		}
		while (type == DEMAND_PIDS && wire_more(&part))
			ARRAY_PUSH(demand->pids, wire_uint(&part));
	}
	return !in.bad;
}
