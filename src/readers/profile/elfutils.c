#include "readers/profile/elfutils.h"

#include "os/dynlib.h"

struct elfutils elfutils;

#define FIND(name) DYNLIB_FUNCTION(struct elfutils, "", name)
static const struct dynlib_function functions[] = { ELFUTILS_FUNCTIONS(FIND){ 0 } };
static const struct dynlib library = { { "libdw.so.1" }, .functions = functions };

bool elfutils_load(struct error *error)
{
	static bool loaded;
	struct error why;

	if (loaded)
		return true;
	if (!dynlib_load(&library, &elfutils, &why))
		return FAIL(error, _("profiling needs libdw, of elfutils: %s"), why.text);
	elfutils.elf_version(EV_CURRENT);
	loaded = true;
	return true;
}
