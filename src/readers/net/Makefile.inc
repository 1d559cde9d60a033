if READER_NIC
libcore_a_SOURCES += \
	src/readers/net/card.c src/readers/net/card.h \
	src/readers/net/counts.c src/readers/net/counts.h \
	src/readers/net/drivers.c src/readers/net/drivers.h \
	src/readers/net/interfaces.c src/readers/net/interfaces.h \
	src/readers/net/irqs.c src/readers/net/irqs.h \
	src/readers/net/live.c src/readers/net/live.h \
	src/readers/net/losses.c src/readers/net/losses.h \
	src/readers/net/merge.c src/readers/net/merge.h \
	src/readers/net/nic.c src/readers/net/nic.h \
	src/readers/net/nicstat.c src/readers/net/nicstat.h \
	src/readers/net/outline.c \
	src/readers/net/pace.c src/readers/net/pace.h \
	src/readers/net/queue.c src/readers/net/queue.h \
	src/readers/net/queue_fields.c src/readers/net/queue_fields.h \
	src/readers/net/statistics.c src/readers/net/statistics.h \
	src/readers/net/tree.c src/readers/net/tree.h
endif
