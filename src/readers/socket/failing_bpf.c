/* Failed attempts, as bpf/connects.bpf.c counts them. */
#include "readers/socket/failing.h"

#if !HAVE_BPF
struct connect_probe *connect_probe_open(const struct sample *sample)
{
	(void)sample;
	return NULL;
}

void connect_probe_close(struct connect_probe *probe)
{
	(void)probe;
}

void connect_probe_fetch(struct connect_probe *probe)
{
	(void)probe;
}

void connect_probe_take(const struct connect_probe *probe, const struct scene *scene)
{
	(void)probe;
	(void)scene;
}
#else
#include <netinet/in.h>
#include <string.h>

#include "readers/socket/hooks.h"

extern const struct ebpf_image connects_bpf_image;

struct connect_probe {
	struct ebpf *ebpf;
	struct map_copy failures;
};

struct connect_probe *connect_probe_open(const struct sample *sample)
{
	uint32_t pid_namespace = ebpf_pid_namespace();
	struct hooks hooks = {
		.image = &connects_bpf_image,
		.settings = &pid_namespace,
		.settings_size = sizeof(pid_namespace),
		.common = WORDS("state_changed"),
		.at_tracepoints = WORDS("received"),
		.at_functions = WORDS("received_ipv4", "received_ipv6"),
	};
	struct ebpf *ebpf = hooks_attach(&hooks, sample);

	if (!ebpf)
		return NULL;
	struct connect_probe *probe = mem_zero(1, sizeof(*probe));

	probe->ebpf = ebpf;
	probe->failures = (struct map_copy){ .key_size = sizeof(struct connects_key),
					     .value_size = sizeof(struct connects_entry) };
	return probe;
}

void connect_probe_close(struct connect_probe *probe)
{
	if (!probe)
		return;
	ebpf_close(probe->ebpf);
	map_copy_free(&probe->failures);
	free(probe);
}

void connect_probe_fetch(struct connect_probe *probe)
{
	hooks_copy_map(probe->ebpf, "failures", true, &probe->failures);
}

static void take_entry(const struct connects_key *key, const struct connects_entry *entry,
		       const struct scene *scene)
{
	enum socket_protocol protocol = key->protocol == IPPROTO_TCP ? SOCKET_TCP : SOCKET_UDP;
	struct socket_end remote = { .port = key->port };
	double all = 0;

	memcpy(remote.address, key->address, sizeof(remote.address));
	struct target *target =
		targets_find(scene->targets, key->netns, protocol, &remote, scene->since);

	for (int outcome = 0; outcome < CONNECT_OUTCOMES; outcome++) {
		target->failures[outcome] += entry->failures[outcome];
		all += entry->failures[outcome];
	}
	target_blame(target, all, entry->pid, key->comm);
}

void connect_probe_take(const struct connect_probe *probe, const struct scene *scene)
{
	const struct connects_key *keys = probe->failures.keys;
	const struct connects_entry *entries = probe->failures.values;

	for (size_t i = 0; i < probe->failures.count; i++)
		if (keys[i].netns == scene->namespace->id)
			take_entry(&keys[i], &entries[i], scene);
}
#endif
