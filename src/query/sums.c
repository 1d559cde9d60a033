#include "query/sums.h"

#include <math.h>
#include <string.h>

#include "model/formula.h"
#include "query/link.h"

/* A sum while it is being made. */
struct tally {
	struct value total;
	bool lacks_a_part;
	enum status why;
};

void adder_init(struct adder *adder, const struct table_def *table, const struct field *by)
{
	*adder = (struct adder){ .table = table, .by = by };
	if (!table_is(table, TABLE_TASKS))
		return;
	adder->rss = schema_field(table, "rss");
	adder->pss = schema_field(table, "pss");
	adder->state = schema_field(table, "state");
	adder->threads = schema_field(table, "threads");
	adder->kthread = schema_field(table, "kthread");
}

void adder_free(struct adder *adder)
{
	free(adder->rules.at);
	map_free(&adder->seen);
}

struct sum_rule adder_rule(struct adder *adder, const struct field *field)
{
	while (adder->rules.count <= field->index) {
		const struct field *next = &adder->table->fields.at[adder->rules.count];

		ARRAY_PUSH(adder->rules, sum_rule_of(adder->table, next, adder->by));
	}
	return adder->rules.at[field->index];
}

void adder_demand(struct adder *adder, const struct field *field, struct demand *demand)
{
	struct sum_rule rule = adder_rule(adder, field);
	const struct field *inputs[] = { field, rule.once_per, rule.path, adder->state };

	for (size_t i = 0; i < COUNT_OF(inputs); i++)
		if (inputs[i])
			demand_field(demand, adder->table, inputs[i], REACH_ALL);
	for (size_t i = 0; rule.method == SUM_AGAIN && i < field->formula->steps.count; i++)
		if (field->formula->steps.at[i].op == FORMULA_INPUT)
			adder_demand(adder, field->formula->steps.at[i].input.field, demand);
}

void adder_demand_pss(const struct adder *adder, struct demand *demand)
{
	if (!adder->pss || !adder->rss)
		return;
	demand_field(demand, adder->table, adder->pss, REACH_LATER);
	demand_field(demand, adder->table, adder->rss, REACH_LATER);
}

static double number_of(const struct table *table, uint32_t slot, const struct field *field)
{
	struct value value = value_of_field(table, slot, field);

	return value_number(&value);
}

static bool is_same(const struct value *a, const struct value *b)
{
	if (a->type == VALUE_TEXT && b->type == VALUE_TEXT)
		return a->text == b->text || !strcmp(a->text, b->text);
	return value_is_identical(a, b);
}

static struct value common_value(const struct row_set *rows, const struct selector *figure)
{
	if (!rows->count)
		return value_missing(STATUS_OK);
	struct value first = value_of(rows->table, rows->slots[0], figure);

	for (size_t i = 1; first.type != VALUE_MISSING && i < rows->count; i++) {
		struct value value = value_of(rows->table, rows->slots[i], figure);

		if (!is_same(&first, &value))
			return value_missing(STATUS_OK);
	}
	return first;
}

/* Whole numbers stay whole, and so exact, for as long as they fit. */
static struct value plus(struct value a, struct value b)
{
	struct value sum = { .type = a.type };

	if (a.type == VALUE_UINT && b.type == VALUE_UINT &&
	    !__builtin_add_overflow(a.unsigned_number, b.unsigned_number, &sum.unsigned_number))
		return sum;
	if (a.type == VALUE_INT && b.type == VALUE_INT &&
	    !__builtin_add_overflow(a.signed_number, b.signed_number, &sum.signed_number))
		return sum;
	return value_real(value_number(&a) + value_number(&b));
}

static void tally_add(struct tally *tally, struct value part)
{
	if (part.type != VALUE_MISSING) {
		tally->total = tally->total.type == VALUE_MISSING ? part : plus(tally->total, part);
	} else if (!tally->lacks_a_part) {
		tally->lacks_a_part = true;
		tally->why = part.why;
	}
}

static struct sum tally_end(const struct tally *tally)
{
	struct value known = tally->total;

