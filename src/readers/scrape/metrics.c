#include "readers/scrape/metrics.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/scan.h"
#include "base/text.h"
#include "readers/scrape/metric_line.h"

#define MARK "_uring_"
#define START_TIME "process_start_time_seconds"

/* They bound the memory that a page can make us take. */
enum { FIGURE_LIMIT = 65536, HISTOGRAM_LIMIT = 4096 };

/* One NAME of one worker, while its lines are gathered. */
struct figure {
	struct worker_extra extra;
	struct histogram *histogram; /* its counts are cumulative until the page ends */
	uint32_t worker;
	uint64_t prefix; /* a key */
	uint32_t series, bucket_lines;
};

struct parser {
	struct metrics *metrics;
	const char *family, *type; /* of the last TYPE line */
	ARRAY(struct figure) figures;
	struct map figure_of, series_seen;
	size_t histograms;
};

/* A sample of a worker. */
struct entry {
	struct metric_line line;
	uint32_t worker;
	uint64_t prefix;
	char *name;                /* after the mark */
	const char *type, *suffix; /* its family's, and what it adds to that name; or "" */
};

static bool cut_suffix(char *name, const char *suffix)
{
	if (!text_ends_with(name, suffix) || !strcmp(name, suffix))
		return false;
	name[strlen(name) - strlen(suffix)] = '\0';
	return true;
}

static uint32_t find_worker(struct metrics *metrics, const char *name)
{
	uint32_t index = map_get(&metrics->index_of, map_text_key(name));
	struct metrics_worker worker = { 0 };

	if (index != NONE)
		return index;
	if (metrics->workers.count == METRICS_WORKER_LIMIT || strlen(name) > METRICS_NAME_LIMIT) {
		error_set(&metrics->left_out,
			  _("left out a worker: there may be %d, with names of up to %d bytes"),
			  METRICS_WORKER_LIMIT, METRICS_NAME_LIMIT);
		return NONE;
	}
	snprintf(worker.name, sizeof(worker.name), "%s", name);
	values_clear(worker.counters, WORKER_COUNTERS);
	map_put(&metrics->index_of, map_text_key(name), (uint32_t)metrics->workers.count);
	ARRAY_PUSH(metrics->workers, worker);
	return (uint32_t)metrics->workers.count - 1;
}

static uint64_t figure_key(const struct entry *entry, size_t name_length)
{
	uint64_t keys[] = { entry->worker, map_bytes_key(entry->name, name_length) };

	return map_bytes_key(keys, sizeof(keys));
}

/* The figure that the entry's name without `suffix` is of, if it has that suffix; else NULL. */
static struct figure *base_figure(const struct parser *parser, const struct entry *entry,
				  const char *suffix)
{
	if (!text_ends_with(entry->name, suffix))
		return NULL;
	uint32_t index = map_get(&parser->figure_of,
				 figure_key(entry, strlen(entry->name) - strlen(suffix)));

	return index == NONE ? NULL : &parser->figures.at[index];
}

/* The entry's figure, which is added if need be. NULL if the entry has to be left out. */
static struct figure *claim_figure(struct parser *parser, const struct entry *entry,
				   enum field_kind kind)
{
	struct figure *figure = base_figure(parser, entry, "");
	struct error *left_out = &parser->metrics->left_out;

	if (figure && figure->extra.kind == kind && figure->prefix == entry->prefix)
		return figure;
	if (figure) {
		error_set(left_out, _("two families have the name '%.48s'"), entry->name);
		return NULL;
	}
	if (parser->figures.count == FIGURE_LIMIT ||
	    (kind == KIND_HISTOGRAM && ++parser->histograms > HISTOGRAM_LIMIT)) {
		error_set(left_out, _("left out '%.48s': there are too many series"), entry->name);
		return NULL;
	}
	map_put(&parser->figure_of, figure_key(entry, strlen(entry->name)),
		(uint32_t)parser->figures.count);
	ARRAY_PUSH(parser->figures, (struct figure){ .extra = { .name = entry->name, .kind = kind },
						     .worker = entry->worker,
						     .prefix = entry->prefix });
	figure = &parser->figures.at[parser->figures.count - 1];
	if (kind == KIND_HISTOGRAM) {
		figure->histogram = mem_zero(1, sizeof(*figure->histogram));
		figure->histogram->sum = NAN;
	}
	return figure;
}

