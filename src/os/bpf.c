#include "os/bpf.h"

#if !HAVE_BPF
bool ebpf_possible(const struct root *root, bool forbidden, struct error *why)
{
	(void)root;
	(void)forbidden;
	return FAIL(why, _("this build has no BPF"));
}

bool ebpf_has_library(struct error *why)
{
	return ebpf_possible(NULL, false, why);
}
#else
#include <errno.h>
#include <malloc.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/scan.h"
#include "os/capability.h"
#include "os/dynlib.h"

/* The first user namespace always has this inode. Capabilities in any other do not reach BPF. */
#define FIRST_USER_NAMESPACE 0xEFFFFFFDU

static uint32_t namespace_inode(const char *path)
{
	struct stat status;

	return stat(path, &status) ? 0 : (uint32_t)status.st_ino;
}

uint32_t ebpf_pid_namespace(void)
{
	return namespace_inode("/proc/self/ns/pid");
}

int64_t ebpf_clock_offset(const struct root *root, const char *clock)
{
	struct buf text = { 0 };
	int64_t seconds = 0, ns = 0;
	char *at = root_read(root, "proc/self/timens_offsets", &text) ? NULL
								      : strstr(text.data, clock);

	if (at && scan_word(&at) && scan_int(&at, &seconds))
		scan_int(&at, &ns);
	buf_free(&text);
	if (__builtin_mul_overflow(seconds, NS_PER_SEC, &seconds) ||
	    __builtin_add_overflow(seconds, ns, &ns))
		return 0;
	return ns;
}

static bool has_privilege(void)
{
	if (!has_capability(CAP_SYS_ADMIN) &&
	    !(has_capability(CAP_BPF) && has_capability(CAP_PERFMON)))
		return false;
	uint32_t users = namespace_inode("/proc/self/ns/user");

	return !users || users == FIRST_USER_NAMESPACE;
}

bool ebpf_possible(const struct root *root, bool forbidden, struct error *why)
{
	if (forbidden)
		return FAIL(why, _("BPF is turned off by --no-bpf or the settings"));
	if (root && !root->own_pids)
		return FAIL(why, _("BPF cannot read a sysroot, or another namespace's /proc"));
	if (!has_privilege())
		return FAIL(why, _("BPF needs root, or CAP_BPF and CAP_PERFMON"));
	return !access("/sys/kernel/btf/vmlinux", R_OK) ||
	       FAIL(why, _("BPF needs a kernel with BTF, in /sys/kernel/btf/vmlinux"));
}

#define FIND(name) DYNLIB_FUNCTION(struct ebpf, "", name)
static const struct dynlib_function functions[] = { EBPF_FUNCTIONS(FIND){ 0 } };
static const struct dynlib library = { { "libbpf.so.1" }, .functions = functions };

static bool find_functions(struct ebpf *ebpf, struct error *error)
{
	struct error why;

	return dynlib_load(&library, ebpf, &why) ||
	       FAIL(error, _("BPF needs libbpf 1: %s"), why.text);
}

bool ebpf_has_library(struct error *why)
{
	return find_functions(&(struct ebpf){ 0 }, why);
}

static bool refused(struct error *error, int problem)
{
	return FAIL(error, _("the kernel refused a BPF program: %s"), strerror(problem));
}

struct ebpf *ebpf_open(const struct ebpf_image *image, struct error *error)
{
	struct ebpf *ebpf = mem_zero(1, sizeof(*ebpf));
	struct bpf_object_open_opts options = { .sz = sizeof(options), .object_name = PACKAGE };

	if (find_functions(ebpf, error)) {
		if (!secure_getenv("DRILLTOP_BPF_LOG"))
			ebpf->libbpf_set_print(NULL);
		ebpf->object = ebpf->bpf_object__open_mem(image->bytes, image->size, &options);
		if (ebpf->object)
			return ebpf;
		refused(error, errno);
	}
	free(ebpf);
	return NULL;
}

void ebpf_close(struct ebpf *ebpf)
{
	if (!ebpf)
		return;
	for (size_t i = 0; i < ebpf->links.count; i++)
		ebpf->bpf_link__destroy(ebpf->links.at[i]);
	ebpf->bpf_object__close(ebpf->object);
	free(ebpf->links.at);
	free(ebpf);
}

void ebpf_leave_out(struct ebpf *ebpf, const char *program)
{
	struct bpf_program *found = ebpf->bpf_object__find_program_by_name(ebpf->object, program);

	if (found)
		ebpf->bpf_program__set_autoload(found, false);
}

bool ebpf_set_constants(struct ebpf *ebpf, const char *section, const void *bytes, size_t size)
{
	struct bpf_map *map = ebpf->bpf_object__find_map_by_name(ebpf->object, section);

	return map && !ebpf->bpf_map__set_initial_value(map, bytes, size);
}

bool ebpf_load(struct ebpf *ebpf, struct error *error)
{
	int problem = -ebpf->bpf_object__load(ebpf->object);

#ifdef M_TRIM_THRESHOLD
	/* libbpf has just freed its copy of the kernel's types, which takes megabytes. */
	malloc_trim(0);
#endif
	return !problem || refused(error, problem);
}

int ebpf_attach(struct ebpf *ebpf, const char *program, struct error *error)
{
	struct bpf_program *found = ebpf->bpf_object__find_program_by_name(ebpf->object, program);
	struct bpf_link *link = found ? ebpf->bpf_program__attach(found) : NULL;

	if (!link) {
		refused(error, errno);
		return -1;
	}
	ARRAY_PUSH(ebpf->links, link);
	return ebpf->bpf_link__fd(link);
}

int ebpf_map(const struct ebpf *ebpf, const char *name)
{
	struct bpf_map *map = ebpf->bpf_object__find_map_by_name(ebpf->object, name);

	return map ? ebpf->bpf_map__fd(map) : -1;
}

void *ebpf_share(const struct ebpf *ebpf, const char *name, size_t size)
{
	void *at = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, ebpf_map(ebpf, name), 0);

	return at == MAP_FAILED ? NULL : at;
}
#endif
