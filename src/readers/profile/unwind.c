#include "readers/profile/unwind.h"

#include <string.h>

/* A sample's registers, in the order of DWARF's numbers. On other machines, none is unwound. */
#if defined(__x86_64__)
static const uint8_t dwarf_order[] = { 0, 3, 2, 1, 4, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 16, 8 };
enum { CAN_UNWIND = 1, FRAME_POINTER = 6, STACK_POINTER = 7, PROGRAM_COUNTER = 8 };
#elif defined(__aarch64__)
static const uint8_t dwarf_order[] = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
				       11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
				       22, 23, 24, 25, 26, 27, 28, 29, 30, 31 };
enum { CAN_UNWIND = 1, FRAME_POINTER = 29, STACK_POINTER = 31, PROGRAM_COUNTER = 32 };
#else
static const uint8_t dwarf_order[] = { 0 };
enum { CAN_UNWIND = 0, FRAME_POINTER = 0, STACK_POINTER = 0, PROGRAM_COUNTER = 0 };
#endif

/* How far below the stack pointer the registers lie that a function has just popped. */
enum { JUST_POPPED = 64 };

struct unwinding {
	struct unwinder *unwinder;
	struct mappings *mappings;
	struct binaries *binaries;
	const struct record *sample;
	struct chain *chain;
	bool cut;        /* it led out of the copy, or out of the code */
	bool read_stack; /* in the step from the last frame */
};

static int find_elf(Dwfl_Module *module, void **elf, const char *name, Dwarf_Addr base,
		    char **file_name, Elf **found)
{
	(void)module, (void)name, (void)base, (void)file_name;
	*found = elfutils.elf_begin(-1, ELF_C_READ, *elf);
	return -1;
}

/* libdw's own would look in files that can hang, and on the network. */
static int find_no_debuginfo(Dwfl_Module *module, void **elf, const char *name, Dwarf_Addr base,
			     const char *file, const char *link, GElf_Word checksum, char **found)
{
	(void)module, (void)elf, (void)name, (void)base;
	(void)file, (void)link, (void)checksum, (void)found;
	return -1;
}

static pid_t no_next_thread(Dwfl *dwfl, void *unwinder, void **thread)
{
	(void)dwfl, (void)unwinder, (void)thread;
	return 0;
}

static bool get_thread(Dwfl *dwfl, pid_t tid, void *unwinder, void **thread)
{
	(void)dwfl, (void)tid;
	*thread = ((struct unwinder *)unwinder)->current;
	return true;
}

static bool read_memory(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *unwinder)
{
	struct unwinding *unwinding = ((struct unwinder *)unwinder)->current;
	const struct record *sample = unwinding->sample;
	uint64_t bottom = sample->registers.at[STACK_POINTER], offset = address - bottom;

	(void)dwfl;
	unwinding->read_stack = true;
	if (offset < sample->stack_size && sample->stack_size - offset >= sizeof(*word)) {
		memcpy(word, sample->stack + offset, sizeof(*word));
		return true;
	}
	/*
	 * GCC's tables go on naming a saved register's place after it has been popped. The value is
	 * then in the register again, and the frame pointer is the one that a caller can need.
	 */
	if (unwinding->chain->count == 1 && address < bottom && bottom - address <= JUST_POPPED) {
		*word = sample->registers.at[FRAME_POINTER];
		return true;
	}
	unwinding->cut = true;
	return false;
}

static bool set_registers(Dwfl_Thread *thread, void *unwinding)
{
	const uint64_t *registers = ((struct unwinding *)unwinding)->sample->registers.at;
	Dwarf_Word words[COUNT_OF(dwarf_order)];

	for (size_t i = 0; i < COUNT_OF(words); i++)
		words[i] = registers[dwarf_order[i]];
	elfutils.dwfl_thread_state_register_pc(thread, registers[PROGRAM_COUNTER]);
	return elfutils.dwfl_thread_state_registers(thread, 0, COUNT_OF(words), words);
}

/*
 * The segment that the loader mapped here. NULL for a piece from the middle of one, such as V8 maps
 * among its own code: libdw would take all the addresses before that to be the file's too.
 */
