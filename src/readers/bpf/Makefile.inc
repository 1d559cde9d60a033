# The kernel-side programs, and the headers that they include. NAME.bpf.c is embedded as
# NAME_bpf_image: see os/bpf.h.
BPF_PROGRAMS_C = src/readers/bpf/tasks.bpf.c
BPF_INCLUDES = src/readers/bpf/kernel.h src/readers/bpf/registers.h \
	src/readers/bpf/tasks.h src/readers/bpf/tasks_ahead.h \
	src/readers/bpf/tasks_kernel.h src/readers/bpf/tasks_pages.h src/readers/bpf/tasks_sums.h

if HAVE_BPF
AM_CFLAGS += $(LIBBPF_CFLAGS)
nodist_libcore_a_SOURCES += bpf_images.c
bpf_images.c: $(BPF_PROGRAMS_C) $(BPF_INCLUDES) scripts/embed-bpf $(srcdir)/src/readers/bpf/Makefile.inc
	$(AM_V_GEN)CLANG='$(CLANG)' LLVM_STRIP='$(LLVM_STRIP)' \
		BPF_FLAGS='$(BPF_FLAGS) $(LIBBPF_CFLAGS) $(WERROR)' \
		$(srcdir)/scripts/embed-bpf $(srcdir) $(BPF_PROGRAMS_C) >$@.tmp && mv $@.tmp $@
endif
