#include "output/answers.h"

#include <string.h>

#include "base/text.h"
#include "output/buckets.h"
#include "output/report.h"
#include "output/units.h"

/* Scripts go by these. */
static const char *const status_names[] = {
	[PATH_UNKNOWN] = "unknown",      [PATH_NO_COUNTERPART] = "no-counterpart",
	[PATH_NO_ROW] = "gone",          [PATH_AMBIGUOUS] = "ambiguous",
	[PATH_DENIED] = "denied",        [PATH_UNSUPPORTED] = "unsupported",
	[PATH_UNREAD] = "not-collected", [PATH_FAILED] = "failed",
	[PATH_MISSING] = "missing",      [PATH_NEEDS_INTERVAL] = "needs-interval",
};

static void put_plain(struct buf *out, const struct path_match *match)
{
	struct value value = value_of(match->table, match->slot, &match->selector);

	if (selector_is_histogram(&match->selector) &&
	    buckets_put_json(out, match->table, match->slot, match->selector.field))
		return;
	if (value.type == VALUE_TEXT)
		text_append(out, value.text, -1);
	else if (value.type == VALUE_MISSING)
		buf_putc(out, '-');
	else
		units_put_plain(out, &value);
}

void answers_text(struct buf *out, const struct answers *answers, bool bare)
{
	for (size_t i = 0; i < answers->values.count; i++) {
		const struct answer *answer = &answers->values.at[i];

		if (answer->refused)
			continue;
		if (!bare) {
			text_append(out, answer->name, -1);
			buf_putc(out, ' ');
		}
		put_plain(out, &answer->match);
		buf_putc(out, '\n');
	}
}

/* Adds a member's name, unless the object has it already. */
static bool put_member(struct buf *out, struct map *members, const char *name)
{
	uint64_t key = map_bytes_key(name, strlen(name));

	if (map_get(members, key) != NONE)
		return false;
	map_put(members, key, 0);
	if (out->data[out->len - 1] != '{')
		buf_putc(out, ',');
	json_put_string(out, name);
	buf_putc(out, ':');
	return true;
}

static void put_refusals(struct buf *out, const struct answers *answers)
{
	struct map members = { 0 };

	buf_puts(out, ",\"errors\":{");
	for (size_t i = 0; i < answers->refusals.count; i++)
		if (put_member(out, &members, answers->refusals.at[i].name))
			json_put_string(out, status_names[answers->refusals.at[i].status]);
	buf_putc(out, '}');
	map_free(&members);
}

void answers_json(struct buf *out, const struct answers *answers, const struct store *store)
{
	struct map members = { 0 };

	json_put_head(out, store);
	for (size_t i = 0; i < answers->values.count; i++) {
		const struct path_match *match = &answers->values.at[i].match;

		if (!put_member(out, &members, answers->values.at[i].name))
			continue;
		if (match->table)
			json_put_cell(out, match->table, match->slot, &match->selector);
		else
			json_put_string(out, NULL);
	}
	if (answers->refusals.count)
		put_refusals(out, answers);
	buf_puts(out, "}\n");
	map_free(&members);
}

void answers_csv(struct buf *out, const struct answers *answers, const struct store *store,
		 bool heading)
{
	if (heading)
		buf_puts(out, "time,name,value\r\n");
	for (size_t i = 0; i < answers->values.count; i++) {
		const struct path_match *match = &answers->values.at[i].match;

		if (store->now.wall >= 0)
			units_put_timestamp(out, store->now.wall);
		buf_putc(out, ',');
		csv_put_text(out, answers->values.at[i].name);
		buf_putc(out, ',');
		if (match->table)
			csv_put_cell(out, match->table, match->slot, &match->selector);
		buf_puts(out, "\r\n");
	}
}

void answers_free(struct answers *answers)
{
	for (size_t i = 0; i < answers->values.count; i++)
		free(answers->values.at[i].name);
	free(answers->values.at);
	free(answers->refusals.at);
}
