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
LDADD = libcore.a $(LIBINTL) $(PACKING_LIBS)

# All that needs no terminal, for the program, the build tool and the unit tests.
noinst_LIBRARIES = libcore.a
libcore_a_SOURCES = \
	src/base/buf.c src/base/buf.h \
	src/base/error.c src/base/error.h \
	src/base/map.c src/base/map.h \
	src/base/mem.c src/base/mem.h \
	src/base/mem_exhausted.c \
	src/base/quantity.c src/base/quantity.h \
	src/base/scan.c src/base/scan.h \
	src/base/text.c src/base/text.h \
	src/base/url.c src/base/url.h \
	src/base/util.h \
	src/base/when.c src/base/when.h \
	src/os/block.c src/os/block.h \
	src/os/capture.c src/os/capture.h \
	src/os/child.c src/os/child.h \
	src/os/clock.c src/os/clock.h \
	src/os/descriptor.c src/os/descriptor.h \
	src/os/file.c src/os/file.h \
	src/os/host.c src/os/host.h \
	src/os/logfile.c src/os/logfile.h \
	src/os/netif.c src/os/netif.h \
	src/os/netkind.c src/os/netkind.h \
	src/os/process.c src/os/process.h \
	src/os/root.c src/os/root.h \
	src/os/signals.c src/os/signals.h \
	src/os/slow.c src/os/slow.h \
	src/os/taskstat.c src/os/taskstat.h \
	src/os/thread.c src/os/thread.h \
	src/os/users.c src/os/users.h \
	src/os/words.c src/os/words.h \
	src/model/blob.c src/model/blob.h \
	src/model/bounds.c src/model/bounds.h \
	src/model/demand.c src/model/demand.h \
	src/model/formula.c src/model/formula.h \
	src/model/freshness.c src/model/freshness.h \
	src/model/histogram.c src/model/histogram.h \
	src/model/reader.c src/model/reader.h \
	src/model/roster.c src/model/roster.h \
	src/model/schema.c src/model/schema.h \
	src/model/spec.h \
	src/model/steps.c src/model/steps.h \
	src/model/store.c src/model/store.h \
	src/model/table.c src/model/table.h \
	src/model/total.c src/model/total.h \
	src/model/value.c src/model/value.h \
	src/sampler/registry.c src/sampler/registry.h \
	src/sampler/sampler.c src/sampler/sampler.h \
	src/history/archive.c src/history/archive.h \
	src/history/codec.h \
	src/history/codec_decode.c \
	src/history/codec_encode.c \
	src/history/codec_limits.c \
	src/history/codec_schema.c \
	src/history/codec_undo.c \
	src/history/ended_rows.c src/history/ended_rows.h \
	src/history/merge.c src/history/merge.h \
	src/history/merge_frame.c \
	src/history/packet.c src/history/packet.h \
	src/history/recorder.c src/history/recorder.h \
	src/history/recorder_file.c src/history/recorder_file.h \
	src/history/recording.c src/history/recording.h \
	src/history/recording_gather.c \
	src/history/recording_index.c \
	src/history/recording_load.c \
	src/history/recording_parts.h \
	src/history/ring.c src/history/ring.h \
	src/history/series.c src/history/series.h \
	src/history/tape.c src/history/tape.h \
	src/history/window.c src/history/window.h \
	src/history/wire.c src/history/wire.h \
	src/query/columns.c src/query/columns.h \
	src/query/filter.c src/query/filter.h \
	src/query/filter_node.h \
	src/query/filter_parse.c \
	src/query/link.c src/query/link.h \
	src/query/names.c src/query/names.h \
	src/query/path.c src/query/path.h src/query/path_fields.c src/query/path_find.c \
	src/query/peak.c src/query/peak.h \
	src/query/scope.c src/query/scope.h \
	src/query/stalls.c src/query/stalls.h \
	src/query/summary.c src/query/summary.h \
	src/query/traced.c src/query/traced.h \
	src/query/tree.c \
	src/query/view.c src/query/view.h \
	src/output/answers.c src/output/answers.h \
	src/output/buckets.c src/output/buckets.h \
	src/output/cell.c src/output/cell.h \
	src/output/csv.c \
	src/output/docker.c src/output/docker.h \
	src/output/json.c \
	src/output/report.h \
	src/output/template.c src/output/template.h \
	src/output/template_action.c src/output/template_action.h \
	src/output/template_functions.c \
	src/output/text.c \
	src/output/units.c src/output/units.h

