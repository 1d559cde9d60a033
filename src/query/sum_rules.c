#include "query/sum_rules.h"

#include <fnmatch.h>
#include <string.h>

#include "model/formula.h"

struct exception {
	const char *table, *field; /* patterns */
	enum sum_method method;
	const char *once_per;
};

/* What a unit does not tell. The first that matches counts. */
static const struct exception exceptions[] = {
	/* Limits. */
	{ "*", "*limit*", SUM_SAME, NULL },
	{ "*", "*ceiling*", SUM_SAME, NULL },
	{ "*", "*.allowed", SUM_SAME, NULL },
	{ "*", "[rt]x.buffer", SUM_SAME, NULL },
	{ "port", "backlog", SUM_SAME, NULL },
	{ "socket", "backlog", SUM_SAME, NULL },
	{ "socket", "window.*", SUM_SAME, NULL },
	/* A count of what happened in a row. */
	{ "socket", "timeouts", SUM_SAME, NULL },
	/* Pages that processes share, and that no PSS divides among them. */
	{ "task", "shmem", SUM_SAME, NULL },
	{ "task", "imsize", SUM_SAME, NULL },
	{ "task", "rss.file", SUM_SAME, NULL },
	/* The same seconds, or the same packets, are in several rows. */
	{ "*", "psi.*", SUM_SAME, NULL },
	{ "stuck", "time", SUM_SAME, NULL },
	{ "socket", "rx.wait", SUM_SAME, NULL },
	{ "queue", "total.*", SUM_SAME, NULL },
	{ "net", "*.peak", SUM_SAME, NULL },
	/* What a row has from something that it shares with other rows. */
	{ "thread", "rss", SUM_ADD, "pid" },
	{ "ring", "workers*", SUM_ADD, "pid" },
	{ "ring", "pollers*", SUM_ADD, "pid" },
	{ "container", "net.[rt]x", SUM_ADD, "net.namespace" },
	{ "file", "size", SUM_ADD, "inode" },
	/* Shares of one whole, such as a CPU. */
	{ "*", "cpu.pct", SUM_ADD, NULL },
	{ "thread", "wait.pct", SUM_ADD, NULL },
	{ "disk", "queue.depth", SUM_ADD, NULL },
};

/* A sort of row, which is told by one of its texts, and the amounts that it does not have. */
static const struct lack {
	const char *table, *text, *value;
	const char *group, *field; /* patterns */
} lacks[] = {
	{ "port", "proto", "udp", "traffic", "*" },
	{ "port", "proto", "udp", "queues", "queue" },
	{ "port", "proto", "udp", "queues", "full" },
	{ "port", "proto", "tcp", "queues", "rx.queue" },
	{ "socket", "proto", "udp", "traffic", "*" },
	{ "socket", "proto", "unix", "traffic", "*" },
	{ "socket", "state", "listen", "traffic", "*" },
	{ "socket", "state", "listen", "queues", "?x.queue" },
	/* Of these, the kernel may keep little more than the addresses. */
	{ "socket", "state", "syn-recv", "*", "*" },
	{ "socket", "state", "fin-wait-2", "*", "*" },
	{ "socket", "state", "time-wait", "*", "*" },
};

/* How a part of a formula grows when two rows are taken together. */
enum growth {
	CONSTANT,  /* not at all: a number, or a figure of the machine */
	AMOUNT,    /* by the other row's */
	RATIO,     /* it is one amount over another */
	IRREGULAR, /* in no way that the sums tell */
};

struct analysis {
	const struct table_def *table;
	const struct field *by;
	const struct formula_step *end; /* of the operand that is looked at next */
	struct sum_rule inputs;         /* the rule of the last of the row's own inputs */
	bool reads_other_tables;
};

const struct field *sum_rules_path(const struct table_def *table)
{
	bool of_cgroups =
		!strcmp(table->spec.name, "cgroup") || !strcmp(table->spec.name, "container");

	return of_cgroups ? schema_field(table, "path") : NULL;
}

static bool is_lack_of(const struct lack *lack, const struct table *table, uint32_t slot,
		       const struct field *field)
{
	const struct table_def *def = table->def;

	if (strcmp(lack->table, def->spec.name) != 0)
		return false;
	const char *text = value_text(table, slot, schema_field(def, lack->text));

	if (!text || strcmp(text, lack->value) != 0)
		return false;
	return !fnmatch(lack->group, def->groups.at[field->group].name, 0) &&
	       !fnmatch(lack->field, field->spec.name, 0);
}

