#include "findings/rules/common/programs.h"

static void add_process(struct program *program, struct place task, double figure)
{
	program->processes++;
	program->sum += figure;
	if (figure > program->most) {
		program->most = figure;
		program->largest = task;
	}
}

static void rank(struct programs *programs, const struct program *program)
{
	size_t place = programs->count;

	programs->sum += program->sum;
	programs->count = MIN(programs->count + 1, (size_t)PROGRAMS_RANKED);
	for (; place && programs->first[place - 1].sum < program->sum; place--)
		if (place < PROGRAMS_RANKED)
			programs->first[place] = programs->first[place - 1];
	if (place < PROGRAMS_RANKED)
		programs->first[place] = *program;
}

struct programs programs_rank(const struct look *look, const char *figure,
			      bool (*accept)(struct place task, const void *context),
			      const void *context)
{
	const struct table *tasks = store_table(look->store, "task");
	struct programs programs = { 0 };
	struct selector selector;

	if (!tasks || !look_resolve_figure(tasks->def, figure, &selector))
		return programs;
	const struct field *comm = schema_field(tasks->def, "comm");
	ARRAY(struct program) all = { 0 };
	struct map index_of = { 0 };

	table_for_each(slot, tasks) {
		struct value value = value_of(tasks, slot, &selector);
		struct place task = { tasks, slot };
		const char *name = value_number(&value) > 0 ? value_text(tasks, slot, comm) : NULL;

		if (!name || (accept && !accept(task, context)))
			continue;
		size_t index = map_get(&index_of, map_text_key(name));

		if (index >= all.count) {
			index = all.count;
			map_put(&index_of, map_text_key(name), (uint32_t)index);
			ARRAY_PUSH(all, (struct program){ 0 });
		}
		add_process(&all.at[index], task, value_number(&value));
	}
	for (size_t i = 0; i < all.count; i++)
		rank(&programs, &all.at[i]);
	free(all.at);
	map_free(&index_of);
	return programs;
}

const char *program_name(struct look *look, const struct program *program)
{
	if (program->processes == 1)
		return look_name(look, program->largest);
	return look_word(look, N_("%s (%zu processes)"), place_text(program->largest, "comm"),
			 program->processes);
}
