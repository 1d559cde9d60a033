/* The files that the kernel makes from a process's memory, and so under its memory lock. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "readers/task/task.h"

/* A program that sets its own title pads the rest with NULs or spaces. */
static void trim_padding(struct buf *text)
{
	while (text->len && (!text->data[text->len - 1] || text->data[text->len - 1] == ' '))
		buf_truncate(text, text->len - 1);
}

static int read_cmdline(const struct root *root, const char *path, struct buf *text)
{
	enum { KEPT = 16384, LONGEST = 8 << 20 };
	int fd = root_open_file(root, path, O_RDONLY);

	if (fd < 0)
		return -fd;
	int problem = root_read_fd(fd, text, KEPT + 1, true);
	bool may_go_on = text->len > KEPT;

	trim_padding(text);
	/* Only the rest can tell whether that was padding. */
	if (may_go_on && text->len <= KEPT) {
		problem = root_read_fd(fd, text, LONGEST, true);
		trim_padding(text);
	}
	close(fd);
	if (text->len > KEPT) {
		buf_truncate(text, KEPT);
		buf_puts(text, " [cut]");
	}
	for (size_t i = 0; i < text->len; i++)
		if (!text->data[i])
			text->data[i] = ' ';
	return problem;
}

const struct locked_file cmdline_file = { "cmdline", N_("command line"), read_cmdline,
					  locked_put_text };

static void put_pss(const struct group_ref *group, uint32_t slot, char *text)
{
	uint64_t pss;

	if (procfs_parse_labels(text, &(struct procfs_label){ "Pss:", 0 }, 1, &pss))
		group_put(group, slot, 0, &pss);
	else
		group_fail(group, slot, EINVAL);
}

const struct locked_file pss_file = { "smaps_rollup", N_("memory map"), root_read, put_pss };

/* Rounds down to six binary digits, so that the steps are of 2 or 3%. */
static uint64_t coarse(uint64_t number)
{
	int dropped = number >> 6 ? 58 - __builtin_clzll(number) : 0;

	return number >> dropped << dropped;
}

bool pss_rss_has_moved(const struct tasks *tasks, uint32_t slot)
{
	const struct group_ref *memory = &tasks->task[TASK_MEMORY];
	const struct change *change = table_change(tasks->table, slot, memory->first_field);
	uint64_t rss = group_number(memory, slot, 0);

	return change && rss != MISSING && coarse(change->old.number) != coarse(rss);
}

void pss_tell_parent(struct tasks *tasks, uint32_t child)
{
	const struct field *ppid = schema_field(tasks->table->def, "ppid");
	uint32_t parent = map_get(&tasks->slot_of, table_number(tasks->table, child, ppid->index));

	if (parent != NONE)
		tasks->processes.at[parent].family_changed = true;
}
