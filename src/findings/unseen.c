/* What the rules could not look at, so that "no findings" claims no more than was seen. */
#include <string.h>

#include "base/text.h"
#include "findings/rule.h"
#include "model/formula.h"

static void put_reason(struct look *look, const struct rule *rule, enum status status)
{
	const char *format = N_("%s.%.*s could not be read");

	if (status == STATUS_DENIED)
		format = N_("%s.%.*s may not be read");
	else if (status == STATUS_UNASKED)
		format = N_("the samples lack %s.%.*s");
	else if (status == STATUS_UNSUPPORTED)
		format = N_("this machine does not give %s.%.*s");
	look_say(look, format, NULL, rule->table, (int)strcspn(rule->figure, ":"), rule->figure);
}

/* Whether a counter has a total but no gain, as after a jump that cannot be true. */
static bool lacks_gain(const struct table *table, uint32_t slot, const struct selector *input)
{
	return input->op != OP_VALUE && value_of(table, slot, input).type == VALUE_MISSING &&
	       value_of_field(table, slot, input->field).type != VALUE_MISSING;
}

/* Whether that is why the figure is missing. A row that has just turned up has lost nothing. */
static bool lost_gain(const struct table *table, uint32_t slot, const struct selector *figure)
{
	const struct formula *formula = figure->field->formula;

	if (!table->store->interval || table->rows[slot].birth != BORN_EARLIER)
		return false;
	for (size_t i = 0; formula && i < formula->steps.count; i++) {
		const struct formula_step *step = &formula->steps.at[i];

		if (step->op == FORMULA_INPUT && step->table == table->def->index &&
		    lacks_gain(table, slot, &step->input))
			return true;
	}
	return lacks_gain(table, slot, figure);
}

static bool misses_devices(const struct rule *rule, const struct table *table,
			   const struct selector *figure)
{
	const struct table *devices = store_table(table->store, rule->devices);

	table_for_each(slot, table)
		if (lost_gain(table, slot, figure))
			return true;
	return devices && !devices->row_count;
}

/* Why the rule cannot judge, or STATUS_OK. But for devices, one row with the figure will do. */
static enum status status_of(const struct rule *rule, const struct table *table,
			     const struct selector *figure)
{
	enum status status = STATUS_OK;

	if (rule->devices && misses_devices(rule, table, figure))
		return STATUS_FAILED;
	table_for_each(slot, table) {
		struct value value = value_of(table, slot, figure);

		if (value.type != VALUE_MISSING)
			return STATUS_OK;
		status = lost_gain(table, slot, figure) ? STATUS_FAILED : value.why;
		if (status == STATUS_OK)
			break;
	}
	return status;
}

bool unseen_by_rule(const struct rule *rule, const struct table *table,
		    const struct selector *figure)
{
	const struct fault *fault = store_fault(table->store, table->def->groups.at[0].reader);

	return fault ? !fault->harmless : status_of(rule, table, figure) != STATUS_OK;
}

static void check_rule(struct look *look, const struct rule *rule)
{
	struct selector figure;
	uint32_t index;

	if (!rule_bind(rule, look->store->schema, &index, &figure)) {
		put_reason(look, rule, STATUS_UNASKED);
		return;
	}
	const struct table *table = &look->store->tables[index];
	const char *reader = table->def->groups.at[0].reader;
	const struct fault *fault = store_fault(look->store, reader);
	enum status status = status_of(rule, table, &figure);

	/* In older recordings, a fault's text is in the language of whoever took the sample. */
	if (fault && look->translate)
		look_say(look, N_("reader '%s' gave nothing: %s"), NULL, reader,
			 fault_reason(fault));
	else if (fault)
		look_say(look, N_("reader '%s' gave nothing"), NULL, reader);
	else if (status != STATUS_OK)
		put_reason(look, rule, status);
}

static void check_rings(struct look *look)
{
	double denied = place_number(look_system(look), "uring.denied");
	double unsearched = place_number(look_system(look), "uring.unsearched");

	if (denied > 0)
		look_say(look, N_("processes that may not be searched for rings: %.0f"), NULL,
			 denied);
	if (denied > 0 && unsearched > 0)
		buf_puts(&look->now, "; ");
	if (unsearched > 0)
		look_say(look, N_("processes not yet searched for rings: %.0f"), NULL, unsearched);
}

/* As under hidepid. */
static void check_processes(struct look *look)
{
	if (look_find(look, "task", NULL, 1).slot == NONE)
		look_say(look, N_("some processes are hidden, PID 1 among them"), NULL);
}

/* The note also says why a card with counters has gaps in them, which hides nothing. */
static void check_cards(struct look *look)
{
	const struct table *links = store_table(look->store, "net");

	for (uint32_t slot = 0; links && (slot = table_next(links, slot)) != NONE; slot++) {
		struct place link = { links, slot };
		const char *kind = place_text(link, "kind");

		if (kind && !strcmp(kind, "hardware") && place_text(link, "queues.note") &&
		    !(place_number(link, "rx.queues") > 0)) {
			look_say(look, N_("%s has no counters for its receive queues"), NULL,
				 look_name(look, link));
			return;
		}
	}
}

static void check_kind(struct buf *out, const struct store *store, enum finding_kind kind,
		       const struct findings_options *options)
{
	struct look look = { .store = store, .translate = options->translate };

	if (options->thresholds->off[kind])
		look_say(&look, N_("switched off"), NULL);
	if (!look.now.len && (kind == FINDING_PUNTING || kind == FINDING_BACKPRESSURE))
		check_rings(&look);
	for (size_t i = 0; !look.now.len && rule_at(i); i++)
		if (rule_at(i)->kind == kind && !rule_at(i)->optional)
			check_rule(&look, rule_at(i));
	if (!look.now.len && (kind == FINDING_FORK_STORM || kind == FINDING_SPIKE))
		check_processes(&look);
	if (!look.now.len && kind == FINDING_SKEW)
		check_cards(&look);
	buf_puts(out, buf_text(&look.now));
	look_free(&look);
}

void unseen_find(struct unseen *unseen, const struct store *store,
		 const struct findings_options *options)
{
	*unseen = (struct unseen){ 0 };
	for (int kind = 0; kind < FINDING_KINDS; kind++)
		check_kind(&unseen->reasons[kind], store, (enum finding_kind)kind, options);
}

void unseen_put(struct buf *out, const struct unseen *unseen)
{
	const struct buf *reasons = unseen->reasons;
	bool told[FINDING_KINDS] = { false };

	for (int kind = 0; kind < FINDING_KINDS; kind++) {
		if (!reasons[kind].len || told[kind])
			continue;
		buf_puts(out, _("Not seen: "));
		for (int other = kind; other < FINDING_KINDS; other++) {
			if (strcmp(buf_text(&reasons[other]), reasons[kind].data) != 0)
				continue;
			buf_printf(out, "%s%s", other == kind ? "" : ", ", thresholds_name(other));
			told[other] = true;
		}
		buf_puts(out, " (");
		text_append(out, reasons[kind].data, -1);
		buf_puts(out, ").\n");
	}
}

void unseen_free(struct unseen *unseen)
{
	for (int kind = 0; kind < FINDING_KINDS; kind++)
		buf_free(&unseen->reasons[kind]);
}
