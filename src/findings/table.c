#include "findings/table.h"

#include <string.h>

#include "findings/rulebook.h"
#include "model/demand.h"
#include "output/units.h"

static const struct table_spec finding_table = {
	.name = FINDING_TABLE,
	.title = N_("Findings"),
	.help = N_("What is wrong, or was a moment ago, worked out from the other tables"),
	.key = "finding",
	.label = "summary",
	.sort = "-rank",
	.empty = N_("No findings in what was checked; w says what that was."),
	.columns = "finding@5 kind@2 severity@1 state@4 subject@3 since@6 summary",
};

enum {
	KEY,
	KIND,
	SEVERITY,
	STATE,
	RANK,
	SUBJECT,
	CULPRIT,
	SINCE,
	UNTIL,
	DURATION,
	FIGURE,
	VALUE,
	SUMMARY,
	ONSET,
	CAUSE,
	ADVICE
};

static const struct field_spec fields[] = {
	[KEY] = TEXT("finding", "FINDING", 20, N_("Its kind and its subject's key: KIND/KEY"),
		     .flags = FIELD_INTERVAL),
	[KIND] = TEXT("kind", "KIND", 18,
		      N_("The incident, such as cpu-throttled; drilltop-why(1) lists them")),
	[SEVERITY] = TEXT("severity", "SEVERITY", 8, N_("notice, warning or critical")),
	[STATE] = TEXT("state", "STATE", 7,
		       N_("ongoing, ended, or unknown if its figures have gone missing")),
	[RANK] = NUMBER("rank", "RANK", 4, N_("Its place in the list; 1 is the worst")),
	[SUBJECT] =
		TEXT("subject", "SUBJECT", 16, N_("The row that it is about, as a dotted name")),
	[CULPRIT] = TEXT("culprit", "CULPRIT", 12,
			 N_("Another row that has a part in it, such as a disk's top writer")),
	[SINCE] = TEXT("since", "SINCE", 19,
		       N_("The start of the first interval that showed it, in RFC 3339"),
		       .flags = FIELD_MOMENT),
	[UNTIL] = TEXT("until", "UNTIL", 19,
		       N_("The end of the last interval that showed it, once it has ended"),
		       .flags = FIELD_MOMENT),
	[DURATION] = GAUGE("duration", "FOR", UNIT_NS,
			   N_("The time from the first interval that showed it to the last")),
	[FIGURE] = TEXT("figure", "FIGURE", 17, N_("The field that reached its threshold")),
	[VALUE] = GAUGE(
		"value", "VALUE", UNIT_MEAN,
		N_("The value of its figure: the latest while it is ongoing, and then the worst"),
		.flags = FIELD_REAL),
	[SUMMARY] = TEXT("summary", "SUMMARY", 40,
			 N_("The subject and the evidence, in a sentence"), .flags = FIELD_PROSE),
	[ONSET] = TEXT("onset", "ONSET", 7,
		       N_("seen, or earlier if it was already under way when the watching began")),
	[CAUSE] = TEXT("cause", "CAUSE", 20, N_("The key of the finding that it follows from")),
	[ADVICE] = TEXT("advice", "ADVICE", 40, N_("The next thing to do"), .flags = FIELD_PROSE),
};

static const struct group_spec finding_group = GROUP(FINDING_TABLE, "finding", fields, NULL);

static void want_inputs(struct demand *demand, const struct schema *schema,
			const struct bound_trigger *bound)
{
	char *copy = mem_string(bound->trigger->inputs ? bound->trigger->inputs : "");

	demand_field(demand, &schema->tables[bound->table], bound->figure.field, REACH_ALL);
	for (char *rest = copy, *name; (name = strsep(&rest, " "));) {
		const struct table_def *table = schema_table(schema, strsep(&name, "/"));
		const struct field *field = table && name ? schema_field(table, name) : NULL;

		if (field)
			demand_field(demand, table, field, REACH_ALL);
	}
	free(copy);
}

void findings_declare(struct schema *schema)
{
	schema_add_computed(schema, "findings", &finding_table, &finding_group);
}

