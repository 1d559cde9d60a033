if READER_PROFILE
libcore_a_SOURCES += \
	src/readers/profile/binaries.c src/readers/profile/binaries.h \
	src/readers/profile/binary.c src/readers/profile/binary.h \
	src/readers/profile/buffers.c src/readers/profile/buffers.h \
	src/readers/profile/calls.c \
	src/readers/profile/elfutils.c src/readers/profile/elfutils.h \
	src/readers/profile/events.c src/readers/profile/events.h \
	src/readers/profile/foreign.c src/readers/profile/foreign.h \
	src/readers/profile/functions.c src/readers/profile/functions.h \
	src/readers/profile/hottest.c \
	src/readers/profile/jit_file.c src/readers/profile/jit_file.h \
	src/readers/profile/jit_map.c src/readers/profile/jit_map.h \
	src/readers/profile/mappings.c src/readers/profile/mappings.h \
	src/readers/profile/processes.c src/readers/profile/processes.h \
	src/readers/profile/profile.c src/readers/profile/profile.h \
	src/readers/profile/profiler.c src/readers/profile/profiler.h \
	src/readers/profile/record.c src/readers/profile/record.h \
	src/readers/profile/stacks.c src/readers/profile/stacks.h \
	src/readers/profile/symbols.c src/readers/profile/symbols.h \
	src/readers/profile/call_tree.c src/readers/profile/call_tree.h \
	src/readers/profile/unwind.c src/readers/profile/unwind.h
endif
