#include "readers/files/fdinfo.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/scan.h"

static const struct {
	const char *kernels, *ours;
} lock_kinds[] = {
	{ "POSIX", "posix" },
	{ "FLOCK", "flock" },
	{ "OFDLCK", "ofd" },
	{ "LEASE", "lease" },
};

static unsigned lock_bit(size_t kind, bool writes)
{
	return 1U << (2 * kind + writes);
}

/*
 * "1: POSIX  ADVISORY  WRITE 812 08:01:131 0 EOF". A lease that is being broken shows what it is to
 * become, READ or UNLCK. It is held until then, at least to read.
 */
static unsigned parse_lock(char *rest)
{
	enum { NUMBER, KIND, STATE, ACCESS, WORDS };
	const char *words[WORDS];

	for (int i = 0; i < WORDS; i++)
		words[i] = scan_word(&rest);
	for (size_t kind = 0; words[ACCESS] && kind < COUNT_OF(lock_kinds); kind++)
		if (!strcmp(words[KIND], lock_kinds[kind].kernels))
			return lock_bit(kind, !strcmp(words[ACCESS], "WRITE"));
	return 0;
}

/* The position of a file such as /proc/PID/mem can be negative. */
static uint64_t parse_decimal(char *rest)
{
	uint64_t number;

	return scan_uint(&rest, &number) ? MIN(number, MISSING) : MISSING;
}

static uint64_t parse_octal(char *rest)
{
	const char *word = scan_word(&rest);

	if (!word || word[strspn(word, "01234567")])
		return MISSING;
	uint64_t number = strtoull(word, NULL, 8);

	return number <= UINT32_MAX ? number : MISSING;
}

struct fdinfo fdinfo_parse(char *text)
{
	struct fdinfo info = FDINFO_UNKNOWN;

	for (char *line; (line = scan_line(&text));) {
		const char *label = scan_word(&line);

		if (!label)
			continue;
		if (!strcmp(label, "pos:"))
			info.position = parse_decimal(line);
		else if (!strcmp(label, "flags:"))
			info.flags = parse_octal(line);
		else if (!strcmp(label, "mnt_id:"))
			info.mount = parse_decimal(line);
		else if (!strcmp(label, "ino:"))
			info.inode = parse_decimal(line);
		else if (!strcmp(label, "lock:"))
			info.locks |= parse_lock(line);
	}
	return info;
}

static bool allows(const struct fdinfo *info, unsigned only)
{
	unsigned access = info->flags & (O_RDONLY | O_WRONLY | O_RDWR);

	if (info->flags == MISSING || info->flags & O_PATH)
		return false;
	return access == only || access == O_RDWR;
}

bool fdinfo_reads(const struct fdinfo *info)
{
	return allows(info, O_RDONLY);
}

bool fdinfo_writes(const struct fdinfo *info)
{
	return allows(info, O_WRONLY);
}

void fdinfo_put_locks(struct buf *out, const struct fdinfo *info)
{
	const char *separator = "";

	for (size_t kind = 0; kind < COUNT_OF(lock_kinds); kind++) {
		for (int writes = 0; writes <= 1; writes++) {
			if (!(info->locks & lock_bit(kind, writes)))
				continue;
			buf_printf(out, "%s%s %s", separator, lock_kinds[kind].ours,
				   writes ? "write" : "read");
			separator = ", ";
		}
	}
}
