#include "readers/profile/stacks.h"

#include <fcntl.h>
#include <string.h>

#include "os/clock.h"
#include "os/root.h"

/* How long a read may hang before the samples go on without its answer. */
#define DEADLINE (100 * NS_PER_MS)

enum { SWEEPS_FOR_BINARIES = 30 };

void stacks_init(struct stacks *stacks)
{
	struct slow_pool *pool = slow_pool_new();

	slow_pool_set_limits(pool, DEADLINE, INT64_MAX);
	*stacks = (struct stacks){ .pool = pool,
				   .processes.pool = pool,
				   .binaries = { .pool = pool, .vdso = binary_load_vdso() } };
}

static const struct function *note(struct stacks *stacks, const char *text)
{
	return functions_get(&stacks->functions, CODE_UNKNOWN, text, NULL);
}

static const struct function *name_in_kernel(struct stacks *stacks, uint64_t address)
{
	if (!stacks->kernel_read) {
		struct buf text = { 0 };

		if (!root_read(&(struct root){ .fd = AT_FDCWD }, "/proc/kallsyms", &text))
			symbols_parse_kernel(&stacks->kernel, text.data);
		buf_free(&text);
		stacks->kernel_read = true;
	}
	struct symbol *symbol = symbols_before(&stacks->kernel, address);

	return symbol_has(symbol, address)
		       ? symbols_function(&stacks->kernel, symbol, &stacks->functions, CODE_KERNEL,
					  NULL)
		       : functions_get(&stacks->functions, CODE_KERNEL, "[kernel]", NULL);
}

/* Where no function is known, an offset would make each instruction look like one. */
static const struct function *name_by_file(struct stacks *stacks, const char *path)
{
	const char *slash = strrchr(path, '/');

	return functions_get(&stacks->functions, CODE_UNKNOWN,
			     PATH_OF("[%.100s]", slash ? slash + 1 : path), path);
}

static const struct function *name_in_process(struct stacks *stacks, struct process *process,
					      uint64_t address)
{
	struct mapping *mapping = mappings_find(&process->mappings, address);
	uint64_t in_file;

	if (!mapping)
		return note(stacks, "[unknown]");
	binaries_seek(&stacks->binaries, process->pid, mapping);
	if (mapping->binary &&
	    binary_address(mapping->binary, address - mapping->start + mapping->offset, &in_file)) {
		const struct function *function = binary_function(
			mapping->binary, in_file, &stacks->functions, mapping->path);

		return function ? function : name_by_file(stacks, mapping->path);
	}
	const char *name = jit_file_name(&process->jit, stacks->pool, process->pid, address);

	if (name)
		return functions_get(&stacks->functions, CODE_JIT, name, NULL);
	return mapping->inode ? name_by_file(stacks, mapping->path) : note(stacks, "[jit]");
}

/* A row of frames without names, as in a JIT's code, says no more than one. */
static void push(struct stack *stack, const struct function *function)
{
	if (*function->name != '[' || !stack->count || stack->at[stack->count - 1] != function)
		ARRAY_PUSH(*stack, function);
}

static void push_user_frames(struct stacks *stacks, struct process *process,
			     const struct record *sample)
{
	struct chain chain;

	unwind(&process->unwinder, &process->mappings, &stacks->binaries, sample, &chain);
	if (!chain.complete)
		push(&stacks->stack, note(stacks, "[incomplete]"));
	while (chain.count)
		push(&stacks->stack, name_in_process(stacks, process, chain.at[--chain.count]));
}

/* The first is a marker, the second is where the thread was, and the rest are return addresses. */
static void push_kernel_frames(struct stacks *stacks, const struct record *sample)
{
	for (size_t i = sample->kernel_chain.count; i-- > 2;)
		if (sample->kernel_chain.at[i] < PERF_CONTEXT_MAX)
			push(&stacks->stack,
			     name_in_kernel(stacks, sample->kernel_chain.at[i] - 1));
	push(&stacks->stack, name_in_kernel(stacks, sample->address));
}

static void push_process(struct stacks *stacks, const struct record *sample)
{
	struct process *process = processes_sampled(&stacks->processes, sample);

	push(&stacks->stack, functions_get(&stacks->functions, CODE_PROGRAM,
					   *process->comm ? process->comm : "[unknown]", NULL));
	if (sample->registers.count)
		push_user_frames(stacks, process, sample);
	else if (!sample->in_kernel)
		push(&stacks->stack, name_in_process(stacks, process, sample->address));
}

/* A process has no PID outside our namespace, or in the last moments of its exit. */
const struct stack *stacks_of(struct stacks *stacks, const struct record *sample)
{
	stacks->stack.count = 0;
	if (sample->pid > 0)
		push_process(stacks, sample);
	else
		push(&stacks->stack,
		     functions_get(&stacks->functions, CODE_PROGRAM, "[unknown]", NULL));
	if (sample->pid <= 0 && !sample->in_kernel)
		push(&stacks->stack, note(stacks, "[unknown]"));
	if (sample->in_kernel)
		push_kernel_frames(stacks, sample);
	return &stacks->stack;
}

void stacks_tidy(struct stacks *stacks)
{
	if (clock_boot() - stacks->swept_at < NS_PER_SEC)
		return;
	stacks->swept_at = clock_boot();
	processes_sweep(&stacks->processes);
	if (++stacks->sweeps % SWEEPS_FOR_BINARIES == 0)
		binaries_sweep(&stacks->binaries);
}

void stacks_free(struct stacks *stacks)
{
	processes_free(&stacks->processes);
	binaries_free(&stacks->binaries);
	symbols_free(&stacks->kernel);
	functions_free(&stacks->functions);
	free(stacks->stack.at);
	slow_pool_free(stacks->pool);
}
