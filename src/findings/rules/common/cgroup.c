#include "findings/rules/common/cgroup.h"

#include <string.h>

#include "base/text.h"

/* A recording with no field for a cgroup's own limit has that limit in the plain one. */
static const char *own_limit(struct place cgroup, const char *own, const char *plain)
{
	return schema_field(cgroup.table->def, own) ? own : plain;
}

const char *cgroup_cpu_limit_field(struct place cgroup)
{
	return own_limit(cgroup, "cpu.limit.own", "cpu.limit");
}

const char *cgroup_memory_limit_field(struct place cgroup)
{
	return own_limit(cgroup, "mem.limit.own", "mem.limit");
}

struct place cgroup_at(const struct look *look, const char *path)
{
	return path ? look_find(look, "cgroup", path, NAN) : NO_PLACE;
}

struct place cgroup_or_container(const struct look *look, struct place cgroup)
{
	const struct table *containers = store_table(look->store, "container");
	const char *path = place_text(cgroup, "path"), *parent = place_text(cgroup, "parent");

	if (!containers || !path)
		return cgroup;
	const struct field *field = schema_field(containers->def, "path");
	struct place holder = cgroup;

	table_for_each(slot, containers) {
		const char *own = value_text(containers, slot, field);

		if (own && !strcmp(own, path))
			return (struct place){ containers, slot };
		if (own && parent && !strcmp(own, parent))
			holder = (struct place){ containers, slot };
	}
	return holder;
}

static bool is_child(struct place cgroup, const void *path)
{
	const char *parent = place_text(cgroup, "parent"), *own = place_text(cgroup, "path");

	return parent && own && !strcmp(parent, path) && strlen(own) > strlen(parent);
}

struct place cgroup_deepest_with(const struct look *look, const char *figure, double least)
{
	struct place found = NO_PLACE;

	for (const char *path = "/";;) {
		struct place child = look_most(look, "cgroup", figure, is_child, path);

		if (!(place_number(child, figure) >= least))
			return found;
		found = child;
		path = place_text(child, "path");
	}
}

static void add_tenant(struct tenants *tenants, struct place container, const char *use)
{
	size_t at = MIN(tenants->count, (size_t)TENANTS_NAMED);

	for (; at &&
	       place_number(container, use) > fmax(place_number(tenants->first[at - 1], use), 0);
	     at--)
		if (at < TENANTS_NAMED)
			tenants->first[at] = tenants->first[at - 1];
	if (at < TENANTS_NAMED)
		tenants->first[at] = container;
	tenants->count++;
}

static struct tenants tenants_of(const struct look *look, const char *use)
{
	const struct table *containers = store_table(look->store, "container");
	const char *path = place_text(look->row, "path");
	struct tenants tenants = { 0 };

	if (!containers || !path)
		return tenants;
	table_for_each(slot, containers) {
		struct place container = { containers, slot };
		const char *own = place_text(container, "path");

		if (own && text_path_within(own, path))
			add_tenant(&tenants, container, use);
	}
	return tenants;
}

static bool is_found_already(struct look *look, struct place subject)
{
	look->subject = subject;
	return look_open_finding(look) != NULL;
}

struct tenants cgroup_choose_subject(struct look *look, const char *use)
{
	struct tenants tenants = { 0 };

	look->subject = cgroup_or_container(look, look->row);
	if (look->subject.table == look->row.table)
		tenants = tenants_of(look, use);
	if (!tenants.count)
		return tenants;
	struct place most = tenants.first[0];
	bool alone = place_number(most, use) >= 0.9 * place_number(look->row, use);

	if (!is_found_already(look, look->row) && (is_found_already(look, most) || alone))
		return (struct tenants){ 0 };
	look->subject = look->row;
	look->culprit = most;
	return tenants;
}

void cgroup_say_whose_limit(struct look *look, const struct tenants *tenants)
{
	if (!tenants->count && look->subject.table != cgroup_or_container(look, look->row).table)
		look_say(look, N_("; the limit is set on %s"), NULL, place_text(look->row, "path"));
	for (size_t i = 0; i < tenants->count && i < TENANTS_NAMED; i++)
		look_say(look, i ? ", %s" : N_("; containers under it: %s"), NULL,
			 look_name(look, tenants->first[i]));
	if (tenants->count > TENANTS_NAMED)
		look_say(look, N_(", and %zu more"), NULL, tenants->count - TENANTS_NAMED);
}
