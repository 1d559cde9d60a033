if READER_SUSPECTS
libcore_a_SOURCES += \
	src/readers/suspects/descriptors.c \
	src/readers/suspects/exit_codes.c src/readers/suspects/exit_codes.h \
	src/readers/suspects/locks.c src/readers/suspects/locks.h \
	src/readers/suspects/outline.c \
	src/readers/suspects/load.c src/readers/suspects/load.h \
	src/readers/suspects/parents.c src/readers/suspects/parents.h \
	src/readers/suspects/progress.c src/readers/suspects/progress.h \
	src/readers/suspects/remade.c \
	src/readers/suspects/soft_limit.c src/readers/suspects/soft_limit.h \
	src/readers/suspects/stakeout.c src/readers/suspects/stakeout.h \
	src/readers/suspects/stuck.c \
	src/readers/suspects/suspects.c src/readers/suspects/suspects.h \
	src/readers/suspects/users.c \
	src/readers/suspects/vanished.c \
	src/readers/suspects/wait.c src/readers/suspects/wait.h
endif
