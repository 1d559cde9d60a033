if READER_FS
libcore_a_SOURCES += \
	src/readers/fs/ask.c src/readers/fs/ask.h \
	src/readers/fs/creators.c src/readers/fs/creators.h \
	src/readers/fs/errors.c \
	src/readers/fs/files.c \
	src/readers/fs/fs.c src/readers/fs/fs.h \
	src/readers/fs/list.c \
	src/readers/fs/loops.c src/readers/fs/loops.h \
	src/readers/fs/mapped.c src/readers/fs/mapped.h \
	src/readers/fs/measure.c src/readers/fs/measure.h \
	src/readers/fs/mountinfo.c src/readers/fs/mountinfo.h \
	src/readers/fs/open_file.c src/readers/fs/open_file.h \
	src/readers/fs/outline.c \
	src/readers/fs/rows.c \
	src/readers/fs/space.c \
	src/readers/fs/sums.c src/readers/fs/sums.h \
	src/readers/fs/tree.c \
	src/readers/fs/trend.c src/readers/fs/trend.h \
	src/readers/fs/waiters.c
endif
