# --format prometheus, and serve.
libcore_a_SOURCES += \
	src/output/prometheus.c src/output/prometheus.h \
	src/output/prometheus_names.c src/output/prometheus_names.h \
	src/output/prometheus_steady.c src/output/prometheus_steady.h
drilltop_SOURCES += \
	src/cli/export.c src/cli/export.h \
	src/cli/export_fields.c src/cli/export_fields.h \
	src/cli/serve.c \
	src/os/listener.c src/os/listener.h
dist_man_MANS += man/drilltop-serve.1
if HAVE_LIBMICROHTTPD
AM_CFLAGS += $(MHD_CFLAGS)
drilltop_SOURCES += src/os/httpd.c src/os/httpd.h
endif
