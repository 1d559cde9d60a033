#include "model/value.h"

#include <math.h>

#include "model/formula.h"
#include "model/histogram.h"

/* A whole number is given as one, so that it is printed with all its digits. */
static struct value real_gauge(double real)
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
		return real_gauge(real_of_bits(stored));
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

static struct value over_interval(const struct table *table, uint32_t slot,
				  const struct selector *selector)
{
	const struct field *field = selector->field;
	uint64_t delta;

	if (!table->store->interval ||
	    !table_delta(table, slot, field->index, selector->element, &delta))
		return absent(table, slot, field);
	if (selector->op == OP_DELTA)
		return scaled(&field->spec, delta);
	if (!delta)
		return value_real(0);

	const int64_t *elapsed = table->groups[field->group].elapsed;
	struct value gain = scaled(&field->spec, delta);

	if (!elapsed || elapsed[slot] <= 0 || gain.type == VALUE_MISSING)
		return value_missing(STATUS_FAILED);
	return value_real(value_number(&gain) * (double)NS_PER_SEC / (double)elapsed[slot]);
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

	if (selector->over != OVER_NOW)
		return table->store->over_window ? table->store->over_window(table->store->windows,
									     table, slot, selector)
						 : value_missing(STATUS_UNASKED);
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
