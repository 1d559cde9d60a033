# The whole program with libFuzzer in front of it. It links only as scripts/fuzz configures it.
EXTRA_PROGRAMS += tests/fuzz/fuzz
tests_fuzz_fuzz_SOURCES = $(drilltop_SOURCES) \
	tests/fuzz/fuzz.c tests/fuzz/fuzz.h \
	tests/fuzz/samples.c \
	tests/fuzz/screen.c \
	tests/fuzz/texts.c \
	tests/fuzz/trees.c
tests_fuzz_fuzz_LDFLAGS = $(drilltop_LDFLAGS) -Wl,--wrap=main,--wrap=isatty,--wrap=tui_run \
	-Wl,--wrap=link_open,--wrap=link_close,--wrap=link_send,--wrap=link_receive
tests_fuzz_fuzz_LDADD = $(drilltop_LDADD) $(LIBFUZZER) -lstdc++
