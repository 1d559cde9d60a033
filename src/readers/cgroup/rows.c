/* The `cgroup` and `container` tables: which rows they have, and what those are called. */
#include <string.h>

#include "base/text.h"
#include "model/freshness.h"
#include "readers/cgroup/cgroup.h"

static const struct table_spec tables[SIDES] = {
	[OF_CGROUP] = {
		.name = "cgroup",
		.title = N_("Cgroups"),
		.help = N_("Each control group, with all those below it"),
		.key = "path",
		.label = "name",
		.activity = "cpu.pct",
		.sort = "cpu.pct",
		.columns = "name pids@1 cpu.pct cpu.pct:history@4 cpu.limit@6 cpu.throttled.pct@2 "
			   "mem.used mem.limit@3 mem.cache@7 mem.refaults:rate@7 mem.oom_kills@7 "
			   "io.read:rate@1 io.write:rate@1 psi.cpu.pct@5 psi.mem.pct@5 psi.io.pct@5 "
			   "path@9",
		.opens = "task",
		.pane = 3,
		.flags = TABLE_TREE,
	},
	[OF_CONTAINER] = {
		.name = "container",
		.title = N_("Containers"),
		.help = N_("Each running container, whatever its engine"),
		.key = "id",
		.label = "name",
		.activity = "cpu.pct",
		.sort = "cpu.pct",
		.columns = "name pod@7 runtime@9 cpu.pct cpu.pct:history@8 cpu.limit@1 "
			   "cpu.throttled.pct mem.used mem.limit@1 mem.pct@6 mem.cache@2 "
			   "mem.refaults:rate@2 mem.oom_kills@2 psi.cpu.pct@3 psi.mem.pct@3 "
			   "psi.io.pct@3 net.rx:rate@5 net.tx:rate@5 io.read:rate@4 io.write:rate@4 "
			   "pids@6 id@10",
		.opens = "task",
		.pane = 4,
		.flags = TABLE_LONG_KEYS | TABLE_RECORDED_WHOLE,
		.empty = N_("No rows: no container is running."),
	},
};

enum { CGROUP_PATH, CGROUP_NAME, CGROUP_PARENT };

static const struct field_spec cgroup_fields[] = {
	[CGROUP_PATH] = TEXT("path", "PATH", 24, N_("Its path, from the root of the hierarchy")),
	[CGROUP_NAME] =
		TEXT("name", "CGROUP", 24,
		     N_("The last part of the path, or the name of the container that it is")),
	[CGROUP_PARENT] = TEXT("parent", "PARENT", 24, N_("The path of the cgroup above"),
			       .target = "cgroup"),
};

enum { CONTAINER_ID = NAME_PARTS, CONTAINER_RUNTIME, CONTAINER_PATH };

static const struct field_spec container_fields[] = {
	[NAME_OWN] =
		TEXT("name", "NAME", 10,
		     N_("Its name; if that cannot be read, its runtime and the start of its ID")),
	[NAME_POD] = TEXT("pod", "POD", 3, N_("The Kubernetes pod that it is part of")),
	[NAME_NAMESPACE] = TEXT("namespace", "NAMESPACE", 9, N_("That pod's namespace")),
	[CONTAINER_ID] = TEXT("id", "ID", 12, N_("Its whole ID, or its name if it has no ID")),
	[CONTAINER_RUNTIME] =
		TEXT("runtime", "RUNTIME", 7,
		     N_("docker, podman, containerd, cri-o, kubernetes, lxc or nspawn")),
	[CONTAINER_PATH] =
		TEXT("path", "PATH", 24, N_("The path of its cgroup"), .target = "cgroup"),
};

enum { NETWORK_MODE = 2, NETWORK_NAMESPACE, NETWORK_MEMBER, NETWORK_STORED };

static const struct field_spec network_fields[] = {
	NET_COUNTER("net.rx", "RX", UNIT_BYTES, N_("Bytes received in its network namespace")),
	NET_COUNTER("net.tx", "TX", UNIT_BYTES, N_("Bytes sent from its network namespace")),
	[NETWORK_MODE] =
		TEXT("net.mode", "NET", 4,
		     N_("own, or host if it shares the host's namespace and has no bytes")),
	[NETWORK_NAMESPACE] =
		NUMBER("net.namespace", "NETNS", 10,
		       N_("A number that is the same for containers that share their network"),
		       .flags = FIELD_NOT_EXPORTED),
	[NETWORK_MEMBER] = NUMBER("member", "MEMBER", 7,
				  N_("The PID through which its network and its mounts are seen"),
				  .flags = FIELD_NOT_EXPORTED),
	SUM("net.bytes", "TOTAL", UNIT_BYTES, "net.rx + net.tx", N_("Bytes received and sent")),
};

