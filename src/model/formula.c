#include "model/formula.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/scan.h"

/* It bounds the length of a formula, and with that the depth of recursion. */
enum { TOKEN_LIMIT = 64, NAME_SIZE = 64 };

struct parser {
	struct schema *schema;
	const struct table_def *table;
	struct formula *formula;
	const char *at;
	int tokens;
};

static bool parse_sum(struct parser *parser);

static void skip_spaces(struct parser *parser)
{
	while (*parser->at == ' ')
		parser->at++;
}

static bool take(struct parser *parser, const char *token)
{
	skip_spaces(parser);
	if (*parser->at != *token || strncmp(parser->at, token, strlen(token)) != 0 ||
	    ++parser->tokens > TOKEN_LIMIT)
		return false;
	parser->at += strlen(token);
	return true;
}

static bool emit(struct parser *parser, struct formula_step step)
{
	ARRAY_PUSH(parser->formula->steps, step);
	return true;
}

/* A field of this table, or "TABLE.FIELD" of a table with one row. */
static const struct field *find_input(struct parser *parser, char *name, uint32_t *table_index)
{
	const struct field *field = schema_field(parser->table, name);
	char *rest = name;

	*table_index = parser->table->index;
	if (field)
		return field;
	const struct table_def *table = schema_table(parser->schema, strsep(&rest, "."));

	field = table && rest && !table->spec.key ? schema_field(table, rest) : NULL;
	if (field)
		*table_index = table->index;
	return field;
}

static bool parse_word(struct parser *parser, enum selector_op op)
{
	struct formula_step step = { .input.op = op };
	char word[NAME_SIZE] = "";
	uint64_t number;
	int len = 0;

	skip_spaces(parser);
	while (isalnum((unsigned char)parser->at[len]) || parser->at[len] == '.' ||
	       parser->at[len] == '_')
		len++;
	memcpy(word, parser->at, MIN((size_t)len, sizeof(word) - 1));
	if (op == OP_VALUE && scan_is_uint(word, &number)) {
		step.op = FORMULA_NUMBER;
		step.number = (double)number;
	} else {
		const struct field *field = find_input(parser, word, &step.table);

		if (!field || field->spec.formula || field_is_blob(field) ||
		    (op != OP_VALUE && !field_counts(field)))
			return false;
		step.input.field = field;
		parser->formula->over_interval |= op != OP_VALUE;
	}
	parser->at += len;
	return emit(parser, step);
}

static bool parse_pair(struct parser *parser, enum formula_op op)
{
	return parse_sum(parser) && take(parser, ",") && parse_sum(parser) && take(parser, ")") &&
	       emit(parser, (struct formula_step){ .op = op });
}

static bool parse_term(struct parser *parser)
{
	if (take(parser, "("))
		return parse_sum(parser) && take(parser, ")");
	if (take(parser, "rate("))
		return parse_word(parser, OP_RATE) && take(parser, ")");
	if (take(parser, "delta("))
		return parse_word(parser, OP_DELTA) && take(parser, ")");
	if (take(parser, "min("))
		return parse_pair(parser, FORMULA_MIN);
	if (take(parser, "max("))
		return parse_pair(parser, FORMULA_MAX);
	return parse_word(parser, OP_VALUE);
}

static bool parse_product(struct parser *parser)
{
	bool ok = parse_term(parser), times;

	while (ok && ((times = take(parser, "*")) || take(parser, "/")))
		ok = parse_term(parser) &&
		     emit(parser,
			  (struct formula_step){ .op = times ? FORMULA_MULTIPLY : FORMULA_DIVIDE });
	return ok;
}

static bool parse_sum(struct parser *parser)
{
	bool ok = parse_product(parser), plus;

	while (ok && ((plus = take(parser, "+")) || take(parser, "-")))
		ok = parse_product(parser) &&
		     emit(parser,
			  (struct formula_step){ .op = plus ? FORMULA_ADD : FORMULA_SUBTRACT });
	return ok;
}

static bool is_sum_of_counters(const struct formula *formula)
{
	for (size_t i = 0; i < formula->steps.count; i++) {
		const struct formula_step *step = &formula->steps.at[i];

		if (step->op != FORMULA_ADD &&
		    (step->op != FORMULA_INPUT || !field_counts(step->input.field)))
			return false;
	}
	return !formula->over_interval;
}

struct formula *formula_compile(struct schema *schema, const struct table_def *table,
				const struct field *field, struct error *error)
{
	struct parser parser = { schema, table, mem_zero(1, sizeof(struct formula)),
				 field->spec.formula, 0 };

	if (parse_sum(&parser) && !*parser.at &&
	    (!field_counts(field) || is_sum_of_counters(parser.formula))) {
		ARRAY_SHRINK(parser.formula->steps);
		return parser.formula;
	}
	error_set(error, _("the formula is wrong at '%s'"), parser.at);
	formula_free(parser.formula);
	return NULL;
}

static double combine(enum formula_op op, double a, double b)
{
	switch (op) {
	case FORMULA_ADD:
		return a + b;
	case FORMULA_SUBTRACT:
		return a - b;
	case FORMULA_MULTIPLY:
		return a * b;
	case FORMULA_DIVIDE:
		return a / b;
	case FORMULA_MIN:
		return MIN(a, b);
	default:
		return MAX(a, b);
	}
}

static struct value read_input(const struct formula_step *step, const struct table *table,
			       uint32_t slot, enum selector_op op)
{
	if (step->table != table->def->index) {
		table = &table->store->tables[step->table];
		slot = table_next(table, 0);
		table->columns[step->input.field->index].relied_on = true;
	}
	struct selector input = step->input;

	if (op != OP_VALUE)
		input.op = op;
	return slot == NONE ? value_missing(STATUS_UNASKED) : value_of(table, slot, &input);
}

/* Evaluates the operand that ends just before `*end`, and moves `*end` to its start. */
static struct value evaluate(const struct formula_step **end, const struct table *table,
			     uint32_t slot, enum selector_op op)
{
	const struct formula_step *step = --*end;

	if (step->op == FORMULA_NUMBER)
		return value_real(step->number);
	if (step->op == FORMULA_INPUT)
		return read_input(step, table, slot, op);
	struct value right = evaluate(end, table, slot, op);
	struct value left = evaluate(end, table, slot, op);

	if (left.type == VALUE_MISSING)
		return left;
	if (right.type == VALUE_MISSING)
		return right;
	if (step->op == FORMULA_DIVIDE && value_number(&right) == 0)
		return value_missing(STATUS_OK);
	return value_real(combine(step->op, value_number(&left), value_number(&right)));
}

struct value formula_evaluate(const struct formula *formula, const struct table *table,
			      uint32_t slot, enum selector_op op)
{
	const struct formula_step *end = formula->steps.at + formula->steps.count;

	return evaluate(&end, table, slot, op);
}

void formula_free(struct formula *formula)
{
	if (formula)
		free(formula->steps.at);
	free(formula);
}