include src/source/Makefile.inc
include src/readers/procfs/Makefile.inc
include src/readers/task/Makefile.inc
include src/readers/nic/Makefile.inc
include src/readers/cgroup/Makefile.inc
include src/readers/uring/Makefile.inc
include src/readers/bpf/Makefile.inc
include src/readers/exited/Makefile.inc
include src/readers/trace/Makefile.inc

bin_PROGRAMS = drilltop
drilltop_SOURCES = \
	src/cli/batch.c \
	src/cli/capture.c \
	src/cli/cli.c src/cli/cli.h \
	src/cli/config.c src/cli/config.h \
	src/cli/config_file.c src/cli/config_file.h \
	src/cli/config_keys.c src/cli/config_keys.h \
	src/cli/flags.c src/cli/flags.h \
	src/cli/get.c src/cli/question.c src/cli/question.h \
	src/cli/host.c \
	src/cli/list.c \
	src/cli/lookahead.c src/cli/lookahead.h \
	src/cli/main.c \
	src/cli/argument.c src/cli/argument.h src/cli/options.c src/cli/options.h \
	src/cli/repeats.c src/cli/repeats.h \
	src/cli/record.c \
	src/cli/replay.c src/cli/replay.h \
	src/cli/reports.c src/cli/reports.h \
	src/cli/request.c src/cli/request.h \
	src/cli/screen.c \
	src/cli/sink.c src/cli/sink.h \
	src/cli/stats.c \
	src/cli/stream.c \
	src/cli/watchdog.c src/cli/watchdog.h
drilltop_LDADD = $(LDADD) $(NCURSES_LIBS) $(INIH_LIBS)

pkginclude_HEADERS = include/drilltop/counters.h

include src/tui/Makefile.inc
include src/sampler/plugin.inc

noinst_PROGRAMS = fieldref
fieldref_SOURCES = src/cli/fieldref.c

dist_man_MANS = man/drilltop.1 man/drilltop-get.1
nodist_man_MANS = man/drilltop-fields.7
man/drilltop-fields.7: fieldref$(EXEEXT)
	$(AM_V_GEN)$(MKDIR_P) man && ./fieldref$(EXEEXT) >$@.tmp && mv $@.tmp $@

EXTRA_PROGRAMS = bench/crowd bench/services bench/stretch
bench_crowd_LDADD =
bench_services_LDADD =
BENCH = monitors cgroups nic uring history remote trace get scrape
.PHONY: bench
bench: drilltop$(EXEEXT) bench/crowd$(EXEEXT) bench/services$(EXEEXT) bench/stretch$(EXEEXT)
	@failed=; for name in $(BENCH); do \
		case $$name in cgroups|remote|get) crowd='--crowd bench/crowd';; \
			monitors) crowd='--crowd bench/crowd --services bench/services';; \
			history) crowd='--crowd bench/crowd --stretch bench/stretch';; *) crowd=;; esac; \
		echo; echo "== $$name"; \
		$(srcdir)/bench/run $$name --drilltop ./drilltop $$crowd $(BENCH_ARGS) || { \
			test $$? -lt 128 || exit 1; failed="$$failed $$name"; }; \
	done; \
	test -z "$$failed" || { echo "missed a target or could not run:$$failed" >&2; exit 1; }

include src/cli/export.inc
include src/findings/Makefile.inc
include completion/Makefile.inc
include examples/Makefile.inc
include tests/Makefile.inc
include tests/fuzz/Makefile.inc

CLEANFILES = $(nodist_man_MANS) $(EXTRA_PROGRAMS) bpf_images.c
# bench/ goes file by file: as a prerequisite, its name would run the benchmark.
EXTRA_DIST = README.md contrib docs scripts tests $(BPF_PROGRAMS_C) $(BPF_INCLUDES) \
	bench/cgroups.py \
	bench/run bench/crowd.py bench/monitors.py bench/nic.py \
	bench/uring.py bench/uring_count.c bench/uring_fio.py bench/uring_polls.c \
	bench/history.py \
	bench/get.py \
	bench/remote.py \
	bench/trace.py bench/trace_load.c \
	bench/scrape.py \
	bench/ptyrun.py bench/report.py bench/sandbox.py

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
