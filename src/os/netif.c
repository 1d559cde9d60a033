#include "os/netif.h"

#include <errno.h>
#include <linux/rtnetlink.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/scan.h"
#include "os/clock.h"
#include "os/descriptor.h"

const char *const netif_dir_names[NETIF_DIRS] = { "rx", "tx" };

const char *netif_scan_line(char *line, uint64_t columns[NETIF_COLUMNS])
{
	char *numbers = strrchr(line, ':');

	memset(columns, 0xff, NETIF_COLUMNS * sizeof(*columns));
	if (!numbers)
		return NULL;
	*numbers++ = '\0';
	/* Only the start of the next column shows that the bytes sent are not cut short. */
	if (scan_uints(&numbers, columns, NETIF_COLUMNS) <= NETIF_TX_BYTES + 1)
		return NULL;
	return scan_trim(line);
}

const char *netif_scan_bytes(char *line, uint64_t bytes[NETIF_DIRS])
{
	uint64_t columns[NETIF_COLUMNS];
	const char *name = netif_scan_line(line, columns);

	bytes[NETIF_RX] = columns[NETIF_RX_BYTES];
	bytes[NETIF_TX] = columns[NETIF_TX_BYTES];
	return name;
}

int netif_open(void)
{
	return descriptor_opened(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
}

static int ask(int socket, const char *name, unsigned long request, struct ifreq *argument)
{
	size_t len = strlen(name);

	if (len >= sizeof(argument->ifr_name))
		return ENODEV;
	memcpy(argument->ifr_name, name, len + 1);
	return ioctl(socket, request, argument) ? errno : 0;
}

int netif_request(int socket, const char *name, unsigned long request, void *data)
{
	return ask(socket, name, request, &(struct ifreq){ .ifr_data = data });
}

uint64_t netif_index(int socket, const char *name)
{
	struct ifreq answer = { 0 };

	return ask(socket, name, SIOCGIFINDEX, &answer) ? 0 : (uint64_t)answer.ifr_ifindex;
}

int netif_open_notices(void)
{
	struct sockaddr_nl groups = { .nl_family = AF_NETLINK,
				      .nl_groups = RTMGRP_LINK | RTMGRP_IPV4_IFADDR |
						   RTMGRP_IPV6_IFADDR };
	int fd = descriptor_opened(
		socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_ROUTE));

	if (fd < 0 || !bind(fd, (struct sockaddr *)&groups, sizeof(groups)))
		return fd;
	close(fd);
	return -1;
}

/* Each notice is a datagram, and the index has the same place in those of links and addresses. */
bool netif_take_notices(int socket, void (*changed)(void *, uint64_t index), void *context)
{
	enum { NOTICE_LIMIT = 1024 };
	struct {
		struct nlmsghdr header;
		struct ifaddrmsg about;
	} start;
	bool complete = true;

	for (int i = 0; i < NOTICE_LIMIT; i++) {
		if (recv(socket, &start, sizeof(start), 0) == (ssize_t)sizeof(start))
			changed(context, start.about.ifa_index);
		else if (errno == ENOBUFS)
			complete = false;
		else
			return complete && errno == EAGAIN;
	}
	return false;
}

uint64_t netif_sysfs_index(const struct root *root, const char *name)
{
	uint64_t index;

	return root_read_uint(root, NETIF_SYSFS(name, "ifindex"), &index) ? index : 0;
}

/* Many a namespace has an eth0 with the index 2, so an Ethernet address must agree too. */
static bool address_differs(const struct root *root, int socket, const char *name)
{
	struct ifreq answer = { 0 };
	struct buf ours = { 0 }, shown = { 0 };

	if (ask(socket, name, SIOCGIFHWADDR, &answer) ||
	    answer.ifr_hwaddr.sa_family != ARPHRD_ETHER)
		return false;
	for (int i = 0; i < ETH_ALEN; i++)
		buf_printf(&ours, i ? ":%02x" : "%02x", (uint8_t)answer.ifr_hwaddr.sa_data[i]);
	root_read(root, NETIF_SYSFS(name, "address"), &shown);
	bool differs = strcmp(ours.data, scan_trim(shown.data)) != 0;

	buf_free(&ours);
	buf_free(&shown);
	return differs;
}

bool netif_in_sysfs(const struct root *root, int socket, const char *name, uint64_t index)
{
	return root->path ||
	       (netif_sysfs_index(root, name) == index && !address_differs(root, socket, name));
}

static void count_queue(void *counts, const char *name)
{
	for (int dir = 0; dir < NETIF_DIRS; dir++)
		((uint32_t *)counts)[dir] += !strncmp(name, netif_dir_names[dir], 2);
}

void netif_count_queues(const struct root *root, const char *name, uint32_t counts[NETIF_DIRS])
{
	counts[NETIF_RX] = counts[NETIF_TX] = 0;
	root_list(root, NETIF_SYSFS(name, "queues"), count_queue, counts);
}

/* In sysfs, a directory has a link for each directory in it. */
uint64_t netif_queues_mark(const struct root *root, const char *name)
{
	struct stat status;

	if (root->path || fstatat(root->fd, NETIF_SYSFS(name, "queues"), &status, 0))
		return 0;
	return status.st_nlink;
}

static void read_files(void *data)
{
	enum { LONGEST_TEXT = 4096 };
	struct netif_files *files = data;
	struct buf text = { 0 };

	for (size_t i = 0; i < files->all.count; i++) {
		struct netif_file *file = &files->all.at[i];
		int64_t start = clock_boot();

		if (file->fd < 0)
			continue;
		if (!root_read_fd(file->fd, &text, LONGEST_TEXT, true))
			snprintf(file->text, sizeof(file->text), "%s", scan_trim(text.data));
		file->cost = clock_boot() - start;
		close(file->fd);
		file->fd = -1;
	}
	buf_free(&text);
}

void netif_files_clear(struct netif_files *files)
{
	for (size_t i = 0; i < files->all.count; i++)
		if (files->all.at[i].fd >= 0)
			close(files->all.at[i].fd);
	files->all.count = 0;
}

static void release_files(void *data)
{
	struct netif_files *files = data;

	netif_files_clear(files);
	free(files->all.at);
}

const struct slow_kind netif_speeds_kind = { N_("link speeds"), sizeof(struct netif_files),
					     read_files, release_files };
const struct slow_kind netif_ports_kind = { N_("port names"), sizeof(struct netif_files),
					    read_files, release_files };
