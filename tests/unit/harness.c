#include "harness.h"

#include <fcntl.h>
#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "os/file.h"
#include "query/names.h"

static uint64_t random_state, last_seed;

void check_fail(const char *file, int line, const char *format, ...)
{
	char message[512];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	print_error("%s (seed %ju)\n", message, (uintmax_t)last_seed);
	_fail(file, line);
	abort();
}

void random_seed(uint64_t seed)
{
	random_state = last_seed = seed;
}

/* SplitMix64, so that a seed means the same with any C library. */
uint64_t random_below(uint64_t limit)
{
	uint64_t bits = random_state += UINT64_C(0x9e3779b97f4a7c15);

	bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
	return (bits ^ bits >> 31) % limit;
}

bool random_chance(unsigned percent)
{
	return random_below(100) < percent;
}

struct selector selector_named(const struct table *table, const char *name)
{
	struct selector selector;
	struct error error;

	CHECK(names_selector(table->def, name, false, &selector, &error), "%s", error.text);
	return selector;
}

double figure(const struct store *store, const char *table, uint64_t id, const char *name)
{
	const struct table *found = store_table(store, table);
	struct selector selector = selector_named(found, name);
	uint32_t slot = table_find(found, id);

	if (slot == NONE)
		return NAN;
	struct value value = value_of(found, slot, &selector);

	return value_number(&value);
}

bool same_number(double a, double b)
{
	return isnan(a) || isnan(b) ? isnan(a) && isnan(b) : fabs(a - b) <= fabs(b) * 1e-14;
}

static uint64_t digest_of_figure(const struct table *table, uint32_t slot, struct selector selector)
{
	struct value value = value_of(table, slot, &selector);

	if (value.type == VALUE_MISSING)
		return 0;
	uint64_t parts[] = { map_text_key(selector.field->spec.name), selector.op, selector.element,
			     value.type == VALUE_TEXT ? map_text_key(value.text)
						      : value.unsigned_number };

	return map_bytes_key(parts, sizeof(parts));
}

static uint64_t digest_of_row(const struct table *table, uint32_t slot)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < table->def->fields.count; i++) {
		const struct field *field = &table->def->fields.at[i];
		size_t elements = field->spec.kind == KIND_VECTOR
					  ? blob_length(table_blob(table, slot, field->index))
					  : 1;

		for (uint32_t element = 0; element < elements; element++)
			for (int op = 0; op <= (field_counts(field) ? OP_DELTA : OP_VALUE); op++)
				sum += digest_of_figure(table, slot,
							(struct selector){ field, op, element, 0 });
	}
	for (uint32_t i = 0; i < table->def->groups.count; i++)
		sum += table_status(table, slot, i) * map_text_key(table->def->groups.at[i].name);
	return map_bytes_key(&sum, sizeof(sum));
}

uint64_t store_digest(const struct store *store)
{
	uint64_t sum = map_bytes_key(&store->now, sizeof(store->now)) + (uint64_t)store->interval +
		       map_text_key(store->host.name);

	for (uint32_t i = 0; i < store->schema->table_count; i++)
		table_for_each(slot, &store->tables[i])
			sum += digest_of_row(&store->tables[i], slot);
	return sum;
}

char *tree_new(void)
{
	const char *parent = getenv("TMPDIR");
	struct buf path = { 0 };

	buf_printf(&path, "%s/drilltop-unit-XXXXXX", parent ? parent : "/tmp");
	CHECK(mkdtemp(path.data), "cannot make %s", path.data);
	tree_write(path.data, "proc/sys/kernel/hostname", "fake\n");
	tree_write(path.data, "proc/sys/kernel/random/boot_id", "first\n");
	tree_set_time(path.data, 0, 0);
	return path.data;
}

