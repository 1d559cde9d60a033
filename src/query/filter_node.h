/* A parsed filter, shared by its parser and its evaluator. */
#ifndef DRILLTOP_QUERY_FILTER_NODE_H
#define DRILLTOP_QUERY_FILTER_NODE_H

#include <regex.h>

#include "query/filter.h"

enum filter_kind {
	FILTER_OR,
	FILTER_AND,
	FILTER_NOT,
	FILTER_WORD,
	FILTER_WORD_AS_KEY,
	FILTER_COMPARE,
	FILTER_MATCH,
	FILTER_WITHIN, /* a path at or below `text`; only link.c makes this and the next */
	FILTER_LISTED, /* a number in a list such as "0-3,8" */
	FILTER_KEY,    /* a stored value whose link_key() is `key`, which may be MISSING */
	FILTER_BORROWED,
};

/* The outcomes of a comparison that make it true. A match is FILTER_SAME. */
enum { FILTER_BELOW = 1, FILTER_SAME = 2, FILTER_ABOVE = 4 };

struct filter {
	enum filter_kind kind;
	struct filter *operands, *next; /* a list */
	struct selector selector;
	unsigned accepts;
	char *text;
	double number;
	regex_t *regex;
	const struct field *key_field;
	uint64_t key;
	struct filter *const *borrowed;
};

#endif
