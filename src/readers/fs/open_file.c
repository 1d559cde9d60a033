#include "readers/fs/open_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/scan.h"
#include "base/text.h"
#include "readers/fs/fs.h"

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

bool file_facts_scan(char **cursor, struct file_facts *facts)
{
	uint64_t numbers[NUMBERS], device;

	if (!mount_scan_device(cursor, &device) || scan_uints(cursor, numbers, NUMBERS) != NUMBERS)
		return false;
	*facts = (struct file_facts){ .device = device,
				      .inode = numbers[INODE],
				      .mount = numbers[MOUNT],
				      .bytes = MIN(numbers[BYTES], MISSING),
				      .deleted = numbers[DELETED],
				      .writable = numbers[WRITABLE] };
	return true;
}

void file_facts_print(struct buf *out, const struct file_facts *facts)
{
	buf_printf(out, "%u:%u %ju %ju %ju %d %d\n", (unsigned)(facts->device >> 32),
		   (unsigned)facts->device, (uintmax_t)facts->inode, (uintmax_t)facts->mount,
		   (uintmax_t)facts->bytes, facts->deleted, facts->writable);
}

bool file_facts_read(int directory, const char *path, struct file_facts *facts)
{
	const unsigned wanted =
		STATX_TYPE | STATX_NLINK | STATX_INO | STATX_BLOCKS | STATX_BTIME | STATX_MNT_ID;
	struct statx file;

	/* With this flag, NFS and FUSE answer from what they have, and do not ask their server. */
	if (statx(directory, path, AT_STATX_DONT_SYNC, wanted, &file) || !S_ISREG(file.stx_mode))
		return false;
	facts->device = mount_device(file.stx_dev_major, file.stx_dev_minor);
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

static bool read_captured(const struct root *root, pid_t pid, int fd, struct file_facts *facts)
{
	struct buf text = { 0 };
	bool ok = !root_read(root, CAPTURED(pid, fd), &text) &&
		  file_facts_scan(&(char *){ text.data }, facts) && facts->bytes != MISSING;

	buf_free(&text);
	return ok;
}

bool open_file_read(const struct root *root, pid_t pid, int fd, struct file_facts *facts)
{
	const char *path = PATH_OF("%d/fd/%d", pid, fd);
	struct file_facts before = *facts;
	struct stat link;

	if (!root->real_proc)
		return read_captured(root, pid, fd, facts);
	if (!file_facts_read(root->proc_fd, path, facts))
		return false;
	/* The link's own mode says how the file was opened. */
	if (facts->device != before.device || facts->inode != before.inode)
		facts->writable = !fstatat(root->proc_fd, path, &link, AT_SYMLINK_NOFOLLOW) &&
				  link.st_mode & S_IWUSR;
	return true;
}

void open_file_capture(struct capture *capture, pid_t pid, int fd, const struct file_facts *facts)
{
	struct buf text = { 0 };

	file_facts_print(&text, facts);
	capture_write(capture, CAPTURED(pid, fd), text.data, text.len);
	buf_free(&text);
}
