# The example of drilltop/counters.h, which is built where there is liburing, and not installed.
if HAVE_LIBURING
noinst_PROGRAMS += examples/echo-server examples/echo-load
examples_echo_server_SOURCES = \
	examples/echo_pool.c examples/echo_pool.h \
	examples/echo_server.c \
	examples/echo_worker.c examples/echo_worker.h \
	examples/options.c examples/options.h
examples_echo_server_LDADD = $(LIBURING_LIBS)
examples_echo_load_SOURCES = examples/echo_load.c examples/options.c examples/options.h
examples_echo_load_LDADD =
AM_CFLAGS += $(LIBURING_CFLAGS)
endif
