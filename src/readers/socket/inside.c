/*
 * Opening things in a namespace. Its files under /proc/PID/net are open to all. For the rest a
 * helper thread enters it, since the link that leads there waits for a process that is in exec.
 */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/descriptor.h"
#include "os/net_namespace.h"
#include "readers/socket/namespaces.h"

/* Far above the list of a million sockets. */
enum { FILE_LIMIT = 1 << 30 };

enum errand { ASK_ID, ASK_NUMBER, OPEN_FILE, MAKE_SOCKET };

struct request {
	enum errand errand;
	char path[ROOT_PATH_SIZE];
	int bus;
};

struct visit {
	struct request request;
	struct root root; /* a copy */
	char door[ROOT_PATH_SIZE];
	uint64_t number; /* that the namespace behind it must have */
	bool is_mount;
	int64_t answer; /* a descriptor, a number, or a negated errno value */
	bool owns_answer;
};

/* With a host's procfs that is mounted into a container, the main one is not ours. */
static bool is_ours(const struct net_namespace *namespace)
{
	return namespace->is_main && !namespace->root->path;
}

static int netlink_socket(int bus)
{
	int fd = descriptor_opened(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, bus));

	return fd < 0 ? -errno : fd;
}

static void run_errand(struct visit *visit)
{
	const struct request *request = &visit->request;
	uint64_t number = net_namespace_of(&visit->root, 0);

	if (request->errand == ASK_NUMBER) {
		visit->answer = (int64_t)number;
	} else if (number != visit->number) {
		visit->answer = -ESRCH;
	} else {
		visit->answer = request->errand == MAKE_SOCKET
					? netlink_socket(request->bus)
					: root_open_file(&visit->root, request->path, O_RDONLY);
		visit->owns_answer = visit->answer >= 0;
	}
}

/* One may be allowed in, yet not back. So the way back is tried first. */
static void go_through(struct visit *visit, int door)
{
	int home = root_open_file(&visit->root, "proc/thread-self/ns/net", O_RDONLY);

	if (home < 0) {
		visit->answer = home;
		return;
	}
	if (setns(home, CLONE_NEWNET) || setns(door, CLONE_NEWNET)) {
		visit->answer = -errno;
	} else {
		run_errand(visit);
		/* It can only lack memory. Elsewhere, this thread would misread all else. */
		while (setns(home, CLONE_NEWNET))
			sleep(1);
	}
	close(home);
}

static void pay_visit(void *data)
{
	struct visit *visit = data;
	int flags = O_RDONLY | O_NONBLOCK | (visit->is_mount ? O_NOFOLLOW : 0);
	int door = root_open_file(&visit->root, visit->door, flags);
	struct stat status;

	if (door < 0) {
		visit->answer = door == -ENOENT ? -ESRCH : door == -EACCES ? -EPERM : door;
		return;
	}
	if (visit->request.errand == ASK_ID)
		visit->answer = fstat(door, &status) ? -errno : (int64_t)status.st_ino;
	else
		go_through(visit, door);
	close(door);
}

static void end_visit(void *data)
{
	struct visit *visit = data;

	if (visit->owns_answer)
		close((int)visit->answer);
	root_close(&visit->root);
}

static const struct slow_kind visit_kind = { "network namespace", sizeof(struct visit), pay_visit,
					     end_visit };

static const char *door_of(const struct net_namespace *namespace, char *path)
{
	if (is_ours(namespace))
		return root_format_path(path, ROOT_PATH_SIZE, "proc/thread-self/ns/net");
	if (namespace->is_main)
		return root_format_path(path, ROOT_PATH_SIZE, "proc/1/ns/net");
	if (namespace->pid)
		return root_format_path(path, ROOT_PATH_SIZE, "proc/%d/ns/net", namespace->pid);
	return root_format_path(path, ROOT_PATH_SIZE, "%s", namespace->mount);
}

/* NULL while the last one is still out. */
static struct visit *prepare(struct net_namespace *namespace)
{
	if (namespace->visit) {
		slow_take(namespace->visit);
		if (!slow_prepare(namespace->visit))
			return NULL;
		slow_free(namespace->visit);
	}
	namespace->visit = slow_new(namespace->pool, &visit_kind, namespace->pid, NULL);
	return slow_prepare(namespace->visit);
}

