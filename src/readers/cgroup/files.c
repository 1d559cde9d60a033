#include "readers/cgroup/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

enum { FILE_LIMIT = 1 << 20 };

static const struct {
	enum controller controller;
	const char *name;
} known[CGROUP_FILES] = {
	[V1_CPU_USAGE] = { CONTROLLER_CPUACCT, "cpuacct.usage" },
	[V1_CPU_STAT] = { CONTROLLER_CPU, "cpu.stat" },
	[V1_CPU_QUOTA] = { CONTROLLER_CPU, "cpu.cfs_quota_us" },
	[V1_CPU_PERIOD] = { CONTROLLER_CPU, "cpu.cfs_period_us" },
	[V1_CPUSET] = { CONTROLLER_CPUSET, "cpuset.effective_cpus" },
	[V1_MEM_USAGE] = { CONTROLLER_MEMORY, "memory.usage_in_bytes" },
	[V1_MEM_STAT] = { CONTROLLER_MEMORY, "memory.stat" },
	[V1_MEM_LIMIT] = { CONTROLLER_MEMORY, "memory.limit_in_bytes" },
	[V1_MEM_OOM] = { CONTROLLER_MEMORY, "memory.oom_control" },
	[V1_IO_SCHEDULED] = { CONTROLLER_BLKIO, "blkio.io_serviced_recursive" },
	[V1_IO_SCHEDULED_BYTES] = { CONTROLLER_BLKIO, "blkio.io_service_bytes_recursive" },
	[V1_IO_THROTTLED_BYTES] = { CONTROLLER_BLKIO, "blkio.throttle.io_service_bytes_recursive" },
	[V1_IO_THROTTLED_OWN_BYTES] = { CONTROLLER_BLKIO, "blkio.throttle.io_service_bytes" },
	[V1_IO_THROTTLED_OWN_REQUESTS] = { CONTROLLER_BLKIO, "blkio.throttle.io_serviced" },
	[V1_IO_LIMITS] = { CONTROLLER_BLKIO, "blkio.throttle.read_bps_device" },
	[V1_IO_LIMITS + 1] = { CONTROLLER_BLKIO, "blkio.throttle.write_bps_device" },
	[V1_IO_LIMITS + 2] = { CONTROLLER_BLKIO, "blkio.throttle.read_iops_device" },
	[V1_IO_LAST_LIMIT] = { CONTROLLER_BLKIO, "blkio.throttle.write_iops_device" },
	[V1_PIDS] = { CONTROLLER_PIDS, "pids.current" },
	[V1_PIDS_LIMIT] = { CONTROLLER_PIDS, "pids.max" },
	[V1_PIDS_EVENTS] = { CONTROLLER_PIDS, "pids.events" },
	[V2_CPU_STAT] = { CONTROLLER_V2, "cpu.stat" },
	[V2_CPU_MAX] = { CONTROLLER_V2, "cpu.max" },
	[V2_CPUSET] = { CONTROLLER_V2, "cpuset.cpus.effective" },
	[V2_MEM_USAGE] = { CONTROLLER_V2, "memory.current" },
	[V2_MEM_STAT] = { CONTROLLER_V2, "memory.stat" },
	[V2_MEM_LIMIT] = { CONTROLLER_V2, "memory.max" },
	[V2_MEM_HIGH] = { CONTROLLER_V2, "memory.high" },
	[V2_MEM_EVENTS] = { CONTROLLER_V2, "memory.events" },
	[V2_SWAP] = { CONTROLLER_V2, "memory.swap.current" },
	[V2_IO_STAT] = { CONTROLLER_V2, "io.stat" },
	[V2_IO_MAX] = { CONTROLLER_V2, "io.max" },
	[V2_PIDS] = { CONTROLLER_V2, "pids.current" },
	[V2_PIDS_LIMIT] = { CONTROLLER_V2, "pids.max" },
	[V2_PIDS_EVENTS] = { CONTROLLER_V2, "pids.events" },
	[V2_EVENTS] = { CONTROLLER_V2, "cgroup.events" },
	[V2_PRESSURE_CPU] = { CONTROLLER_V2, "cpu.pressure" },
	[V2_PRESSURE_MEM] = { CONTROLLER_V2, "memory.pressure" },
	[V2_PRESSURE_IO] = { CONTROLLER_V2, "io.pressure" },
};

struct kept_files {
	struct kept_file {
		int fd; /* plus one */
		uint32_t read_in;
		bool twice; /* it was read not long before that, too */
	} of[CGROUP_FILES];
};

static const struct hierarchy *hierarchy_of(const struct mounts *mounts, const struct node *node,
					    enum cgroup_file file)
{
	uint32_t index = mounts_index(mounts, known[file].controller);

	return index != NONE && node->present >> index & 1 ? &mounts->at[index] : NULL;
}

bool files_node_has(const struct files *files, const struct node *node, enum cgroup_file file)
{
	return hierarchy_of(files->mounts, node, file) != NULL;
}

