/* libdw, with the libelf that it brings along. It is loaded when the first profile starts. */
#ifndef DRILLTOP_READERS_PROFILE_ELFUTILS_H
#define DRILLTOP_READERS_PROFILE_ELFUTILS_H

#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <gelf.h>

#include "base/error.h"

#define ELFUTILS_FUNCTIONS(X) \
	X(dwarf_next_cfi) \
	X(dwelf_elf_gnu_build_id) \
	X(dwfl_attach_state) \
	X(dwfl_begin) \
	X(dwfl_end) \
	X(dwfl_frame_pc) \
	X(dwfl_getthread_frames) \
	X(dwfl_module_info) \
	X(dwfl_report_begin_add) \
	X(dwfl_report_end) \
	X(dwfl_report_module) \
	X(dwfl_thread_state_register_pc) \
	X(dwfl_thread_state_registers) \
	X(elf_begin) \
	X(elf_cntl) \
	X(elf_end) \
	X(elf_getdata) \
	X(elf_getident) \
	X(elf_getscn) \
	X(elf_getshdrstrndx) \
	X(elf_memory) \
	X(elf_nextscn) \
	X(elf_rawdata) \
	X(elf_strptr) \
	X(elf_version) \
	X(gelf_getphdr) \
	X(gelf_getshdr) \
	X(gelf_getsym)

struct elfutils {
#define ELFUTILS_MEMBER(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
	ELFUTILS_FUNCTIONS(ELFUTILS_MEMBER)
};

/* Call the libraries through this, as in elfutils.elf_end(), once they have been loaded. */
extern struct elfutils elfutils;

bool elfutils_load(struct error *error);

#endif
