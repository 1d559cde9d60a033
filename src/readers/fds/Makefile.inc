libcore_a_SOURCES += \
	src/readers/fds/census.c src/readers/fds/census.h \
	src/readers/fds/fd_dir.c src/readers/fds/fd_dir.h \
	src/readers/fds/lines.c src/readers/fds/lines.h \
	src/readers/fds/mappings.c src/readers/fds/mappings.h \
	src/readers/fds/walk.c src/readers/fds/walk.h
