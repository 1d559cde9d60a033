#include "readers/cgroup/naming.h"

#include <string.h>

#include "readers/cgroup/engine_files.h"

enum { NAME_LIMIT = 256 };

#define BUNDLES "run/containerd/io.containerd.runtime.v2.task"

/* Where a capture keeps the names, and its keys for them. */
#define CAPTURED(id) LONG_PATH_OF("containers/%s.json", id)
static const char *const captured_keys[NAME_PARTS] = { "name", "pod", "namespace" };

static const char *const kubelet_keys[NAME_PARTS] = {
	"io.kubernetes.container.name",
	"io.kubernetes.pod.name",
	"io.kubernetes.pod.namespace",
};
static const char *const cri_keys[NAME_PARTS] = {
	"io.kubernetes.cri.container-name",
	"io.kubernetes.cri.sandbox-name",
	"io.kubernetes.cri.sandbox-namespace",
};

struct document {
	json_t *json;
	uint64_t stamp;
};

struct lookup {
	struct naming *naming;
	const struct root *root;
	const char *path, *id;
	struct places places;
	struct names found;
};

/* A part that has been found already stays. */
static void take(struct lookup *lookup, int part, const char *text, size_t len)
{
	size_t kept = MIN(len, NAME_LIMIT);

	if (!text || !*text || !len || lookup->found.parts[part])
		return;
	/* Not in the middle of a character. */
	while (kept < len && (text[kept] & 0xc0) == 0x80)
		kept--;
	lookup->found.parts[part] = mem_copy(text, kept);
}

static void take_string(struct lookup *lookup, int part, const json_t *string)
{
	take(lookup, part, json_string_value(string), json_string_length(string));
}

static void take_all(struct lookup *lookup, const json_t *object, const char *const *keys)
{
	for (int part = 0; part < NAME_PARTS; part++)
		take_string(lookup, part, json_object_get(object, keys[part]));
}

static bool is_named(const struct lookup *lookup)
{
	return lookup->found.parts[NAME_OWN] != NULL;
}

/* Call it after taking from a file, which is the origin if it was the first to give a name. */
static void note_origin(struct lookup *lookup, const char *path, uint64_t stamp)
{
	if (!is_named(lookup) || lookup->found.origin)
		return;
	lookup->found.origin = mem_string(path);
	lookup->found.stamp = stamp;
}

static void from_capture(struct lookup *lookup)
{
	json_t *saved = engine_read_json(lookup->root, CAPTURED(lookup->id));
	const char *runtime = json_string_value(json_object_get(saved, "runtime"));

	take_all(lookup, saved, captured_keys);
	for (int i = 0; runtime && i < RUNTIME_COUNT; i++)
		if (!strcmp(runtime, runtime_names[i]))
			lookup->found.runtime = (enum runtime)i;
	json_decref(saved);
}

static void from_docker(struct lookup *lookup, const char *place)
{
	const char *path = LONG_PATH_OF("%s/containers/%s/config.v2.json", place, lookup->id);
	uint64_t stamp = engine_stamp(lookup->root, path);
	json_t *config = stamp ? engine_read_json(lookup->root, path) : NULL;
	const char *name = json_string_value(json_object_get(config, "Name"));

	name = name && *name == '/' ? name + 1 : name;
	take(lookup, NAME_OWN, name, name ? strlen(name) : 0);
	take_all(lookup, json_object_get(json_object_get(config, "Config"), "Labels"),
		 kubelet_keys);
	note_origin(lookup, path, stamp);
	json_decref(config);
}

