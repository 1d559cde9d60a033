if READER_PROCFS
libcore_a_SOURCES += \
	src/readers/host/clock.c \
	src/readers/host/cpu.c \
	src/readers/host/cpu_times.c src/readers/host/cpu_times.h \
	src/readers/host/disk.c \
	src/readers/host/irq.c \
	src/readers/host/irq_lines.c src/readers/host/irq_lines.h \
	src/readers/host/link_state.c src/readers/host/link_state.h \
	src/readers/host/memory.c \
	src/readers/host/net.c src/readers/host/net_fields.h \
	src/readers/host/outline.c \
	src/readers/host/pools.c \
	src/readers/host/procfs.c src/readers/host/procfs.h \
	src/readers/host/schedstat.c \
	src/readers/host/slab.c \
	src/readers/host/softnet.c \
	src/readers/host/stalls.c \
	src/readers/host/thread_limits.c \
	src/readers/host/system.c
endif
