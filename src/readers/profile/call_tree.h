/* Samples, counted in a tree: each node is a function, under the one that called it. */
#ifndef DRILLTOP_READERS_PROFILE_CALL_TREE_H
#define DRILLTOP_READERS_PROFILE_CALL_TREE_H

#include "readers/profile/functions.h"

struct node {
	const struct function *function;
	uint32_t caller; /* an earlier node; NONE at a root */
	uint32_t owner;  /* of a root: what tells it from others of that name, such as a PID */
	uint64_t samples, own;
};

/* A zeroed one is empty. */
struct call_tree {
	ARRAY(struct node) nodes;
	struct map positions;
	uint64_t samples;
};

/* Counts one stack, given from its root on. What the tree has no room for counts as `others`. */
void call_tree_add(struct call_tree *tree, uint32_t owner, const struct function *const *stack,
		   size_t depth, const struct function *others);
/* Leaves it empty. */
void call_tree_free(struct call_tree *tree);

#endif
