#include "readers/cgroup/libcgroup.h"

#include <dlfcn.h>
#include <libcgroup.h>

/* Version 2.0 never frees its list of a controller's further mounts. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#else
#define __lsan_disable() /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#define __lsan_enable()  /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#endif

/* Its own logger writes to standard output. */
static void stay_quiet(void *context, int level, const char *format, va_list arguments)
{
	(void)context, (void)level, (void)format, (void)arguments;
}

#define FUNCTIONS(X) \
	X(set_logger); \
	X(init); \
	X(get_controller_begin); \
	X(get_controller_next); \
	X(get_controller_end)

struct libcgroup {
#define MEMBER(name) __typeof__(cgroup_##name) *name /* NOLINT(bugprone-macro-parentheses) */
	FUNCTIONS(MEMBER);
};

/* It stays loaded, since it has no way to give back what cgroup_init() takes. */
static bool load(struct libcgroup *libcgroup)
{
	void *library = dlopen(LIBCGROUP_SONAME, RTLD_LAZY);
	bool whole = true;

	if (!library)
		return false;
#define FIND(name) whole &= (libcgroup->name = dlsym(library, "cgroup_" #name)) != NULL
	FUNCTIONS(FIND);
	return whole;
}

void libcgroup_list(void (*visit)(void *context, const char *controller, const char *mount),
		    void *context)
{
	struct libcgroup libcgroup;
	struct cgroup_mount_point point;
	void *handle = NULL;

	if (!load(&libcgroup))
		return;
	libcgroup.set_logger(stay_quiet, CGROUP_LOG_ERROR, NULL);
	__lsan_disable();
	int problem = libcgroup.init();

	__lsan_enable();
	if (problem)
		return;
	for (int end = libcgroup.get_controller_begin(&handle, &point); !end;
	     end = libcgroup.get_controller_next(&handle, &point))
		visit(context, point.name, point.path);
	libcgroup.get_controller_end(&handle);
}
