/* Enters what the core takes in the ledger, and strikes out what it gives back. */
#include "lib/intercept.h"

#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <pwd.h>
#include <sys/mman.h>
#include <unistd.h>
#if HAVE_READER_NIC
#include <libmnl/libmnl.h>
#endif
#if HAVE_READER_CGROUP
#include <jansson.h>
#endif

#include "base/mem.h"
#include "lib/ledger.h"
#include "os/bpf.h"
#include "os/descriptor.h"
#include "os/dynlib.h"
#include "os/spare_thread.h"

/* NOLINTBEGIN(performance-no-int-to-ptr): a handle is a descriptor or a pointer. */

/* Each of these returns NULL for want of memory, and for other reasons. */
static void *noted(ledger_release *release, void *thing)
{
	if (thing)
		ledger_note(release, (uintptr_t)thing, 0);
	else if (errno == ENOMEM)
		ledger_give_up();
	return thing;
}

static void release_memory(uintptr_t memory, size_t size)
{
	(void)size;
	REAL(free)((void *)memory);
}

static void *noted_memory(void *memory)
{
	if (!memory)
		ledger_give_up();
	return noted(release_memory, memory);
}

/* In place of the program's, which prints and exits. */
void mem_exhausted(void)
{
	ledger_give_up();
	abort();
}

void ledger_disown(void *memory)
{
	ledger_forget(release_memory, (uintptr_t)memory);
}

void *WRAP(calloc)(size_t count, size_t size)
{
	return noted_memory(REAL(calloc)(count, size));
}

INTERCEPTED(reallocarray);
void *WRAP(reallocarray)(void *old, size_t count, size_t size)
{
	uintptr_t before = (uintptr_t)old;
	void *memory = REAL(reallocarray)(old, count, size);

	if (memory)
		ledger_forget(release_memory, before);
	return noted_memory(memory);
}

void WRAP(free)(void *memory)
{
	if (memory)
		ledger_disown(memory);
	REAL(free)(memory);
}

INTERCEPTED(close);
static void release_descriptor(uintptr_t fd, size_t size)
{
	(void)size;
	REAL(close)((int)fd);
}

int WRAP(close)(int fd)
{
	ledger_forget(release_descriptor, (uintptr_t)fd);
	return REAL(close)(fd);
}

/* This takes the place of os/descriptor.c. */
int descriptor_opened(int fd)
{
	if (fd >= 0)
		ledger_note(release_descriptor, (uintptr_t)fd, 0);
	return fd;
}

INTERCEPTED(closedir);
static void release_directory(uintptr_t directory, size_t size)
{
	(void)size;
	REAL(closedir)((DIR *)directory);
}

INTERCEPTED(fdopendir);
DIR *WRAP(fdopendir)(int fd)
{
	DIR *directory = REAL(fdopendir)(fd);

	if (directory)
		ledger_forget(release_descriptor, (uintptr_t)fd);
	return noted(release_directory, directory);
}

int WRAP(closedir)(DIR *directory)
{
	ledger_forget(release_directory, (uintptr_t)directory);
	return REAL(closedir)(directory);
}

INTERCEPTED(munmap);
static void release_mapping(uintptr_t address, size_t size)
{
	REAL(munmap)((void *)address, size);
}

/* With large files, glibc's header gives mmap() the other name. */
#if defined(__GLIBC__) && defined(__USE_FILE_OFFSET64)
#define MAP_REAL __real_mmap64
#define MAP_WRAP __wrap_mmap64
#else
#define MAP_REAL __real_mmap
#define MAP_WRAP __wrap_mmap
#endif

extern __typeof__(mmap) MAP_REAL, MAP_WRAP;
void *MAP_WRAP(void *hint, size_t size, int protection, int flags, int fd, off_t offset)
{
	void *address = MAP_REAL(hint, size, protection, flags, fd, offset);

	if (address != MAP_FAILED)
		ledger_note(release_mapping, (uintptr_t)address, size);
	else if (errno == ENOMEM)
		ledger_give_up();
	return address;
}

int WRAP(munmap)(void *address, size_t size)
{
	ledger_forget(release_mapping, (uintptr_t)address);
	return REAL(munmap)(address, size);
}

/* The core would take the failure for a user that has no name. */
INTERCEPTED(getpwuid_r);
int WRAP(getpwuid_r)(uid_t uid, struct passwd *entry, char *space, size_t size,
		     struct passwd **found)
{
	errno = 0;
	int problem = REAL(getpwuid_r)(uid, entry, space, size, found);

	if (!*found && (problem == ENOMEM || errno == ENOMEM))
		ledger_give_up();
	return problem;
}

/* In place of os/dynlib.c: nothing is ever brought into another program's process. */
bool dynlib_load(const struct dynlib *library, void *holder, struct error *why)
{
	(void)holder;
	return FAIL(why, _("the library does not load %s"), library->files[0]);
}

/* The library has no pool for slow reads, and so no use for the helpers that os/slow.c starts. */
INTERCEPTED(pthread_create);
int WRAP(pthread_create)(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
			 void *argument)
{
	(void)thread, (void)attributes, (void)run, (void)argument;
	return ENOSYS;
}

/* Nor for the spare, whose variables it must not have. */
INTERCEPTED(spare_thread_keep);
void WRAP(spare_thread_keep)(void)
{
}

INTERCEPTED(spare_thread_run);
bool WRAP(spare_thread_run)(void *(*run)(void *), void *argument)
{
	(void)run, (void)argument;
	return false;
}

/* The program's reason would name an option that the caller does not have. */
INTERCEPTED(ebpf_possible);
bool WRAP(ebpf_possible)(const struct root *root, bool forbidden, struct error *why)
{
	(void)root, (void)forbidden;
	return FAIL(why, _("the library loads no BPF"));
}

#if HAVE_READER_NIC
INTERCEPTED(mnl_socket_close);
static void release_netlink(uintptr_t socket, size_t size)
{
	(void)size;
	REAL(mnl_socket_close)((struct mnl_socket *)socket);
}

INTERCEPTED(mnl_socket_open2);
struct mnl_socket *WRAP(mnl_socket_open2)(int bus, int flags)
{
	return noted(release_netlink, REAL(mnl_socket_open2)(bus, flags));
}

int WRAP(mnl_socket_close)(struct mnl_socket *socket)
{
	ledger_forget(release_netlink, (uintptr_t)socket);
	return REAL(mnl_socket_close)(socket);
}
#endif

#if HAVE_READER_CGROUP
INTERCEPTED(json_delete);
static void release_json(uintptr_t json, size_t size)
{
	(void)size;
	REAL(json_delete)((json_t *)json);
}

/* jansson passes over some failed allocations, and returns a text with a letter missing. */
INTERCEPTED(json_loadb);
json_t *WRAP(json_loadb)(const char *text, size_t len, size_t flags, json_error_t *error)
{
	errno = 0;
	json_t *json = REAL(json_loadb)(text, len, flags, error);
	bool starved = errno == ENOMEM;

	noted(release_json, json);
	if (starved)
		ledger_give_up();
	return json;
}

void WRAP(json_delete)(json_t *json)
{
	ledger_forget(release_json, (uintptr_t)json);
	REAL(json_delete)(json);
}
#endif

/* NOLINTEND(performance-no-int-to-ptr) */