static const struct group_spec id_groups[SIDES] = {
	[OF_CGROUP] = GROUP("cgroup", "id", cgroup_fields, NULL),
	[OF_CONTAINER] = GROUP("container", "id", container_fields, NULL),
};
static const struct group_spec network_group = GROUP("container", "net", network_fields, NULL);

/* Above this many cgroups, the first screen does not wait for REACH_LATER. */
enum { CROWD = 500 };

void rows_declare(struct schema *schema)
{
	for (int side = 0; side < SIDES; side++) {
		schema_add_table(schema, &tables[side]);
		schema_add_group(schema, cgroup_reader.name, &id_groups[side]);
		for (int i = 0; i < FIGURE_GROUPS; i++) {
			struct group_spec spec =
				figures_spec(tables[side].name, (enum figure_group)i);

			schema_add_group(schema, cgroup_reader.name, &spec);
		}
	}
	schema_add_group(schema, cgroup_reader.name, &network_group);
}

void rows_bind(struct cgroups *cgroups, struct store *store)
{
	for (int side = 0; side < SIDES; side++) {
		cgroups->sides[side].id = group_of(store, &id_groups[side]);
		for (int i = 0; i < FIGURE_GROUPS; i++) {
			struct group_spec spec =
				figures_spec(tables[side].name, (enum figure_group)i);

			cgroups->sides[side].figures[i] = group_of(store, &spec);
		}
	}
	cgroups->network = group_of(store, &network_group);
}

bool rows_wanted(const struct cgroups *cgroups)
{
	return group_wanted(&cgroups->sides[OF_CGROUP].id, cgroups->sample) ||
	       group_wanted(&cgroups->sides[OF_CONTAINER].id, cgroups->sample);
}

static void drop_rows(struct cgroups *cgroups, struct node *node)
{
	files_close(&cgroups->figures.files, node, true);
	io_limits_forget(node);
	if (node->container)
		node->container->holders--;
	if (node->container && node->fate == NODE_GONE)
		containers_retire(&cgroups->containers, node->container);
	if (node->slots[OF_CONTAINER] != NONE)
		map_remove(&cgroups->ids, node->id_key);
	for (int side = 0; side < SIDES; side++) {
		if (node->slots[side] != NONE)
			table_remove(cgroups->sides[side].id.table, node->slots[side]);
		node->slots[side] = NONE;
	}
	node->container = NULL;
}

static enum birth birth_of(const struct node *node)
{
	return node->fate == NODE_CREATED ? BORN_FROM_ZERO : BORN_UNSEEN;
}

static void add_cgroup(struct cgroups *cgroups, struct node *node)
{
	node->slots[OF_CGROUP] = row_add(cgroups->sides[OF_CGROUP].id.table, birth_of(node));
	node->past = (struct node_past){ .cpu_time = MISSING, .io_bytes = MISSING };
	node->container = containers_at(&cgroups->containers, node->path);
	if (!node->container)
		return;
	node->container->holders++;
	node->container->pid = node->container->namespace = node->container->wiring = 0;
	node->container->started_in = cgroups->sample->store->frame;
}

/*
 * On v1, one container can have two paths, and then the first has its row. Two that go by the
 * same name are different ones, and the second has its path for an ID.
 */
static void add_container(struct cgroups *cgroups, struct node *node)
{
	const char *id = node->container->id;
	bool taken = map_get(&cgroups->ids, map_text_key(id)) != NONE;

	if (taken && runtime_is_hash(id))
		return;
	node->id_key = map_text_key(taken ? node->path : id);
	map_put(&cgroups->ids, node->id_key, 0);
	node->slots[OF_CONTAINER] = row_add(cgroups->sides[OF_CONTAINER].id.table, birth_of(node));
}

static void put_cgroup(const struct group_ref *group, const struct node *node, struct buf *text)
{
	uint32_t slot = node->slots[OF_CGROUP];
	const char *name = strrchr(node->path, '/') + 1;

	if (table_status(group->table, slot, group->index) != STATUS_OK) {
		group_put(group, slot, 0, NULL);
		group_put_text(group, slot, CGROUP_PATH, node->path);
		buf_truncate(text, 0);
		buf_add(text, node->path, MAX((size_t)(name - node->path) - 1, 1));
		group_put_text(group, slot, CGROUP_PARENT, *name ? text->data : NULL);
		buf_truncate(text, 0);
		runtime_unescape(text, name, strlen(name));
		group_put_text(group, slot, CGROUP_NAME, *name ? text->data : "/");
	}
	if (node->container && node->slots[OF_CONTAINER] != NONE)
		group_put_text(group, slot, CGROUP_NAME, node->container->names.parts[NAME_OWN]);
}

