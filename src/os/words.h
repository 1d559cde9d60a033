/* Splitting and expanding a command as a shell would, without running any. */
#ifndef DRILLTOP_OS_WORDS_H
#define DRILLTOP_OS_WORDS_H

#include "base/buf.h"

enum words_result {
	WORDS_OK,
	WORDS_NEED_SHELL, /* it has an operator, or substitutes a command */
	WORDS_MALFORMED,
	WORDS_UNEXPANDED, /* as ${NAME?} is, if the variable is not set */
	WORDS_FAILED,     /* for the reason in errno */
};

/* Fills the empty `words` with them all, each ended by a NUL. */
enum words_result words_expand(const char *command, struct buf *words);

#endif