/* An OCI bundle's annotations. The container that only holds a pod's namespaces goes by POD. */
static void from_bundle(struct lookup *lookup, const char *path)
{
	uint64_t stamp = engine_stamp(lookup->root, path);
	json_t *config = stamp ? engine_read_json(lookup->root, path) : NULL;
	const json_t *annotations = json_object_get(config, "annotations");

	take_all(lookup, annotations, kubelet_keys);
	take_all(lookup, annotations, cri_keys);
	take_string(lookup, NAME_OWN, json_object_get(annotations, "nerdctl/name"));
	if (lookup->found.parts[NAME_POD])
		take(lookup, NAME_OWN, "POD", 3);
	if (config && !runtime_is_hash(lookup->id))
		take(lookup, NAME_OWN, lookup->id, strlen(lookup->id));
	note_origin(lookup, path, stamp);
	json_decref(config);
}

static void from_containerd(struct lookup *lookup, const char *place)
{
	from_bundle(lookup, LONG_PATH_OF("%s/%s/config.json", place, lookup->id));
}

static void from_crio(struct lookup *lookup, const char *place)
{
	from_bundle(lookup, LONG_PATH_OF("%s/%s/userdata/config.json", place, lookup->id));
}

/* A document that many containers share, which `read` makes if this is the first to ask. */
static struct document shared(struct lookup *lookup, const char *path,
			      json_t *(*read)(const struct root *root, const char *path))
{
	struct naming *naming = lookup->naming;
	uint64_t key =
		map_text_key(path) + map_text_key(lookup->root->path ? lookup->root->path : "");

	if (map_get(&naming->position_of, key) == NONE) {
		uint64_t stamp = engine_stamp(lookup->root, path);

		map_put(&naming->position_of, key, (uint32_t)naming->documents.count);
		ARRAY_PUSH(naming->documents, (struct document){ read(lookup->root, path), stamp });
	}
	return naming->documents.at[map_get(&naming->position_of, key)];
}

static void from_podman(struct lookup *lookup, const char *place)
{
	static const char *const lists[] = { "containers.json", "volatile-containers.json" };

	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		const char *path = LONG_PATH_OF("%s/%s", place, lists[i]);
		struct document list = shared(lookup, path, engine_read_json);

		for (size_t at = 0; at < json_array_size(list.json); at++) {
			const json_t *entry = json_array_get(list.json, at);
			const char *id = json_string_value(json_object_get(entry, "id"));

			if (id && !strcmp(id, lookup->id))
				take_string(lookup, NAME_OWN,
					    json_array_get(json_object_get(entry, "names"), 0));
		}
		note_origin(lookup, path, list.stamp);
	}
}

/* The kubelet names each log POD_NAMESPACE_CONTAINER-ID.log. */
static void note_log(void *logs, const char *name)
{
	size_t len = strlen(name), tail = 1 + RUNTIME_ID_SIZE + strlen(".log");

	if (len > tail && name[len - tail] == '-' && !strcmp(name + len - 4, ".log"))
		json_object_set_new(logs, PATH_OF("%.*s", RUNTIME_ID_SIZE, name + len - tail + 1),
				    json_stringn(name, len - tail));
}

static json_t *list_logs(const struct root *root, const char *path)
{
	json_t *logs = json_object();

	root_list(root, path, note_log, logs);
	return logs;
}

static void from_logs(struct lookup *lookup)
{
	const json_t *logs = shared(lookup, "var/log/containers", list_logs).json;
	const char *pod = json_string_value(json_object_get(logs, lookup->id));
	const char *space = pod ? strchr(pod, '_') : NULL,
		   *own = space ? strchr(space + 1, '_') : NULL;

	if (!own)
		return;
	take(lookup, NAME_POD, pod, (size_t)(space - pod));
	take(lookup, NAME_NAMESPACE, space + 1, (size_t)(own - space - 1));
	take(lookup, NAME_OWN, own + 1, strlen(own + 1));
}

