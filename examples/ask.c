/*
 * The five ways to ask libdrilltop for values.
 *
 *	cc ask.c -o ask $(pkg-config --cflags --libs drilltop)
 *	./ask [INTERFACE]
 */
#include <drilltop/drilltop.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static void print(const char *name, const struct drilltop_value *value)
{
	printf("  %-16s ", name);
	if (value->type == DRILLTOP_TYPE_UINT64)
		printf("%" PRIu64 "\n", value->as.uint64);
	else if (value->type == DRILLTOP_TYPE_INT64)
		printf("%" PRId64 "\n", value->as.int64);
	else if (value->type == DRILLTOP_TYPE_DOUBLE)
		printf("%.2f\n", value->as.real);
	else if (value->type == DRILLTOP_TYPE_TEXT)
		printf("%s\n", value->as.text);
	else
		printf("- (%s)\n", drilltop_status_text(value->status));
}

static int one_value(struct drilltop *context)
{
	uint64_t total;
	int status = drilltop_get_uint64(context, "mem.", "total", &total);

	if (status == DRILLTOP_OK)
		printf("This machine has %" PRIu64 " MiB of memory.\n", total >> 20);
	return status;
}

/* A rate covers the time since the same question was last asked, so this asks twice. */
static void many_values(struct drilltop *context)
{
	static const char *const names[] = { "load.1m", "busy.pct", "conswitches:rate" };
	struct drilltop_value values[3];

	if (drilltop_get(context, NULL, names, 3, values) == DRILLTOP_PENDING) {
		sleep(1);
		drilltop_get(context, NULL, names, 3, values);
	}
	puts("Over a second:");
	for (size_t i = 0; i < 3; i++)
		print(names[i], &values[i]);
}

static int one_process(struct drilltop *context)
{
	static const char *const names[] = { "comm", "rss", "nice" };
	struct drilltop_value values[3];
	struct drilltop_task *task;
	int status = drilltop_process_open(context, getpid(), &task);

	if (status != DRILLTOP_OK)
		return status;
	/* Once the process has ended this gives DRILLTOP_GONE, even if its PID is used again. */
	drilltop_task_get(task, names, 3, values);
	puts("This process:");
	for (size_t i = 0; i < 3; i++)
		print(names[i], &values[i]);
	drilltop_task_close(task);
	return DRILLTOP_OK;
}

static int every_row(struct drilltop *context)
{
	static const char *const names[] = { "time.idle" };
	const struct drilltop_table_info *table;
	const struct drilltop_row *row;
	struct drilltop_walk *walk;

	printf("Tables:");
	for (size_t i = 0; drilltop_table_at(context, i, &table) == DRILLTOP_OK; i++)
		printf(" %s", table->name);
	puts("\nIdle time, in nanoseconds:");

	int status = drilltop_walk_open(context, "cpu", names, 1, &walk);

	while ((row = drilltop_walk_next(walk)))
		print(row->prefix, &row->values[0]);
	drilltop_walk_close(walk);
	return status;
}

static int one_snapshot(struct drilltop *context, const char *interface)
{
	struct drilltop_row *snapshot;
	int status = drilltop_snapshot_take(context, "net", interface, &snapshot);

	if (status != DRILLTOP_OK)
		return status;
	printf("The counters of %s:\n", snapshot->key);
	for (size_t i = 0; i < snapshot->count; i++)
		print(snapshot->names[i], &snapshot->values[i]);
	drilltop_snapshot_free(snapshot);
	return DRILLTOP_OK;
}

int main(int argc, char **argv)
{
	struct drilltop *context;
	int status = drilltop_open(NULL, &context);

	if (status != DRILLTOP_OK) {
		fprintf(stderr, "ask: %s\n", drilltop_status_text(status));
		return 1;
	}
	many_values(context);
	int failed = one_value(context) || one_process(context) || every_row(context) ||
		     one_snapshot(context, argc > 1 ? argv[1] : "lo");

	if (failed)
		fprintf(stderr, "ask: %s\n", drilltop_message(context));
	drilltop_close(context);
	return failed;
}