static const GElf_Phdr *loaded_segment(const struct mapping *mapping)
{
	uint64_t end = mapping->offset + mapping->end - mapping->start;

	for (size_t i = 0; i < mapping->binary->segments.count; i++) {
		const GElf_Phdr *segment = &mapping->binary->segments.at[i];
		uint64_t segment_end = segment->p_offset + segment->p_filesz;

		if (segment->p_flags & PF_X && mapping->offset < segment_end &&
		    end > segment->p_offset &&
		    (mapping->offset <= segment->p_offset || end >= segment_end))
			return segment;
	}
	return NULL;
}

static void report(Dwfl *dwfl, struct mapping *mapping)
{
	const GElf_Phdr *segment = loaded_segment(mapping), *first = mapping->binary->segments.at;
	void **elf;

	mapping->reported = true;
	if (!segment)
		return;
	uint64_t bias = mapping->start - mapping->offset + segment->p_offset - segment->p_vaddr;

	elfutils.dwfl_report_begin_add(dwfl);
	Dwfl_Module *module = elfutils.dwfl_report_module(
		dwfl, mapping->path, bias + (first->p_vaddr & -first->p_align),
		bias + segment->p_vaddr + segment->p_memsz);

	if (elfutils.dwfl_module_info(module, &elf, NULL, NULL, NULL, NULL, NULL, NULL))
		*elf = mapping->binary->elf;
	elfutils.dwfl_report_end(dwfl, NULL, NULL);
}

static int take_frame(Dwfl_Frame *frame, void *context)
{
	struct unwinding *unwinding = context;
	struct chain *chain = unwinding->chain;
	bool was_running = true;
	Dwarf_Addr address = 0;

	elfutils.dwfl_frame_pc(frame, &address, NULL);
	struct mapping *mapping = mappings_find(unwinding->mappings, address - (chain->count > 0));

	if (!mapping || chain->count == DEPTH_LIMIT)
		return DWARF_CB_ABORT;
	binaries_seek(unwinding->binaries, unwinding->sample->pid, mapping);
	if (mapping->binary && !mapping->reported)
		report(unwinding->unwinder->dwfl, mapping);
	unwinding->read_stack = false;
	chain->count++;
	/* This takes the step to the caller, so it comes after the report. */
	elfutils.dwfl_frame_pc(frame, &address, &was_running);
	/* A return address is after its call, and may be in the next function. */
	chain->at[chain->count - 1] = address - !was_running;
	return DWARF_CB_OK;
}

/* The vDSO tells libdw the architecture. */
static bool begin(struct unwinder *unwinder, const struct binary *vdso)
{
	static const Dwfl_Callbacks files = { .find_elf = find_elf,
					      .find_debuginfo = find_no_debuginfo };
	static const Dwfl_Thread_Callbacks threads = { .next_thread = no_next_thread,
						       .get_thread = get_thread,
						       .memory_read = read_memory,
						       .set_initial_registers = set_registers };

	if (!unwinder->dwfl && vdso && (unwinder->dwfl = elfutils.dwfl_begin(&files)))
		elfutils.dwfl_attach_state(unwinder->dwfl, vdso->elf, 1, &threads, unwinder);
	return unwinder->dwfl;
}

void unwind(struct unwinder *unwinder, struct mappings *mappings, struct binaries *binaries,
	    const struct record *sample, struct chain *chain)
{
	struct unwinding unwinding = { unwinder, mappings, binaries, sample, .chain = chain };
	int result = DWARF_CB_ABORT;

	chain->count = 0;
	if (CAN_UNWIND && sample->is_64_bit && begin(unwinder, binaries->vdso)) {
		unwinder->current = &unwinding;
		result = elfutils.dwfl_getthread_frames(unwinder->dwfl, 1, take_frame, &unwinding);
		unwinder->current = NULL;
	}
	/* Frame pointers end with a null one, which libdw does not follow, and calls an error. */
	bool ended = !result || (result < 0 && chain->count > 1 && !unwinding.read_stack);

	chain->complete = ended && !unwinding.cut;
	if (!chain->count && (CAN_UNWIND || !sample->in_kernel))
		chain->at[chain->count++] =
			CAN_UNWIND ? sample->registers.at[PROGRAM_COUNTER] : sample->address;
}

void unwinder_reset(struct unwinder *unwinder, struct mappings *mappings)
{
	if (unwinder->dwfl)
		elfutils.dwfl_end(unwinder->dwfl);
	unwinder->dwfl = NULL;
	for (size_t i = 0; i < mappings->count; i++)
		mappings->at[i].reported = false;
}
