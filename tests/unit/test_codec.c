/* Frames and schemas: they carry every figure, and no damage to them does any harm. */
#include <stdio.h>
#include <string.h>

#include "world.h"

enum { UNKNOWN_RECORD = 1000 };

static void every_store_agrees_with_the_model(void **state)
{
	(void)state;
	for (uint64_t seed = 1; seed <= 24; seed++) {
		struct store *resumed = NULL;
		struct rig rig;

		world_open(&rig, seed, (struct world_options){ 3 + seed, seed % 3 ? 90 : 20 });
		world_add_extras();
		for (int frame = 0; frame < 150; frame++) {
			world_step(&rig);
			world_check(rig.written, true);
			world_check(rig.store, true);
			if (resumed) {
				assert_true(apply_bytes(&rig.frame, resumed));
				world_check(resumed, true);
			}
			if (random_chance(10)) {
				store_free(resumed);
				resumed = store_from_keyframe(seed % 2 ? rig.store : rig.written);
				world_check(resumed, false);
			}
		}
		store_free(resumed);
		rig_close(&rig);
	}
}

enum { FAULT_FRAMES = 200 };

/* Each bit stands for one reader's fault. */
static void put_faults(struct store *store, unsigned faults)
{
	store_begin_frame(store, (struct moment){ store->frame + 1, store->frame + 1 }, 1);
	if (faults & 1)
		ARRAY_PUSH(store->faults, (struct fault){ "one", { "it needs root" }, false });
	if (faults & 2)
		ARRAY_PUSH(store->faults, (struct fault){ "other", { "there are none" }, true });
}

static unsigned faults_of(const struct store *store)
{
	const struct fault *one = store_fault(store, "one"), *other = store_fault(store, "other");

	assert_int_equal(store->faults.count, !!one + !!other);
	assert_true(!one || (!one->harmless && !strcmp(one->reason.text, "it needs root")));
	assert_true(!other || (other->harmless && !strcmp(other->reason.text, "there are none")));
	return (one ? 1U : 0) | (other ? 2U : 0);
}

static void lasting_faults_are_written_once_and_can_be_undone(void **state)
{
	struct buf frames[FAULT_FRAMES] = { 0 }, undos[FAULT_FRAMES] = { 0 }, whole = { 0 };
	unsigned faults[FAULT_FRAMES] = { 0 };
	struct rig rig;

	(void)state;
	world_open(&rig, 1, (struct world_options){ 3, 0 });
	struct store *written = store_new(rig.schema);

	for (int i = 1; i < FAULT_FRAMES; i++) {
		faults[i] = random_chance(50) ? faults[i - 1] : (unsigned)random_below(4);
		put_faults(written, faults[i]);
		buf_truncate(&whole, 0);
		codec_put_frame(&whole, written);
		assert_true(codec_put_undo(&undos[i], rig.store, wire_of(whole.data, whole.len)));
		codec_shorten_frame(&frames[i], rig.store, wire_of(whole.data, whole.len));
		assert_int_equal(frames[i].len < whole.len,
				 faults[i] && faults[i] == faults[i - 1]);
		assert_true(apply_bytes(&frames[i], rig.store));
		assert_int_equal(faults_of(rig.store), faults[i]);
	}
	for (int i = FAULT_FRAMES - 1; i > 0; i--) {
		assert_true(codec_undo(wire_of(frames[i].data, frames[i].len),
				       wire_of(undos[i].data, undos[i].len), rig.store));
		assert_int_equal(faults_of(rig.store), faults[i - 1]);
		buf_free(&frames[i]);
		buf_free(&undos[i]);
	}
	buf_free(&whole);
	store_free(written);
	rig_close(&rig);
}

static void rows_that_do_not_change_cost_nothing(void **state)
{
	struct rig rig;

	(void)state;
	world_open(&rig, 1, (struct world_options){ WORLD_LIMIT, 0 });
	for (int frame = 0; frame < 30; frame++)
		world_step(&rig);
	assert_int_equal(store_table(rig.store, "item")->row_count, WORLD_LIMIT);
	assert_in_range(rig.frame.len, 1, 48);
	rig_close(&rig);
}

