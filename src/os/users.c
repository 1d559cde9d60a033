#include "os/users.h"

#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>

#include "base/scan.h"

enum {
	ENTRY_SIZE = 16384,
	/* While the name service is down, it gets no more helpers than this. */
	LOOKUPS_AT_ONCE = 16,
};

struct user {
	uint32_t uid;
	char *name;
	struct slow_read *read; /* NULL until it is first looked up */
	bool asked, checked;    /* since users_doubt() */
};

struct lookup {
	uint32_t uid;
	char name[LOGIN_NAME_MAX];
};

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
	map_put(&users->index_of, uid, (uint32_t)users->all.count);
	ARRAY_PUSH(users->all, (struct user){ .uid = uid, .name = mem_string(name) });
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

const char *users_name(struct users *users, const struct root *root, uint32_t uid)
{
	if (root->path && !users->file_read)
		read_file(users, root);
	if (map_get(&users->index_of, uid) == NONE)
		remember(users, uid, PATH_OF("%u", uid));
	struct user *user = &users->all.at[map_get(&users->index_of, uid)];

	user->asked = true;
	user->checked |= root->path != NULL;
	return user->name;
}

static void look_up(void *data)
{
	struct lookup *lookup = data;
	char space[ENTRY_SIZE];
	struct passwd entry, *found = NULL;

	getpwuid_r(lookup->uid, &entry, space, sizeof(space), &found);
	snprintf(lookup->name, sizeof(lookup->name), "%s",
		 found ? found->pw_name : PATH_OF("%u", lookup->uid));
}

static bool is_due(const struct user *user)
{
	return user->asked && !user->checked;
}

static void start_lookup(struct user *user, struct slow_pool *pool)
{
	static const struct slow_kind kind = { N_("name"), sizeof(struct lookup), look_up, NULL };

	if (!user->read)
		user->read = slow_new(pool, &kind, 0, PATH_OF("UID %u", user->uid));
	struct lookup *lookup = slow_prepare(user->read);

	if (!lookup)
		return;
	lookup->uid = user->uid;
	slow_start(user->read);
}

/* Looks up as many as may be out at once. Returns whether there is now room for more. */
static bool look_up_some(struct users *users, struct slow_pool *pool, bool *news)
{
	struct user *all = users->all.at;
	size_t end = 0, out = 0, answered = 0;

	for (; end < users->all.count && out < LOOKUPS_AT_ONCE; end++) {
		out += is_due(&all[end]);
		if (is_due(&all[end]))
			start_lookup(&all[end], pool);
	}
	slow_wait(pool);
	for (size_t i = 0; i < end; i++) {
		if (!is_due(&all[i]) || slow_take(all[i].read) != SLOW_DONE)
			continue;
		const char *name = ((const struct lookup *)slow_data(all[i].read))->name;

		*news |= strcmp(all[i].name, name) != 0;
		free(all[i].name);
		all[i].name = mem_string(name);
		all[i].checked = true;
		answered++;
	}
	return answered && out == LOOKUPS_AT_ONCE;
}

bool users_look_up(struct users *users, struct slow_pool *pool)
{
	bool news = false;

	while (look_up_some(users, pool, &news))
		continue;
	return news;
}

void users_doubt(struct users *users)
{
	if (users->file_read)
		users_forget(users);
	for (size_t i = 0; i < users->all.count; i++)
		users->all.at[i].asked = users->all.at[i].checked = false;
}

void users_as_passwd(const struct users *users, struct buf *out)
{
	buf_truncate(out, 0);
	for (size_t i = 0; i < users->all.count; i++)
		if (users->all.at[i].asked)
			buf_printf(out, "%s:x:%u::::\n", users->all.at[i].name,
				   users->all.at[i].uid);
}

void users_forget(struct users *users)
{
	for (size_t i = 0; i < users->all.count; i++) {
		slow_free(users->all.at[i].read);
		free(users->all.at[i].name);
	}
	free(users->all.at);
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
