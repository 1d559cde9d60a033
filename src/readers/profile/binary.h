/*
 * What a profile needs of one ELF file: its names, and the tables for unwinding. All of that is
 * read at once, and none is mapped, so a file that later hangs or shrinks does no harm.
 */
#ifndef DRILLTOP_READERS_PROFILE_BINARY_H
#define DRILLTOP_READERS_PROFILE_BINARY_H

#include "readers/profile/elfutils.h"
#include "readers/profile/symbols.h"

struct binary {
	int users;
	Elf *elf;                  /* it has no file any more, but holds the tables for unwinding */
	ARRAY(GElf_Phdr) segments; /* the loaded ones */
	struct symbols symbols;
	bool stripped;
	struct symbols extents; /* of all its functions, from those tables, and with no names */
	char debug_path[192];   /* where Debian and others keep its full symbols; may be empty */
};

/* NULL if that is no ELF file, or is past the limits. It has one user. */
struct binary *binary_load(int fd);
/* The kernel's code in each process, as in ours. NULL if there is none. */
struct binary *binary_load_vdso(void);
/* Takes the names of the file at `debug_path` in place of its own. */
void binary_load_names(struct binary *binary, int fd);
/* Frees it with its last user. It may be NULL. */
void binary_release(struct binary *binary);

/* The address that the file gives to the code at this offset. False if there is no code there. */
bool binary_address(const struct binary *binary, uint64_t offset, uint64_t *address);
/* One without a name is called FILE+0xSTART, where `path` is the file's. NULL if none is known. */
const struct function *binary_function(struct binary *binary, uint64_t address,
				       struct functions *functions, const char *path);

#endif