static void assert_same_texts(const char **const *a, const char **const *b, size_t count)
{
	for (size_t i = 0; i < count; i++)
		assert_string_equal(*a[i] ? *a[i] : "(none)", *b[i] ? *b[i] : "(none)");
}

static void assert_same_field(struct field a, struct field b)
{
	const char **a_texts[] = FIELD_TEXTS(a.spec), **b_texts[] = FIELD_TEXTS(b.spec);

	assert_same_texts(a_texts, b_texts, COUNT_OF(a_texts));
	assert_int_equal(a.spec.kind, b.spec.kind);
	assert_int_equal(a.spec.unit, b.spec.unit);
	assert_int_equal(a.spec.flags, b.spec.flags);
	assert_int_equal(a.spec.cells, b.spec.cells);
	assert_int_equal(a.spec.scale, b.spec.scale);
	assert_int_equal(a.spec.decimals, b.spec.decimals);
	assert_int_equal(a.group, b.group);
}

static void assert_same_schema(const struct schema *first, const struct schema *second)
{
	assert_int_equal(first->table_count, second->table_count);
	for (uint32_t t = 0; t < first->table_count; t++) {
		struct table_def a = first->tables[t], b = second->tables[t];
		const char **a_texts[] = TABLE_TEXTS(a.spec), **b_texts[] = TABLE_TEXTS(b.spec);

		assert_same_texts(a_texts, b_texts, COUNT_OF(a_texts));
		assert_int_equal(a.spec.pane, b.spec.pane);
		assert_int_equal(a.spec.flags, b.spec.flags);
		assert_int_equal(a.groups.count, b.groups.count);
		assert_int_equal(a.fields.count, b.fields.count);
		for (size_t i = 0; i < a.groups.count; i++) {
			assert_string_equal(a.groups.at[i].name, b.groups.at[i].name);
			assert_string_equal(a.groups.at[i].reader, b.groups.at[i].reader);
		}
		for (size_t i = 0; i < a.fields.count; i++)
			assert_same_field(a.fields.at[i], b.fields.at[i]);
	}
}

static void a_schema_comes_back_whole(void **state)
{
	struct rig rig;

	(void)state;
	world_open(&rig, 1, (struct world_options){ 0 });
	assert_same_schema(rig.written->schema, rig.schema);
	rig_close(&rig);
}

static struct schema *decoded(const struct buf *record)
{
	struct error error;
	struct schema *schema = codec_read_schema(wire_of(record->data, record->len), &error);

	CHECK(schema, "%s", error.text);
	return schema;
}

static void extra_fields_come_with_a_frame_a_keyframe_or_a_schema(void **state)
{
	struct buf early = { 0 }, late = { 0 }, keyframe = { 0 };
	struct rig rig;

	(void)state;
	world_open(&rig, 1, (struct world_options){ 5, 50 });
	world_add_extras();
	codec_put_schema(&early, rig.schema);
	const struct table_def *items = schema_table(rig.schema, "item");
	const struct field *bytes = schema_field(items, "bytes");

	for (int frame = 0; frame < 10; frame++)
		world_step(&rig);
	assert_non_null(schema_field(items, "waits"));
	assert_ptr_equal(schema_field(items, "bytes"), bytes);
	assert_same_schema(rig.written->schema, rig.schema);
	codec_put_schema(&late, rig.schema);
	codec_put_keyframe(&keyframe, rig.store);
	struct schema *from_keyframe = decoded(&early), *from_schema = decoded(&late);
	struct store *store = store_new(from_keyframe);

	assert_same_schema(from_schema, rig.schema);
	assert_true(apply_bytes(&keyframe, store));
	assert_same_schema(from_keyframe, rig.schema);
	world_check(store, false);
	store_free(store);
	schema_free(from_keyframe);
	schema_free(from_schema);
	buf_free(&early);
	buf_free(&late);
	buf_free(&keyframe);
	rig_close(&rig);
}

