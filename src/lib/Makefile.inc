# libdrilltop. Its own objects, and those of libcore.a that they need, are joined into one, in which
# only the interface stays global. Both libraries are made of that, and nothing is compiled twice.
noinst_LIBRARIES += libapi.a
libapi_a_SOURCES = \
	src/lib/asker.c src/lib/asker.h \
	src/lib/built_in.c \
	src/lib/catalogue.c \
	src/lib/context.c src/lib/context.h \
	src/lib/intercept.c src/lib/intercept.h \
	src/lib/ledger.c src/lib/ledger.h \
	src/lib/rows.c \
	src/lib/task.c \
	src/lib/values.c src/lib/values.h

# The first number changes only if a program that was linked earlier would break.
LIB_SONAME = libdrilltop.so.1
LIB_SHARED = $(LIB_SONAME).0.0
LIB_NEEDS = $(JANSSON_LIBS) $(MNL_LIBS) $(LIBINTL)
# See intercept.h.
LIB_INTERCEPTED = calloc reallocarray free close fdopendir closedir mmap mmap64 munmap getpwuid_r \
	ebpf_possible mnl_socket_open2 mnl_socket_close json_loadb json_delete pthread_create \
	spare_thread_keep spare_thread_run

libdrilltop.o: libapi.a libcore.a $(srcdir)/src/lib/Makefile.inc
	$(AM_V_GEN)$(CC) $(AM_CFLAGS) $(CFLAGS) $(PARTIAL_FLAGS) -r -nostdlib -o $@.tmp \
		-Wl,--force-group-allocation `printf ' -Wl,--wrap=%s' $(LIB_INTERCEPTED)` \
		-Wl,--whole-archive libapi.a -Wl,--no-whole-archive libcore.a && \
	$(OBJCOPY) --localize-hidden --wildcard --keep-global-symbol='drilltop_*' $@.tmp && \
	mv $@.tmp $@

lib_LIBRARIES = libdrilltop.a
libdrilltop_a_SOURCES =
libdrilltop_a_LIBADD = libdrilltop.o

$(LIB_SHARED): libdrilltop.o $(srcdir)/src/lib/libdrilltop.map
	$(AM_V_GEN)$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ -Wl,-soname,$(LIB_SONAME) \
		-Wl,--version-script=$(srcdir)/src/lib/libdrilltop.map libdrilltop.o \
		-Wl,--as-needed $(LIB_NEEDS) $(LIBS) && \
	rm -f $(LIB_SONAME) libdrilltop.so && $(LN_S) $@ $(LIB_SONAME) && $(LN_S) $@ libdrilltop.so

pkginclude_HEADERS += include/drilltop/drilltop.h
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = drilltop.pc
noinst_DATA = $(LIB_SHARED)
CLEANFILES += libdrilltop.so $(LIB_SONAME) $(LIB_SHARED)
EXTRA_DIST += src/lib/libdrilltop.map

dist_man_MANS += man/libdrilltop.3 man/drilltop_open.3 man/drilltop_get.3 man/drilltop_task_get.3 \
	man/drilltop_walk_open.3 man/drilltop_snapshot_take.3
# FUNCTION:PAGE, for each function that is described on another's page.
LIB_MAN_LINKS = close:open message:open status_text:open version:open get_int64:get get_uint64:get \
	process_open:task_get thread_open:task_get task_message:task_get task_close:task_get \
	table_at:walk_open field_at:walk_open walk_next:walk_open walk_close:walk_open \
	row_value:walk_open snapshot_free:snapshot_take

.PHONY: install-shared install-man-links uninstall-shared uninstall-man-links
install-exec-local: install-shared
install-data-local: install-man-links
uninstall-local: uninstall-shared uninstall-man-links

install-shared: $(LIB_SHARED)
	$(MKDIR_P) '$(DESTDIR)$(libdir)'
	$(INSTALL_PROGRAM) $(LIB_SHARED) '$(DESTDIR)$(libdir)'
	cd '$(DESTDIR)$(libdir)' && rm -f $(LIB_SONAME) libdrilltop.so && \
		$(LN_S) $(LIB_SHARED) $(LIB_SONAME) && $(LN_S) $(LIB_SONAME) libdrilltop.so

install-man-links:
	$(MKDIR_P) '$(DESTDIR)$(mandir)/man3'
	cd '$(DESTDIR)$(mandir)/man3' && for link in $(LIB_MAN_LINKS); do \
		rm -f drilltop_$${link%:*}.3 && \
		$(LN_S) drilltop_$${link#*:}.3 drilltop_$${link%:*}.3 || exit; \
	done

uninstall-shared:
	for name in libdrilltop.so $(LIB_SONAME) $(LIB_SHARED); do \
		rm -f '$(DESTDIR)$(libdir)'/$$name || exit; \
	done

uninstall-man-links:
	for link in $(LIB_MAN_LINKS); do \
		rm -f '$(DESTDIR)$(mandir)/man3'/drilltop_$${link%:*}.3 || exit; \
	done

noinst_PROGRAMS += examples/ask
examples_ask_SOURCES = examples/ask.c
examples_ask_LDADD = libdrilltop.a $(LIB_NEEDS)
