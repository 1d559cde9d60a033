#include "fuzz.h"

#include <fcntl.h>
#include <ftw.h>
#include <locale.h>
#include <sanitizer/common_interface_defs.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "os/file.h"

int LLVMFuzzerRunDriver(int *argc, char ***argv, int (*run)(const uint8_t *, size_t));
int fuzz_main(int argc, char **argv) WRAPS(main);
int drilltop_main(int argc, char **argv) REAL(main);

static const struct fuzzer targets[] = {
	{ "procfs", fuzz_tree, "procfs", "system cpu task thread net disk irq", NULL },
	{ "cgroup", fuzz_tree, "procfs,cgroup", "cgroup system task", NULL },
	{ "engines", fuzz_tree, "procfs,cgroup", "container", NULL },
	{ "drivers", fuzz_tree, "procfs,nic", "queue nicstat net", NULL },
	{ "mounts", fuzz_tree, "procfs,cgroup,fs", "fs", NULL },
	{ "fdinfo", fuzz_tree, "procfs,uring", "ring uring", NULL },
	{ "log", fuzz_tree, "procfs,log", "event system", NULL },
	{ "blocks", fuzz_tree, "procfs,uring", "worker uring", NULL },
	{ "lookups", fuzz_tree, "procfs,uring", "uring", fuzz_lookups },
	{ "suspects", fuzz_tree, "procfs,suspects", "fdlimit nproc stuck vanished", NULL },
	{ "waits", fuzz_tree, "procfs,waits", "waiting task thread", NULL },
	{ "protocols", fuzz_tree, "procfs,socket", "netns system flow", NULL },
	{ "sockets", fuzz_tree, "procfs,socket", "port socket", NULL },
	{ "netlink", fuzz_kernel, "procfs,nic", "queue net", NULL },
	{ "ethtool", fuzz_kernel, "procfs,nic", "queue nicstat", NULL },
	{ .name = "conntrack", .run = fuzz_conntrack },
	{ .name = "link", .run = fuzz_link },
	{ .name = "sock_diag", .run = fuzz_sock_diag },
	{ .name = "open_files", .run = fuzz_open_files },
	{ .name = "metrics", .run = fuzz_metrics },
	{ .name = "elf", .run = fuzz_elf },
	{ .name = "profile", .run = fuzz_profile },
	{ .name = "filter", .run = fuzz_filter },
	{ .name = "names", .run = fuzz_names },
	{ .name = "template", .run = fuzz_template },
	{ .name = "quantities", .run = fuzz_quantities },
	{ .name = "addresses", .run = fuzz_addresses },
	{ .name = "options", .run = fuzz_options },
	{ .name = "completion", .run = fuzz_completion },
	{ .name = "settings", .run = fuzz_settings },
	{ .name = "plugin", .run = fuzz_plugin },
	{ .name = "recording", .run = fuzz_recording },
	{ .name = "packets", .run = fuzz_packets },
	{ .name = "frames", .run = fuzz_frames },
	{ .name = "channel", .run = fuzz_channel },
	{ .name = "login", .run = fuzz_login },
	{ .name = "requests", .run = fuzz_requests },
	{ .name = "answers", .run = fuzz_answers },
};

static const struct fuzzer *chosen;
static struct buf seeds, scratch;

/* Standard error is closed, but the sanitizers have a copy. */
void fuzz_fail(const char *file, int line, const char *condition)
{
	struct error error;

	error_set(&error, "%s:%d: %s does not hold", file, line, condition);
	__sanitizer_report_error_summary(error.text);
	abort();
}

const char *fuzz_seeds(void)
{
	return seeds.data;
}

void fuzz_write(int directory, const char *name, struct wire bytes)
{
	unlinkat(directory, name, 0);
	int fd = openat(directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	REQUIRE(fd >= 0 && !file_write_all(fd, (const char *)bytes.at, wire_size(bytes)));
	close(fd);
}

uint8_t fuzz_take_byte(struct wire *input)
{
	return wire_more(input) ? *input->at++ : 0;
}

int fuzz_descriptor(struct wire bytes)
{
	int fd = memfd_create("input", MFD_CLOEXEC);

	REQUIRE(pwrite(fd, bytes.at, wire_size(bytes), 0) == (ssize_t)wire_size(bytes));
	return fd;
}

static int lowest_free_descriptor(void)
{
	int fd = open("/", O_PATH | O_CLOEXEC);

	close(fd);
	return fd;
}

int fuzz_drilltop(const char *format, ...)
{
	ARRAY(char *) argv = { 0 };
	int free_before = lowest_free_descriptor();
	sigset_t mask;
	va_list args;
	char name[] = PACKAGE, *line;

	va_start(args, format);
	REQUIRE(vasprintf(&line, format, args) >= 0);
	va_end(args);
	ARRAY_PUSH(argv, name);
	for (char *rest = line; rest;)
		ARRAY_PUSH(argv, strsep(&rest, " "));
	ARRAY_PUSH(argv, NULL);
	sigprocmask(SIG_BLOCK, NULL, &mask);
	int status = drilltop_main((int)argv.count - 1, argv.at);

	sigprocmask(SIG_SETMASK, &mask, NULL);
	REQUIRE(status >= 0 && status <= 2);
	REQUIRE(lowest_free_descriptor() == free_before);
	free(argv.at);
	free(line);
	return status;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status;
	(void)kind;
	(void)place;
	return remove(path);
}

static void remove_scratch(void)
{
	nftw(scratch.data, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* libFuzzer's own paths may be relative. */
static int run_one(const uint8_t *bytes, size_t size)
{
	static bool begun;
	int home = open(".", O_PATH | O_CLOEXEC);

	/* As its thread starts, libFuzzer may take that for a leak and spend a run on checking. */
	if (!begun)
		usleep(100000);
	begun = true;
	REQUIRE(!chdir(scratch.data));
	fuzz_reset_clocks();
	chosen->run(chosen, wire_of(bytes, size));
	REQUIRE(!fchdir(home));
	close(home);
	return 0;
}

static void prepare(void)
{
	char *self = realpath("/proc/self/exe", NULL);

	REQUIRE(self);
	*strrchr(self, '/') = '\0';
	buf_printf(&seeds, "%s/../../seeds", self);
	free(self);
	buf_printf(&scratch, "%s/fuzz-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
	REQUIRE(mkdtemp(scratch.data));
	atexit(remove_scratch);
	setenv("HOME", scratch.data, 1);
	setenv("LC_ALL", "C.UTF-8", 1);
	unsetenv("XDG_CONFIG_HOME");
	setlocale(LC_CTYPE, "");
}

/* libFuzzer counts the stack's depth, which would vary with the alignment that it began with. */
static int drive(int argc, char **argv)
{
	_Alignas(256) int count = argc;

	return LLVMFuzzerRunDriver(&count, &argv, run_one);
}

/* DRILLTOP_FUZZ names a target; or is "list"; or is "drilltop", to be the program itself. */
int fuzz_main(int argc, char **argv)
{
	const char *variable = getenv("DRILLTOP_FUZZ"), *name = variable ? variable : "";

	if (!strcmp(name, PACKAGE))
		return drilltop_main(argc, argv);
	for (size_t i = 0; i < COUNT_OF(targets); i++)
		if (!strcmp(name, targets[i].name))
			chosen = &targets[i];
	if (chosen) {
		prepare();
		return drive(argc, argv);
	}
	for (size_t i = 0; i < COUNT_OF(targets); i++)
		puts(targets[i].name);
	return strcmp(name, "list") ? 2 : 0;
}
