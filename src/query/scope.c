#include "query/scope.h"

#include "base/buf.h"

static void next_term(struct buf *text)
{
	if (text->len)
		buf_puts(text, " and ");
}

static void put_user_term(struct buf *text, const struct scope *scope,
			  const struct table_def *table)
{
	static const char *const other_uids[] = { "uid.real", "uid.saved", "uid.fs" };
	const char *relation = scope->other_users ? "!=" : "==";

	if (scope->user_name) {
		buf_printf(text, "user %s \"%s\"", relation, scope->user_name);
		return;
	}
	buf_printf(text, "(uid %s %u", relation, scope->uid);
	for (size_t i = 0; scope->any_uid && i < COUNT_OF(other_uids); i++)
		if (schema_field(table, other_uids[i]))
			buf_printf(text, " %s %s == %u", scope->other_users ? "and not" : "or",
				   other_uids[i], scope->uid);
	buf_putc(text, ')');
}

struct filter *scope_filter(const struct scope *scope, const struct table_def *table)
{
	struct buf text = { 0 };
	struct error ignored;

	if (scope->pid_count && schema_field(table, "pid")) {
		for (size_t i = 0; i < scope->pid_count; i++)
			buf_printf(&text, "%spid == %ju", i ? " or " : "(",
				   (uintmax_t)scope->pids[i]);
		buf_putc(&text, ')');
	}
	if (scope->by_user && schema_field(table, "uid")) {
		next_term(&text);
		put_user_term(&text, scope, table);
	}
	if (scope->hide_kernel && schema_field(table, "kthread")) {
		next_term(&text);
		buf_puts(&text, "not kthread == 1");
	}
	/* A task that is starved or stuck uses no CPU, but is hardly idle. */
	if (scope->hide_idle && table->key && table->spec.activity) {
		next_term(&text);
		buf_printf(&text, "(%s > 0%s)", table->spec.activity,
			   schema_field(table, "state") ? " or state == R or state == D" : "");
	}
	struct filter *filter = text.len ? filter_parse(table, text.data, &ignored) : NULL;

	buf_free(&text);
	return filter;
}

void scope_demand(const struct scope *scope, const struct table_def *table, struct demand *demand)
{
	if (!scope->pid_count || !schema_field(table, "pid"))
		return;
	demand->tables[table->index].only_pids = true;
	for (size_t i = 0; i < scope->pid_count; i++)
		if (!demand_has_pid(demand, scope->pids[i]))
			ARRAY_PUSH(demand->pids, scope->pids[i]);
}
