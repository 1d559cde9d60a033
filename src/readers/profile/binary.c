#include "readers/profile/binary.h"

#include <dwarf.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "os/root.h"

enum { SECTION_LIMIT = 256 << 20, NOTE_LIMIT = 1 << 20, SEGMENT_LIMIT = 64 };

/* A file may state a count of sections in the billions, for which libelf would make room. */
static Elf *begin(int fd)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;

	if (pread(fd, &header, sizeof(header), 0) != sizeof(header))
		return NULL;
	bool wide = header.wide.e_ident[EI_CLASS] == ELFCLASS64;
	bool extended = wide ? (header.wide.e_shoff && !header.wide.e_shnum) ||
					header.wide.e_phnum == PN_XNUM
			     : (header.narrow.e_shoff && !header.narrow.e_shnum) ||
					header.narrow.e_phnum == PN_XNUM;

	if (extended || memcmp(header.wide.e_ident, ELFMAG, SELFMAG) != 0)
		return NULL;
	return elfutils.elf_begin(fd, ELF_C_READ, NULL);
}

/* False if it is too large to be read. */
static bool get_header(Elf_Scn *section, GElf_Shdr *header)
{
	return section && elfutils.gelf_getshdr(section, header) &&
	       header->sh_size <= SECTION_LIMIT;
}

/* The first with this type, or with this name. Its header is filled in. */
static Elf_Scn *find_section(Elf *elf, uint32_t type, const char *name, GElf_Shdr *header)
{
	size_t names;

	if (elfutils.elf_getshdrstrndx(elf, &names) ||
	    !get_header(elfutils.elf_getscn(elf, names), header))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elfutils.elf_nextscn(elf, section));) {
		if (!get_header(section, header))
			continue;
		const char *own = name ? elfutils.elf_strptr(elf, names, header->sh_name) : NULL;

		if (name ? own && !strcmp(own, name) : header->sh_type == type)
			return section;
	}
	return NULL;
}

/* Returns whether it found any. */
static bool read_symbols(struct symbols *symbols, Elf *elf, uint32_t type)
{
	GElf_Shdr header;
	Elf_Scn *section = find_section(elf, type, NULL, &header);
	Elf_Scn *strings = section ? elfutils.elf_getscn(elf, header.sh_link) : NULL;
	Elf_Data *names = get_header(strings, &header) ? elfutils.elf_rawdata(strings, NULL) : NULL;
	Elf_Data *table = names && names->d_buf ? elfutils.elf_getdata(section, NULL) : NULL;
	GElf_Sym entry;

	for (int i = 0; table && elfutils.gelf_getsym(table, i, &entry); i++) {
		int kind = GELF_ST_TYPE(entry.st_info);

		if ((kind == STT_FUNC || kind == STT_GNU_IFUNC) && entry.st_shndx != SHN_UNDEF &&
		    entry.st_name && entry.st_name < names->d_size)
			ARRAY_PUSH(symbols->all,
				   (struct symbol){ entry.st_value,
						    (uint32_t)MIN(entry.st_size, UINT32_MAX),
						    entry.st_name, NONE });
	}
	if (!table || !symbols->all.count)
		return false;
	buf_add(&symbols->names, names->d_buf, names->d_size);
	/* A name ends where its version begins, as in "memcpy@@GLIBC_2.14". */
	for (size_t i = 0; i < symbols->names.len; i++)
		if (symbols->names.data[i] == '@')
			symbols->names.data[i] = '\0';
	symbols_sort(symbols);
	return true;
}

/* Compilers give a function's start relative to itself, and then its size, in 32 bits each. */
static bool has_usual_form(const Dwarf_CIE *common)
{
	return common->augmentation_data_size &&
	       common->augmentation_data[common->augmentation_data_size - 1] ==
		       (DW_EH_PE_pcrel | DW_EH_PE_sdata4);
}

/* The tables for unwinding have an entry for every function, even in a stripped file. */
static void read_extents(struct binary *binary, Elf_Data *tables, uint64_t address)
{
	const unsigned char *ident = (unsigned char *)elfutils.elf_getident(binary->elf, NULL);
	struct map usual = { 0 };
	Dwarf_CFI_Entry entry;
	int32_t extent[2];

	for (Dwarf_Off at = 0, next;
	     !elfutils.dwarf_next_cfi(ident, tables, true, at, &next, &entry); at = next) {
		if (dwarf_cfi_cie_p(&entry) && has_usual_form(&entry.cie))
			map_put(&usual, at, 0);
		if (dwarf_cfi_cie_p(&entry) || map_get(&usual, entry.fde.CIE_pointer) == NONE ||
		    entry.fde.end - entry.fde.start < (ptrdiff_t)sizeof(extent))
			continue;
		uint64_t here = address + (uint64_t)(entry.fde.start - (uint8_t *)tables->d_buf);

		memcpy(extent, entry.fde.start, sizeof(extent));
		ARRAY_PUSH(binary->extents.all, (struct symbol){ here + (uint64_t)extent[0],
								 (uint32_t)extent[1], 0, NONE });
	}
	map_free(&usual);
	buf_putc(&binary->extents.names, '\0');
	symbols_sort(&binary->extents);
}

