#include "readers/cgroup/blockio.h"

#include <errno.h>
#include <string.h>

#include "base/scan.h"
#include "model/blob.h"
#include "os/block.h"

enum layer {
	LAYER_DISK,
	LAYER_STACKED,
	LAYER_PATH, /* one of the ways to a disk that is listed too */
};

struct sums {
	struct blockio *blockio;
	const struct root *root;
	enum layer layer; /* of the device that is being read */
	uint64_t disks[2], stacked[2], all[2];
};

static enum layer find_layer(const struct root *root, uint64_t major, uint64_t minor)
{
	struct buf text = { 0 };
	uint64_t numbers[2], slaves = 0;
	const char *name = NULL;

	root_read(root, "proc/diskstats", &text);
	for (char *cursor = text.data, *line; !name && (line = scan_line(&cursor));)
		if (scan_uints(&line, numbers, 2) == 2 && numbers[0] == major &&
		    numbers[1] == minor)
			name = scan_word(&line);
	root_count(root,
		   PATH_OF("sys/dev/block/%ju:%ju/slaves", (uintmax_t)major, (uintmax_t)minor),
		   &slaves);
	enum layer layer = slaves || (name && block_is_virtual(root, name)) ? LAYER_STACKED
			   : name && block_is_nvme_path(name)               ? LAYER_PATH
									    : LAYER_DISK;

	buf_free(&text);
	return layer;
}

/* Takes "254:16". */
static bool set_device(struct sums *sums, char *word)
{
	char *minor = word;
	uint64_t numbers[2];

	strsep(&minor, ":");
	if (!minor || !scan_is_uint(word, &numbers[0]) || !scan_is_uint(minor, &numbers[1]))
		return false;
	uint64_t device = numbers[0] << 32 | numbers[1];

	if (map_get(&sums->blockio->layer_of, device) == NONE)
		map_put(&sums->blockio->layer_of, device,
			find_layer(sums->root, numbers[0], numbers[1]));
	sums->layer = (enum layer)map_get(&sums->blockio->layer_of, device);
	return true;
}

static bool add(struct sums *sums, int direction, const char *number)
{
	uint64_t bytes;

	if (!number || !scan_is_uint(number, &bytes) || bytes >= MISSING - sums->all[direction])
		return false;
	sums->all[direction] += bytes;
	if (sums->layer == LAYER_DISK)
		sums->disks[direction] += bytes;
	else if (sums->layer == LAYER_STACKED)
		sums->stacked[direction] = MAX(sums->stacked[direction], bytes);
	return true;
}

/*
 * v2 has "254:16 rbytes=1 wbytes=2 ...", where some kernels run a device without figures into
 * the next one's line. v1 has "254:16 Read 1", and a total.
 */
static bool parse(struct sums *sums, char *text)
{
	bool ok = true;

	for (char *word; ok && (word = scan_word(&text));) {
		if (!strncmp(word, "rbytes=", 7) || !strncmp(word, "wbytes=", 7))
			ok = add(sums, *word == 'w', word + 7);
		else if (!strcmp(word, "Read") || !strcmp(word, "Write"))
			ok = add(sums, *word == 'W', scan_word(&text));
		else if (!strcmp(word, "Total") || !strcmp(word, "Sync") ||
			 !strcmp(word, "Async") || !strcmp(word, "Discard"))
			ok = scan_word(&text) != NULL;
		else if (!strcmp(word, "(unknown)"))
			sums->layer = LAYER_PATH;
		else
			ok = strchr(word, '=') || set_device(sums, word);
	}
	return ok;
}

/* An I/O scheduler's counters if it keeps any, and else those of the throttle, as Docker does. */
static int read_v1(struct files *files, struct node *node, bool *by_throttle)
{
	*by_throttle = files_read(files, node, V1_IO_SCHEDULED) || !strchr(files->text.data, ':');
	if (!*by_throttle)
		return files_read(files, node, V1_IO_SCHEDULED_BYTES);
	int problem = files_read(files, node, V1_IO_THROTTLED_BYTES);

	return problem == ENOENT ? files_read(files, node, V1_IO_THROTTLED_OWN_BYTES) : problem;
}

/*
 * Whether a zero from v1's throttle may only mean that it does not count. Linux 6.1 to 6.3 count
 * just what a cgroup has a rule for, and later ones may list no disk until some cgroup has one.
 */
static bool may_not_count(const char *kernel, bool lists_devices)
{
	char *rest;
	unsigned long major = strtoul(kernel, &rest, 10),
		      minor = *rest ? strtoul(rest + 1, NULL, 10) : 0;

	return major == 6 && minor <= 3 ? minor >= 1 : major >= 6 && !lists_devices;
}

int blockio_read(struct blockio *blockio, const struct root *root, struct files *files,
		 struct node *node, uint64_t *values)
{
	struct sums sums = { .blockio = blockio, .root = root };
	bool by_throttle = false;
	int problem = files_choose(files, V1_IO_SCHEDULED, V2_IO_STAT) == V2_IO_STAT
			      ? files_read(files, node, V2_IO_STAT)
			      : read_v1(files, node, &by_throttle);
	struct buf *text = &files->text;

	if (problem)
		return problem;
	bool doubtful = by_throttle && may_not_count(blockio->kernel, strchr(text->data, ':'));

	files->text_of = NULL;
	if ((text->len && !strchr("\n ", text->data[text->len - 1])) || !parse(&sums, text->data))
		return EINVAL;
	for (int i = 0; i < 2; i++) {
		/* Encryption and parity RAID charge their own I/O to no cgroup, or to the root. */
		values[IO_READ + i] = doubtful && (!sums.all[i] || !node->path[1])
					      ? MISSING
					      : MAX(sums.disks[i], sums.stacked[i]);
		values[IO_READ_LAYERS + i] = sums.all[i];
	}
	return 0;
}

void blockio_forget_devices(struct blockio *blockio)
{
	map_free(&blockio->layer_of);
}
