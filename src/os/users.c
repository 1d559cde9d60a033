#include "os/users.h"

#include <pwd.h>
#include <stdio.h>
#include <string.h>

#include "base/scan.h"

enum { ENTRY_SIZE = 16384 };

/* Reads on to the next well-formed line of a passwd file. */
static bool next_entry(char **cursor, const char **name, uint32_t *uid, const char **home)
{
	for (char *line; (line = strsep(cursor, "\n"));) {
		uint64_t number;

		*name = strsep(&line, ":");
		strsep(&line, ":");
		const char *digits = strsep(&line, ":");

		if (**name && digits && scan_is_uint(digits, &number) && number <= UINT32_MAX) {
			*uid = (uint32_t)number;
			for (int field = 0; home && field < 3; field++)
				*home = strsep(&line, ":");
			return true;
		}
	}
	return false;
}

static void remember(struct users *users, uint32_t uid, const char *name)
{
	if (map_get(&users->index_of, uid) != NONE)
		return;
	map_put(&users->index_of, uid, (uint32_t)users->names.count);
	ARRAY_PUSH(users->names, mem_string(name));
}

static void read_file(struct users *users, const struct root *root)
{
	struct buf text = { 0 };
	const char *name;
	uint32_t uid;

	users->file_read = true;
	if (!root_read(root, "etc/passwd", &text))
		for (char *cursor = text.data; next_entry(&cursor, &name, &uid, NULL);)
			remember(users, uid, name);
	buf_free(&text);
}

char *users_look_up(uint32_t uid)
{
	char space[ENTRY_SIZE];
	struct passwd entry, *found = NULL;

	getpwuid_r(uid, &entry, space, sizeof(space), &found);
	return mem_string(found ? found->pw_name : PATH_OF("%u", uid));
}

const char *users_name(struct users *users, const struct root *root, uint32_t uid)
{
	if (root->path && !users->file_read)
		read_file(users, root);
	if (map_get(&users->index_of, uid) == NONE) {
		char *name = root->path ? mem_string(PATH_OF("%u", uid)) : users_look_up(uid);

		remember(users, uid, name);
		free(name);
	}
	return users->names.at[map_get(&users->index_of, uid)];
}

void users_forget(struct users *users)
{
	for (size_t i = 0; i < users->names.count; i++)
		free(users->names.at[i]);
	free(users->names.at);
	map_free(&users->index_of);
	*users = (struct users){ 0 };
}

static bool find_in_file(const struct root *root, const char *name, uint32_t *uid)
{
	struct buf text = { 0 };
	const char *entry;
	bool found = false;

	if (!root_read(root, "etc/passwd", &text))
		for (char *cursor = text.data; !found && next_entry(&cursor, &entry, uid, NULL);)
			found = !strcmp(entry, name);
	buf_free(&text);
	return found;
}

bool users_home(const struct root *root, uint32_t uid, struct buf *home)
{
	char space[ENTRY_SIZE];
	struct passwd entry, *found = NULL;
	struct buf text = { 0 };
	const char *name, *listed;
	uint32_t other;

	buf_truncate(home, 0);
	if (!root->path && !getpwuid_r(uid, &entry, space, sizeof(space), &found) && found)
		buf_puts(home, found->pw_dir);
	if (root->path && !root_read(root, "etc/passwd", &text))
		for (char *cursor = text.data;
		     !home->len && next_entry(&cursor, &name, &other, &listed);)
			buf_puts(home, other == uid && listed ? listed : "");
	buf_free(&text);
	return home->len > 0;
}

bool users_find(const struct root *root, const char *name, uint32_t *uid)
{
	char space[ENTRY_SIZE];
	struct passwd entry, *found = NULL;
	uint64_t number;

	if (scan_is_uint(name, &number) && number <= UINT32_MAX) {
		*uid = (uint32_t)number;
		return true;
	}
	if (root->path)
		return find_in_file(root, name, uid);
	getpwnam_r(name, &entry, space, sizeof(space), &found);
	if (found)
		*uid = found->pw_uid;
	return found != NULL;
}