	if (known.type == VALUE_MISSING || !isfinite(value_number(&known)))
		known = value_missing(STATUS_OK);
	return (struct sum){ tally->lacks_a_part ? value_missing(tally->why) : known, known };
}

/*
 * A process that is seen for the first time, and lacks a file, ended while it was being read. A
 * zombie whose other threads live on is a process like any other.
 */
static bool has_ended(const struct adder *adder, const struct table *table, uint32_t slot,
		      enum status why_missing)
{
	const char *state = value_text(table, slot, adder->state);

	if (state && why_missing == STATUS_UNSUPPORTED && table->rows[slot].birth == BORN_FROM_ZERO)
		return true;
	return state && !strcmp(state, "Z") && !(number_of(table, slot, adder->threads) > 1);
}

/*
 * Whether a figure is missing only because there is nothing to measure. A process that has ended
 * holds nothing and does nothing, a kernel thread has no memory of its own, and a gauge that is
 * read for the first time has not moved.
 */
static bool has_nothing(const struct adder *adder, const struct table *table, uint32_t slot,
			const struct selector *figure, enum status why)
{
	const struct field_spec *spec = &figure->field->spec;
	bool is_running_total = field_counts(figure->field) && figure->op == OP_VALUE;
	bool is_memory = spec->kind == KIND_GAUGE && spec->unit == UNIT_BYTES;

	if (!is_running_total && has_ended(adder, table, slot, why))
		return true;
	if (sum_rules_do_without(table, slot, figure->field))
		return true;
	if (selector_is_gauge_step(figure) && table->rows[slot].birth != BORN_EARLIER)
		return true;
	return is_memory && number_of(table, slot, adder->kthread) == 1;
}

static void note_paths(struct adder *adder, const struct row_set *rows, const struct field *field)
{
	for (size_t i = 0; i < rows->count; i++) {
		const char *path = value_text(rows->table, rows->slots[i], field);

		if (path)
			map_put(&adder->seen, map_bytes_key(path, strlen(path)), 0);
	}
}

static bool lies_within_another(const struct adder *adder, const char *path)
{
	for (const char *slash = path; slash && (slash = strchr(slash, '/')) && slash[1]; slash++)
		if (map_get(&adder->seen, map_bytes_key(path, MAX((size_t)(slash - path), 1))) !=
		    NONE)
			return true;
	return false;
}

/* Whether another row stands for this one's amount. */
static bool is_counted(struct adder *adder, const struct sum_rule *rule, const struct table *table,
		       uint32_t slot)
{
	if (rule->path)
		return lies_within_another(adder, value_text(table, slot, rule->path));
	uint64_t owner = rule->once_per ? link_key(table, slot, rule->once_per) : MISSING;

	if (owner == MISSING)
		return false;
	bool seen = map_get(&adder->seen, owner) != NONE;

	map_put(&adder->seen, owner, 0);
	return seen;
}

static void begin(struct adder *adder, const struct sum_rule *rule, const struct row_set *rows)
{
	if (adder->seen.count)
		map_free(&adder->seen);
	if (rule->path)
		note_paths(adder, rows, rule->path);
}

bool sum_of_buckets(struct adder *adder, const struct row_set *rows, const struct field *field,
		    bool running, struct histogram *sum)
{
	struct sum_rule rule = adder_rule(adder, field);
	struct histogram part;
	bool is_whole = true;

	sum->length = 0;
	begin(adder, &rule, rows);
	for (size_t i = 0; i < rows->count; i++) {
		uint32_t slot = rows->slots[i];

		if (is_counted(adder, &rule, rows->table, slot))
			continue;
		bool is_known = running ? histogram_totals(rows->table, slot, field->index, &part)
					: histogram_gain(rows->table, slot, field->index, &part);
		enum status why = table_status(rows->table, slot, field->group);

		is_whole &= is_known ? histogram_add(sum, &part)
				     : has_ended(adder, rows->table, slot, why);
	}
	return is_whole && sum->length;
}

