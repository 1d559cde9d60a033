#include "readers/cgroup/netns.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/scan.h"
#include "model/blob.h"
#include "model/freshness.h"
#include "os/netif.h"

#define BONDS "net/bonding"
#define MULTICAST_GROUPS "net/dev_mcast"
/* 224.0.0.106, which a bridge joins since Linux 5.1, unless its snooping is switched off. */
#define ALL_SNOOPERS "01005e00006a"

static bool has_carried(const struct netns_link *link)
{
	return link->bytes[0] || link->bytes[1];
}

/* Adds those of a net/dev, with the kinds that their names suggest. False if it is damaged. */
static bool parse_links(const struct buf *text, struct netns_links *links)
{
	bool has_any = false;

	if (!text->len || text->data[text->len - 1] != '\n')
		return false;
	for (char *cursor = text->data, *line; (line = scan_line(&cursor));) {
		if (!strchr(line, ':'))
			continue;
		struct netns_link link = { 0 };
		const char *name = netif_scan_bytes(line, link.bytes);

		if (!name)
			return false;
		has_any = true;
		snprintf(link.name, sizeof(link.name), "%s", name);
		link.kind = netkind_alone(NULL, link.name);
		if (link.kind == NET_LOOPBACK || strchr(link.name, '/'))
			continue;
		links->signature =
			links->signature * 31 + map_text_key(link.name) + has_carried(&link);
		ARRAY_PUSH(links->all, link);
	}
	return has_any;
}

/* Whether more than one could be counted. */
static bool needs_sysfs(const struct netns_links *links)
{
	size_t candidates = 0;

	for (size_t i = 0; i < links->all.count; i++)
		candidates +=
			links->all.at[i].kind == NET_VIRTUAL || has_carried(&links->all.at[i]);
	return candidates > 1;
}

/* With a path, a root keeps links from leading out of it. */
static struct root root_at(int fd, bool confined)
{
	return (struct root){ .path = confined ? (char *)"" : NULL, .fd = fd, .proc_fd = -1 };
}

static struct root open_process(const struct root *root, uint64_t pid)
{
	return root_at(root_open_file(root, PATH_OF("proc/%ju", (uintmax_t)pid), O_PATH),
		       !root->real_proc);
}

/* Opens a process's root, if its sysfs has all these links and so is not another namespace's. */
static bool open_sysfs(const struct root *process, const struct netns_links *links,
		       struct root *sysfs)
{
	*sysfs = root_at(root_open_file(process, "root", O_PATH), true);
	if (sysfs->fd < 0)
		return false;
	for (size_t i = 0; i < links->all.count; i++)
		if (!netif_sysfs_index(sysfs, links->all.at[i].name)) {
			close(sysfs->fd);
			return false;
		}
	return true;
}

static void mark_stacked(void *context, const char *name)
{
	struct netns_links *links = context;

	for (size_t i = 0; i < links->all.count; i++)
		if (!strcmp(links->all.at[i].name, name))
			links->all.at[i].kind = NET_STACKED;
}

/* "3    lan             1     0     01005e00006a" */
static void mark_bridges(struct netns_links *links, char *memberships)
{
	for (char *line; (line = scan_line(&memberships));) {
		const char *words[5];

		for (size_t i = 0; i < COUNT_OF(words); i++)
			words[i] = scan_word(&line);
		if (words[4] && !strcmp(words[4], ALL_SNOOPERS))
			mark_stacked(links, words[1]);
	}
}

/* What any user can tell of a namespace, without its sysfs. */
static void examine_in_proc(const struct root *process, struct netns_links *links)
{
	struct buf text = { 0 };

	root_list(process, BONDS, mark_stacked, links);
	if (!root_read(process, MULTICAST_GROUPS, &text))
		mark_bridges(links, text.data);
	buf_free(&text);
}

struct examination {
	struct root process; /* the work closes it */
	bool is_open;
	struct netns_links links;
};

static void close_process(struct examination *job)
{
	if (job->is_open)
		close(job->process.fd);
	job->is_open = false;
}

static void examine(void *data)
{
	struct examination *job = data;
	struct root sysfs;

	if (job->is_open && open_sysfs(&job->process, &job->links, &sysfs)) {
		for (size_t i = 0; i < job->links.all.count; i++) {
			struct netns_link *link = &job->links.all.at[i];

			link->kind = netkind_in_place(&sysfs, link->name,
						      netkind_alone(&sysfs, link->name));
		}
		close(sysfs.fd);
	} else if (job->is_open) {
		examine_in_proc(&job->process, &job->links);
	}
	close_process(job);
}

static void release(void *data)
{
	struct examination *job = data;

	close_process(job);
	free(job->links.all.at);
}

static const struct slow_kind examination_kind = { "container interfaces",
						   sizeof(struct examination), examine, release };

static void copy_links(struct netns_links *to, const struct netns_links *from)
{
	to->signature = from->signature;
	to->all.count = 0;
	for (size_t i = 0; i < from->all.count; i++)
		ARRAY_PUSH(to->all, from->all.at[i]);
}

