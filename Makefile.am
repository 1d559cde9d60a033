SUBDIRS = . po

AM_CPPFLAGS = -D_GNU_SOURCE -DLOCALEDIR='"$(localedir)"' -I$(srcdir)/src -I$(srcdir)/include \
	-include config.h
AM_CFLAGS = -std=c11 -Wall -Wextra -Wshadow -Wformat=2 -Wno-format-nonliteral \
	-Wmissing-prototypes -Wstrict-prototypes -Wvla $(WERROR) $(NCURSES_CFLAGS) $(INIH_CFLAGS)
AM_CFLAGS += $(CURL_CFLAGS) $(PACKING_CFLAGS)
# The core is compiled once, for the program and for the shared library.
AM_CFLAGS += -fPIC -fvisibility=hidden -fno-semantic-interposition
# A sample runs with cold caches, where a call through a stub costs a miss more.
AM_CFLAGS += -fno-plt
ARFLAGS = cr
LDADD = libcore.a $(LIBINTL) $(PACKING_LIBS) $(IBERTY_LIBS)

# All that needs no terminal, for the program, the build tool and the unit tests.
noinst_LIBRARIES = libcore.a
libcore_a_SOURCES =
nodist_libcore_a_SOURCES =

bin_PROGRAMS = drilltop
drilltop_SOURCES =
drilltop_LDADD = $(LDADD) $(NCURSES_LIBS) $(INIH_LIBS)

pkginclude_HEADERS = include/drilltop/counters.h

include src/base/Makefile.inc
include src/os/Makefile.inc
include src/model/Makefile.inc
# What readers share, and then the folders that configure.ac names for each.
include src/readers/bpf/Makefile.inc
include src/readers/fds/Makefile.inc
include build-aux/readers.am
include src/sampler/Makefile.inc
include src/history/Makefile.inc
include src/source/Makefile.inc
include src/query/Makefile.inc
include src/output/Makefile.inc
include src/findings/Makefile.inc
include src/settings/Makefile.inc
include src/tui/Makefile.inc
include src/cli/Makefile.inc

dist_man_MANS = man/drilltop.1 man/drilltop-get.1 man/drilltop-serve.1 man/drilltop-why.1
nodist_man_MANS = man/drilltop-fields.7
man/drilltop-fields.7: fieldref$(EXEEXT)
	$(AM_V_GEN)$(MKDIR_P) man && ./fieldref$(EXEEXT) >$@.tmp && mv $@.tmp $@

EXTRA_PROGRAMS = bench/crowd bench/services bench/stretch
bench_crowd_LDADD =
bench_services_LDADD =
BENCH = monitors cgroups nic sockets mounts uring history sizes remote trace get scrape profile
.PHONY: bench
bench: drilltop$(EXEEXT) bench/crowd$(EXEEXT) bench/services$(EXEEXT) bench/stretch$(EXEEXT)
	@failed=; for name in $(BENCH); do \
		case $$name in cgroups|remote|get) crowd='--crowd bench/crowd';; \
			monitors) crowd='--crowd bench/crowd --services bench/services';; \
			sockets) crowd='--services bench/services';; \
			sizes) crowd='--stretch bench/stretch';; \
			history) crowd='--crowd bench/crowd --stretch bench/stretch';; *) crowd=;; esac; \
		echo; echo "== $$name"; \
		$(srcdir)/bench/run $$name --drilltop ./drilltop $$crowd $(BENCH_ARGS) || { \
			test $$? -lt 128 || exit 1; failed="$$failed $$name"; }; \
	done; \
	test -z "$$failed" || { echo "missed a target or could not run:$$failed" >&2; exit 1; }

include completion/Makefile.inc
include examples/Makefile.inc
include tests/Makefile.inc
include tests/fuzz/Makefile.inc

CLEANFILES = $(nodist_man_MANS) $(EXTRA_PROGRAMS) bpf_images.c call_names.c
# bench/ goes file by file: as a prerequisite, its name would run the benchmark.
EXTRA_DIST = README.md contrib docs pytest.ini scripts tests $(BPF_PROGRAMS_C) $(BPF_INCLUDES) \
	bench/cgroups.py \
	bench/run bench/crowd.py bench/monitors.py bench/mounts.py bench/nic.py \
	bench/uring.py bench/uring_count.c bench/uring_fio.py bench/uring_polls.c \
	bench/history.py bench/sizes.py \
	bench/get.py \
	bench/arguments.py bench/network.py bench/sockets.py \
	bench/remote.py \
	bench/trace.py bench/trace_load.c \
	bench/scrape.py bench/profile_cost.py bench/profile_load.c \
	bench/keys.py bench/ptyrun.py bench/report.py bench/sandbox.py

include src/lib/Makefile.inc

EXTRA_DIST += debian/changelog debian/control debian/copyright debian/rules \
	debian/drilltop.docs debian/drilltop.install \
	debian/libdrilltop-dev.examples debian/libdrilltop-dev.install \
	debian/libdrilltop1.install debian/libdrilltop1.symbols \
	debian/source/format debian/source/options

# PARTS_OFF names what configure was told to leave out, which the program must then refuse.
installcheck-local:
	$(srcdir)/scripts/check-installed '$(DESTDIR)$(bindir)/drilltop' $(PARTS_OFF)

# Those folders are copied whole, so leave out what a build or a test run put there.
dist-hook:
	find $(distdir) \( -name __pycache__ -o -name .deps \) -prune -exec rm -rf {} +
	find $(distdir)/tests -type f \( -name '*.o' -o -name '*.log' \
		-o -name '*.trs' -o -name .dirstamp \) -exec rm -f {} +
	cd $(distdir) && rm -f $(check_PROGRAMS)
