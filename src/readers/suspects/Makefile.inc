if READER_SUSPECTS
libcore_a_SOURCES += \
	src/readers/suspects/blockage.c src/readers/suspects/blockage.h \
	src/readers/suspects/calls.c src/readers/suspects/calls.h \
	src/readers/suspects/descriptors.c \
	src/readers/suspects/exit_codes.c src/readers/suspects/exit_codes.h \
	src/readers/suspects/locks.c src/readers/suspects/locks.h \
	src/readers/suspects/outline.c \
	src/readers/suspects/load.c src/readers/suspects/load.h \
	src/readers/suspects/parents.c src/readers/suspects/parents.h \
	src/readers/suspects/progress.c src/readers/suspects/progress.h \
	src/readers/suspects/remade.c \
	src/readers/suspects/soft_limit.c src/readers/suspects/soft_limit.h \
	src/readers/suspects/stakeout.c src/readers/suspects/stakeout.h \
	src/readers/suspects/stuck.c \
	src/readers/suspects/suspects.c src/readers/suspects/suspects.h \
	src/readers/suspects/users.c \
	src/readers/suspects/vanished.c

nodist_libcore_a_SOURCES += call_names.c
call_names.c: $(srcdir)/src/readers/suspects/Makefile.inc
	$(AM_V_GEN)echo '#include <sys/syscall.h>' | $(CC) $(CPPFLAGS) $(CFLAGS) -E -dM - >$@.macros && { \
		printf '#include <sys/syscall.h>\n#include "readers/suspects/calls.h"\n'; \
		echo 'const struct call_name call_names[] = {'; \
		sed -n 's/^#define __NR_\([a-z0-9_]*\) .*/\1/p' $@.macros | LC_ALL=C sort | \
			sed '/^syscalls$$/d; /^arch_specific_syscall$$/d; s/.*/{ __NR_&, "&" },/'; \
		echo '{ 0, "" } };'; \
	} >$@.tmp && rm $@.macros && mv $@.tmp $@
endif
