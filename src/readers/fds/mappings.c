#include "readers/fds/mappings.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/scan.h"
#include "model/blob.h"
#include "os/descriptor.h"
#include "readers/fds/lines.h"

struct mapping {
	char *target;
	uint64_t inode;
};

struct job {
	char *path;
	ARRAY(struct mapping) found;
	int read_count;
	const struct root *tree; /* which is read in place; or NULL */
};

/* RANGE MODE OFFSET DEVICE INODE NAME */
static void parse_line(void *context, char *line)
{
	struct job *job = context;
	const char *mode = scan_word(&line) ? scan_word(&line) : NULL;
	uint64_t inode;

	job->read_count++;
	if (mode && !strcmp(mode, "rw-s") && scan_word(&line) && scan_word(&line) &&
	    scan_uint(&line, &inode) && inode < MISSING)
		ARRAY_PUSH(job->found, (struct mapping){ mem_string(scan_trim(line)), inode });
}

/* Linux 6.11's struct procmap_query, which older headers lack. */
struct map_query {
	uint64_t size, query_flags, query_address;
	uint64_t start, end, flags, page_size, offset, inode;
	uint32_t device_major, device_minor, name_size, build_id_size;
	uint64_t name_address, build_id_address;
};

enum { QUERY_WRITABLE = 0x02, QUERY_SHARED = 0x08, QUERY_OR_NEXT = 0x10, QUERY_FILE = 0x20 };
#define MAP_QUERY _IOWR('f', 17, struct map_query)

/* Asks for the few that matter, which spares the kernel printing the others. False if it cannot. */
static bool query_kernel(struct job *job, int fd)
{
	char name[PATH_MAX] = "";

	for (uint64_t address = 0;; job->read_count++) {
		struct map_query query = {
			.size = sizeof(query),
			.query_flags = QUERY_WRITABLE | QUERY_SHARED | QUERY_OR_NEXT | QUERY_FILE,
			.query_address = address,
			.name_size = sizeof(name),
			.name_address = (uintptr_t)name,
		};

		if (ioctl(fd, MAP_QUERY, &query))
			return errno == ENOENT || errno == ESRCH;
		ARRAY_PUSH(job->found, (struct mapping){ mem_string(name), query.inode });
		address = query.end;
	}
}

static void read_mappings(void *data)
{
	struct job *job = data;
	int fd = job->tree ? root_open_file(job->tree, job->path, O_RDONLY)
			   : descriptor_opened(open(job->path, O_RDONLY | O_CLOEXEC));

	if (fd < 0)
		return;
	if (job->tree || !query_kernel(job, fd))
		lines_of_fd(fd, parse_line, job);
	close(fd);
}

static void clear_job(void *data)
{
	struct job *job = data;

	for (size_t i = 0; i < job->found.count; i++)
		free(job->found.at[i].target);
	free(job->found.at);
	free(job->path);
	*job = (struct job){ 0 };
}

const struct slow_kind mappings_kind = { .what = N_("memory map"),
					 .size = sizeof(struct job),
					 .work = read_mappings,
					 .release = clear_job };

void mappings_start(struct slow_read *read, const struct root *root, pid_t pid)
{
	const char *path = PATH_OF("proc/%d/maps", pid);
	struct job *job = slow_prepare(read);

	if (!job)
		return;
	clear_job(job);
	job->tree = root->real_proc ? NULL : root;
	job->path = job->tree ? mem_string(path) : fd_dir_full_path(root, path);
	slow_start(read);
}

int mappings_visit(struct slow_read *read, open_file_visitor *visit, void *context)
{
	const struct job *job = slow_data(read);

	for (size_t i = 0; i < job->found.count; i++)
		visit(context,
		      &(struct open_file){ job->found.at[i].target, -1, job->found.at[i].inode });
	return job->read_count;
}
