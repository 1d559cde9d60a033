/* Functions' names by address, for one ELF file or for the kernel. */
#ifndef DRILLTOP_READERS_PROFILE_SYMBOLS_H
#define DRILLTOP_READERS_PROFILE_SYMBOLS_H

#include "readers/profile/functions.h"

struct symbol {
	uint64_t start;
	uint32_t size;     /* 0 if it is not known */
	uint32_t name;     /* where it starts in `names` */
	uint32_t function; /* its number among the profile's functions; NONE until it is met */
};

/* A zeroed one is empty. Fill in both, and then sort it. */
struct symbols {
	ARRAY(struct symbol) all;
	struct buf names;
};

/* Of several names for one address it keeps the plainest, as "read" and not "__libc_read". */
void symbols_sort(struct symbols *symbols);
/* The last one that starts at or before the address, whether it reaches it or not; or NULL. */
struct symbol *symbols_before(const struct symbols *symbols, uint64_t address);
const struct function *symbols_function(const struct symbols *symbols, struct symbol *symbol,
					struct functions *functions, enum code code,
					const char *file);
/* From the text of /proc/kallsyms, which it cuts up. It stays empty if addresses are hidden. */
void symbols_parse_kernel(struct symbols *symbols, char *text);
void symbols_free(struct symbols *symbols);

static inline bool symbol_has(const struct symbol *symbol, uint64_t address)
{
	return symbol && address - symbol->start < symbol->size;
}

#endif
