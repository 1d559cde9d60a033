/*
 * All that is asked of libcgroup. It keeps global state, cannot be pointed at a tree, and takes
 * a hundred times as long over a cgroup's figures as reading them does.
 */
#include <libcgroup.h>

#include "readers/cgroup/mounts.h"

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

void libcgroup_list(void (*visit)(void *context, const char *controller, const char *mount),
		    void *context)
{
	struct cgroup_mount_point point;
	void *handle = NULL;

	cgroup_set_logger(stay_quiet, CGROUP_LOG_ERROR, NULL);
	__lsan_disable();
	int problem = cgroup_init();

	__lsan_enable();
	if (problem)
		return;
	for (int end = cgroup_get_controller_begin(&handle, &point); !end;
	     end = cgroup_get_controller_next(&handle, &point))
		visit(context, point.name, point.path);
	cgroup_get_controller_end(&handle);
}
