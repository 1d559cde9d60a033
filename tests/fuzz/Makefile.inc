# The whole program with libFuzzer in front of it. It links only as scripts/fuzz configures it.
EXTRA_PROGRAMS += tests/fuzz/fuzz
tests_fuzz_fuzz_SOURCES = $(drilltop_SOURCES) \
	tests/fuzz/netlink.c \
	tests/fuzz/fuzz.c tests/fuzz/fuzz.h \
	tests/fuzz/kernel.c \
	tests/fuzz/login.c \
	tests/fuzz/lookups.c \
	tests/fuzz/open_files.c \
	tests/fuzz/profile.c \
	tests/fuzz/samples.c \
	tests/fuzz/screen.c \
	tests/fuzz/sock_diag.c \
	tests/fuzz/steady.c \
	tests/fuzz/texts.c \
	tests/fuzz/trees.c
tests_fuzz_fuzz_LDFLAGS = $(drilltop_LDFLAGS) -Wl,--wrap=main,--wrap=isatty,--wrap=tui_run \
	-Wl,--wrap=link_open,--wrap=link_close,--wrap=link_send,--wrap=link_receive \
	-Wl,--wrap=child_start,--wrap=child_ends,--wrap=child_stop,--wrap=child_has_terminal \
	-Wl,--wrap=mnl_socket_open2,--wrap=mnl_socket_bind,--wrap=mnl_socket_close \
	-Wl,--wrap=mnl_socket_sendto,--wrap=mnl_socket_recvfrom,--wrap=ioctl \
	-Wl,--wrap=clock_boot,--wrap=clock_wall,--wrap=clock_thread,--wrap=getrandom \
	-Wl,--wrap=readdir,--wrap=closedir,--wrap=words_expand
tests_fuzz_fuzz_LDADD = $(drilltop_LDADD) $(LIBFUZZER) -lstdc++
