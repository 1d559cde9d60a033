/* A container's traffic, which no cgroup counts: that of the namespace its processes are in. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/scan.h"
#include "os/net_namespace.h"
#include "readers/cgroup/containers.h"
#include "readers/cgroup/walk.h"

/* A supervisor comes just before its container; later ones may be sandboxes within it. */
enum { MEMBERS_TRIED = 2 };

static uint64_t host_namespace(struct containers *containers)
{
	const struct root *root = containers->root;

	if (!containers->host_namespace)
		containers->host_namespace = net_namespace_of(root, 1);
	/* With hidepid, PID 1 is out of sight. */
	if (!containers->host_namespace && root->own_pids)
		containers->host_namespace = net_namespace_of(root, (uint64_t)getpid());
	return containers->host_namespace;
}

static void choose(struct containers *containers, struct container *container, uint64_t pid)
{
	container->pid = pid;
	container->namespace = pid ? net_namespace_of(containers->root, pid) : 0;
}

/* A supervisor may share the container's cgroup and stay in the host's namespace. */
static bool is_settled(struct containers *containers, const struct container *container)
{
	return container->namespace && container->namespace != host_namespace(containers);
}

struct search {
	struct containers *containers;
	struct container *container;
	const struct hierarchy *hierarchy;
	struct membership membership;
	bool settled;
	int tried; /* in the current cgroup */
};

/* The innermost container of a process, or NULL. */
static struct container *container_of(struct search *search, uint64_t pid)
{
	struct containers *containers = search->containers;
	struct container *found = NULL;

	if (containers_read_membership(containers, &search->membership, pid))
		return NULL;
	for (size_t i = 0; i < containers->all.count; i++) {
		struct container *container = containers->all.at[i];

		if (membership_is_within(&search->membership, container->path) &&
		    (!found || strlen(container->path) > strlen(found->path)))
			found = container;
	}
	return found;
}

static bool is_member(struct containers *containers, const struct container *container,
		      uint64_t pid)
{
	struct membership membership = { 0 };
	bool is = !containers_read_membership(containers, &membership, pid) &&
		  membership_is_within(&membership, container->path);

	membership_free(&membership);
	return is;
}

/* A cgroup lists the PIDs of our namespace, and a host's procfs has those of its own. */
static bool try_member(void *context, uint64_t pid)
{
	struct search *search = context;
	struct containers *containers = search->containers;

	if (!containers->root->real_proc || is_member(containers, search->container, pid)) {
		if (net_namespace_of(containers->root, pid))
			choose(containers, search->container, pid);
		search->settled = is_settled(containers, search->container);
	}
	return !search->settled && ++search->tried < MEMBERS_TRIED;
}

static bool try_cgroup(void *context, const char *cgroup)
{
	struct search *search = context;
	struct containers *containers = search->containers;
	const struct container *at = containers_at(containers, cgroup);

	if (search->settled ||
	    (at && at != search->container && at->names.runtime != RUNTIME_UNKNOWN))
		return false;
	search->tried = 0;
	members_each(search->hierarchy, cgroup, try_member, search);
	return !search->settled;
}

static void try_process(void *context, const char *name)
{
	struct search *search = context;
	uint64_t pid;
	struct container *container = scan_is_uint(name, &pid) ? container_of(search, pid) : NULL;

	if (container && !is_settled(search->containers, container))
		choose(search->containers, container, pid);
}

void network_find_process(struct containers *containers, struct container *container)
{
	struct search search = { .containers = containers, .container = container };
	const struct mounts *mounts = containers->mounts;
	uint64_t before = container->pid;

	choose(containers, container, 0);
	for (uint32_t i = 0; i < mounts->count && !search.settled; i++) {
		search.hierarchy = &mounts->at[i];
		walk_below(search.hierarchy, container->path, try_cgroup, &search);
	}
	/* One pass over the processes serves every container. */
	if (!container->pid && !containers->root->own_pids && !containers->scanned) {
		containers->scanned = true;
		root_list(containers->root, "proc", try_process, &search);
	}
	if (!container->pid && before && is_member(containers, container, before))
		choose(containers, container, before);
	membership_free(&search.membership);
}

int network_read(struct containers *containers, struct container *container,
		 struct network *network)
{
	const struct root *root = containers->root;
	/* Its process has ended, or has moved; the PID may have an heir outside the container. */
	bool lost = container->pid &&
		    (net_namespace_of(root, container->pid) != container->namespace ||
		     (root->real_proc && !is_member(containers, container, container->pid)));
	/* Where the PIDs are ours, the cgroup's list of them is all that a search has to read. */
	bool may_have_started = !container->pid && container->watched && root->own_pids;

	if (lost)
		container->started_in = containers->sample->store->frame;
	if (lost || may_have_started ||
	    (!is_settled(containers, container) && containers_retry_is_due(containers, container)))
		network_find_process(containers, container);
	uint64_t namespace = container->namespace;

	if (!namespace || !host_namespace(containers))
		return ENOENT;
	*network = (struct network){ { MISSING, MISSING },
				     .is_hosts = namespace == host_namespace(containers) };
	if (network->is_hosts)
		return 0;
	struct netns_total total;
	int problem = netns_count(&container->netns, containers->sample, container->pid, namespace,
				  &total);

	if (problem)
		return problem;
	memcpy(network->bytes, total.bytes, sizeof(total.bytes));
	network->rewired = container->wiring && total.wiring != container->wiring;
	container->wiring = total.wiring;
	return 0;
}

void network_capture(struct containers *containers, struct container *container,
		     struct capture *capture)
{
	network_find_process(containers, container);
	if (!container->pid)
		return;
	net_namespace_capture(capture, 1, net_namespace_of(containers->root, 1));
	net_namespace_capture(capture, container->pid, container->namespace);
	netns_capture(capture, container->pid);
}
