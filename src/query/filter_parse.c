#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/quantity.h"
#include "query/filter_node.h"
#include "query/names.h"

enum { DEPTH_LIMIT = 32 };

static const char blanks[] = " \t\r\n";

/* Longer ones first, so that "<=" is not read as "<". */
static const struct relation {
	const char *sign;
	enum filter_kind kind;
	unsigned accepts;
} relations[] = {
	{ "==", FILTER_COMPARE, FILTER_SAME },
	{ "!=", FILTER_COMPARE, FILTER_BELOW | FILTER_ABOVE },
	{ "<=", FILTER_COMPARE, FILTER_BELOW | FILTER_SAME },
	{ ">=", FILTER_COMPARE, FILTER_ABOVE | FILTER_SAME },
	{ "=~", FILTER_MATCH, FILTER_SAME },
	{ "!~", FILTER_MATCH, FILTER_ABOVE },
	{ "=", FILTER_COMPARE, FILTER_SAME },
	{ "<", FILTER_COMPARE, FILTER_BELOW },
	{ ">", FILTER_COMPARE, FILTER_ABOVE },
	{ "~", FILTER_MATCH, FILTER_SAME },
};

struct parser {
	const struct table_def *table;
	const char *at;
	int depth;
	struct error *error;
};

static struct filter *parse_list(struct parser *parser, enum filter_kind kind);

static bool take_sign(struct parser *parser, const char *sign)
{
	parser->at += strspn(parser->at, blanks);
	if (strncmp(parser->at, sign, strlen(sign)) != 0)
		return false;
	parser->at += strlen(sign);
	return true;
}

static bool take_keyword(struct parser *parser, const char *keyword)
{
	size_t len = strlen(keyword);

	parser->at += strspn(parser->at, blanks);
	if (strncasecmp(parser->at, keyword, len) != 0 || !strchr(" \t\r\n()", parser->at[len]))
		return false;
	parser->at += len;
	return true;
}

static struct filter *expected(struct parser *parser, const char *what)
{
	if (*parser->at)
		error_set(parser->error, _("expected %s at '%s'"), what, parser->at);
	else
		error_set(parser->error, _("expected %s at the end"), what);
	return NULL;
}

/* A value may hold signs, and parentheses that pair up, so that most regexes need no quotes. */
static size_t value_length(const char *text)
{
	size_t len = 0;

	for (int depth = 0; text[len] && !strchr(blanks, text[len]); len++) {
		if (text[len] == '\\' && text[len + 1])
			len++;
		else if (text[len] == '(')
			depth++;
		else if ((text[len] == ')' && depth-- == 0) || !strncmp(text + len, "&&", 2) ||
			 (!depth && !strncmp(text + len, "||", 2)))
			break;
	}
	return len;
}

/* The caller frees the result. NULL if there is no word here. */
static char *take_word(struct parser *parser, bool is_value)
{
	const char *at = parser->at += strspn(parser->at, blanks);

	if (*at == '"' || *at == '\'') {
		const char *end = strchr(at + 1, *at);

		if (!end) {
			error_set(parser->error, _("the quote at %s is never closed"), at);
			return NULL;
		}
		parser->at = end + 1;
		return mem_copy(at + 1, (size_t)(end - at - 1));
	}
	size_t len = is_value ? value_length(at) : strcspn(at, " \t\r\n()<>=!~&|");

	if (!len || (is_value && strchr("<>=~", *at))) {
		expected(parser, is_value ? _("a value") : _("a field or a word"));
		return NULL;
	}
	parser->at += len;
	return mem_copy(at, len);
}

/* A formula says that it is a rate in its heading, as "TOTAL/s" does. */
/* A time without a unit is in nanoseconds, as it is in JSON. */
static bool read_number(const char *text, const struct selector *selector, double *number)
{
	enum unit unit = selector->field->spec.unit;
	enum quantity_kind kind = unit == UNIT_BYTES ? QUANTITY_BYTES
				  : unit == UNIT_NS  ? QUANTITY_SECONDS
						     : QUANTITY_PLAIN;
	size_t len = strlen(text);
	bool per_second = len > 2 && !strcasecmp(text + len - 2, "/s") && selector->op == OP_RATE;
	char *amount = mem_copy(text, per_second ? len - 2 : len);
	bool has_unit, ok = quantity_parse(amount, kind, number, &has_unit);

	free(amount);
	if (ok && unit == UNIT_NS && has_unit)
		*number = round(*number * NS_PER_SEC);
	return ok;
}

