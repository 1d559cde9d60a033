/* The libFuzzer targets, which scripts/fuzz runs. tests/fuzz/seeds.py makes their first inputs. */
#ifndef DRILLTOP_TESTS_FUZZ_H
#define DRILLTOP_TESTS_FUZZ_H

#include "history/codec/wire.h"
#include "sampler/sampler.h"

/* The linker sends the program's calls of NAME to __wrap_NAME, and ours of __real_NAME to NAME. */
#define WRAPS(name) __asm__("__wrap_" #name)
#define REAL(name) __asm__("__real_" #name)

struct fuzzer {
	const char *name;
	void (*run)(const struct fuzzer *target, struct wire input);
	const char *readers, *tables; /* of a tree */
	/* Called after the samples of a tree, for what no reader would read there. */
	void (*also)(const struct root *root, struct schema *schema);
};

/* What must hold for every input. */
#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_fail(const char *file, int line, const char *condition);

/* The working directory is a scratch one. This one has the seeds. */
const char *fuzz_seeds(void);
void fuzz_write(int directory, const char *name, struct wire bytes);
uint8_t fuzz_take_byte(struct wire *input);
/* A descriptor from which these bytes can be read. */
int fuzz_descriptor(struct wire bytes);
/* Runs drilltop in this process. Its arguments have single spaces between them. */
PRINTF_LIKE(1) int fuzz_drilltop(const char *format, ...);
/* Whether it is to find a terminal on its standard output. */
void fuzz_use_screen(bool screen);

typedef void fuzz_target(const struct fuzzer *target, struct wire input);
/* trees.c */
fuzz_target fuzz_tree;
void fuzz_lay_base(const char *name);
/* As fuzz_tree() with no input, but the readers take the trees for the live system. */
void fuzz_tree_as_live(const struct fuzzer *target);
/* Samples the trees "a" and "b". If `copy` is not NULL, it gets the same through frames. */
void fuzz_sample(struct sampler *sampler, const struct demand *demand, struct store *copy);
/* texts.c */
fuzz_target fuzz_metrics, fuzz_filter, fuzz_names, fuzz_template, fuzz_quantities, fuzz_addresses,
	fuzz_options, fuzz_completion, fuzz_settings, fuzz_plugin;
/* samples.c */
fuzz_target fuzz_recording, fuzz_packets, fuzz_frames, fuzz_channel, fuzz_requests, fuzz_answers;
/* kernel.c */
fuzz_target fuzz_kernel;
/* open_files.c */
fuzz_target fuzz_open_files;
/* sock_diag.c */
fuzz_target fuzz_sock_diag;
/* netlink.c. A message has no spare byte, so a read past it is caught. The caller frees it. */
struct nlmsghdr *fuzz_message(struct wire payload);
fuzz_target fuzz_conntrack, fuzz_link;
/* profile.c */
fuzz_target fuzz_elf, fuzz_profile;
/* login.c */
fuzz_target fuzz_login;
/* lookups.c */
void fuzz_lookups(const struct root *root, struct schema *schema);
/* steady.c */
void fuzz_reset_clocks(void);

#endif
