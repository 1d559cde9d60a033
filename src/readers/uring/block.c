#include "readers/uring/block.h"

#include <stdio.h>
#include <string.h>

#include "base/scan.h"
#include "readers/uring/block_file.h"

/* Any user can make blocks, so what one process can make us do is bounded. */
enum { BLOCKS_PER_PROCESS = 16, WORKERS_PER_PROCESS = DRILLTOP_MAX_WORKERS };
/* The kernel nests PID namespaces 32 deep below the first. */
enum { NAMESPACE_DEPTH = 33 };
/* What a field is, where it is not one of enum worker_counter. */
enum { ROLE_EXTRA = WORKER_COUNTERS, ROLE_NONE };

struct block {
	uint64_t key;
	struct block_file file;
	uint32_t found_in; /* a frame */

	/* In this frame. */
	ARRAY(struct holder *) holders; /* oldest first */
	struct holder *opener;          /* the oldest with a descriptor */
	struct find find;
};

struct blocks {
	struct origins *origins;
	struct workers *workers;
	const char *standard[WORKER_COUNTERS]; /* their names */
	ARRAY(struct block) all;
	struct map index_of;

	/* While one block is read. */
	const struct sample *sample;
	struct block_layout layout;
	uint8_t roles[BLOCK_FIELD_LIMIT];
	struct map holder_of; /* indexes in its `holders`, by their PIDs as they know them */
	struct buf text;
};

struct blocks *block_open(struct store *store, struct origins *origins, struct workers *workers)
{
	const struct table_def *table = schema_table(store->schema, "worker");
	const struct field *first = schema_field(table, "rx_datagrams");
	struct blocks *blocks = mem_zero(1, sizeof(*blocks));

	blocks->origins = origins;
	blocks->workers = workers;
	for (int i = 0; i < WORKER_COUNTERS; i++)
		blocks->standard[i] = first[i].spec.name;
	return blocks;
}

static void free_block(struct block *block)
{
	block_file_close(&block->file);
	free(block->holders.at);
}

void block_close(struct blocks *blocks)
{
	for (size_t i = 0; i < blocks->all.count; i++)
		free_block(&blocks->all.at[i]);
	free(blocks->all.at);
	map_free(&blocks->index_of);
	map_free(&blocks->holder_of);
	buf_free(&blocks->text);
	free(blocks);
}

static void claim(struct blocks *blocks, struct holder *holder, const struct holding *holding)
{
	uint32_t index = map_get(&blocks->index_of, holding->key);

	if (index == NONE) {
		index = (uint32_t)blocks->all.count;
		map_put(&blocks->index_of, holding->key, index);
		ARRAY_PUSH(blocks->all, (struct block){ .key = holding->key,
							.found_in = blocks->sample->store->frame });
	}
	struct block *block = &blocks->all.at[index];

	ARRAY_PUSH(block->holders, holder);
	if (!block->opener && holding->find.fd >= 0) {
		block->opener = holder;
		block->find = holding->find;
	}
}

static void claim_held(struct blocks *blocks, struct holder *holder)
{
	int count = 0;

	holder->workers = 0;
	for (size_t i = 0; i < holder->holdings.count; i++) {
		if (holder->holdings.at[i].find.kind != FIND_BLOCK)
			continue;
		if (++count > BLOCKS_PER_PROCESS) {
			origin_problem(blocks->origins, holder_origin(holder, blocks->origins),
				       _("only %d of its counter blocks are read"),
				       BLOCKS_PER_PROCESS);
			return;
		}
		claim(blocks, holder, &holder->holdings.at[i]);
	}
}

static void assign_roles(struct blocks *blocks)
{
	const struct drilltop_field *fields = blocks->layout.fields;

	for (uint32_t i = 0; i < blocks->layout.header.field_count; i++) {
		bool known = fields[i].kind == DRILLTOP_COUNTER || fields[i].kind == DRILLTOP_GAUGE;

		blocks->roles[i] = known ? ROLE_EXTRA : ROLE_NONE;
		for (int role = 0; fields[i].kind == DRILLTOP_COUNTER && role < WORKER_COUNTERS;
		     role++)
			if (!strcmp(fields[i].name, blocks->standard[role]))
				blocks->roles[i] = (uint8_t)role;
	}
}

static pid_t inner_pid(struct blocks *blocks, struct holder *holder)
{
	uint64_t ids[NAMESPACE_DEPTH];

	if (holder->inner_pid)
		return holder->inner_pid;
	root_read(blocks->sample->root, PATH_OF("proc/%d/status", holder->pid), &blocks->text);
	size_t depth = scan_labelled(blocks->text.data, "\nNSpid:", ids, COUNT_OF(ids));

	return holder->inner_pid = depth ? (pid_t)ids[depth - 1] : holder->pid;
}

