/* The machine's size, which bounds a process's figures far more closely than their fields can. */
#include <unistd.h>

#include "readers/task/task.h"

void machine_measure(struct tasks *tasks)
{
	static const struct procfs_label total = { "MemTotal:", 0 };
	const struct root *root = tasks->sample->root;

	if (tasks->samples == 1)
		tasks->page_kib = root->real_proc ? (uint64_t)sysconf(_SC_PAGESIZE) / 1024 : 4;
	else if (root->real_proc)
		return;
	tasks->cpus = cpu_bound_read(root);
	/* Not from meminfo, where lxcfs puts a container's limit. */
	tasks->memory_kib =
		root->real_proc ? (uint64_t)sysconf(_SC_PHYS_PAGES) * tasks->page_kib : MISSING;
	if (!root->real_proc && !root_read(root, "proc/meminfo", &tasks->text))
		procfs_parse_labels(tasks->text.data, &total, 1, &tasks->memory_kib);
}

/*
 * A count that went below zero is printed as just under 2^32. Any other may exceed the machine's
 * memory, since a page counts as often as it is mapped: Java's ZGC maps its heap three times.
 */
uint64_t machine_resident_kib(const struct tasks *tasks, uint64_t mapped, uint64_t resident)
{
	/* More pages than the CPUs can have yet to take off a process's count. */
	enum { SLACK = 2 * MOST_CPUS * MOST_CPUS };
	bool is_mapped = resident <= mapped || resident - mapped <= SLACK;
	bool wrapped = (uint32_t)resident > UINT32_MAX - SLACK &&
		       resident > tasks->memory_kib / tasks->page_kib;

	return is_mapped && !wrapped ? resident * tasks->page_kib : MISSING;
}
