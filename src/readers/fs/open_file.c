#include "readers/fs/open_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/scan.h"
#include "base/text.h"
#include "readers/fs/fs.h"

/* It holds "MAJOR:MINOR INODE MOUNT BYTES DELETED WRITABLE". */
#define CAPTURED(pid, fd) PATH_OF("proc/%d/" TREE_FOLDER "/fd/%d", pid, fd)

enum { INODE, MOUNT, BYTES, DELETED, WRITABLE, NUMBERS };
enum { SECTOR_SIZE = 512 };

bool open_file_may_be_stored(const char *target)
{
	if (*target != '/' || !strncmp(target, "/memfd:", strlen("/memfd:")))
		return false;
	if (text_path_within(target, "/dev"))
		return text_path_within(target, "/dev/shm");
	return !text_path_within(target, "/proc") && !text_path_within(target, "/sys");
}

static bool read_captured(const struct root *root, pid_t pid, int fd, struct file_facts *facts)
{
	struct buf text = { 0 };
	uint64_t numbers[NUMBERS], device;
	bool ok = !root_read(root, CAPTURED(pid, fd), &text);
	char *cursor = text.data;

	ok = ok && mount_scan_device(&cursor, &device) &&
	     scan_uints(&cursor, numbers, NUMBERS) == NUMBERS && numbers[BYTES] < MISSING;
	if (ok)
		*facts = (struct file_facts){ .device = device,
					      .inode = numbers[INODE],
					      .mount = numbers[MOUNT],
					      .bytes = numbers[BYTES],
					      .deleted = numbers[DELETED],
					      .writable = numbers[WRITABLE] };
	buf_free(&text);
	return ok;
}

bool open_file_read(const struct root *root, pid_t pid, int fd, struct file_facts *facts)
{
	const unsigned wanted =
		STATX_TYPE | STATX_NLINK | STATX_INO | STATX_BLOCKS | STATX_BTIME | STATX_MNT_ID;
	const char *path = PATH_OF("%d/fd/%d", pid, fd);
	struct statx file;
	struct stat link;

	if (!root->real_proc)
		return read_captured(root, pid, fd, facts);
	/* With this flag, NFS and FUSE answer from what they have, and do not ask their server. */
	if (statx(root->proc_fd, path, AT_STATX_DONT_SYNC, wanted, &file) ||
	    !S_ISREG(file.stx_mode))
		return false;
	uint64_t device = mount_device(file.stx_dev_major, file.stx_dev_minor);

	/* The link's own mode says how the file was opened. */
	if (device != facts->device || file.stx_ino != facts->inode)
		facts->writable = !fstatat(root->proc_fd, path, &link, AT_SYMLINK_NOFOLLOW) &&
				  link.st_mode & S_IWUSR;
	facts->device = device;
	facts->inode = file.stx_ino;
	facts->mount = file.stx_mask & STATX_MNT_ID ? file.stx_mnt_id : 0;
	facts->bytes = file.stx_blocks * SECTOR_SIZE;
	facts->deleted = !file.stx_nlink;
	facts->born = file.stx_mask & STATX_BTIME
			      ? CLAMP(file.stx_btime.tv_sec, 0, UINT32_MAX) * NS_PER_SEC +
					file.stx_btime.tv_nsec
			      : 0;
	return true;
}

void open_file_capture(struct capture *capture, pid_t pid, int fd, const struct file_facts *facts)
{
	const char *text =
		PATH_OF("%u:%u %ju %ju %ju %d %d\n", (unsigned)(facts->device >> 32),
			(unsigned)facts->device, (uintmax_t)facts->inode, (uintmax_t)facts->mount,
			(uintmax_t)facts->bytes, facts->deleted, facts->writable);

	capture_write(capture, CAPTURED(pid, fd), text, strlen(text));
}