void tree_write(const char *tree, const char *path, const char *text)
{
	int dir = open(tree, O_PATH | O_DIRECTORY | O_CLOEXEC);

	assert_int_equal(file_make_parents(dir, path), 0);
	/* Some file systems flush a file that was cut to nothing and rewritten, which is slow. */
	int fd = openat(dir, path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	assert_int_equal(file_write_all(fd, text, strlen(text)), 0);
	assert_int_equal(ftruncate(fd, (off_t)strlen(text)), 0);
	close(fd);
	close(dir);
}

void tree_set_time(const char *tree, int64_t uptime, int64_t booted)
{
	char line[64];

	snprintf(line, sizeof(line), "%jd.%09jd 0.00\n", (intmax_t)(uptime / NS_PER_SEC),
		 (intmax_t)(uptime % NS_PER_SEC));
	tree_write(tree, "proc/uptime", line);
	snprintf(line, sizeof(line), "btime %jd\n", (intmax_t)booted);
	tree_write(tree, "proc/stat", line);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

void tree_free(char *tree)
{
	assert_int_equal(nftw(tree, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
	free(tree);
}

struct reader_set reader_set_of(const struct reader *const *readers)
{
	struct reader_set set = { 0 };

	for (; *readers; readers++)
		set.choices[set.count++] = (struct reader_choice){ .name = (*readers)->name,
								   .reader = *readers,
								   .on = true };
	return set;
}

void rig_open(struct rig *rig, const struct reader *const *readers)
{
	struct reader_set set = reader_set_of(readers);
	struct error error;

	*rig = (struct rig){ .tree = tree_new(), .uptime = 100 * NS_PER_SEC, .booted = 1700000000 };
	CHECK(root_open(&rig->root, rig->tree, &error), "%s", error.text);
	rig->sampler = sampler_new(&set, &error);
	CHECK(rig->sampler, "%s", error.text);
	rig->written = sampler_store(rig->sampler);
	codec_put_schema(&rig->frame, rig->written->schema);
	rig->schema = codec_read_schema(wire_of(rig->frame.data, rig->frame.len), &error);
	CHECK(rig->schema, "%s", error.text);
	rig->store = store_new(rig->schema);
	for (uint32_t i = 0; i < rig->schema->table_count; i++)
		rig->demand.tables[i].groups[REACH_ALL] =
			mask_of_first(rig->schema->tables[i].groups.count);
}

void rig_step(struct rig *rig, int64_t interval)
{
	rig->uptime += interval;
	tree_set_time(rig->tree, rig->uptime, rig->booted);
	sampler_take(rig->sampler, &rig->root, &rig->demand);
	buf_truncate(&rig->frame, 0);
	codec_put_frame(&rig->frame, rig->written);
	if (rig->ring)
		rig->past =
			(struct playhead){ .tape = ring_tape(rig->ring),
					   .at = ring_add(rig->ring, rig->store,
							  wire_of(rig->frame.data, rig->frame.len),
							  false) };
	CHECK(apply_bytes(&rig->frame, rig->store), "frame %u was refused", rig->written->frame);
}

size_t ring_frames(struct ring *ring)
{
	size_t count = 0;

	for (uint64_t at = tape_first(ring_tape(ring)); at != NOWHERE;
	     at = tape_step(ring_tape(ring), at, 1))
		count++;
	return count;
}

void rig_close(struct rig *rig)
{
	ring_free(rig->ring);
	store_free(rig->store);
	schema_free(rig->schema);
	buf_free(&rig->frame);
	sampler_free(rig->sampler);
	demand_free(&rig->demand);
	root_close(&rig->root);
	tree_free(rig->tree);
}

bool apply_bytes(const struct buf *frame, struct store *store)
{
	return codec_apply(wire_of(frame->data, frame->len), store, NULL);
}

struct store *store_from_keyframe(const struct store *store)
{
	struct store *copy = store_new(store->schema);
	struct buf keyframe = { 0 };

	codec_put_keyframe(&keyframe, store);
	CHECK(apply_bytes(&keyframe, copy), "a keyframe was refused");
	buf_free(&keyframe);
	return copy;
}
