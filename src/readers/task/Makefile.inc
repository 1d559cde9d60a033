if READER_PROCFS
libcore_a_SOURCES += \
	src/readers/task/capture.c \
	src/readers/task/details.c src/readers/task/details.h \
	src/readers/task/fields.c \
	src/readers/task/files.c \
	src/readers/task/find.c \
	src/readers/task/handles.c \
	src/readers/task/holders.c src/readers/task/holders.h \
	src/readers/task/io.c \
	src/readers/task/iterator.c src/readers/task/iterator.h \
	src/readers/task/locked.c src/readers/task/locked.h \
	src/readers/task/machine.c \
	src/readers/task/mapped.c \
	src/readers/task/newcomers.c \
	src/readers/task/outline.c \
	src/readers/task/owners.c \
	src/readers/task/rlimits.c src/readers/task/rlimits.h \
	src/readers/task/sample.c \
	src/readers/task/task.h \
	src/readers/task/thread_fields.c \
	src/readers/task/thread_list.c src/readers/task/thread_list.h \
	src/readers/task/threads.c \
	src/readers/task/tickless.c
endif