bool sum_rules_do_without(const struct table *table, uint32_t slot, const struct field *field)
{
	for (size_t i = 0; i < COUNT_OF(lacks); i++)
		if (is_lack_of(&lacks[i], table, slot, field))
			return true;
	return false;
}

/* A quota holds back the cgroup that it is set on, and traffic is that of a namespace. */
static bool includes_rows_below(const struct field *field)
{
	const char *name = field->spec.name;

	return strcmp(name, "cpu.periods") != 0 && fnmatch("cpu.throttled*", name, 0) != 0 &&
	       fnmatch("net.*", name, 0) != 0;
}

static const struct exception *find_exception(const struct table_def *table,
					      const struct field *field)
{
	for (size_t i = 0; i < COUNT_OF(exceptions); i++)
		if (!fnmatch(exceptions[i].table, table->spec.name, 0) &&
		    !fnmatch(exceptions[i].field, field->spec.name, 0))
			return &exceptions[i];
	return NULL;
}

static bool is_amount(const struct table_def *table, const struct field *field)
{
	const struct field_spec *spec = &field->spec;

	if (field_counts(field))
		return true;
	if (spec->kind != KIND_GAUGE)
		return false;
	/* A time is an age or a latency, unless it is what was spent in the interval. */
	if (spec->unit == UNIT_NS)
		return table->key && table->key->spec.flags & FIELD_INTERVAL;
	return spec->unit == UNIT_COUNT || spec->unit == UNIT_BYTES;
}

static enum growth growth_of_input(struct analysis *analysis, const struct formula_step *step)
{
	if (step->table != analysis->table->index) {
		analysis->reads_other_tables = true;
		return CONSTANT;
	}
	analysis->inputs = sum_rule_of(analysis->table, step->input.field, analysis->by);
	return analysis->inputs.method == SUM_ADD ? AMOUNT : IRREGULAR;
}

static enum growth combine(enum formula_op op, enum growth left, enum growth right)
{
	enum growth other = left == CONSTANT ? right : left;
	bool has_constant = left == CONSTANT || right == CONSTANT;

	if (op == FORMULA_MULTIPLY)
		return has_constant ? other : IRREGULAR;
	if (op == FORMULA_DIVIDE && right == CONSTANT)
		return left;
	if (op == FORMULA_DIVIDE)
		return left == AMOUNT && right == AMOUNT ? RATIO : IRREGULAR;
	if (left == right)
		return left;
	/* max() keeps an amount from going below zero. One that is capped is a share of a whole. */
	return has_constant && (other == RATIO || op == FORMULA_MAX) ? other : IRREGULAR;
}

static enum growth growth_of_operand(struct analysis *analysis)
{
	const struct formula_step *step = --analysis->end;

	if (step->op == FORMULA_NUMBER)
		return CONSTANT;
	if (step->op == FORMULA_INPUT)
		return growth_of_input(analysis, step);
	enum growth right = growth_of_operand(analysis);

	return combine(step->op, growth_of_operand(analysis), right);
}

static struct sum_rule rule_of_formula(const struct table_def *table, const struct formula *formula,
				       const struct field *by)
{
	struct analysis analysis = { .table = table,
				     .by = by,
				     .end = formula->steps.at + formula->steps.count };
	enum growth growth = growth_of_operand(&analysis);

	if (growth == AMOUNT)
		return analysis.inputs;
	if (growth == RATIO && !analysis.reads_other_tables)
		return (struct sum_rule){ .method = SUM_AGAIN };
	return (struct sum_rule){ .method = SUM_SAME };
}

struct sum_rule sum_rule_of(const struct table_def *table, const struct field *field,
			    const struct field *by)
{
	const struct exception *exception = find_exception(table, field);
	struct sum_rule same = { .method = SUM_SAME };
	struct sum_rule add = { .method = SUM_ADD,
				.path = includes_rows_below(field) ? sum_rules_path(table) : NULL };

	if (field == by || field == table->key || field->spec.kind == KIND_TEXT)
		return same;
	if (field->spec.kind == KIND_HISTOGRAM)
		return (struct sum_rule){ .method = SUM_BUCKETS, .path = add.path };
	if (!exception && field->formula)
		return rule_of_formula(table, field->formula, by);
	if (!exception)
		return is_amount(table, field) ? add : same;
	if (exception->once_per) {
		add.once_per = schema_field(table, exception->once_per);
		return add.once_per ? add : same;
	}
	return exception->method == SUM_ADD ? add : same;
}