/* Leaves `examined` empty if there is no answer in time. */
static void ask_sysfs(struct netns *netns, const struct sample *sample, uint64_t pid,
		      const struct netns_links *links)
{
	if (!netns->read)
		netns->read =
			slow_new(sample_slow_pool(sample), &examination_kind, (pid_t)pid, NULL);
	struct examination *job = slow_prepare(netns->read);

	if (job) {
		close_process(job);
		job->process = open_process(sample->root, pid);
		job->is_open = job->process.fd >= 0;
		copy_links(&job->links, links);
		slow_start(netns->read);
		slow_wait(sample_slow_pool(sample));
	}
	netns->examined.all.count = 0;
	if (slow_take(netns->read) == SLOW_DONE) {
		job = slow_data(netns->read);
		copy_links(&netns->examined, &job->links);
	}
	if (slow_is_settled(netns->read)) {
		slow_free(netns->read);
		netns->read = NULL;
	}
}

static bool is_examined(const struct netns *netns, const struct netns_links *links)
{
	return netns->examined.signature == links->signature &&
	       netns->examined.all.count == links->all.count;
}

static int find_kinds(struct netns *netns, const struct sample *sample, uint64_t pid,
		      struct netns_links *links)
{
	if (!is_examined(netns, links) || fresh_turn(sample->store, (uint32_t)pid))
		ask_sysfs(netns, sample, pid, links);
	if (!is_examined(netns, links))
		return ETIMEDOUT;
	for (size_t i = 0; i < links->all.count; i++)
		links->all.at[i].kind = netns->examined.all.at[i].kind;
	return 0;
}

/* A pod may have a virtual function beside its veth, and both lead out. */
static enum net_kind layer_of(const struct netns_link *link)
{
	return MAX(netkind_rank(link->kind, has_carried(link)), NET_VIRTUAL);
}

static void add_outermost(const struct netns_links *links, struct netns_total *total)
{
	enum net_kind outermost = NET_STACKED;

	for (size_t i = 0; i < links->all.count; i++)
		outermost = MIN(outermost, layer_of(&links->all.at[i]));
	for (size_t i = 0; i < links->all.count; i++) {
		const struct netns_link *link = &links->all.at[i];

		if (layer_of(link) != outermost)
			continue;
		total->bytes[0] += link->bytes[0];
		total->bytes[1] += link->bytes[1];
		total->wiring += map_text_key(link->name);
	}
}

int netns_count(struct netns *netns, const struct sample *sample, uint64_t pid, uint64_t number,
		struct netns_total *total)
{
	struct netns_links links = { .signature = number };
	struct buf text = { 0 };
	int problem = root_read(sample->root, NETNS_COUNTERS(pid), &text);

	if (!problem && !parse_links(&text, &links))
		problem = EINVAL;
	if (!problem && needs_sysfs(&links))
		problem = find_kinds(netns, sample, pid, &links);
	*total = (struct netns_total){ .wiring = number };
	add_outermost(&links, total);
	free(links.all.at);
	buf_free(&text);
	return problem;
}

void netns_free(struct netns *netns)
{
	slow_free(netns->read);
	free(netns->examined.all.at);
}

static void capture_without_sysfs(struct capture *capture, const struct root *process, uint64_t pid,
				  const struct netns_links *links)
{
	capture_file(capture, PATH_OF("proc/%ju/" MULTICAST_GROUPS, (uintmax_t)pid));
	for (size_t i = 0; i < links->all.count; i++) {
		const char *bond = PATH_OF(BONDS "/%s", links->all.at[i].name);

		if (root_exists(process, bond))
			capture_write(capture, PATH_OF("proc/%ju/%s", (uintmax_t)pid, bond), "", 0);
	}
}

/* The way to a sysfs leads through a link that waits for exec, and the container's own root. */
struct opening {
	struct root process, sysfs;
	bool has_sysfs;
	struct netns_links links;
};

static void open_for_capture(void *data)
{
	struct opening *job = data;

	job->has_sysfs = open_sysfs(&job->process, &job->links, &job->sysfs);
}

static void close_opened(void *data)
{
	struct opening *job = data;

	if (job->has_sysfs)
		close(job->sysfs.fd);
	close(job->process.fd);
	free(job->links.all.at);
}

static void capture_kinds(struct capture *capture, uint64_t pid, const struct netns_links *links)
{
	static const struct slow_kind kind = { NULL, sizeof(struct opening), open_for_capture,
					       close_opened };
	struct root process = open_process(capture->from, pid);

	if (process.fd < 0)
		return;
	struct slow_read *read = slow_new(capture->pool, &kind, (pid_t)pid, NULL);
	struct opening *job = slow_prepare(read);

	job->process = process;
	copy_links(&job->links, links);
	slow_start(read);
	slow_wait(capture->pool);
	if (slow_take(read) == SLOW_DONE && job->has_sysfs) {
		for (size_t i = 0; i < links->all.count; i++)
			netkind_capture(capture, &job->sysfs, links->all.at[i].name,
					PATH_OF("proc/%ju/root/", (uintmax_t)pid));
	} else {
		capture_without_sysfs(capture, &process, pid, links);
	}
	slow_free(read);
}

void netns_capture(struct capture *capture, uint64_t pid)
{
	struct netns_links links = { 0 };

	if (capture_file(capture, NETNS_COUNTERS(pid)) && parse_links(&capture->text, &links) &&
	    needs_sysfs(&links))
		capture_kinds(capture, pid, &links);
	free(links.all.at);
}
