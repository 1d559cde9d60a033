#include "findings/rules/common/fs.h"

const char *fs_blame(struct look *look, const char *field)
{
	double pid = place_number(look->row, field);
	struct place task = look_find(look, "task", NULL, pid);

	look_cite(look, look->row, field);
	if (task.slot == NONE || !place_text(task, "comm"))
		return look_word(look, N_("process %.0f"), pid);
	if (look->culprit.slot == NONE)
		look->culprit = task;
	return look_name(look, task);
}

const char *fs_duration(struct look *look, double ns)
{
	double seconds = ns / NS_PER_SEC;

	if (seconds < 120)
		return look_word(look, N_("%.0f s"), MAX(seconds, 1));
	if (seconds < 7200)
		return look_word(look, N_("%.0f min"), seconds / 60);
	return look_word(look, N_("%.0f h"), seconds / 3600);
}

const char *fs_written_file(struct look *look)
{
	const char *file = place_text(look->row, "writer.file");

	look_cite(look, look->row, "writer.file");
	return file ? file : look_word(look, N_("a file"));
}

bool fs_say_if_growing(struct look *look, double least)
{
	double rate = place_number(look->row, "writer.rate");

	if (!(rate > 0 && rate >= least))
		return false;
	look_say(look, N_("; %s writes %s/s to %s"), N_("; %s wrote %s/s to %s"),
		 fs_blame(look, "writer"), look_bytes(look, rate), fs_written_file(look));
	look_cite(look, look->row, "writer.rate");
	return true;
}

void fs_say_if_denied(struct look *look)
{
	const struct table *table = store_table(look->store, "fs");
	const struct field *size = table ? schema_field(table->def, "size") : NULL;
	unsigned denied = 0;

	if (!size)
		return;
	table_for_each(slot, table)
		denied += table_status(table, slot, size->group) == STATUS_DENIED;
	if (denied)
		look_say(look, N_("filesystems that may not be read: %u"), NULL, denied);
}
