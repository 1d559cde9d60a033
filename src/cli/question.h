/* The names that `drilltop get` was given, and what a store has to say to them. */
#ifndef DRILLTOP_CLI_QUESTION_H
#define DRILLTOP_CLI_QUESTION_H

#include "output/answers.h"

struct question {
	char *name; /* with its prefix */
	struct path path;
	enum path_status status; /* of parsing it */
	struct error why;
	bool among_many; /* a wildcard for fields led to it */
};

/* A zeroed one is empty. */
struct questions {
	const struct schema *schema;
	struct question *at;
	size_t count, cap;
};

void questions_add(struct questions *questions, const char *prefix, const char *name);
void questions_free(struct questions *questions);
/* Whether the answer is one value, whatever rows there are. */
bool questions_are_one(const struct questions *questions);
/* Adds the values, and a refusal for each name that failed. Those borrow the names. */
void questions_answer(const struct questions *questions, const struct store *store,
		      struct answers *answers);

#endif