static void extra_fields_are_bounded_and_safely_named(void **state)
{
	static const char *const names[] = { "",
					     "bytes",
					     "Upper",
					     "a,b",
					     "a:rate",
					     "\033[2J",
					     "a_name_that_is_one_byte_longer_than_the_limit_is_" };
	struct field_spec spec = COUNTER("", "", UNIT_COUNT, "");
	struct rig rig;
	char name[16];

	(void)state;
	world_open(&rig, 1, (struct world_options){ 0 });
	uint32_t items = schema_table(rig.schema, "item")->index;

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		spec.name = names[i];
		assert_null(schema_add_extra(rig.schema, items, &spec));
	}
	spec.name = name;
	for (int i = 0; i <= EXTRA_LIMIT; i++) {
		snprintf(name, sizeof(name), "x%d", i);
		assert_null(schema_add_extra(rig.schema, !items, &spec));
		assert_int_equal(schema_add_extra(rig.schema, items, &spec) != NULL,
				 i < EXTRA_LIMIT);
	}
	rig_close(&rig);
}

/* Copies a record as a later release might write it, with one more after each of its parts. */
static struct buf with_unknown_records(const struct buf *record)
{
	struct wire in = wire_of(record->data, record->len), body, part;
	struct buf out = { 0 };
	uint64_t type;

	CHECK(wire_record(&in, &type, &body), "no record");
	size_t outer = wire_begin(&out, type);

	if (type == RECORD_SCHEMA)
		wire_put_uint(&out, wire_uint(&body));
	while (wire_record(&body, &type, &part)) {
		size_t mark = wire_begin(&out, type);

		buf_add(&out, part.at, part.end - part.at);
		wire_end(&out, mark);
		mark = wire_begin(&out, UNKNOWN_RECORD);
		buf_pad(&out, '\377', (int)random_below(300));
		wire_end(&out, mark);
	}
	wire_end(&out, outer);
	return out;
}

static void unknown_records_are_skipped(void **state)
{
	struct buf plain = { 0 };
	struct error error;
	struct rig rig;

	(void)state;
	world_open(&rig, 2, (struct world_options){ 10, 80 });
	codec_put_schema(&plain, rig.schema);
	struct buf padded = with_unknown_records(&plain);
	struct schema *schema = codec_read_schema(wire_of(padded.data, padded.len), &error);

	CHECK(schema, "%s", error.text);
	assert_same_schema(schema, rig.schema);
	struct store *store = store_new(schema);

	for (int frame = 0; frame < 20; frame++) {
		world_step(&rig);
		buf_free(&padded);
		padded = with_unknown_records(&rig.frame);
		assert_true(apply_bytes(&padded, store));
		world_check(store, true);
	}
	buf_free(&padded);
	buf_free(&plain);
	store_free(store);
	schema_free(schema);
	rig_close(&rig);
}

static void a_newer_format_is_named(void **state)
{
	struct buf out = { 0 };
	struct error error;
	size_t mark = wire_begin(&out, RECORD_SCHEMA);

	(void)state;
	wire_put_uint(&out, CODEC_VERSION + 1);
	wire_end(&out, mark);
	assert_null(codec_read_schema(wire_of(out.data, out.len), &error));
	assert_non_null(strstr(error.text, "newer"));
	buf_free(&out);
}

static void wire_numbers_and_lengths_come_back(void **state)
{
	(void)state;
	for (int bit = 0; bit < 64; bit++) {
		for (uint64_t near = (UINT64_C(1) << bit) - 1, i = 0; i < 2; i++, near++) {
			int padding = (int)(near % 32768);
			struct buf out = { 0 };
			size_t mark = wire_begin(&out, near);
			struct wire body;
			uint64_t type;

			buf_pad(&out, 'x', padding);
			wire_end(&out, mark);
			wire_put_int(&out, (int64_t)near);
			wire_put_int(&out, (int64_t)~near);
			struct wire in = wire_of(out.data, out.len);

			CHECK(wire_record(&in, &type, &body), "no record");
			assert_int_equal(type, near);
			assert_int_equal(body.end - body.at, padding);
			assert_int_equal(wire_int(&in), near);
			assert_int_equal(wire_int(&in), ~near);
			assert_true(!in.bad && !wire_more(&in));
			buf_free(&out);
		}
	}
}