static struct value mean_of_buckets(struct adder *adder, const struct row_set *rows,
				    const struct selector *figure)
{
	struct histogram sum;

	if (figure->over != OVER_NOW || !sum_of_buckets(adder, rows, figure->field, false, &sum))
		return value_missing(STATUS_OK);
	double mean = sum.sum / (double)histogram_count(&sum);

	return isfinite(mean) ? value_real(mean) : value_missing(STATUS_OK);
}

struct sum sum_of(struct adder *adder, const struct row_set *rows, const struct selector *figure)
{
	struct sum_rule rule = adder_rule(adder, figure->field);
	struct tally tally = { 0 };

	if (rule.method == SUM_BUCKETS)
		return (struct sum){ mean_of_buckets(adder, rows, figure),
				     value_missing(STATUS_OK) };
	if (rule.method != SUM_ADD)
		return (struct sum){ common_value(rows, figure), value_missing(STATUS_OK) };
	begin(adder, &rule, rows);
	for (size_t i = 0; i < rows->count; i++) {
		uint32_t slot = rows->slots[i];

		if (is_counted(adder, &rule, rows->table, slot))
			continue;
		struct value part = value_of(rows->table, slot, figure);

		if (part.type != VALUE_MISSING ||
		    !has_nothing(adder, rows->table, slot, figure, part.why))
			tally_add(&tally, part);
	}
	return tally_end(&tally);
}

/* A figure that follows from a process's RSS, as it would be with the PSS in its place. */
static struct value by_pss(const struct adder *adder, const struct table *table, uint32_t slot,
			   const struct selector *figure)
{
	struct selector of_pss = *figure;

	of_pss.field = adder->pss;
	struct value pss = value_of(table, slot, &of_pss);

	if (pss.type == VALUE_MISSING || figure->field == adder->rss)
		return pss;
	double per_byte =
		number_of(table, slot, figure->field) / number_of(table, slot, adder->rss);

	return isfinite(per_byte) ? value_real(per_byte * value_number(&pss))
				  : value_of(table, slot, figure);
}

struct sum sum_of_memory(struct adder *adder, const struct row_set *rows,
			 const struct selector *figure, enum memory_source *source)
{
	struct sum_rule rule = adder_rule(adder, adder->rss);
	struct tally tally = { 0 };
	bool any_pss = false, any_rss = false;

	begin(adder, &rule, rows);
	for (size_t i = 0; i < rows->count; i++) {
		uint32_t slot = rows->slots[i];

		if (is_counted(adder, &rule, rows->table, slot))
			continue;
		bool has_pss = !isnan(number_of(rows->table, slot, adder->pss));
		struct value part = has_pss ? by_pss(adder, rows->table, slot, figure)
					    : value_of(rows->table, slot, figure);

		any_pss |= has_pss;
		/* Where nothing is resident, the two are the same. */
		any_rss |= !has_pss && number_of(rows->table, slot, adder->rss) > 0;
		if (part.type != VALUE_MISSING ||
		    !has_nothing(adder, rows->table, slot, figure, part.why))
			tally_add(&tally, part);
	}
	struct sum sum = tally_end(&tally);

	*source = adder->pss && !any_rss ? MEMORY_PSS : any_pss ? MEMORY_MIXED : MEMORY_RSS;
	if (sum.whole.type == VALUE_MISSING)
		*source = MEMORY_UNKNOWN;
	return sum;
}

double sum_at_least(struct sum sum, const struct selector *figure)
{
	bool is_signed = figure->field->spec.flags & (FIELD_SIGNED | FIELD_REAL);
	bool may_be_negative =
		!field_counts(figure->field) && (is_signed || figure->op != OP_VALUE);
	double known = value_number(&sum.known);

	return !may_be_negative && known > 0 ? known : NAN;
}

const char *memory_source_name(enum memory_source source)
{
	static const char *const names[] = {
		[MEMORY_PSS] = "pss", [MEMORY_MIXED] = "mixed", [MEMORY_RSS] = "rss"
	};

	return names[source];
}