static uint64_t add_counts(uint64_t a, uint64_t b)
{
	return a == MISSING || b == MISSING || a + b < a ? MISSING : a + b;
}

static void take_number(struct parser *parser, struct entry *entry, enum field_kind kind)
{
	struct figure *figure = claim_figure(parser, entry, kind);

	if (!figure)
		return;
	figure->series++;
	figure->extra.level += entry->line.value;
	figure->extra.count = add_counts(figure->extra.count, entry->line.whole);
}

static void take_bucket(struct figure *figure, double upper, uint64_t count)
{
	struct histogram *histogram = figure->histogram;
	struct bucket *buckets = histogram->buckets;
	size_t at = 0;

	figure->bucket_lines++;
	figure->series += upper == INFINITY;
	while (at < histogram->length && buckets[at].upper < upper)
		at++;
	if (at == histogram->length || buckets[at].upper != upper) {
		/* Its lines then outnumber its buckets, which makes it missing. */
		if (histogram->length == BUCKET_LIMIT)
			return;
		memmove(&buckets[at + 1], &buckets[at],
			(histogram->length++ - at) * sizeof(*buckets));
		buckets[at] = (struct bucket){ upper, 0 };
	}
	buckets[at].count = add_counts(buckets[at].count, count);
}

/* Without a TYPE line, a name is a histogram's if its buckets have come before it. */
static bool is_histogram_part(const struct parser *parser, const struct entry *entry,
			      const char *suffix)
{
	const struct figure *base = base_figure(parser, entry, suffix);

	return (base && base->histogram) ||
	       (!strcmp(entry->type, "histogram") && !strcmp(entry->suffix, suffix));
}

/* Says whether the entry was a part of a histogram. Its count is that of its last bucket. */
static bool take_histogram(struct parser *parser, struct entry *entry)
{
	double upper;
	bool bucket = entry->line.le && metric_number(entry->line.le, &upper) && !isnan(upper) &&
		      cut_suffix(entry->name, "_bucket");

	if (!bucket &&
	    !(is_histogram_part(parser, entry, "_sum") && cut_suffix(entry->name, "_sum")))
		return is_histogram_part(parser, entry, "_count");
	/* Counts are cumulative, so the next bucket holds whatever this one does. */
	if (bucket && upper == -INFINITY)
		return true;
	struct figure *figure = claim_figure(parser, entry, KIND_HISTOGRAM);

	if (figure && bucket)
		take_bucket(figure, upper, entry->line.whole);
	else if (figure)
		figure->histogram->sum = figure->extra.level += entry->line.value;
	return true;
}

/* Prometheus's format has no such part, so there it comes as a gauge of its own. */
static bool is_creation_time(const struct parser *parser, const struct entry *entry)
{
	const struct figure *base = base_figure(parser, entry, "_created");

	return !strcmp(entry->suffix, "_created") ||
	       (base && base->extra.kind != KIND_GAUGE && strcmp(entry->type, "counter") != 0);
}

static void take_entry(struct parser *parser, struct entry *entry)
{
	struct metrics_worker *worker = &parser->metrics->workers.at[entry->worker];

	if (is_creation_time(parser, entry)) {
		worker->created = worker->created > 0 ? fmin(worker->created, entry->line.value)
						      : fmax(entry->line.value, 0);
		return;
	}
	/* Neither says what happened in an interval; and timers_active is a formula here. */
	if (entry->line.quantile || !strcmp(entry->type, "gaugehistogram") ||
	    !strcmp(entry->name, "timers_active") || take_histogram(parser, entry))
		return;
	bool counts = strcmp(entry->type, "gauge") != 0 && cut_suffix(entry->name, "_total");

	counts |= !strcmp(entry->type, "counter") || !strcmp(entry->type, "summary");
	take_number(parser, entry, counts ? KIND_COUNTER : KIND_GAUGE);
}

