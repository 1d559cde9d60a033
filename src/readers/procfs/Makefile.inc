if READER_PROCFS
libcore_a_SOURCES += \
	src/readers/procfs/cpu.c \
	src/readers/procfs/cpu_times.c src/readers/procfs/cpu_times.h \
	src/readers/procfs/disk.c \
	src/readers/procfs/irq.c \
	src/readers/procfs/irq_lines.c src/readers/procfs/irq_lines.h \
	src/readers/procfs/net.c \
	src/readers/procfs/procfs.c src/readers/procfs/procfs.h \
	src/readers/procfs/schedstat.c \
	src/readers/procfs/slab.c \
	src/readers/procfs/softnet.c \
	src/readers/procfs/stalls.c \
	src/readers/procfs/system.c
endif