enum cgroup_file files_choose(const struct files *files, enum cgroup_file v1, enum cgroup_file v2)
{
	return mounts_index(files->mounts, known[v1].controller) != NONE ? v1 : v2;
}

static bool is_recent(const struct files *files, const struct kept_file *kept)
{
	return kept->read_in && files->frame - kept->read_in <= RECENT_SAMPLES;
}

static void close_kept(struct files *files, struct kept_file *kept)
{
	if (!kept->fd)
		return;
	close(kept->fd - 1);
	kept->fd = 0;
	files->kept--;
}

static int read_anew(struct files *files, struct node *node, enum cgroup_file file,
		     const struct hierarchy *hierarchy)
{
	int fd = hierarchy_path(hierarchy, node->path, known[file].name, &files->path)
			 ? root_open_file(&hierarchy->dir, files->path.data, O_RDONLY)
			 : -ENOENT;

	/* On v2, files come and go as controllers are switched on and off. */
	if (fd == -ENOENT && hierarchy->in_kernel && known[file].controller != CONTROLLER_V2)
		node->absent |= UINT64_C(1) << file;
	if (fd < 0)
		return -fd;
	int problem = root_read_fd(fd, &files->text, FILE_LIMIT, true);

	if (problem || !hierarchy->in_kernel || files->kept >= files->limit ||
	    fd >= files->ceiling) {
		close(fd);
		return problem;
	}
	if (!node->files)
		node->files = mem_zero(1, sizeof(*node->files));
	struct kept_file *kept = &node->files->of[file];
	bool again = is_recent(files, kept) && kept->read_in != files->frame;

	if (again && kept->twice) {
		kept->fd = fd + 1;
		files->kept++;
	} else {
		close(fd);
	}
	kept->twice = again || (kept->twice && kept->read_in == files->frame);
	kept->read_in = files->frame;
	return 0;
}

/* These have a line for each device, and there may be none. */
static bool may_be_empty(enum cgroup_file file)
{
	return file == V2_IO_STAT || file == V2_IO_MAX ||
	       (file >= V1_IO_LIMITS && file <= V1_IO_LAST_LIMIT);
}

int files_read(struct files *files, struct node *node, enum cgroup_file file)
{
	const struct hierarchy *hierarchy = hierarchy_of(files->mounts, node, file);
	struct kept_file *kept = node->files ? &node->files->of[file] : NULL;
	int problem;

	if (!hierarchy || node->absent >> file & 1)
		return ENOENT;
	if (files->text_of == node && files->text_file == file)
		return 0;
	if (kept && kept->fd) {
		/* If the cgroup has been removed, its path may already lead to another. */
		problem = root_read_fd(kept->fd - 1, &files->text, FILE_LIMIT, true);
		kept->read_in = files->frame;
		if (problem)
			close_kept(files, kept);
	} else {
		problem = read_anew(files, node, file, hierarchy);
	}
	/* The kernel writes no NUL. */
	if (!problem && (strlen(files->text.data) != files->text.len ||
			 (!files->text.len && !may_be_empty(file))))
		problem = EINVAL;
	files->text_of = problem ? NULL : node;
	files->text_file = file;
	return problem;
}

void files_close(struct files *files, struct node *node, bool all)
{
	bool in_use = false;

	files->text_of = NULL;
	if (all)
		node->absent = 0;
	for (int i = 0; node->files && i < CGROUP_FILES; i++) {
		if (all || !is_recent(files, &node->files->of[i]))
			close_kept(files, &node->files->of[i]);
		else
			in_use = true;
	}
	if (!in_use) {
		free(node->files);
		node->files = NULL;
	}
}

void files_capture(const struct mounts *mounts, const struct node *node, struct capture *capture)
{
	struct buf below = { 0 }, path = { 0 };

	for (uint32_t i = 0; i < mounts->count; i++) {
		const struct hierarchy *hierarchy = &mounts->at[i];
		size_t before = capture->files;

		if (!(node->present >> i & 1) || !hierarchy_path(hierarchy, node->path, "", &below))
			continue;
		buf_truncate(&path, 0);
		buf_printf(&path, "%s/%s", hierarchy->mount, below.data);
		size_t len = path.len;

		/* Room for the longest name of a file. No more could be read from the tree either.
		 */
		if (len + 64 >= PATH_MAX)
			continue;
		for (int file = 0; file < CGROUP_FILES; file++) {
			buf_truncate(&path, len);
			buf_puts(&path, known[file].name);
			if (hierarchy->controllers >> known[file].controller & 1)
				capture_file(capture, path.data);
		}
		buf_truncate(&path, len);
		buf_puts(&path, "cgroup.procs");
		/* Either way the directory gets a file, without which some tools would drop it. */
		if (!capture_file(capture, path.data) && capture->files == before)
			capture_write(capture, path.data, "", 0);
	}
	buf_free(&below);
	buf_free(&path);
}

void files_free(struct files *files)
{
	buf_free(&files->text);
	buf_free(&files->path);
}