static int64_t ask(struct net_namespace *namespace, const struct request *request)
{
	struct visit *visit = prepare(namespace);

	if (!visit)
		return -ETIMEDOUT;
	*visit = (struct visit){ .request = *request,
				 .number = namespace->number,
				 .is_mount = !namespace->is_main && !namespace->pid };
	door_of(namespace, visit->door);
	if (root_copy(&visit->root, namespace->root)) {
		slow_start(namespace->visit);
		slow_wait(namespace->pool);
		if (slow_take(namespace->visit) != SLOW_DONE)
			return -ETIMEDOUT;
	} else {
		visit->answer = -errno;
	}
	int64_t answer = visit->answer;

	visit->owns_answer = false;
	slow_free(namespace->visit);
	namespace->visit = NULL;
	return answer;
}

static int open_inside(struct net_namespace *namespace, const char *folder, const char *name)
{
	struct request request = { .errand = OPEN_FILE };

	root_format_path(request.path, sizeof(request.path), "%s/%s", folder, name);
	return (int)ask(namespace, &request);
}

int namespace_open(struct net_namespace *namespace, const char *name)
{
	const struct root *root = namespace->root;
	const char *folder = namespace->is_main ? root_net_directory(root) : namespace->directory;

	if (namespace->is_main || !root->real_proc)
		return root_open_file(root, PATH_OF("%s/%s", folder, name), O_RDONLY);
	if (!namespace->pid)
		return open_inside(namespace, "proc/thread-self/net", name);
	int fd = root_open_file(root, PATH_OF("%s/%s", folder, name), O_RDONLY);

	/* The process may have ended or moved, and the file would then be another's. */
	if (net_namespace_of(root, (uint64_t) namespace->pid) == namespace->number)
		return fd;
	if (fd >= 0)
		close(fd);
	return -ESRCH;
}

/* A tree has the settings of the other namespaces among their files. */
static const char *setting_path(const struct net_namespace *namespace, const char *name, char *path)
{
	return root_format_path(path, ROOT_PATH_SIZE, "%s/sys/%s%s",
				namespace->is_main ? "proc" : namespace->directory,
				namespace->is_main ? "net/" : "", name);
}

static int open_setting(struct net_namespace *namespace, const char *name)
{
	char path[ROOT_PATH_SIZE];

	if (namespace->root->real_proc && !is_ours(namespace))
		return open_inside(namespace, "proc/sys/net", name);
	return root_open_file(namespace->root, setting_path(namespace, name, path), O_RDONLY);
}

static int read_and_close(int fd, struct buf *out)
{
	buf_truncate(out, 0);
	buf_add(out, "", 0);
	if (fd < 0)
		return -fd;
	int problem = root_read_fd(fd, out, FILE_LIMIT, false);

	close(fd);
	return !problem && out->len >= FILE_LIMIT ? EFBIG : problem;
}

int namespace_read(struct net_namespace *namespace, const char *name, struct buf *out)
{
	return read_and_close(namespace_open(namespace, name), out);
}

int namespace_read_setting(struct net_namespace *namespace, const char *name, struct buf *out)
{
	return read_and_close(open_setting(namespace, name), out);
}

int namespace_netlink(struct net_namespace *namespace, int bus)
{
	if (!namespace->root->real_proc)
		return -EOPNOTSUPP;
	if (is_ours(namespace))
		return netlink_socket(bus);
	return (int)ask(namespace, &(struct request){ .errand = MAKE_SOCKET, .bus = bus });
}

static bool copy(struct capture *capture, int fd, const char *path)
{
	if (read_and_close(fd, &capture->text))
		return false;
	capture_write(capture, path, capture->text.data, capture->text.len);
	return true;
}

bool namespace_capture(struct capture *capture, struct net_namespace *namespace, const char *name)
{
	return copy(capture, namespace_open(namespace, name),
		    PATH_OF("%s/%s", namespace->directory, name));
}

bool namespace_capture_setting(struct capture *capture, struct net_namespace *namespace,
			       const char *name)
{
	char path[ROOT_PATH_SIZE];

	return copy(capture, open_setting(namespace, name), setting_path(namespace, name, path));
}

uint64_t namespace_ask_id(struct net_namespace *namespace)
{
	uint64_t id;

	if (!namespace->root->real_proc)
		return root_read_uint(namespace->root, PATH_OF("%s/id", namespace->directory), &id)
			       ? id
			       : 0;
	int64_t answer = ask(namespace, &(struct request){ .errand = ASK_ID });

	return answer < 0 ? 0 : (uint64_t)answer;
}

uint64_t namespace_ask_number(struct net_namespace *namespace)
{
	int64_t answer = ask(namespace, &(struct request){ .errand = ASK_NUMBER });

	return answer < 0 ? 0 : (uint64_t)answer;
}