static bool parse_number(struct parser *parser, struct filter *filter)
{
	const struct field_spec *spec = &filter->selector.field->spec;
	const char *next = parser->at + strspn(parser->at, blanks);
	int len = (int)value_length(next);
	struct buf spaced = { 0 };

	/* The unit may stand apart, as in "1 GiB". */
	buf_printf(&spaced, "%s %.*s", filter->text, len, next);
	bool ok = len && read_number(spaced.data, &filter->selector, &filter->number);

	buf_free(&spaced);
	if (ok) {
		parser->at = next + len;
		return true;
	}
	if (!read_number(filter->text, &filter->selector, &filter->number))
		return FAIL(parser->error, _("'%s' is not a number that '%s' can be compared with"),
			    filter->text, spec->name);
	/* Nobody means five nanoseconds by "cpu.time > 5". */
	if (spec->unit == UNIT_NS && filter->number != 0 && fabs(filter->number) < NS_PER_MS &&
	    !strpbrk(filter->text, "sS"))
		return FAIL(parser->error, _("give '%s' a unit, as in '%ss' or '%sms'"),
			    filter->text, filter->text, filter->text);
	return true;
}

static bool compile_regex(struct parser *parser, struct filter *filter)
{
	regex_t *regex = mem_zero(1, sizeof(*regex));
	int problem = regcomp(regex, filter->text, REG_EXTENDED | REG_ICASE | REG_NOSUB);
	char reason[128];

	if (!problem) {
		filter->regex = regex;
		return true;
	}
	regerror(problem, regex, reason, sizeof(reason));
	free(regex);
	return FAIL(parser->error, _("bad regular expression '%s': %s"), filter->text, reason);
}

static bool parse_comparison(struct parser *parser, const char *name, struct filter *filter)
{
	if (!names_selector(parser->table, name, false, &filter->selector, parser->error))
		return false;
	bool is_text = filter->selector.field->spec.kind == KIND_TEXT;

	filter->text = take_word(parser, true);
	if (!filter->text)
		return false;
	if (filter->kind == FILTER_COMPARE)
		return is_text || parse_number(parser, filter);
	return is_text ? compile_regex(parser, filter)
		       : FAIL(parser->error, _("'~' is for text, and '%s' is a number"), name);
}

static struct filter *node_new(enum filter_kind kind, struct filter *operands)
{
	struct filter *filter = mem_zero(1, sizeof(*filter));

	filter->kind = kind;
	filter->operands = operands;
	return filter;
}

static struct filter *parse_test(struct parser *parser)
{
	const char *start = parser->at;

	if (take_keyword(parser, "and") || take_keyword(parser, "or")) {
		parser->at = start;
		return expected(parser, _("a field or a word"));
	}
	char *word = take_word(parser, false);
	const struct relation *relation = NULL;

	if (!word)
		return NULL;
	for (size_t i = 0; !relation && i < COUNT_OF(relations); i++)
		if (take_sign(parser, relations[i].sign))
			relation = &relations[i];
	struct filter *filter =
		relation ? node_new(relation->kind, NULL) : filter_phrase(parser->table, word);

	if (relation) {
		filter->accepts = relation->accepts;
		if (!parse_comparison(parser, word, filter)) {
			filter_free(filter);
			filter = NULL;
		}
	}
	free(word);
	return filter;
}

static struct filter *parse_operand(struct parser *parser)
{
	struct filter *filter = NULL;

	if (++parser->depth > DEPTH_LIMIT) {
		error_set(parser->error, _("it is nested too deeply: the limit is %d"),
			  DEPTH_LIMIT);
	} else if (take_keyword(parser, "not") || take_sign(parser, "!")) {
		filter = parse_operand(parser);
		filter = filter ? node_new(FILTER_NOT, filter) : NULL;
	} else if (take_sign(parser, "(")) {
		filter = parse_list(parser, FILTER_OR);
		if (filter && !take_sign(parser, ")")) {
			filter_free(filter);
			filter = expected(parser, "')'");
		}
	} else {
		filter = parse_test(parser);
	}
	parser->depth--;
	return filter;
}

/* Operands joined by "or", each of which is a list joined by "and". */
static struct filter *parse_list(struct parser *parser, enum filter_kind kind)
{
	struct filter *list = node_new(kind, NULL), **tail = &list->operands;
	bool any = kind == FILTER_OR;

	do {
		*tail = any ? parse_list(parser, FILTER_AND) : parse_operand(parser);
		if (!*tail) {
			filter_free(list);
			return NULL;
		}
		tail = &(*tail)->next;
	} while (take_keyword(parser, any ? "or" : "and") || take_sign(parser, any ? "||" : "&&"));
	return list;
}

struct filter *filter_parse(const struct table_def *table, const char *text, struct error *error)
{
	struct parser parser = { table, text, 0, error };
	struct filter *filter = parse_list(&parser, FILTER_OR);

	if (filter && *parser.at) {
		filter_free(filter);
		return expected(&parser, _("'and', 'or' or a comparison"));
	}
	return filter;
}
