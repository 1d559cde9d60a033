#include "os/ethtool.h"

#include <errno.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/scan.h"

/* Far above any driver's list. */
enum { STATISTIC_LIMIT = 1 << 20 };

static int ask(const struct ethtool *ethtool, const char *name, void *command)
{
	return netif_request(ethtool->socket, name, SIOCETHTOOL, command);
}

void ethtool_free(struct ethtool *ethtool)
{
	if (ethtool->area)
		munmap(ethtool->area, ethtool->size + (size_t)getpagesize());
	ethtool->area = NULL;
	ethtool->size = 0;
}

/*
 * Older kernels write the whole of a list, whatever length was asked for, and `ethtool -L`
 * can lengthen it at any moment. The area therefore ends in a page that cannot be written, which
 * turns an overrun into EFAULT.
 */
static void *reserve(struct ethtool *ethtool, size_t need)
{
	size_t page = (size_t)getpagesize(), size = (need + page - 1) / page * page;

	if (size <= ethtool->size)
		return ethtool->area;
	ethtool_free(ethtool);
	void *area = mmap(NULL, size + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (area == MAP_FAILED)
		return NULL;
	ethtool->area = area;
	ethtool->size = size;
	if (mprotect(area, size, PROT_READ | PROT_WRITE))
		ethtool_free(ethtool);
	return ethtool->area;
}

/* Later kernels answer a request of the wrong length with a length of 0. */
static int check_length(int problem, size_t asked, size_t given)
{
	return problem == EFAULT || (!problem && given != asked) ? EAGAIN : problem;
}

int ethtool_about(const struct ethtool *ethtool, const char *name, struct ethtool_about *about)
{
	struct ethtool_drvinfo info = { .cmd = ETHTOOL_GDRVINFO };
	int problem = ask(ethtool, name, &info);

	snprintf(about->driver, sizeof(about->driver), "%.32s", info.driver);
	snprintf(about->version, sizeof(about->version), "%.32s", info.version);
	snprintf(about->firmware, sizeof(about->firmware), "%.32s", info.fw_version);
	snprintf(about->bus, sizeof(about->bus), "%.32s", info.bus_info);
	return problem;
}

int ethtool_channels(const struct ethtool *ethtool, const char *name, uint32_t counts[NETIF_DIRS])
{
	struct ethtool_channels channels = { .cmd = ETHTOOL_GCHANNELS };
	int problem = ask(ethtool, name, &channels);

	counts[NETIF_RX] = channels.rx_count + channels.combined_count;
	counts[NETIF_TX] = channels.tx_count + channels.combined_count;
	return problem;
}

static int count_statistics(struct ethtool *ethtool, const char *name, uint32_t *count)
{
	struct ethtool_sset_info *info = reserve(ethtool, sizeof(*info) + sizeof(*info->data));

	if (!info)
		return ENOMEM;
	*info = (struct ethtool_sset_info){ .cmd = ETHTOOL_GSSET_INFO,
					    .sset_mask = 1U << ETH_SS_STATS };
	int problem = ask(ethtool, name, info);

	*count = !problem && info->sset_mask ? info->data[0] : 0;
	/* Asking for an empty list makes some kernels log a warning. */
	if (!problem && !*count)
		return EOPNOTSUPP;
	return *count > STATISTIC_LIMIT ? EFBIG : problem;
}

int ethtool_names(struct ethtool *ethtool, const char *name, struct buf *names)
{
	uint32_t count;
	int problem = count_statistics(ethtool, name, &count);

	buf_truncate(names, 0);
	if (problem)
		return problem;
	struct ethtool_gstrings *list =
		reserve(ethtool, sizeof(*list) + (size_t)count * ETH_GSTRING_LEN);

	if (!list)
		return ENOMEM;
	*list = (struct ethtool_gstrings){ .cmd = ETHTOOL_GSTRINGS,
					   .string_set = ETH_SS_STATS,
					   .len = count };
	problem = ask(ethtool, name, list);
	problem = check_length(problem, count, list->len);
	for (size_t i = 0; !problem && i < count; i++) {
		/* A name that fills its place has no NUL. */
		char one[ETH_GSTRING_LEN + 1] = "";
		const char *trimmed =
			scan_trim(memcpy(one, list->data + i * ETH_GSTRING_LEN, ETH_GSTRING_LEN));

		buf_add(names, trimmed, strlen(trimmed) + 1);
	}
	return problem;
}

int ethtool_values(struct ethtool *ethtool, const char *name, size_t count, const uint64_t **values)
{
	struct ethtool_stats *list = reserve(ethtool, sizeof(*list) + count * sizeof(*list->data));

	if (!list)
		return ENOMEM;
	*list = (struct ethtool_stats){ .cmd = ETHTOOL_GSTATS, .n_stats = (uint32_t)count };
	int problem = ask(ethtool, name, list);

	*values = (const uint64_t *)list->data;
	return check_length(problem, count, list->n_stats);
}
