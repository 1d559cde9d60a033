#include "findings/rules/common/owner.h"

#include <string.h>

#include "findings/rules/common/cgroup.h"

struct place owner_process(const struct look *look, struct place row)
{
	return look_find(look, "task", NULL, place_number(row, "pid"));
}

struct place owner_namespace(const struct look *look, struct place row)
{
	return look_find(look, "netns", NULL, place_number(row, "netns"));
}

bool owner_is_shared(struct place one, struct place other)
{
	double pid = place_number(one, "pid");

	if (!isnan(pid))
		return pid == place_number(other, "pid");
	return isnan(place_number(other, "pid")) &&
	       place_number(one, "uid") == place_number(other, "uid") &&
	       place_number(one, "netns") == place_number(other, "netns");
}

/* A server may have closed its listener, but the kernel gives no client a low port. */
bool owner_is_client(struct place socket)
{
	enum { FIRST_UNPRIVILEGED_PORT = 1024 };

	return !place_text(socket, "port") &&
	       place_number(socket, "local.port") >= FIRST_UNPRIVILEGED_PORT;
}

const char *owner_namespace_name(struct look *look, struct place namespace)
{
	const char *name = place_text(namespace, "name");

	if (name && (place_text(namespace, "container") || place_number(namespace, "main") == 1))
		return name;
	return look_word(look, N_("network namespace %.0f"), place_number(namespace, "netns"));
}

/* Its container, or else a network namespace other than the main one; or NULL. */
static const char *home_of(struct look *look, struct place row)
{
	const char *container = place_text(row, "container");
	struct place namespace = owner_namespace(look, row);

	if (container && *container)
		return container;
	return place_number(namespace, "main") == 0 ? owner_namespace_name(look, namespace) : NULL;
}

const char *owner_name(struct look *look, struct place row)
{
	struct place process = owner_process(look, row);
	const char *home = home_of(look, row), *name;
	double uid = place_number(row, "uid");

	if (process.slot != NONE)
		name = look_name(look, process);
	else if (isnan(uid))
		name = look_word(look, N_("an unknown process"));
	else
		name = look_word(look, N_("a process of user %.0f"), uid);
	look_cite(look, row, process.slot != NONE ? "pid" : "uid");
	return home ? look_word(look, N_("%s in %s"), name, home) : name;
}

static const struct finding *finding_about(const struct look *look, const char *kind,
					   struct place subject)
{
	return subject.slot == NONE ? NULL : look_finding(look, kind, subject);
}

/* On cgroup v2, the finding is about the highest cgroup that is frozen. */
static const struct finding *freezing_of(const struct look *look, struct place process)
{
	struct place cgroup = cgroup_at(look, place_text(process, "cgroup"));
	const struct finding *found = NULL;

	for (int i = 0; !found && cgroup.slot != NONE && i < CGROUP_DEPTH; i++) {
		found = finding_about(look, "task-stopped", cgroup_or_container(look, cgroup));
		cgroup = cgroup_at(look, place_text(cgroup, "parent"));
	}
	return found;
}

/* A server's workers share its ports, and it is they that serve them. */
static const struct finding *hung_worker(const struct look *look, struct place process)
{
	const struct table *stuck = store_table(look->store, "stuck");
	const struct finding *found = NULL;

	if (!stuck)
		return NULL;
	table_for_each(slot, stuck) {
		struct place thread = { stuck, slot };

		if (!found && place_number(thread, "ppid") == place_number(process, "pid"))
			found = finding_about(look, "task-hung", owner_process(look, thread));
	}
	return found;
}

const struct finding *owner_standstill(const struct look *look, struct place row)
{
	struct place process = owner_process(look, row);
	const struct finding *found = finding_about(look, "task-hung", process);

	if (!found)
		found = finding_about(look, "task-stopped", process);
	if (!found && look_finding(look, "task-stopped", NO_PLACE))
		found = freezing_of(look, process);
	if (!found && !strcmp(row.table->def->spec.name, "port"))
		found = hung_worker(look, process);
	return found;
}

static size_t count_listings(const struct look *look, const char *outcome)
{
	const struct table *namespaces = store_table(look->store, "netns");
	size_t count = 0;

	if (!namespaces)
		return 0;
	table_for_each(slot, namespaces) {
		const char *listing = place_text((struct place){ namespaces, slot }, "listing");

		count += listing && !strcmp(listing, outcome);
	}
	return count;
}

void sockets_say_lacking(struct look *look, const char *field)
{
	look_say(look, N_("the samples lack %s.%.*s"), NULL, "netns", (int)strlen(field), field);
}

void sockets_say_if_unlisted(struct look *look)
{
	size_t count = count_listings(look, "failed");

	if (look_first(look, "netns").slot == NONE)
		sockets_say_lacking(look, "listing");
	else if (count)
		look_say(look, N_("network namespaces whose sockets could not be listed: %zu"),
			 NULL, count);
}

void sockets_say_if_sketchy(struct look *look)
{
	size_t count = count_listings(look, "partial");

	sockets_say_if_unlisted(look);
	if (count && !look->now.len)
		look_say(look, N_("network namespaces whose sockets are seen only in part: %zu"),
			 NULL, count);
}