static void put_values(struct blocks *blocks, uint32_t slot, const struct block_worker *worker,
		       bool orphaned)
{
	pid_t tid = orphaned || worker->tid > INT32_MAX ? 0 : (pid_t)worker->tid;
	struct worker_extra extras[BLOCK_FIELD_LIMIT];
	struct worker_reading reading = { .time = sample_time(blocks->sample),
					  .extras = extras,
					  .tid = tid,
					  .orphaned = orphaned };

	values_clear(reading.counters, WORKER_COUNTERS);
	for (uint32_t i = 0; i < blocks->layout.header.field_count; i++) {
		const struct drilltop_field *field = &blocks->layout.fields[i];
		uint64_t count = MIN(worker->values[i], MISSING);

		if (blocks->roles[i] < ROLE_EXTRA)
			reading.counters[blocks->roles[i]] = count;
		else if (blocks->roles[i] == ROLE_EXTRA)
			extras[reading.extra_count++] = (struct worker_extra){
				.name = field->name,
				.kind = field->kind == DRILLTOP_GAUGE ? KIND_GAUGE : KIND_COUNTER,
				.count = count,
				.level = (double)(int64_t)worker->values[i],
			};
	}
	worker_put(blocks->workers, slot, &reading);
}

/* A worker goes under its own process, or if that has ended, under the block's oldest holder. */
static void put_worker(struct blocks *blocks, const struct block *block, uint32_t number,
		       const struct block_worker *worker)
{
	uint32_t index = map_get(&blocks->holder_of, worker->pid);
	struct holder *holder = block->holders.at[index == NONE ? 0 : index];
	uint32_t origin = holder_origin(holder, blocks->origins), slot = NONE;
	uint64_t identity[] = { block->key, number, worker->state };
	uint64_t incarnation = map_bytes_key(identity, sizeof(identity));
	char name[DRILLTOP_NAME_SIZE + 40];

	if (++holder->workers > WORKERS_PER_PROCESS) {
		origin_problem(blocks->origins, origin, _("only %d of its workers are read"),
			       WORKERS_PER_PROCESS);
		return;
	}
	if (*worker->name)
		slot = worker_claim(blocks->workers, origin, worker->name, incarnation);
	/* Workers may share a name, and a process may have several blocks. */
	for (int i = 0; slot == NONE && i < BLOCKS_PER_PROCESS; i++) {
		snprintf(name, sizeof(name), "%s#%u", worker->name,
			 number + (unsigned)i * DRILLTOP_MAX_WORKERS);
		slot = worker_claim(blocks->workers, origin, name, incarnation);
	}
	if (slot != NONE)
		put_values(blocks, slot, worker, index == NONE);
}

/* A tree's is a copy, which is made again in each sample. */
static bool is_mapped(const struct blocks *blocks, const struct block *block)
{
	return block->file.data && blocks->sample->root->real_proc;
}

static void begin_opening(struct blocks *blocks)
{
	struct slow_pool *pool = sample_slow_pool(blocks->sample);

	for (size_t i = 0; i < blocks->all.count; i++) {
		struct block *block = &blocks->all.at[i];

		if (block->opener && !is_mapped(blocks, block))
			block_file_begin_open(&block->file, pool, blocks->sample->root,
					      block->opener->via, &block->find);
	}
	slow_wait(pool);
}

static bool prepare(struct blocks *blocks, struct block *block, struct error *error)
{
	bool mapped = is_mapped(blocks, block);

	if (!mapped && !block->opener)
		return FAIL(error, _("its counter block has no open descriptor"));
	return (mapped || block_file_end_open(&block->file, error)) &&
	       block_file_layout(&block->file, &blocks->layout, error);
}

static void read_block(struct blocks *blocks, struct block *block)
{
	const struct sample *sample = blocks->sample;
	struct holder *oldest = block->holders.at[0];
	struct block_worker worker;
	struct error error;

	if (!prepare(blocks, block, &error)) {
		/* One that has only just been found may be in the making. */
		if (!oldest->searching &&
		    (block->found_in != sample->store->frame || !sample->root->real_proc))
			origin_problem(blocks->origins, holder_origin(oldest, blocks->origins),
				       "%s", error.text);
		return;
	}
	holder_origin(oldest, blocks->origins);
	assign_roles(blocks);
	map_clear(&blocks->holder_of);
	for (size_t i = block->holders.count; i--;)
		map_put(&blocks->holder_of, (uint64_t)inner_pid(blocks, block->holders.at[i]),
			(uint32_t)i);
	for (uint32_t i = 0; i < blocks->layout.header.worker_count; i++)
		if (block_file_worker(&block->file, &blocks->layout, i, &worker))
			put_worker(blocks, block, i, &worker);
}

void block_sample(struct blocks *blocks, const struct sample *sample, const struct holders *holders)
{
	uint32_t kept = 0;

	blocks->sample = sample;
	for (size_t i = 0; i < holders->all.count; i++)
		claim_held(blocks, holders->all.at[i]);
	begin_opening(blocks);
	map_clear(&blocks->index_of);
	for (size_t i = 0; i < blocks->all.count; i++) {
		struct block *block = &blocks->all.at[i];

		if (!block->holders.count) {
			free_block(block);
			continue;
		}
		read_block(blocks, block);
		block->holders.count = 0;
		block->opener = NULL;
		map_put(&blocks->index_of, block->key, kept);
		blocks->all.at[kept++] = *block;
	}
	blocks->all.count = kept;
}
