#include "readers/profile/call_tree.h"

/* Past this, each of those nodes may still gain one for the others. */
enum { NODE_LIMIT = 50000 };

static uint64_t key_of(const struct node *node)
{
	uint32_t parts[] = { node->caller, node->owner, node->function->number };

	return map_bytes_key(parts, sizeof(parts));
}

static uint32_t find_or_add(struct call_tree *tree, struct node node)
{
	uint32_t position = map_get(&tree->positions, key_of(&node));

	if (position != NONE)
		return position;
	map_put(&tree->positions, key_of(&node), (uint32_t)tree->nodes.count);
	ARRAY_PUSH(tree->nodes, node);
	return (uint32_t)tree->nodes.count - 1;
}

void call_tree_add(struct call_tree *tree, uint32_t owner, const struct function *const *stack,
		   size_t depth, const struct function *others)
{
	uint32_t at = NONE;

	for (size_t i = 0; i < depth; i++) {
		struct node node = { stack[i], at, .owner = i ? 0 : owner };

		if (tree->nodes.count >= NODE_LIMIT &&
		    map_get(&tree->positions, key_of(&node)) == NONE) {
			node = (struct node){ others, .caller = at };
			depth = i + 1;
		}
		at = find_or_add(tree, node);
		tree->nodes.at[at].samples++;
	}
	if (at == NONE)
		return;
	tree->nodes.at[at].own++;
	tree->samples++;
}

void call_tree_free(struct call_tree *tree)
{
	free(tree->nodes.at);
	map_free(&tree->positions);
	*tree = (struct call_tree){ 0 };
}
