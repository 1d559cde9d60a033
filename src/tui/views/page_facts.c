#include "tui/views/page_facts.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "model/formula.h"
#include "model/histogram.h"
#include "model/probes.h"
#include "output/buckets.h"
#include "output/cell.h"
#include "output/units.h"
#include "query/names.h"
#include "tui/list/cells.h"
#include "tui/term/scratch.h"
#include "tui/term/words.h"

static struct value value_in(const struct page_row *row, const struct field *field)
{
	return value_of_field(row->table, row->slot, field);
}

/* A rate of time is better told by the share that is derived from it. */
static bool has_rate(const struct field *field)
{
	return field_counts(field) && field->spec.unit != UNIT_NS;
}

struct selector facts_selector(const struct page_item *item)
{
	bool rate = has_rate(item->field) && !item->outline->no_rate;

	return (struct selector){ .field = item->field, .op = rate ? OP_RATE : OP_VALUE };
}

/* What a column leaves to its heading. */
static void put_unit(struct buf *out, const struct selector *selector, double number)
{
	enum unit unit = selector->field->spec.unit;

	if (unit == UNIT_PCT)
		buf_putc(out, '%');
	if (unit == UNIT_BYTES && number != 0 && isdigit((unsigned char)out->data[out->len - 1]))
		buf_putc(out, 'B');
	if (selector->op == OP_RATE || unit == UNIT_BITS_PER_SEC)
		buf_puts(out, "/s");
}

void facts_put_number(struct buf *out, const struct selector *selector, double number)
{
	if (selector->field->spec.unit == UNIT_NS)
		units_put_duration(out, number);
	else
		units_put_number(out, selector, number);
	put_unit(out, selector, number);
}

static void show_histogram(const struct page_row *row, const struct selector *selector)
{
	struct histogram gain;

	if (!histogram_gain(row->table, row->slot, selector->field->index, &gain) ||
	    !histogram_count(&gain))
		return;
	buf_puts(scratch_clear(), "50% ");
	buckets_put_bound(&scratch, selector, &gain, histogram_quantile(&gain, 0.5));
	buf_puts(&scratch, ", 99% ");
	buckets_put_bound(&scratch, selector, &gain, histogram_quantile(&gain, 0.99));
}

enum ink facts_show(const struct page_row *row, const struct selector *selector)
{
	const struct field *field = selector->field;
	struct value value = value_of(row->table, row->slot, selector);
	enum ink ink = cell_show_value(row->table, row->slot, selector, value);
	double number = value_number(&value);

	if (selector_is_histogram(selector)) {
		show_histogram(row, selector);
		return *scratch.data == '-' ? INK_DIM : INK_PLAIN;
	}
	if (value.type == VALUE_MISSING && value.why == STATUS_FAILED)
		buf_puts(scratch_clear(), K_("unreadable"));
	else if (!isnan(number) && field_counts(field) && field->spec.unit == UNIT_NS)
		facts_put_number(scratch_clear(), selector, number);
	else if (!isnan(number))
		put_unit(&scratch, selector, number);
	return ink;
}

/* A limit on a percentage may be in CPUs. */
static bool is_limited_in_cpus(const struct page_item *item)
{
	return item->field->spec.unit == UNIT_PCT && item->limit->spec.unit == UNIT_MEAN;
}

double facts_limit(const struct page_row *row, const struct page_item *item)
{
	if (!item->limit)
		return item->outline->share ? 100 : NAN;
	struct value limit = value_in(row, item->limit);

	return value_number(&limit) * (is_limited_in_cpus(item) ? 100 : 1);
}

/* That a read was refused or failed is news. That there was nothing to read is not. */
static bool tells_something(struct value value)
{
	if (value.type == VALUE_MISSING)
		return value.why == STATUS_DENIED || value.why == STATUS_FAILED;
	return value.type != VALUE_TEXT || *value.text;
}

static bool is_of_interval(const struct field *field)
{
	return field->spec.kind == KIND_HISTOGRAM || field->spec.flags & FIELD_INTERVAL ||
	       (field->formula && field->formula->over_interval);
}

static bool has_observations(const struct page_row *row, const struct field *field)
{
	return field->spec.kind == KIND_HISTOGRAM &&
	       table_blob(row->table, row->slot, field->index);
}

