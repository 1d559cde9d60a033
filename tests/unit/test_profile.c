/* The profiler's parsers and trees, against plain models of random input. */
#include <string.h>

#include "harness.h"
#include "readers/profile/call_tree.h"
#include "readers/profile/jit_map.h"
#include "readers/profile/record.h"

enum { CASES = 200, PLACES = 64, STEP = 5000, LINES = 30 };

struct range {
	uint64_t start, end;
};

/* It is noted as `number` in each place of the model that it covers. */
static struct range random_range(int *model, int number)
{
	uint64_t start = random_below(PLACES), end = start + 1 + random_below(PLACES - start);

	for (uint64_t place = start; place < end; place++)
		model[place] = number;
	return (struct range){ start * STEP, end * STEP };
}

static uint64_t address_in(uint64_t place)
{
	return place * STEP + (random_chance(50) ? 0 : STEP - 1);
}

static void a_jit_map_gives_the_last_line_for_an_address_however_it_arrives(void **state)
{
	(void)state;
	for (int seed = 0; seed < CASES; seed++) {
		int model[PLACES] = { 0 };
		struct jit_map map = { 0 };
		struct buf file = { 0 };

		random_seed((uint64_t)seed);
		for (int line = 1, count = (int)random_below(LINES); line <= count; line++) {
			struct range range = random_range(model, line);

			buf_printf(&file,
				   random_chance(50) ? "%jx %jx %d f%s" : "0x%jX 0x%jX %d f%s",
				   (uintmax_t)range.start, (uintmax_t)(range.end - range.start),
				   line, random_chance(20) ? "\r\n\nff junk\n" : "\n");
		}
		for (size_t written = 0; written < file.len;) {
			written += 1 + random_below(file.len - written);
			jit_map_add(&map, file.data + map.taken, written - map.taken);
		}
		for (uint64_t place = 0; place < PLACES; place++) {
			const char *name = jit_map_name(&map, address_in(place));

			assert_string_equal(name ? name : "0 f", PATH_OF("%d f", model[place]));
		}
		jit_map_free(&map);
		buf_free(&file);
	}
}

static void a_mapping_replaces_what_it_covers_and_the_rest_keeps_its_offsets(void **state)
{
	(void)state;
	for (int seed = 0; seed < CASES; seed++) {
		int model[PLACES] = { 0 };
		struct mappings mappings = { 0 };
		struct buf text = { 0 };

		random_seed((uint64_t)seed);
		buf_puts(&text, "0-ffffff rw-p 00000000 00:00 0\n");
		for (int line = 1, count = (int)random_below(LINES); line <= count; line++) {
			struct range range = random_range(model, line);

			buf_printf(&text, "%jx-%jx r-xp %08jx fd:01 %d     /a b\\012%d\n",
				   (uintmax_t)range.start, (uintmax_t)range.end,
				   (uintmax_t)range.start + 7, line, line);
		}
		mappings_parse(&mappings, text.data);
		for (uint64_t place = 0; place < PLACES; place++) {
			const struct mapping *found = mappings_find(&mappings, address_in(place));

			assert_int_equal(found ? found->inode : 0, model[place]);
			if (!found)
				continue;
			assert_int_equal(found->offset, found->start + 7);
			assert_string_equal(found->path, PATH_OF("/a b\n%d", model[place]));
		}
		mappings_clear(&mappings);
		buf_free(&text);
	}
}

static void the_kernels_symbols_may_come_in_any_order_and_with_aliases(void **state)
{
	(void)state;
	for (int seed = 0; seed < CASES; seed++) {
		bool listed[PLACES] = { false };
		struct symbols symbols = { 0 };
		struct buf text = { 0 };

		random_seed((uint64_t)seed);
		buf_puts(&text, "0000000000000000 T hidden\n");
		for (int line = 0; line < LINES; line++) {
			uintmax_t place = 1 + random_below(PLACES - 1);

			listed[place] = true;
			buf_printf(&text, "%jx T __f%ju\n%jx t f%ju\t[module]\n%jx D data\n",
				   place * STEP, place, place * STEP, place, place * STEP + 1);
		}
		symbols_parse_kernel(&symbols, text.data);
		for (uintmax_t place = 0, last = 0; place < PLACES; place++) {
			const struct symbol *found = symbols_before(&symbols, address_in(place));

			last = listed[place] ? place : last;
			assert_string_equal(found ? symbols.names.data + found->name : "f0",
					    PATH_OF("f%ju", last));
		}
		symbols_free(&symbols);
		buf_free(&text);
	}
}

