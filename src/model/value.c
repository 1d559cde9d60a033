#include "model/value.h"

#include <math.h>

#include "model/formula.h"
#include "model/histogram.h"
#include "model/readings.h"

static struct value finite_real(double real)
{
	return isfinite(real) ? value_real(real) : value_missing(STATUS_FAILED);
}

/* A whole number is given as one, so that it is printed with all its digits. */
static struct value real_number(double real)
{
	if (!isfinite(real))
		return value_missing(STATUS_FAILED);
	if (real >= 0 && real < 0x1p64 && real == floor(real))
		return (struct value){ .type = VALUE_UINT, .unsigned_number = (uint64_t)real };
	return value_real(real);
}

static struct value scaled(const struct field_spec *spec, uint64_t stored)
{
	struct value value = { .type = spec->flags & FIELD_SIGNED ? VALUE_INT : VALUE_UINT };

	if (spec->flags & FIELD_REAL)
		return real_number(real_of_bits(stored));
	if (value.type == VALUE_INT
		    ? __builtin_mul_overflow((int64_t)stored, spec->scale, &value.signed_number)
		    : __builtin_mul_overflow(stored, spec->scale, &value.unsigned_number))
		return value_missing(STATUS_FAILED);
	return spec->decimals ? value_real(value_number(&value) / pow(10, spec->decimals)) : value;
}

static struct value absent(const struct table *table, uint32_t slot, const struct field *field)
{
	return value_missing(table_status(table, slot, field->group));
}

/* `delta` is the difference of what is stored, which for a real is that of its bits. */
static struct value gain_of(const struct table *table, uint32_t slot,
			    const struct selector *selector, uint64_t delta)
{
	const struct field *field = selector->field;

	if (!(field->spec.flags & FIELD_REAL))
		return scaled(&field->spec, delta);
	uint64_t now = table_counter(table, slot, field->index, selector->element);

	return real_number(real_of_bits(now) - real_of_bits(now - delta));
}

static struct value over_interval(const struct table *table, uint32_t slot,
				  const struct selector *selector)
{
	const struct field *field = selector->field;
	uint64_t delta;

	if (!table->store->interval ||
	    !table_delta(table, slot, field->index, selector->element, &delta))
		return absent(table, slot, field);
	if (selector->op == OP_DELTA)
		return gain_of(table, slot, selector, delta);
	if (!delta)
		return value_real(0);

	const int64_t *elapsed = table->groups[field->group].elapsed;
	struct value gain = gain_of(table, slot, selector, delta);

	if (!elapsed || elapsed[slot] <= 0 || gain.type == VALUE_MISSING)
		return value_missing(STATUS_FAILED);
	return value_real(value_number(&gain) * (double)NS_PER_SEC / (double)elapsed[slot]);
}

static struct value previous(const struct table *table, uint32_t slot, const struct field *field)
{
	const struct change *change = table_change(table, slot, field->index);
	uint64_t stored = change ? change->old.number : table_number(table, slot, field->index);

	if (stored == MISSING || table->rows[slot].birth != BORN_EARLIER)
		return value_missing(STATUS_OK);
	return scaled(&field->spec, stored);
}

/* The times that the changes of a gauge's inputs span. */
struct spans {
	int64_t shortest, longest; /* of those that changed; 0 if none did */
	bool unknown;              /* one was not read, or nothing says when it was read before */
};

static void add_span(struct spans *spans, const struct table *table, uint32_t slot,
		     const struct field *field)
{
	const int64_t *elapsed = table->groups[field->group].elapsed;
	bool changed = table_change(table, slot, field->index);
	int64_t span = changed && field_counts(field) && elapsed
			       ? elapsed[slot]
			       : readings_span(table, slot, field->group);

	spans->unknown |= span <= 0;
	if (!changed)
		return;
	spans->shortest = spans->longest ? MIN(spans->shortest, span) : span;
	spans->longest = MAX(spans->longest, span);
}

/* The gauge must have a value, so that each of its inputs has a row. */
static struct spans spans_of(const struct table *table, uint32_t slot, const struct field *gauge)
{
	struct spans spans = { 0 };

	if (!gauge->formula)
		add_span(&spans, table, slot, gauge);
	for (size_t i = 0; gauge->formula && i < gauge->formula->steps.count; i++) {
		const struct formula_step *step = &gauge->formula->steps.at[i];
		const struct table *other = &table->store->tables[step->table];

		if (step->op != FORMULA_INPUT)
			continue;
		if (step->table == table->def->index)
			add_span(&spans, table, slot, step->input.field);
		else
			add_span(&spans, other, table_next(other, 0), step->input.field);
	}
	return spans;
}

