if READER_PROCFS
libcore_a_SOURCES += \
	src/readers/procfs/cpu.c \
	src/readers/procfs/disk.c \
	src/readers/procfs/irq.c \
	src/readers/procfs/net.c \
	src/readers/procfs/procfs.c src/readers/procfs/procfs.h \
	src/readers/procfs/schedstat.c \
	src/readers/procfs/slab.c \
	src/readers/procfs/softnet.c \
	src/readers/procfs/system.c \
	src/readers/procfs/task.c src/readers/procfs/task.h \
	src/readers/procfs/task_files.c \
	src/readers/procfs/task_newcomers.c src/readers/procfs/task_newcomers.h \
	src/readers/procfs/task_find.c \
	src/readers/procfs/task_iterator.c src/readers/procfs/task_iterator.h \
	src/readers/procfs/task_scan.c src/readers/procfs/task_scan.h \
	src/readers/procfs/task_spare.c src/readers/procfs/task_stat.c \
	src/readers/procfs/task_sweep.c src/readers/procfs/task_sweep.h \
	src/readers/procfs/thread.c
endif