static void a_sample_gives_its_parts_or_if_it_is_cut_nothing(void **state)
{
	enum { BASICS = 4, REGISTERS = 3 };

	(void)state;
	for (int seed = 0; seed < CASES; seed++) {
		uint64_t words[64] = { 0, 0xabc };
		size_t count = BASICS;

		random_seed((uint64_t)seed);
		size_t chain = random_below(9), room = random_below(9);
		uint64_t filled = random_below(8 * room + 1);

		memcpy(words, &(struct perf_event_header){ .type = PERF_RECORD_SAMPLE }, 8);
		words[count++] = chain;
		count += chain;
		words[count++] = PERF_SAMPLE_REGS_ABI_64;
		words[count] = 77;
		count += REGISTERS;
		words[count++] = 8 * room;
		const char *stack = (const char *)&words[count];

		count += room;
		words[count] = filled;
		count += room > 0;
		struct record record = record_parse(words, count, REGISTERS);

		CHECK(record.address == 0xabc && record.kernel_chain.count == chain &&
			      record.registers.at[0] == 77,
		      "seed %d", seed);
		CHECK(record.stack == stack && record.stack_size == filled, "seed %d", seed);
		for (size_t cut = 0; cut < count; cut++)
			CHECK(cut == BASICS || !record_parse(words, cut, REGISTERS).type, "seed %d",
			      seed);
	}
}

static void a_full_tree_still_counts_every_sample(void **state)
{
	enum { SAMPLES = 30000, DEPTH = 12 };
	struct functions functions = { 0 };
	struct call_tree tree = { 0 };
	const struct function *stack[DEPTH], *others = functions_others(&functions);
	uint64_t own = 0, at_roots = 0, in_others = 0;

	(void)state;
	random_seed(1);
	for (int i = 0; i < SAMPLES; i++) {
		for (int depth = 0; depth < DEPTH; depth++)
			stack[depth] = functions_get(&functions, CODE_USER,
						     PATH_OF("f%d", (int)random_below(9)), NULL);
		call_tree_add(&tree, 0, stack, 1 + random_below(DEPTH), others);
	}
	for (const struct node *node = tree.nodes.at; node < tree.nodes.at + tree.nodes.count;
	     node++) {
		own += node->own;
		at_roots += node->caller == NONE ? node->samples : 0;
		in_others += node->function == others ? node->own : 0;
	}
	assert_int_equal(own, SAMPLES);
	assert_int_equal(at_roots, SAMPLES);
	assert_in_range(in_others, 1, SAMPLES / 2);
	call_tree_free(&tree);
	functions_free(&functions);
}

/* Each of its types is a pair of the one before, so the whole name would take terabytes. */
static void a_name_that_demangles_without_end_is_cut(void **state)
{
	struct functions functions = { 0 };
	struct buf name = { 0 };

	(void)state;
	buf_puts(&name, "_Z1fI1pIiiE");
	for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
		buf_printf(&name, "S0_IS%c_S%c_E", *digit, *digit);
	buf_puts(&name, "Evv");
	const char *shown = functions_get(&functions, CODE_USER, name.data, NULL)->name;

	assert_memory_equal(shown, "f<p<int, int>, p<p<int, int>", 28);
	assert_in_range(strlen(shown), 500, 600);
	functions_free(&functions);
	buf_free(&name);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_jit_map_gives_the_last_line_for_an_address_however_it_arrives),
		cmocka_unit_test(a_mapping_replaces_what_it_covers_and_the_rest_keeps_its_offsets),
		cmocka_unit_test(the_kernels_symbols_may_come_in_any_order_and_with_aliases),
		cmocka_unit_test(a_sample_gives_its_parts_or_if_it_is_cut_nothing),
		cmocka_unit_test(a_full_tree_still_counts_every_sample),
		cmocka_unit_test(a_name_that_demangles_without_end_is_cut),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