/* libelf keeps what it has read, which is where libdw will look. */
static void read_unwinding(struct binary *binary)
{
	GElf_Shdr header;

	elfutils.elf_rawdata(find_section(binary->elf, 0, ".eh_frame_hdr", &header), NULL);
	Elf_Data *tables =
		elfutils.elf_rawdata(find_section(binary->elf, 0, ".eh_frame", &header), NULL);

	if (tables && tables->d_buf)
		read_extents(binary, tables, header.sh_addr);
}

static void read_segments(struct binary *binary)
{
	GElf_Phdr segment;

	for (int i = 0; i < SEGMENT_LIMIT && elfutils.gelf_getphdr(binary->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			ARRAY_PUSH(binary->segments, segment);
}

/* libdw reads each note in its search for the build's ID. */
static bool has_small_notes(Elf *elf)
{
	uint64_t total = 0;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elfutils.elf_nextscn(elf, section));)
		if (elfutils.gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE)
			total += MIN(header.sh_size, NOTE_LIMIT);
	return total && total < NOTE_LIMIT;
}

static void find_debug_path(struct binary *binary, Elf *elf)
{
	const void *id = NULL;
	ssize_t size = has_small_notes(elf) ? elfutils.dwelf_elf_gnu_build_id(elf, &id) : 0;
	struct buf hex = { 0 };

	if (size < 2 || size > 64)
		return;
	for (ssize_t i = 0; i < size; i++)
		buf_printf(&hex, "%02x", ((const uint8_t *)id)[i]);
	snprintf(binary->debug_path, sizeof(binary->debug_path),
		 "/usr/lib/debug/.build-id/%.2s/%s.debug", hex.data, hex.data + 2);
	buf_free(&hex);
}

/* The names are read through a second handle, so that the first need not keep their tables. */
static struct binary *load(Elf *elf, Elf *for_names)
{
	struct binary *binary = mem_zero(1, sizeof(*binary));

	binary->users = 1;
	binary->elf = elf;
	if (elf && for_names)
		read_segments(binary);
	if (binary->segments.count) {
		read_unwinding(binary);
		binary->stripped = !read_symbols(&binary->symbols, for_names, SHT_SYMTAB);
	}
	if (binary->stripped) {
		read_symbols(&binary->symbols, for_names, SHT_DYNSYM);
		find_debug_path(binary, for_names);
	}
	elfutils.elf_end(for_names);
	if (binary->segments.count)
		return binary;
	binary_release(binary);
	return NULL;
}

struct binary *binary_load(int fd)
{
	struct binary *binary = load(begin(fd), begin(fd));

	if (binary)
		elfutils.elf_cntl(binary->elf, ELF_C_FDDONE);
	return binary;
}

struct binary *binary_load_vdso(void)
{
	char *image = (char *)getauxval(AT_SYSINFO_EHDR); /* NOLINT(performance-no-int-to-ptr) */
	Elf64_Ehdr header;

	if (!image || image[EI_CLASS] != ELFCLASS64)
		return NULL;
	memcpy(&header, image, sizeof(header));
	size_t size = header.e_shoff + (size_t)header.e_shnum * header.e_shentsize;

	return load(elfutils.elf_memory(image, size), elfutils.elf_memory(image, size));
}

void binary_load_names(struct binary *binary, int fd)
{
	struct symbols names = { 0 };
	Elf *elf = begin(fd);

	if (elf && read_symbols(&names, elf, SHT_SYMTAB)) {
		symbols_free(&binary->symbols);
		binary->symbols = names;
	}
	elfutils.elf_end(elf);
}

void binary_release(struct binary *binary)
{
	if (!binary || --binary->users)
		return;
	elfutils.elf_end(binary->elf);
	free(binary->segments.at);
	symbols_free(&binary->symbols);
	symbols_free(&binary->extents);
	free(binary);
}

bool binary_address(const struct binary *binary, uint64_t offset, uint64_t *address)
{
	for (size_t i = 0; i < binary->segments.count; i++) {
		const GElf_Phdr *segment = &binary->segments.at[i];

		if (offset - segment->p_offset < segment->p_filesz) {
			*address = offset - segment->p_offset + segment->p_vaddr;
			return true;
		}
	}
	return false;
}

const struct function *binary_function(struct binary *binary, uint64_t address,
				       struct functions *functions, const char *path)
{
	struct symbol *symbol = symbols_before(&binary->symbols, address);
	const struct symbol *extent = symbols_before(&binary->extents, address);
	const char *slash = strrchr(path, '/');

	if (!symbol_has(extent, address))
		extent = NULL;
	/* In assembly, a symbol often lacks its size. */
	if (symbol_has(symbol, address) || (symbol && extent && symbol->start == extent->start))
		return symbols_function(&binary->symbols, symbol, functions, CODE_USER, path);
	if (!extent)
		return NULL;
	return functions_get(
		functions, CODE_USER,
		PATH_OF("%.100s+0x%jx", slash ? slash + 1 : path, (uintmax_t)extent->start), path);
}
