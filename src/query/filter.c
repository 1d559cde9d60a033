#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/scan.h"
#include "base/text.h"
#include "query/filter_node.h"
#include "query/link.h"

struct filter *filter_phrase(const struct table_def *table, const char *text)
{
	struct filter *filter = mem_zero(1, sizeof(*filter));
	uint64_t number;

	filter->kind = FILTER_WORD;
	filter->selector.field = table->key;
	filter->text = mem_string(text);
	filter->number = scan_is_uint(text, &number) ? (double)number : NAN;
	return filter;
}

struct filter *filter_key(const struct table_def *table, const char *text)
{
	struct filter *filter = filter_phrase(table, text);

	filter->kind = FILTER_WORD_AS_KEY;
	return filter;
}

static struct filter *filter_of(struct filter node)
{
	struct filter *filter = mem_zero(1, sizeof(*filter));

	*filter = node;
	return filter;
}

struct filter *filter_same(const struct table *table, uint32_t slot, const struct field *field)
{
	return filter_of((struct filter){
		.kind = FILTER_KEY, .key_field = field, .key = link_key(table, slot, field) });
}

struct filter *filter_borrow(struct filter *const *place)
{
	return filter_of((struct filter){ .kind = FILTER_BORROWED, .borrowed = place });
}

struct filter *filter_and(struct filter *first, struct filter *second)
{
	first->next = second;
	return filter_of((struct filter){ .kind = FILTER_AND, .operands = first });
}

static const struct filter *operands_of(const struct filter *filter)
{
	return filter->kind == FILTER_BORROWED ? *filter->borrowed : filter->operands;
}

void filter_free(struct filter *filter)
{
	for (struct filter *next; filter; filter = next) {
		next = filter->next;
		filter_free(filter->operands);
		if (filter->regex)
			regfree(filter->regex);
		free(filter->regex);
		free(filter->text);
		free(filter);
	}
}

static bool has_key(const struct filter *filter, const struct table *table, uint32_t slot)
{
	struct value key = value_of_field(table, slot, filter->selector.field);

	return key.type == VALUE_TEXT ? !strcasecmp(key.text, filter->text)
				      : value_number(&key) == filter->number;
}

static bool has_word(const struct filter *filter, const struct table *table, uint32_t slot)
{
	const char *label = value_text(table, slot, table->def->label);
	const char *command = value_text(table, slot, table->def->command);

	return (label && strcasestr(label, filter->text)) ||
	       (command && strcasestr(command, filter->text)) || has_key(filter, table, slot);
}

static bool is_listed(const char *list, double number)
{
	for (uint64_t first, last; scan_range(&list, &first, &last);)
		if (number >= (double)first && number <= (double)last)
			return true;
	return false;
}

static bool compares(const struct filter *filter, const struct table *table, uint32_t slot)
{
	struct value value = value_of(table, slot, &filter->selector);
	int order;

	if (value.type == VALUE_MISSING)
		return false;
	if (filter->kind == FILTER_WITHIN)
		return text_path_within(value.text, filter->text);
	if (filter->kind == FILTER_LISTED)
		return is_listed(filter->text, value_number(&value));
	if (filter->kind == FILTER_MATCH)
		order = regexec(filter->regex, value.text, 0, NULL, 0) != 0;
	else if (value.type == VALUE_TEXT)
		order = text_compare(value.text, filter->text);
	else
		order = COMPARE(value_number(&value), filter->number);
	return filter->accepts & (order < 0   ? FILTER_BELOW
				  : order > 0 ? FILTER_ABOVE
					      : FILTER_SAME);
}

bool filter_passes(const struct filter *filter, const struct table *table, uint32_t slot)
{
	if (!filter)
		return true;
	switch (filter->kind) {
	case FILTER_OR:
	case FILTER_AND:
		for (const struct filter *operand = filter->operands; operand;
		     operand = operand->next)
			if (filter_passes(operand, table, slot) == (filter->kind == FILTER_OR))
				return filter->kind == FILTER_OR;
		return filter->kind == FILTER_AND;
	case FILTER_NOT:
		return !filter_passes(filter->operands, table, slot);
	case FILTER_BORROWED:
		return filter_passes(*filter->borrowed, table, slot);
	case FILTER_KEY:
		return link_key(table, slot, filter->key_field) == filter->key;
	case FILTER_WORD:
		return has_word(filter, table, slot);
	case FILTER_WORD_AS_KEY:
		return has_key(filter, table, slot);
	default:
		return compares(filter, table, slot);
	}
}

void filter_each_figure(const struct filter *filter, void (*visit)(void *, const struct selector *),
			void *context)
{
	for (; filter; filter = filter->next) {
		filter_each_figure(operands_of(filter), visit, context);
		if (filter->selector.field)
			visit(context, &filter->selector);
	}
}

static void note_moving(void *found, const struct selector *selector)
{
	*(bool *)found |= selector_moves_alone(selector);
}

bool filter_moves_alone(const struct filter *filter)
{
	bool found = false;

	filter_each_figure(filter, note_moving, &found);
	return found;
}

void filter_demand(const struct filter *filter, const struct table_def *table,
		   struct demand *demand)
{
	for (; filter; filter = filter->next) {
		filter_demand(operands_of(filter), table, demand);
		if (filter->selector.field) {
			demand_compared(demand, table, filter->selector.field);
			demand_timing(demand, &filter->selector);
		}
		if (filter->kind == FILTER_WORD && table->label)
			demand_compared(demand, table, table->label);
		if (filter->kind == FILTER_WORD && table->command)
			demand_compared(demand, table, table->command);
	}
}

struct keeping {
	struct windows *windows;
	const struct table *table;
};

static void keep_window(void *context, const struct selector *selector)
{
	const struct keeping *keeping = context;

	windows_keep(keeping->windows, keeping->table, selector);
}

void filter_keep_windows(const struct filter *filter, struct windows *windows,
			 const struct table *table)
{
	filter_each_figure(filter, keep_window, &(struct keeping){ windows, table });
}