/* Whatever was decoded, the rows can be found and every figure can be read. */
static void assert_usable(const struct store *store)
{
	for (uint32_t t = 0; t < store->schema->table_count; t++) {
		const struct table *table = &store->tables[t];
		uint32_t rows = 0;

		table_for_each(slot, table) {
			assert_int_equal(table_find(table, table->rows[slot].id), slot);
			rows++;
			for (size_t i = 0; i < table->def->fields.count; i++) {
				const struct field *field = &table->def->fields.at[i];
				struct selector selector = {
					field, field_counts(field) ? OP_RATE : OP_VALUE, 1, OVER_NOW
				};
				struct value value = value_of(table, slot, &selector);

				assert_true(value.type != VALUE_MISSING ||
					    value.why < STATUS_COUNT);
			}
		}
		assert_int_equal(table->row_count, rows);
	}
}

/* Successive records of one stream. */
enum { PART_SCHEMA, PART_KEYFRAME, PART_FRAME, PART_NEXT_FRAME, PART_COUNT };

/* Returns whether the part `damaged` was accepted. Frames after a bad one are applied too. */
static bool decode_stream(const struct wire *parts, int damaged)
{
	struct error error = { "" };
	struct schema *own = codec_read_schema(parts[PART_SCHEMA], &error);
	bool accepted = true;

	if (!own) {
		assert_true(damaged == PART_SCHEMA && *error.text);
		return false;
	}
	struct store *store = store_new(own);

	for (int i = PART_KEYFRAME; i < PART_COUNT; i++) {
		if (!codec_apply(parts[i], store, NULL) && i == damaged)
			accepted = false;
		if (i >= damaged)
			assert_usable(store);
	}
	store_free(store);
	schema_free(own);
	return accepted;
}

static void damage_part(const struct buf *stream, int damaged)
{
	static const uint8_t flips[] = { 1, 2, 4, 8, 16, 32, 64, 128, 255 };
	size_t size = stream[damaged].len;
	/* With no byte to spare, so that the sanitiser sees a read past the end. */
	uint8_t *bytes = mem_resize(NULL, size, 1);
	struct wire parts[PART_COUNT];

	for (int i = 0; i < PART_COUNT; i++)
		parts[i] = wire_of(stream[i].data, stream[i].len);
	for (size_t len = 0; len <= size; len++) {
		memcpy(bytes + size - len, stream[damaged].data, len);
		parts[damaged] = wire_of(bytes + size - len, len);
		assert_int_equal(decode_stream(parts, damaged), len == size);
	}
	for (size_t at = 0; at < size; at++) {
		uint8_t right = bytes[at];

		for (size_t i = 0; i <= COUNT_OF(flips); i++) {
			bytes[at] = i < COUNT_OF(flips) ? right ^ flips[i] : 0;
			decode_stream(parts, damaged);
		}
		bytes[at] = right;
	}
	free(bytes);
}

static void damage_is_survived(void **state)
{
	(void)state;
	for (uint64_t seed = 1; seed <= 3; seed++) {
		struct buf stream[PART_COUNT] = { 0 };
		struct rig rig;

		world_open(&rig, seed, (struct world_options){ 4, 90 });
		world_add_extras();
		for (int frame = 0; frame < 5; frame++)
			world_step(&rig);
		codec_put_schema(&stream[PART_SCHEMA], rig.schema);
		codec_put_keyframe(&stream[PART_KEYFRAME], rig.store);
		world_options.items = seed % 2 ? 3 : 5;
		for (int i = PART_FRAME; i < PART_COUNT; i++) {
			world_step(&rig);
			codec_put_frame(&stream[i], rig.written);
		}
		for (int i = seed == 1 ? PART_SCHEMA : PART_KEYFRAME; i <= PART_FRAME; i++)
			damage_part(stream, i);
		for (int i = 0; i < PART_COUNT; i++)
			buf_free(&stream[i]);
		rig_close(&rig);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_store_agrees_with_the_model),
		cmocka_unit_test(lasting_faults_are_written_once_and_can_be_undone),
		cmocka_unit_test(rows_that_do_not_change_cost_nothing),
		cmocka_unit_test(a_schema_comes_back_whole),
		cmocka_unit_test(extra_fields_come_with_a_frame_a_keyframe_or_a_schema),
		cmocka_unit_test(extra_fields_are_bounded_and_safely_named),
		cmocka_unit_test(unknown_records_are_skipped),
		cmocka_unit_test(a_newer_format_is_named),
		cmocka_unit_test(wire_numbers_and_lengths_come_back),
		cmocka_unit_test(damage_is_survived),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