/*
 * What comes and goes from one interval to the next keeps its line once it has had one, so that
 * the page stands still.
 */
static bool is_worth_a_line(const struct page_row *row, const struct page_item *item,
			    struct value value)
{
	bool quiet_for_now = value.type == VALUE_MISSING && value.why == STATUS_OK &&
			     is_of_interval(item->field);
	struct value beside = value_in(row, item->beside);

	if (item->limit && facts_limit(row, item) > 0)
		return true;
	if (value_number(&value) == 0 && item->outline->if_any)
		return value_number(&beside) > 0 || (item->was_shown && !field_counts(item->field));
	return tells_something(value) || beside.type != VALUE_MISSING ||
	       has_observations(row, item->field) || (quiet_for_now && item->was_shown);
}

/* A form with no %s continues the phrase. A translation is not trusted as a format. */
static void put_form(struct buf *out, const char *form, const char *figure)
{
	const char *gap = strstr(form, "%s");

	if (gap)
		buf_printf(out, ", %.*s%s%s", (int)(gap - form), form, figure, gap + 2);
	else
		buf_printf(out, " %s", form);
}

static void put_limit(struct buf *out, const struct page_row *row, const struct page_item *item)
{
	struct selector selector = { .field = item->limit };
	struct value limit = value_in(row, item->limit);

	if (!tells_something(limit))
		return;
	facts_show(row, &selector);
	if (limit.type != VALUE_MISSING && is_limited_in_cpus(item))
		buf_printf(scratch_clear(), "%.0f%%", facts_limit(row, item));
	buf_puts(out, limit.type == VALUE_MISSING ? ", " : " ");
	buf_printf(out, limit.type == VALUE_MISSING ? K_("limit: %s") : K_("of %s"), scratch.data);
}

static void put_note(struct buf *out, const struct page_row *row, const struct page_item *item,
		     struct selector shown)
{
	const char *form = item->outline->form;
	struct selector other = { item->beside ? item->beside : item->field,
				  .element = shown.element };
	struct value value = value_of(row->table, row->slot, &other);

	if (item->limit) {
		put_limit(out, row, item);
		return;
	}
	if (value.type == VALUE_MISSING || !(form || item->beside || shown.op == OP_RATE))
		return;
	const char *own = value_text(row->table, row->slot, item->field);

	if (own && value.type == VALUE_TEXT && !strcmp(own, value.text))
		return;
	facts_show(row, &other);
	/* A total of nothing adds nothing, and a start may have no time of day. */
	if ((form || value_number(&value) != 0) && strcmp(scratch.data, "-") != 0)
		put_form(out, form ? K_(form) : K_("%s in all"), scratch.data);
}

static const char *meaning_of(const char *const *words, const char *value)
{
	for (; words && *words; words += 2)
		if (!strcmp(words[0], value))
			return K_(words[1]);
	return value;
}

static char *take_text(struct buf *text)
{
	return text->data ? text->data : mem_string("");
}

static bool is_outlined(const struct page_item *item)
{
	return item->outline->kind != OUTLINE_END;
}

static char *make_label(const struct page_item *item, uint32_t element)
{
	const char *label = K_(item->label);
	struct buf text = { 0 };

	/* What follows a semicolon in a field's help is an aside. */
	buf_add(&text, label, strcspn(label, ";"));
	if (item->field->spec.kind == KIND_VECTOR)
		buf_printf(&text, " %u", element);
	return take_text(&text);
}

static struct fact in_words(const struct page_row *row, const struct page_item *item,
			    uint32_t element)
{
	struct selector selector = facts_selector(item),
			total = { item->field, .element = element };
	struct fact fact = { .label = make_label(item, element) };
	struct buf note = { 0 };

	selector.element = element;
	/* Before its second reading, a counter has only its total. */
	if (item->limit || value_of(row->table, row->slot, &selector).type == VALUE_MISSING)
		selector = total;
	struct value value = value_of(row->table, row->slot, &selector);

	put_note(&note, row, item, selector);
	fact.ink = facts_show(row, &selector);
	fact.value = mem_string(meaning_of(item->outline->words, scratch.data));
	fact.note = take_text(&note);
	fact.is_text = value.type == VALUE_TEXT || selector_is_histogram(&selector);
	fact.fullness =
		facts_limit(row, item) > 0 ? value_number(&value) / facts_limit(row, item) : NAN;
	if (!is_outlined(item) && item->field->spec.kind != KIND_VECTOR)
		fact.name = item->field->spec.name;
	/* As in "Age  since 10:42". */
	if (item->beside && *fact.note && !tells_something(value)) {
		free(fact.value);
		fact.value = mem_string(fact.note + strspn(fact.note, ", "));
		*fact.note = '\0';
		fact.is_text = true;
		fact.ink = INK_PLAIN;
	}
	return fact;
}

