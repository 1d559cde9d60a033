if READER_NIC
AM_CFLAGS += $(MNL_CFLAGS)
LDADD += $(MNL_LIBS)
libcore_a_SOURCES += \
	src/os/ethtool.c src/os/ethtool.h \
	src/os/netlink.c src/os/netlink.h \
	src/os/netqueue.c src/os/netqueue.h \
	src/readers/nic/card.c src/readers/nic/card.h \
	src/readers/nic/counts.c src/readers/nic/counts.h \
	src/readers/nic/drivers.c src/readers/nic/drivers.h \
	src/readers/nic/interfaces.c src/readers/nic/interfaces.h \
	src/readers/nic/irqs.c src/readers/nic/irqs.h \
	src/readers/nic/live.c src/readers/nic/live.h \
	src/readers/nic/losses.c src/readers/nic/losses.h \
	src/readers/nic/merge.c src/readers/nic/merge.h \
	src/readers/nic/nic.c src/readers/nic/nic.h \
	src/readers/nic/nicstat.c src/readers/nic/nicstat.h \
	src/readers/nic/pace.c src/readers/nic/pace.h \
	src/readers/nic/queue.c src/readers/nic/queue.h \
	src/readers/nic/queue_fields.c src/readers/nic/queue_fields.h \
	src/readers/nic/statistics.c src/readers/nic/statistics.h \
	src/readers/nic/tree.c src/readers/nic/tree.h
endif
