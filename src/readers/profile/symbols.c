#include "readers/profile/symbols.h"

#include <string.h>

#include "base/scan.h"

/* The kernel gives no sizes. Code that was loaded later must not get the name before it. */
enum { LARGEST_KERNEL_FUNCTION = 64 << 10 };

/* Enough of a name to choose by. A hostile file can give each symbol an endless one. */
enum { COMPARED = 64 };

static int compare_starts(const void *a, const void *b)
{
	const struct symbol *one = a, *other = b;

	return one->start != other->start ? COMPARE(one->start, other->start)
					  : COMPARE(one->name, other->name);
}

/* Lower is plainer. */
static size_t oddness(const struct symbols *symbols, const struct symbol *symbol)
{
	const char *name = symbols->names.data + symbol->name;
	size_t underscores = name[0] != '_' ? 0 : name[1] != '_' ? 1 : 2;

	return (symbol->size ? 0 : 4 * COMPARED) + underscores * COMPARED +
	       strnlen(name, COMPARED - 1);
}

void symbols_sort(struct symbols *symbols)
{
	struct symbol *all = symbols->all.at;
	size_t kept = 0;

	if (!symbols->all.count)
		return;
	qsort(all, symbols->all.count, sizeof(*all), compare_starts);
	for (size_t i = 1; i < symbols->all.count; i++) {
		if (all[i].start != all[kept].start)
			all[++kept] = all[i];
		else if (oddness(symbols, &all[i]) < oddness(symbols, &all[kept]))
			all[kept] = all[i];
	}
	symbols->all.count = kept + 1;
	ARRAY_SHRINK(symbols->all);
}

struct symbol *symbols_before(const struct symbols *symbols, uint64_t address)
{
	size_t low = 0, high = symbols->all.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (symbols->all.at[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &symbols->all.at[low - 1] : NULL;
}

const struct function *symbols_function(const struct symbols *symbols, struct symbol *symbol,
					struct functions *functions, enum code code,
					const char *file)
{
	if (symbol->function == NONE)
		symbol->function =
			functions_get(functions, code, symbols->names.data + symbol->name, file)
				->number;
	return functions->all.at[symbol->function];
}

void symbols_parse_kernel(struct symbols *symbols, char *text)
{
	for (char *line; (line = scan_line(&text));) {
		uint64_t start = strtoull(line, &line, 16);
		const char *type = scan_word(&line), *name = scan_word(&line);

		if (!start || !name || !strchr("tTwW", *type))
			continue;
		ARRAY_PUSH(symbols->all, (struct symbol){ start, LARGEST_KERNEL_FUNCTION,
							  (uint32_t)symbols->names.len, NONE });
		buf_add(&symbols->names, name, strlen(name) + 1);
	}
	symbols_sort(symbols);
}

void symbols_free(struct symbols *symbols)
{
	free(symbols->all.at);
	buf_free(&symbols->names);
	*symbols = (struct symbols){ 0 };
}
