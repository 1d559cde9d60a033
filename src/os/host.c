#include "os/host.h"

#include <stdio.h>
#include <string.h>

#include "base/scan.h"
#include "os/clock.h"

#define NAME_PATH "proc/sys/kernel/hostname"
#define BOOT_ID_PATH "proc/sys/kernel/random/boot_id"
#define KERNEL_PATH "proc/sys/kernel/osrelease"

/* Half of the range each, so that boot time and uptime can be added. */
#define TIME_LIMIT (INT64_MAX / 2)

static void read_name(const struct root *root, const char *path, char *name, size_t size)
{
	struct buf text = { 0 };

	if (!*name && !root_read(root, path, &text)) {
		text.data[strcspn(text.data, "\n")] = '\0';
		snprintf(name, size, "%s", scan_trim(text.data));
	}
	buf_free(&text);
}

void host_identify(const struct root *root, struct host *host)
{
	memset(host, 0, sizeof(*host));
	/* A host's procfs, mounted into a container, answers with the container's name. */
	if (!root->path || !root->real_proc)
		read_name(root, NAME_PATH, host->name, sizeof(host->name));
	read_name(root, "etc/hostname", host->name, sizeof(host->name));
	read_name(root, BOOT_ID_PATH, host->boot_id, sizeof(host->boot_id));
	read_name(root, KERNEL_PATH, host->kernel, sizeof(host->kernel));
}

/* The seconds that follow `label` in a file, as nanoseconds. */
static int64_t read_seconds(const struct root *root, const char *path, const char *label)
{
	struct buf text = { 0 };
	char *at = root_read(root, path, &text) ? NULL : strstr(text.data, label);
	uint64_t time;

	if (at)
		at += strlen(label);
	bool ok = at && scan_fixed(&at, 9, &time) && time < TIME_LIMIT;

	buf_free(&text);
	return ok ? (int64_t)time : TIME_UNKNOWN;
}

struct moment host_now(const struct root *root)
{
	if (root->real_proc)
		return (struct moment){ clock_boot(), clock_wall() };
	int64_t uptime = read_seconds(root, "proc/uptime", "");
	int64_t booted = read_seconds(root, "proc/stat", "btime ");
	bool dated = uptime != TIME_UNKNOWN && booted != TIME_UNKNOWN;

	return (struct moment){ uptime, dated ? booted + uptime : TIME_UNKNOWN };
}

void host_capture(struct capture *capture)
{
	struct host host;

	host_identify(capture->from, &host);
	if (*host.name) {
		const char *line = PATH_OF("%s\n", host.name);

		capture_write(capture, NAME_PATH, line, strlen(line));
	}
	capture_file(capture, BOOT_ID_PATH);
	capture_file(capture, KERNEL_PATH);
	capture_file(capture, "proc/uptime");
	capture_file(capture, "proc/stat");
}
