#include "readers/uring/kernel.h"

#include "readers/uring/block.h"
#include "readers/uring/ring.h"
#include "readers/uring/search.h"

struct kernel {
	struct search *search;
	struct rings *rings;
	struct blocks *blocks;
};

void kernel_declare(struct schema *schema, const char *reader)
{
	ring_declare(schema, reader);
	search_declare(schema, reader);
}

struct kernel *kernel_open(struct store *store, struct origins *origins, struct workers *workers)
{
	struct kernel *kernel = mem_zero(1, sizeof(*kernel));

	kernel->search = search_open(store);
	kernel->rings = ring_open(store, origins);
	kernel->blocks = block_open(store, origins, workers);
	return kernel;
}

void kernel_sample(struct kernel *kernel, const struct sample *sample)
{
	const struct holders *holders = search_sample(kernel->search, sample);

	block_sample(kernel->blocks, sample, holders);
	ring_sample(kernel->rings, sample, holders);
}

void kernel_explain(const struct kernel *kernel, const struct sample *sample)
{
	search_explain(kernel->search, sample);
}

void kernel_close(struct kernel *kernel)
{
	block_close(kernel->blocks);
	ring_close(kernel->rings);
	search_close(kernel->search);
	free(kernel);
}