static void ask_engine(struct lookup *lookup, enum runtime engine)
{
	static void (*const readers[])(struct lookup *, const char *) = {
		[RUNTIME_DOCKER] = from_docker,
		[RUNTIME_PODMAN] = from_podman,
		[RUNTIME_CONTAINERD] = from_containerd,
		[RUNTIME_CRIO] = from_crio,
	};

	if (engine == RUNTIME_DOCKER)
		places_of_docker(&lookup->places, lookup->root, lookup->path);
	else if (engine == RUNTIME_CONTAINERD)
		places_of_containerd(&lookup->places, lookup->root, lookup->path);
	else
		places_of_storage(&lookup->places, lookup->root, lookup->path);
	for (size_t i = 0; i < lookup->places.list.count && !is_named(lookup); i++)
		readers[engine](lookup, lookup->places.list.at[i]);
	if (is_named(lookup))
		lookup->found.runtime = engine;
	places_free(&lookup->places);
}

bool naming_find(struct naming *naming, const struct root *root, const char *path, const char *id,
		 struct names *names)
{
	/* CRI-O shares Podman's store, where its containers have long names of its own making. */
	static const enum runtime engines[] = { RUNTIME_DOCKER, RUNTIME_CONTAINERD, RUNTIME_CRIO,
						RUNTIME_PODMAN };
	struct lookup lookup = { naming, root, path, id, .found.runtime = names->runtime };
	bool any = names->runtime == RUNTIME_UNKNOWN || names->runtime == RUNTIME_KUBERNETES;

	if (root->path && !root->real_proc)
		from_capture(&lookup);
	for (size_t i = 0; i < COUNT_OF(engines) && !is_named(&lookup); i++)
		if (any || names->runtime == engines[i])
			ask_engine(&lookup, engines[i]);
	if (!is_named(&lookup) && strstr(path, "kubepods"))
		from_logs(&lookup);
	if (!is_named(&lookup)) {
		names_free(&lookup.found);
		return false;
	}
	names_free(names);
	*names = lookup.found;
	return true;
}

bool naming_is_unchanged(const struct root *root, const struct names *names)
{
	return names->origin && engine_stamp(root, names->origin) == names->stamp;
}

/* An ordinary cgroup elsewhere may go by the same name. */
static bool was_captured_at(const struct root *root, const char *path, const char *id)
{
	json_t *saved = engine_read_json(root, CAPTURED(id));
	const char *at = json_string_value(json_object_get(saved, "path"));
	bool was = saved && (!at || !strcmp(at, path));

	json_decref(saved);
	return was;
}

bool naming_has_plain_tasks(const struct root *root)
{
	return !root->real_proc || root_exists(root, BUNDLES);
}

bool naming_is_plain_task(const struct root *root, const char *path)
{
	const char *name = strrchr(path, '/');

	if (name == path || strchr(path + 1, '/') != name || strstr(path, ".slice/") ||
	    !strncmp(path, "/moby/", 6))
		return false;
	return root_exists(root, LONG_PATH_OF(BUNDLES "%s", path)) ||
	       (!root->real_proc && was_captured_at(root, path, name + 1));
}

void naming_forget(struct naming *naming)
{
	for (size_t i = 0; i < naming->documents.count; i++)
		json_decref(naming->documents.at[i].json);
	free(naming->documents.at);
	map_free(&naming->position_of);
	memset(naming, 0, sizeof(*naming));
}

void naming_capture(const struct names *names, const char *path, const char *id,
		    struct capture *capture)
{
	json_t *saved = json_pack("{ss}", "runtime", runtime_names[names->runtime]);

	json_object_set_new(saved, "path", json_string(path));
	for (int part = 0; part < NAME_PARTS; part++)
		if (names->parts[part])
			json_object_set_new(saved, captured_keys[part],
					    json_string(names->parts[part]));
	char *text = json_dumps(saved, 0);

	if (text)
		capture_write(capture, CAPTURED(id), text, strlen(text));
	free(text);
	json_decref(saved);
}

void names_free(struct names *names)
{
	for (int part = 0; part < NAME_PARTS; part++) {
		free(names->parts[part]);
		names->parts[part] = NULL;
	}
	free(names->origin);
	names->origin = NULL;
}
