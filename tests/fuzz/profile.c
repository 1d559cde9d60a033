/* What the profiler reads: ELF files, JIT maps, and the kernel's records and lists. */
#include <string.h>
#include <unistd.h>

#include "fuzz.h"
#include "readers/profile/jit_map.h"
#include "readers/profile/unwind.h"

enum { BASE = 0x10000, TRIES = 16, STACK_WORDS = 64, REGISTERS = 33 };

static size_t size_of(struct wire input)
{
	return (size_t)(input.end - input.at);
}

/* From one place in its code, over a stack that is full of others. */
static void unwind_in(struct mappings *mappings, struct binaries *binaries, uint64_t address)
{
	uint64_t registers[REGISTERS], stack[STACK_WORDS];
	struct record sample = { .registers = { registers, REGISTERS },
				 .is_64_bit = true,
				 .stack = (const char *)stack,
				 .stack_size = sizeof(stack) };
	struct unwinder unwinder = { 0 };
	struct chain chain;

	for (size_t i = 0; i < REGISTERS; i++)
		registers[i] = address;
	for (size_t i = 0; i < STACK_WORDS; i++)
		stack[i] = address + 8 * i;
	unwind(&unwinder, mappings, binaries, &sample, &chain);
	REQUIRE(chain.count >= 1 && chain.count <= DEPTH_LIMIT);
	unwinder_reset(&unwinder, mappings);
}

void fuzz_elf(const struct fuzzer *target, struct wire input)
{
	struct functions functions = { 0 };
	struct mappings mappings = { 0 };
	struct error error;
	int fd = fuzz_descriptor(input);

	(void)target;
	REQUIRE(elfutils_load(&error));
	struct binaries binaries = { .vdso = binary_load_vdso() };
	struct binary *binary = binary_load(fd);

	if (binary && binary->stripped)
		binary_load_names(binary, fd);
	close(fd);
	if (binary)
		mappings_add(&mappings,
			     &(struct mapping){ BASE, BASE + size_of(input), .path = "/f",
						.binary = binary, .sought = true });
	for (size_t i = 0; binary && i < TRIES; i++) {
		uint64_t address =
			i < binary->extents.all.count ? binary->extents.all.at[i].start + 1 : i;
		const struct function *function =
			binary_function(binary, address, &functions, "/f");

		REQUIRE(!function || function->name);
		if (binary_address(binary, address, &address))
			unwind_in(&mappings, &binaries, BASE + address);
	}
	mappings_clear(&mappings);
	binary_release(binary);
	binaries_free(&binaries);
	functions_free(&functions);
}

static void try_jit_map(const char *bytes, size_t size)
{
	struct jit_map map = { 0 };

	jit_map_add(&map, bytes, size);
	REQUIRE(map.taken <= size);
	for (size_t i = 0; i < MIN(map.entries.count, TRIES); i++)
		REQUIRE(jit_map_name(&map, map.entries.at[i].start) || map.entries.count > 1 << 20);
	jit_map_free(&map);
}

static void try_mappings(char *text)
{
	struct mappings mappings = { 0 };

	mappings_parse(&mappings, text);
	for (size_t i = 0; i < mappings.count; i++)
		REQUIRE(mappings_find(&mappings, mappings.at[i].start) == &mappings.at[i] &&
			mappings_find(&mappings, mappings.at[i].end - 1) == &mappings.at[i]);
	mappings_clear(&mappings);
}

/* Its names go through the demangler, as a program's do. */
static void try_symbols(char *text)
{
	struct functions functions = { 0 };
	struct symbols symbols = { 0 };

	symbols_parse_kernel(&symbols, text);
	for (size_t i = 0; i < symbols.all.count; i++) {
		struct symbol *symbol = symbols_before(&symbols, symbols.all.at[i].start);

		REQUIRE(symbol == &symbols.all.at[i]);
		REQUIRE(strlen(symbols_function(&symbols, symbol, &functions, CODE_USER, NULL)
				       ->name) < 1024);
	}
	symbols_free(&symbols);
	functions_free(&functions);
}

static void try_record(const char *bytes, size_t size)
{
	struct record record = record_parse((const uint64_t *)bytes, size / sizeof(uint64_t), 17);

	REQUIRE(!record.stack_size || record.stack + record.stack_size <= bytes + size);
	REQUIRE(!record.comm || strlen(record.comm) < size);
	REQUIRE(!record.mapping.path || strlen(record.mapping.path) < size);
}

/* The first byte says what the rest is. */
void fuzz_profile(const struct fuzzer *target, struct wire input)
{
	int kind = fuzz_take_byte(&input);
	char *copy = mem_copy(input.at, size_of(input));

	(void)target;
	if (kind == 'j')
		try_jit_map(copy, size_of(input));
	else if (kind == 'm')
		try_mappings(copy);
	else if (kind == 's')
		try_symbols(copy);
	else
		try_record(copy, size_of(input));
	free(copy);
}
