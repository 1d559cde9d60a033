#include "readers/profile/functions.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

enum { FUNCTION_LIMIT = 200000, NAME_LIMIT = 512, MANGLED_LIMIT = 4096 };

struct demangling {
	struct buf *out;
	jmp_buf full;
};

/* A short name can stand for gigabytes, and the demangler has no other way to be stopped. */
static void take_piece(const char *piece, size_t length, void *context)
{
	struct demangling *demangling = context;

	buf_add(demangling->out, piece, length);
	if (demangling->out->len > NAME_LIMIT)
		longjmp(demangling->full, 1);
}

/* C++ and Rust, without the parameters. Rust goes first, as its older names pass for C++. */
static bool demangle(struct buf *out, const char *name)
{
	struct demangling demangling = { .out = out };

	if (*name != '_' || strnlen(name, MANGLED_LIMIT) == MANGLED_LIMIT)
		return false;
	if (setjmp(demangling.full))
		return true;
	if (rust_demangle_callback(name, DMGL_NO_OPTS, take_piece, &demangling))
		return true;
	buf_truncate(out, 0);
	return cplus_demangle_v3_callback(name, DMGL_NO_OPTS, take_piece, &demangling);
}

static void put_name(struct buf *out, enum code code, const char *name)
{
	buf_truncate(out, 0);
	if (code != CODE_USER || !demangle(out, name)) {
		buf_truncate(out, 0);
		buf_add(out, name, strnlen(name, NAME_LIMIT + 1));
	}
	if (out->len <= NAME_LIMIT)
		return;
	buf_truncate(out, NAME_LIMIT);
	buf_puts(out, "...");
}

/* With `always`, even past the limit. Otherwise that gives NULL. */
static const struct function *find_or_add(struct functions *functions, enum code code,
					  const char *name, const char *file, bool always)
{
	uint64_t key = map_text_key(name) + 3 * map_text_key(file ? file : "") + code;
	uint32_t number = map_get(&functions->numbers, key);

	if (number != NONE)
		return functions->all.at[number];
	if (functions->all.count >= FUNCTION_LIMIT && !always)
		return NULL;
	struct function *function = mem_zero(1, sizeof(*function));

	*function = (struct function){ (uint32_t)functions->all.count, code, mem_string(name),
				       file ? mem_string(file) : NULL };
	map_put(&functions->numbers, key, function->number);
	ARRAY_PUSH(functions->all, function);
	return function;
}

const struct function *functions_others(struct functions *functions)
{
	return find_or_add(functions, CODE_UNKNOWN, "[others]", NULL, true);
}

const struct function *functions_get(struct functions *functions, enum code code, const char *name,
				     const char *file)
{
	put_name(&functions->scratch, code, name);
	const struct function *function =
		find_or_add(functions, code, buf_text(&functions->scratch), file, false);

	return function ? function : functions_others(functions);
}

void functions_free(struct functions *functions)
{
	for (size_t i = 0; i < functions->all.count; i++) {
		free(functions->all.at[i]->name);
		free(functions->all.at[i]->file);
		free(functions->all.at[i]);
	}
	free(functions->all.at);
	map_free(&functions->numbers);
	buf_free(&functions->scratch);
}
