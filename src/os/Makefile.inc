libcore_a_SOURCES += \
	src/os/block.c src/os/block.h \
	src/os/bpf.c src/os/bpf.h \
	src/os/capability.h \
	src/os/capture.c src/os/capture.h \
	src/os/child.c src/os/child.h \
	src/os/clock.c src/os/clock.h \
	src/os/descriptor.c src/os/descriptor.h \
	src/os/dynlib.c src/os/dynlib.h \
	src/os/ending.h \
	src/os/failures.c src/os/failures.h \
	src/os/file.c src/os/file.h \
	src/os/host.c src/os/host.h \
	src/os/ioprio.c src/os/ioprio.h \
	src/os/logfile.c src/os/logfile.h \
	src/os/messages.c src/os/messages.h \
	src/os/net_namespace.c src/os/net_namespace.h \
	src/os/netif.c src/os/netif.h \
	src/os/netkind.c src/os/netkind.h \
	src/os/outlet.c src/os/outlet.h \
	src/os/process.c src/os/process.h \
	src/os/protect.c src/os/protect.h \
	src/os/root.c src/os/root.h \
	src/os/signals.c src/os/signals.h \
	src/os/slow.c src/os/slow.h \
	src/os/slow_file.c src/os/slow_file.h \
	src/os/slow_pass.c src/os/slow_pass.h src/os/slow_pool.h \
	src/os/spare_thread.c src/os/spare_thread.h \
	src/os/taskstat.c src/os/taskstat.h \
	src/os/thread.c src/os/thread.h \
	src/os/users.c src/os/users.h \
	src/os/words.c src/os/words.h
drilltop_SOURCES += \
	src/os/environment.c src/os/environment.h \
	src/os/listener.c src/os/listener.h \
	src/os/trust.c src/os/trust.h

if HAVE_NETLINK
AM_CFLAGS += $(MNL_CFLAGS)
LDADD += $(MNL_LIBS)
libcore_a_SOURCES += src/os/netlink.c src/os/netlink.h
endif
if READER_NIC
libcore_a_SOURCES += \
	src/os/ethtool.c src/os/ethtool.h \
	src/os/netqueue.c src/os/netqueue.h
endif
if HAVE_LIBCURL
libcore_a_SOURCES += src/os/http.c src/os/http.h
endif
if HAVE_LIBMICROHTTPD
AM_CFLAGS += $(MHD_CFLAGS)
drilltop_SOURCES += src/os/httpd.c src/os/httpd.h
endif