static void find_type(const struct parser *parser, struct entry *entry)
{
	static const char *const suffixes[] = { "",     "_total", "_created", "_bucket",
						"_sum", "_count", "_gsum",    "_gcount" };
	size_t len = parser->family ? strlen(parser->family) : 0;

	entry->type = entry->suffix = "";
	if (!len || strncmp(entry->line.name, parser->family, len) != 0)
		return;
	/* A gauge has no parts, so any longer name is another family's. */
	for (size_t i = 0; i < (strcmp(parser->type, "gauge") ? COUNT_OF(suffixes) : 1); i++) {
		if (!strcmp(entry->line.name + len, suffixes[i])) {
			entry->type = parser->type;
			entry->suffix = suffixes[i];
		}
	}
}

/* Only our own lines are parsed, which is also what keeps a large page cheap. */
static bool take_sample(struct parser *parser, char *text, size_t number, struct error *error)
{
	struct metrics *metrics = parser->metrics;
	size_t len = metric_name_length(text);
	char *mark = memmem(text, len, MARK, strlen(MARK));
	struct entry entry;

	if (!mark) {
		if (len == strlen(START_TIME) && !memcmp(text, START_TIME, len) &&
		    metric_line_parse(text, &entry.line))
			metrics->started = fmax(entry.line.value, 0);
		return true;
	}
	if (!metric_line_parse(text, &entry.line))
		return FAIL(error, _("not metrics: line %zu is malformed"), number);
	if (!entry.line.worker || (entry.worker = find_worker(metrics, entry.line.worker)) == NONE)
		return true;
	if (map_get(&parser->series_seen, entry.line.series) != NONE)
		return FAIL(error, _("not metrics: line %zu repeats a series"), number);
	map_put(&parser->series_seen, entry.line.series, 0);
	if (!*metrics->prefix)
		snprintf(metrics->prefix, sizeof(metrics->prefix), "%.*s", (int)(mark - text),
			 text);
	entry.prefix = map_bytes_key(text, (size_t)(mark - text));
	entry.name = mark + strlen(MARK);
	find_type(parser, &entry);
	take_entry(parser, &entry);
	return true;
}

/* Returns whether it ends the page. */
static bool take_comment(struct parser *parser, char *text)
{
	const char *keyword = scan_word(&text), *family = scan_word(&text);
	const char *type = scan_word(&text);

	if (type && !strcmp(keyword, "TYPE")) {
		parser->family = family;
		parser->type = type;
	}
	return keyword && !family && !strcmp(keyword, "EOF");
}

/* Series that were summed must have had the same bounds. Counts read a moment apart may dip. */
static bool finish_histogram(struct figure *figure, double scale)
{
	struct histogram *histogram = figure->histogram;
	uint64_t below = 0;

	for (size_t i = 0; i < histogram->length; i++) {
		struct bucket *bucket = &histogram->buckets[i];

		if (bucket->count == MISSING)
			return false;
		bucket->upper *= scale;
		bucket->count = MAX(bucket->count, below) - below;
		below += bucket->count;
	}
	histogram->sum *= scale;
	return figure->series && figure->bucket_lines == figure->series * histogram->length;
}