static struct fact by_name(const struct page_row *row, const struct field *field, uint32_t element)
{
	struct selector selector = { field, .element = element };
	struct fact fact = { .fullness = NAN, .is_text = field_is_blob(field) && !has_rate(field) };
	struct buf note = { 0 };

	names_put_selector(scratch_clear(), &selector);
	fact.label = mem_string(scratch.data);
	fact.ink = cell_show(row->table, row->slot, &selector);
	fact.value = mem_string(buf_text(&scratch));
	selector.op = OP_RATE;
	if (has_rate(field) && value_of(row->table, row->slot, &selector).type != VALUE_MISSING) {
		cell_show(row->table, row->slot, &selector);
		buf_printf(&note, "  :rate %s", scratch.data);
	}
	fact.note = take_text(&note);
	return fact;
}

static uint32_t count_elements(const struct page_row *row, const struct field *field)
{
	if (field->spec.kind != KIND_VECTOR)
		return 1;
	return (uint32_t)blob_length(table_blob(row->table, row->slot, field->index));
}

/* What is off unless the user turns it on, as tracing is, is not missed. */
static bool is_unread(const struct page_row *row, const struct field *field, struct value value)
{
	if (field->spec.flags & FIELD_NAMED_ONLY)
		return false;
	return value.type == VALUE_MISSING && value.why == STATUS_UNASKED &&
	       strcmp(row->table->def->groups.at[field->group].reader, PROBES_READER) != 0;
}

static void add_item(struct facts *facts, const struct page_row *row,
		     const struct page_section *section, struct page_item *item, bool is_sought)
{
	bool named = row->by_name || !item->label;

	for (uint32_t element = 0; element < count_elements(row, item->field); element++) {
		struct selector selector = { item->field, .element = element };
		struct value value = value_of(row->table, row->slot, &selector);

		if (!named && !is_sought && !is_worth_a_line(row, item, value)) {
			facts->has_unread |= is_unread(row, item->field, value);
			continue;
		}
		struct fact fact =
			named ? by_name(row, item->field, element) : in_words(row, item, element);

		fact.section = section;
		fact.is_sought = is_sought;
		item->was_shown |= !named && !is_sought;
		ARRAY_PUSH(facts->all, fact);
	}
}

/* Its own line; but if that has no label, one that has it as its limit or beside its figure. */
static const struct page_item *find_sought(const struct page_plan *plan, const struct page_row *row)
{
	const struct page_item *own = NULL, *other = NULL;

	for (size_t i = 0; row->sought && i < plan->sections.count; i++) {
		for (size_t k = 0; k < plan->sections.at[i].items.count; k++) {
			const struct page_item *item = &plan->sections.at[i].items.at[k];

			if (item->field == row->sought)
				own = item;
			else if (item->limit == row->sought || item->beside == row->sought)
				other = other ? other : item;
		}
	}
	bool is_shown = own && (own->label || row->by_name);

	return is_shown || !other ? own : other;
}

void facts_gather(struct facts *facts, struct page_plan *plan, const struct page_row *row)
{
	const struct page_item *sought = find_sought(plan, row);

	for (size_t i = 0; i < plan->sections.count; i++) {
		struct page_section *section = &plan->sections.at[i];

		for (size_t k = 0; k < section->items.count; k++) {
			struct page_item *item = &section->items.at[k];
			bool is_sought = sought && item == sought;

			if (row->by_name || item->label || is_sought)
				add_item(facts, row, section, item, is_sought);
		}
	}
}

void facts_free(struct facts *facts)
{
	for (size_t i = 0; i < facts->all.count; i++) {
		free(facts->all.at[i].label);
		free(facts->all.at[i].value);
		free(facts->all.at[i].note);
	}
	free(facts->all.at);
	*facts = (struct facts){ 0 };
}
