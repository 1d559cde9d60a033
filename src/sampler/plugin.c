#include "sampler/plugin.h"

#include <ctype.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/vet.h"
#include "os/trust.h"

#define ENTRY_STEM "drilltop_plugin_v"
#define ENTRY ENTRY_STEM "1"

/* The program's own header, from the linker. */
extern const ElfW(Ehdr) own_header __asm__("__ehdr_start");

typedef const struct reader *entry_point(void);

static bool no_entry(struct error *error)
{
	return FAIL(error, _("it is not a drilltop plugin: it has no entry point %s"), ENTRY);
}

static bool not_shared(struct error *error)
{
	return FAIL(error, _("it is not a shared object; build one with cc -shared -fPIC"));
}

/* The dynamic linker takes the segments on trust, and dies of SIGBUS in a file that is cut short.
 */
static bool check_layout(const char *bytes, size_t size, struct error *error)
{
	ElfW(Ehdr) header;
	ElfW(Phdr) segment;

	memcpy(&header, bytes, sizeof(header));
	if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
		return not_shared(error);
	if (header.e_ident[EI_CLASS] != own_header.e_ident[EI_CLASS] ||
	    header.e_machine != own_header.e_machine)
		return FAIL(error, _("it was built for another kind of machine"));
	if (header.e_type != ET_DYN)
		return not_shared(error);
	bool whole = header.e_phoff <= size &&
		     header.e_phnum <= (size - header.e_phoff) / sizeof(segment);

	for (size_t i = 0; whole && i < header.e_phnum; i++) {
		memcpy(&segment, bytes + header.e_phoff + i * sizeof(segment), sizeof(segment));
		whole = segment.p_offset <= size && segment.p_filesz <= size - segment.p_offset;
	}
	return whole || FAIL(error, _("the file is cut short or damaged"));
}

/*
 * Looks for the entry point's name before loading. Loading would run the code of a library that
 * was named by mistake, and for another version it would fail on a function that we lack.
 */
static bool check_version(const char *bytes, size_t size, struct error *error)
{
	const char *end = bytes + size;

	if (memmem(bytes, size, ENTRY, sizeof(ENTRY)))
		return true;
	for (const char *at = bytes;
	     (at = memmem(at, (size_t)(end - at), ENTRY_STEM, strlen(ENTRY_STEM)));) {
		int digits = 0;

		at += strlen(ENTRY_STEM);
		while (at + digits < end && digits < 9 && isdigit((unsigned char)at[digits]))
			digits++;
		if (digits && at + digits < end && !at[digits])
			return FAIL(error,
				    _("it is for version %.*s of the plugin interface, and this "
				      "drilltop has version %d"),
				    digits, at, DRILLTOP_PLUGIN_VERSION);
	}
	return no_entry(error);
}

bool plugin_check_image(const char *bytes, size_t size, struct error *error)
{
	if (size < sizeof(ElfW(Ehdr)))
		return not_shared(error);
	return check_layout(bytes, size, error) && check_version(bytes, size, error);
}

static bool check_contents(int fd, struct error *error)
{
	struct stat status;

	if (fstat(fd, &status))
		return FAIL(error, "%s", strerror(errno));
	if (!S_ISREG(status.st_mode))
		return FAIL(error, _("it is not a regular file"));
	size_t size = (size_t)status.st_size;

	if (!size)
		return not_shared(error);
	char *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (bytes == MAP_FAILED)
		return FAIL(error, "%s", strerror(errno));
	bool ok = plugin_check_image(bytes, size, error);

	munmap(bytes, size);
	return ok;
}

static bool check_file(const char *path, struct error *error)
{
	if (strchr(path, '$'))
		return FAIL(error, _("the dynamic linker would expand the $ in '%s'"), path);
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	if (fd < 0)
		return FAIL(error, "%s", strerror(errno));
	bool ok = check_contents(fd, error);

	close(fd);
	return ok;
}

static const struct reader *enter(const char *path, struct error *error)
{
	void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);

	if (!handle) {
		const char *why = dlerror();
		size_t len = strlen(path);
		bool named = !strncmp(why, path, len) && !strncmp(why + len, ": ", 2);

		error_set(error, _("it cannot be loaded: %s"), named ? why + len + 2 : why);
		return NULL;
	}
	entry_point *entry = (entry_point *)dlsym(handle, ENTRY);
	const struct reader *reader = entry ? entry() : NULL;

	if (!entry)
		no_entry(error);
	else if (!reader)
		error_set(error, _("its entry point gave no reader"));
	return reader && vet_reader(reader, error) ? reader : NULL;
}

static bool may_load(const char *path, bool typed, struct error *error)
{
	/* Set-ID bits or file capabilities: the program has privilege that its user lacks. */
	bool lent = getauxval(AT_SECURE);

	if ((!lent && (typed || geteuid())) || trust_path(path, error))
		return true;
	error_within(error, "%s",
		     lent ? _("a drilltop with set-ID bits or file capabilities loads only what "
			      "root alone can change")
			  : _("root's settings load only what no other user can change"));
	return false;
}

const struct reader *plugin_open(const char *path, bool typed, struct error *error)
{
	const struct reader *reader = NULL;

	if (access(path, F_OK)) {
		error_set(error, "%s", strerror(errno));
		return NULL;
	}
	/* Before the path is resolved, so that nobody else can change where it leads. */
	if (!may_load(path, typed, error))
		return NULL;
	/* Without a slash, dlopen() would search. */
	char *real = realpath(path, NULL);

	if (!real)
		error_set(error, "%s", strerror(errno));
	else if (check_file(real, error))
		reader = enter(real, error);
	free(real);
	return reader;
}