/* Hands the figure to its worker. Times become nanoseconds, as they are in every other table. */
static void finish_figure(struct metrics *metrics, struct figure *figure)
{
	struct metrics_worker *worker = &metrics->workers.at[figure->worker];
	struct worker_extra extra = figure->extra;
	uint32_t standard = figure->histogram ? NONE : worker_counter_named(extra.name);

	worker->further += MAX(figure->series, 1) - 1;
	if (standard != NONE) {
		worker->counters[standard] = extra.count;
		return;
	}
	char *name = mem_string(extra.name);
	bool seconds = cut_suffix(name, "_seconds") || cut_suffix(name, "_seconds_sum");

	if (seconds) {
		memcpy(name + strlen(name), "_ns", sizeof("_ns"));
		if (extra.count != MISSING)
			extra.count = metric_whole(round(extra.level * NS_PER_SEC));
		extra.level *= NS_PER_SEC;
	}
	/* From 2^53 on a double has no fraction, and lacks digits that `count` has. */
	extra.real = extra.kind == KIND_COUNTER && extra.level < 0x1p53;
	extra.name = name;
	if (figure->histogram && finish_histogram(figure, seconds ? NS_PER_SEC : 1)) {
		extra.histogram = figure->histogram;
	} else if (figure->histogram) {
		error_set(&metrics->left_out,
			  _("left out '%.48s': a histogram needs +Inf, and at most %d buckets"),
			  name, BUCKET_LIMIT);
		free(figure->histogram);
	}
	ARRAY_PUSH(worker->extras, extra);
}

static bool take_lines(struct parser *parser, char *page, bool needs_eof, struct error *error)
{
	for (size_t number = 1; page; number++) {
		char *line = scan_trim(strsep(&page, "\n"));

		if (*line == '#' && take_comment(parser, line + 1))
			return true;
		/* The last number could have lost digits. */
		if (!page && (*line || needs_eof))
			return FAIL(error, _("the answer is cut short"));
		if (*line != '#' && !take_sample(parser, line, number, error))
			return false;
	}
	return true;
}

bool metrics_parse(struct metrics *metrics, struct buf *page, bool needs_eof, struct error *error)
{
	struct parser parser = { .metrics = metrics };

	buf_add(page, "", 0);
	char *text = page->data + (strncmp(page->data, "\xef\xbb\xbf", 3) ? 0 : 3);
	const char *first = text + strspn(text, " \t\r\n");

	if (*first == '<')
		return FAIL(error, _("not metrics: the answer is HTML"));
	if (memchr(page->data, '\0', page->len) ||
	    (*first && *first != '#' && !metric_name_length(first)))
		return FAIL(error, _("not metrics: the answer is in some other format"));
	bool marked = strstr(text, MARK),
	     ok = marked && take_lines(&parser, text, needs_eof, error);

	for (size_t i = 0; i < parser.figures.count; i++)
		finish_figure(metrics, &parser.figures.at[i]);
	free(parser.figures.at);
	map_free(&parser.figure_of);
	map_free(&parser.series_seen);
	if (!marked || (ok && !metrics->workers.count))
		return FAIL(error, _("no metrics named PREFIX_uring_NAME with a worker label"));
	return ok;
}

/* One worker's restart is taken for all, since a counter that was low may show no sign of it. */
bool metrics_continue(const struct metrics *now, const struct metrics *before)
{
	for (size_t i = 0; i < now->workers.count; i++) {
		const struct metrics_worker *worker = &now->workers.at[i];
		uint32_t index = map_get(&before->index_of, map_text_key(worker->name));

		if (index == NONE)
			continue;
		const struct metrics_worker *old = &before->workers.at[index];

		if (worker->created != old->created || worker->further != old->further ||
		    worker_counters_fell(worker->counters, old->counters))
			return false;
	}
	return now->started == before->started;
}

void metrics_free(struct metrics *metrics)
{
	for (size_t w = 0; w < metrics->workers.count; w++) {
		struct metrics_worker *worker = &metrics->workers.at[w];

		for (size_t i = 0; i < worker->extras.count; i++) {
			free((void *)worker->extras.at[i].name);
			free((void *)worker->extras.at[i].histogram);
		}
		free(worker->extras.at);
	}
	free(metrics->workers.at);
	map_free(&metrics->index_of);
	*metrics = (struct metrics){ 0 };
}