/* A gauge's rate or delta, between its last two readings if the second is of this frame. */
static struct value gauge_step(const struct table *table, uint32_t slot,
			       const struct selector *selector)
{
	const struct field *field = selector->field;
	struct value now = value_of_field(table, slot, field);

	if (now.type == VALUE_MISSING)
		return now;
	struct spans spans = spans_of(table, slot, field);

	if (!table->store->interval || spans.unknown)
		return value_missing(STATUS_OK);
	struct value before =
		value_of(table, slot, &(struct selector){ .field = field, .op = OP_PREVIOUS });
	struct value step = value_difference(&now, &before);

	if (selector->op == OP_DELTA || step.type == VALUE_MISSING)
		return step;
	if (!spans.longest)
		return value_real(0);
	/* One input's change over a second and another's over a minute make no rate. */
	if (spans.longest - spans.shortest > spans.shortest / 4)
		return value_missing(STATUS_OK);
	return finite_real(value_number(&step) * (double)NS_PER_SEC / (double)spans.longest);
}

static struct value mean_observed(const struct table *table, uint32_t slot,
				  const struct field *field)
{
	struct histogram gain;

	if (!histogram_gain(table, slot, field->index, &gain) || !histogram_count(&gain) ||
	    !isfinite(gain.sum))
		return absent(table, slot, field);
	return value_real(gain.sum / (double)histogram_count(&gain));
}

struct value value_of(const struct table *table, uint32_t slot, const struct selector *selector)
{
	const struct field *field = selector->field;

	if (field->added_up)
		return table->store->add_up(table->store->totals, slot, selector);
	if (selector->over != OVER_NOW)
		return table->store->over_window ? table->store->over_window(table->store->windows,
									     table, slot, selector)
						 : value_missing(STATUS_UNASKED);
	if (selector->op == OP_PREVIOUS && !field->formula)
		return previous(table, slot, field);
	if (selector->op != OP_PREVIOUS && selector_is_gauge_step(selector))
		return gauge_step(table, slot, selector);
	if (field->formula)
		return formula_evaluate(field->formula, table, slot, selector->op);
	if (field->spec.kind == KIND_HISTOGRAM)
		return mean_observed(table, slot, field);
	if (selector->op != OP_VALUE)
		return over_interval(table, slot, selector);
	if (field->spec.kind == KIND_TEXT) {
		const char *text = blob_text(table_blob(table, slot, field->index));

		return text ? (struct value){ .type = VALUE_TEXT, .text = text }
			    : absent(table, slot, field);
	}
	uint64_t stored = table_counter(table, slot, field->index, selector->element);

	return stored == MISSING ? absent(table, slot, field) : scaled(&field->spec, stored);
}

struct value value_of_field(const struct table *table, uint32_t slot, const struct field *field)
{
	return field ? value_of(table, slot, &(struct selector){ .field = field })
		     : value_missing(STATUS_UNSUPPORTED);
}

const char *value_text(const struct table *table, uint32_t slot, const struct field *field)
{
	struct value value = value_of_field(table, slot, field);

	return value.type == VALUE_TEXT ? value.text : NULL;
}

double value_number(const struct value *value)
{
	switch (value->type) {
	case VALUE_UINT:
		return (double)value->unsigned_number;
	case VALUE_INT:
		return (double)value->signed_number;
	case VALUE_REAL:
		return value->real;
	default:
		return NAN;
	}
}

struct value value_difference(const struct value *now, const struct value *before)
{
	struct value whole = { .type = VALUE_INT };

	if (now->type == VALUE_MISSING || before->type == VALUE_MISSING)
		return now->type == VALUE_MISSING ? *now : *before;
	if (now->type == VALUE_UINT && before->type == VALUE_UINT &&
	    !__builtin_sub_overflow(now->unsigned_number, before->unsigned_number,
				    &whole.signed_number))
		return whole;
	if (now->type == VALUE_INT && before->type == VALUE_INT &&
	    !__builtin_sub_overflow(now->signed_number, before->signed_number,
				    &whole.signed_number))
		return whole;
	return finite_real(value_number(now) - value_number(before));
}

struct value value_change(const struct selector *figure, const struct value *now,
			  const struct value *before)
{
	struct value change = value_difference(now, before);
	bool fell = value_number(&change) < 0;

	if (!fell || !selector_is_running_total(figure))
		return change;
	return figure->field->spec.flags & FIELD_WOBBLES ? (struct value){ .type = VALUE_INT }
							 : value_missing(STATUS_OK);
}

bool value_is_identical(const struct value *a, const struct value *b)
{
	if (a->type != b->type)
		return false;
	switch (a->type) {
	case VALUE_MISSING:
		return a->why == b->why;
	case VALUE_TEXT:
		return a->text == b->text;
	case VALUE_REAL:
		return a->real == b->real;
	default:
		return a->unsigned_number == b->unsigned_number;
	}
}
