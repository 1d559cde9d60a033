if READER_CGROUP
AM_CFLAGS += $(CGROUP_CFLAGS) $(JANSSON_CFLAGS)
LDADD += $(JANSSON_LIBS)
libcore_a_SOURCES += \
	src/readers/cgroup/blockio.c src/readers/cgroup/blockio.h \
	src/readers/cgroup/cgroup.c src/readers/cgroup/cgroup.h \
	src/readers/cgroup/containers.c src/readers/cgroup/containers.h \
	src/readers/cgroup/engine_files.c src/readers/cgroup/engine_files.h \
	src/readers/cgroup/fields.c \
	src/readers/cgroup/figures.c src/readers/cgroup/figures.h \
	src/readers/cgroup/files.c src/readers/cgroup/files.h \
	src/readers/cgroup/io_limits.c src/readers/cgroup/io_limits.h \
	src/readers/cgroup/libcgroup.c src/readers/cgroup/libcgroup.h \
	src/readers/cgroup/limits.c src/readers/cgroup/limits.h \
	src/readers/cgroup/lookups.c src/readers/cgroup/lookups.h \
	src/readers/cgroup/member_files.c src/readers/cgroup/member_files.h \
	src/readers/cgroup/members.c src/readers/cgroup/members.h \
	src/readers/cgroup/mounts.c src/readers/cgroup/mounts.h \
	src/readers/cgroup/naming.c src/readers/cgroup/naming.h \
	src/readers/cgroup/netns.c src/readers/cgroup/netns.h \
	src/readers/cgroup/network.c \
	src/readers/cgroup/outline.c \
	src/readers/cgroup/own.c \
	src/readers/cgroup/refresh.c \
	src/readers/cgroup/residents.c src/readers/cgroup/residents.h \
	src/readers/cgroup/rows.c \
	src/readers/cgroup/runtime.c src/readers/cgroup/runtime.h \
	src/readers/cgroup/tasks.c \
	src/readers/cgroup/walk.c src/readers/cgroup/walk.h
endif