void findings_note_inputs(struct schema *schema, uint32_t index)
{
	struct table_def *table = &schema->tables[index];
	struct demand demand = { 0 };

	for (int kind = 0; kind < RULE_COUNT; kind++) {
		for (size_t i = 0; i < all_rules[kind]->trigger_count; i++) {
			struct bound_trigger bound;

			if (!rulebook_bind(&bound, schema, kind, i))
				continue;
			want_inputs(&demand, schema, &bound);
			if (bound.trigger->busy_rows_only)
				table->busy_inputs |= mask_of(bound.table);
			if (bound.trigger->shown_too)
				table->shown_inputs |= mask_of(bound.table);
		}
	}
	for (uint32_t i = 0; i < table->index; i++)
		table->inputs[i] = demand.tables[i].groups[REACH_ALL];
}

const char *severity_name(enum severity severity)
{
	static const char *const names[] = { N_("notice"), N_("warning"), N_("critical") };

	return names[severity];
}

void finding_put_time(struct buf *out, const struct finding *finding, bool dated)
{
	static const char *const seen[] = {
		[STATE_ONGOING] = N_("since %s"),
		[STATE_ENDED] = N_("from %s to %s"),
		[STATE_UNKNOWN] = N_("from %s, lost from sight at %s"),
	};
	static const char *const under_way[] = {
		[STATE_ONGOING] = N_("already under way at %s"),
		[STATE_ENDED] = N_("already under way at %s, until %s"),
		[STATE_UNKNOWN] = N_("already under way at %s, lost from sight at %s"),
	};
	struct buf since = { 0 }, until = { 0 };

	if (finding->since == TIME_UNKNOWN)
		return;
	/* An event from before the watching has a time, which may be on another day, but no length.
	 */
	bool earlier = finding->duration == TIME_UNKNOWN;

	units_put_local_time(&since, finding->since, dated);
	units_put_local_time(&until, finding->until, earlier || finding->duration >= HALF_A_DAY);
	if (earlier)
		buf_printf(out, _("last at %s"), until.data);
	else
		buf_printf(out, _((finding->under_way ? under_way : seen)[finding->state]),
			   since.data, until.data);
	buf_free(&since);
	buf_free(&until);
}

static void put_text(struct table *table, uint32_t slot, uint32_t field, const char *text)
{
	table_set_blob(table, slot, field, text, text ? strlen(text) : 0, true);
}

static void put_time(struct table *table, uint32_t slot, uint32_t field, int64_t wall)
{
	struct buf text = { 0 };

	if (wall >= 0)
		units_put_timestamp(&text, wall);
	put_text(table, slot, field, text.data);
	buf_free(&text);
}

static void put_row(struct table *table, const struct finding *finding, size_t rank,
		    const struct finding *cause)
{
	static const char *const states[] = { "ongoing", "ended", "unknown" };
	const struct evidence *evidence = finding_evidence(finding);
	uint32_t slot = table_find(table, finding->id);

	if (slot == NONE)
		slot = table_insert(table, finding->id, BORN_UNSEEN);
	table_set_status(table, slot, 0, STATUS_OK);
	put_text(table, slot, KEY, finding->key);
	put_text(table, slot, KIND, thresholds_name(finding->kind));
	put_text(table, slot, SEVERITY, severity_name(finding->severity));
	put_text(table, slot, STATE, states[finding->state]);
	put_text(table, slot, SUBJECT, finding->subject);
	put_text(table, slot, CULPRIT, evidence->culprit);
	put_time(table, slot, SINCE, finding->since);
	put_time(table, slot, UNTIL, finding->state == STATE_ENDED ? finding->until : TIME_UNKNOWN);
	put_text(table, slot, FIGURE, evidence->figure);
	put_text(table, slot, SUMMARY, evidence->sentence);
	put_text(table, slot, ADVICE, evidence->advice);
	put_text(table, slot, CAUSE, cause ? cause->key : NULL);
	put_text(table, slot, ONSET, finding->under_way ? "earlier" : "seen");
	table_set_number(table, slot, RANK, rank, true);
	table_set_number(table, slot, DURATION,
			 finding->duration < 0 ? MISSING : (uint64_t)finding->duration, true);
	table_set_number(table, slot, VALUE, real_to_bits(evidence->value), true);
}

void findings_publish(struct table *table, const struct finding_list *list)
{
	struct map listed = { 0 };

	for (uint32_t i = 0; i < list->count; i++) {
		uint32_t cause = map_get(&listed, list->at[i]->cause);

		map_put(&listed, list->at[i]->id, i);
		put_row(table, list->at[i], i + 1, cause == NONE ? NULL : list->at[cause]);
	}
	table_for_each(slot, table)
		if (map_get(&listed, table->rows[slot].id) == NONE)
			table_remove(table, slot);
	map_free(&listed);
}