static void put_container(const struct group_ref *group, const struct node *node)
{
	const struct container *container = node->container;
	uint32_t slot = node->slots[OF_CONTAINER];

	group_put(group, slot, 0, NULL);
	for (uint32_t part = 0; part < NAME_PARTS; part++)
		group_put_text(group, slot, part, container->names.parts[part]);
	group_put_text(group, slot, CONTAINER_ID,
		       node->id_key == map_text_key(container->id) ? container->id : node->path);
	group_put_text(group, slot, CONTAINER_RUNTIME, runtime_names[container->names.runtime]);
	group_put_text(group, slot, CONTAINER_PATH, node->path);
}

static void put_network(struct cgroups *cgroups, const struct node *node)
{
	const struct group_ref *group = &cgroups->network;
	uint32_t slot = node->slots[OF_CONTAINER];
	struct network network;
	int problem = network_read(&cgroups->containers, node->container, &network);

	if (problem) {
		group_fail(group, slot, problem);
		return;
	}
	/* A new container may have joined a namespace that has a past, as those of a pod do. */
	bool joined = group->table->rows[slot].birth == BORN_FROM_ZERO;
	uint64_t values[NETWORK_STORED] = { joined ? MISSING : network.bytes[0],
					    joined ? MISSING : network.bytes[1],
					    [NETWORK_NAMESPACE] = node->container->namespace,
					    [NETWORK_MEMBER] = node->container->pid };

	group_put(group, slot, sample_time(cgroups->sample), values);
	group_put_text(group, slot, NETWORK_MODE, network.is_hosts ? "host" : "own");
	if (network.rewired)
		group_restart(group, slot);
}

static bool is_watched(const struct cgroups *cgroups, const struct node *node)
{
	for (int side = 0; side < SIDES; side++) {
		const struct table *table = cgroups->sides[side].id.table;
		bool shown = row_is_shown(cgroups->sample, table, node->slots[side]);

		if (fresh_watched(cgroups->sample, table, shown) >> cgroups->sides[side].id.index &
		    1)
			return true;
	}
	return false;
}

static void update_rows(struct cgroups *cgroups, struct node *node, struct buf *text)
{
	const struct side *sides = cgroups->sides;

	if (node->slots[OF_CGROUP] == NONE)
		add_cgroup(cgroups, node);
	node->payload = NULL;
	if (node->parent && node->parent->container && text_ends_with(node->path, "/container"))
		node->parent->payload = node;
	if (node->container && containers_confirm(&cgroups->containers, node->container) &&
	    node->slots[OF_CONTAINER] == NONE)
		add_container(cgroups, node);
	if (node->container && node->slots[OF_CONTAINER] != NONE)
		node->container->watched |= is_watched(cgroups, node);
	if (group_wanted(&sides[OF_CGROUP].id, cgroups->sample))
		put_cgroup(&sides[OF_CGROUP].id, node, text);
	if (node->container && node->slots[OF_CONTAINER] != NONE &&
	    group_wanted(&sides[OF_CONTAINER].id, cgroups->sample))
		put_container(&sides[OF_CONTAINER].id, node);
}

void rows_sample(struct cgroups *cgroups)
{
	struct store *store = cgroups->sample->store;
	struct walk *walk = &cgroups->walk;
	struct buf text = { 0 };
	bool continues = store->interval && cgroups->walked_in + 1 == store->frame;
	bool lax = cgroups->sample->demand->freshness == FRESH_SHOWN && !fresh_common_turn(store);

	walk_update(walk, &cgroups->mounts, cgroups->sample->root,
		    !continues ? WALK_AFRESH
		    : lax      ? WALK_LAX
			       : WALK_ON);
	cgroups->walked_in = store->frame;
	for (size_t i = 0; i < walk->nodes.count; i++)
		if (walk->nodes.at[i]->fate > NODE_ALTERED)
			drop_rows(cgroups, walk->nodes.at[i]);
	walk_forget_gone(walk);
	for (size_t i = 0; i < walk->nodes.count; i++)
		update_rows(cgroups, walk->nodes.at[i], &text);
	buf_free(&text);
	/* Only now are all containers known, which a search for one's process also serves. */
	for (size_t i = 0; i < walk->nodes.count; i++)
		if (walk->nodes.at[i]->slots[OF_CONTAINER] != NONE &&
		    group_wanted(&cgroups->network, cgroups->sample))
			put_network(cgroups, walk->nodes.at[i]);

	bool hurried = cgroups->samples <= OPENING_SAMPLES && cgroups->sample->root->real_proc &&
		       (store->provisional || walk->nodes.count > CROWD);

	store->provisional |= hurried;
	refresh_figures(cgroups, hurried);
}

void rows_release(struct cgroups *cgroups)
{
	for (size_t i = 0; i < cgroups->walk.nodes.count; i++) {
		files_close(&cgroups->figures.files, cgroups->walk.nodes.at[i], true);
		io_limits_forget(cgroups->walk.nodes.at[i]);
	}
	for (int side = 0; side < SIDES; side++)
		map_free(&cgroups->sides[side].shown);
	map_free(&cgroups->ids);
}
