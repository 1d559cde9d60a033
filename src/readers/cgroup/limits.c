#include "readers/cgroup/limits.h"

#include <errno.h>

/* The tightest limit of some cgroups. */
struct tightest {
	uint64_t amount; /* MISSING for no limit */
	struct node *holder;
	bool unsure; /* one of them could not be read */
};

/* Many cgroups share an ancestor, whose file is read once in a sample. */
static const struct setting *setting_of(struct figures *figures, struct node *node,
					enum figure_group group)
{
	struct setting *setting = group == FIGURES_CPU_LIMIT   ? &node->past.cpu_limit
				  : group == FIGURES_MEM_LIMIT ? &node->past.mem_limit
							       : &node->past.pids_limit;
	uint64_t values[FIGURES_MOST];

	if (setting->read_in != figures->files.frame) {
		setting->problem = figures_read(figures, node, group, values);
		setting->amount = setting->problem ? MISSING : values[0];
		setting->read_in = figures->files.frame;
	}
	return setting;
}

/* The kernel's root can be given no limit, and a cgroup without the controller has none. */
static struct tightest tightest_from(struct figures *figures, struct node *node,
				     enum figure_group group)
{
	struct tightest tightest = { .amount = MISSING };

	for (; node && !figures_is_kernel_root(figures, node); node = node->parent) {
		const struct setting *setting = setting_of(figures, node, group);

		tightest.unsure |= setting->problem && setting->problem != ENOENT;
		if (setting->amount < tightest.amount) {
			tightest.amount = setting->amount;
			tightest.holder = node;
		}
	}
	return tightest;
}

/* For memory, v1 states it, which also covers the cgroups above what is mounted. */
static struct tightest inherited_by(struct figures *figures, struct node *node,
				    enum figure_group group)
{
	struct tightest stated = { 0 };

	if (group == FIGURES_MEM_LIMIT && figures_v1_memory_limit(figures, node, &stated.amount))
		return stated;
	return tightest_from(figures, node->parent, group);
}

/* On v2 a limit also holds below where its controller ends. On v1 such tasks may be anywhere. */
static bool is_on_v2(const struct figures *figures, enum figure_group group)
{
	enum controller v1 = group == FIGURES_CPU_LIMIT   ? CONTROLLER_CPU
			     : group == FIGURES_MEM_LIMIT ? CONTROLLER_MEMORY
							  : CONTROLLER_PIDS;

	return mounts_index(figures->files.mounts, v1) == NONE;
}

int limits_read(struct figures *figures, struct node *node, struct node *payload,
		enum figure_group group, uint64_t *values)
{
	struct tightest above = inherited_by(figures, node, group);
	const struct setting *own = setting_of(figures, node, group);

	if (payload && setting_of(figures, payload, group)->amount < own->amount)
		own = setting_of(figures, payload, group);
	bool only_inherits = own->problem == ENOENT && above.holder && is_on_v2(figures, group);

	values_clear(values, FIGURES_MOST);
	if (own->problem && !only_inherits)
		return own->problem;
	values[LIMIT_IN_FORCE] = above.unsure ? MISSING : MIN(own->amount, above.amount);
	values[LIMIT_OWN] = own->amount;
	if (group == FIGURES_MEM_LIMIT) {
		uint64_t host = figures_host_memory(figures);

		values[CEILING_IN_FORCE] =
			above.unsure ? MISSING : MIN(values[LIMIT_IN_FORCE], host);
		values[CEILING_OWN] = MIN(own->amount, host);
	}
	return 0;
}

struct node *limits_quota_holder(struct figures *figures, struct node *node)
{
	return tightest_from(figures, node, FIGURES_CPU_LIMIT).holder;
}
