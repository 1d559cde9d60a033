/*
 * What the unit tests share: cmocka, seeded random numbers, figures by name, and a rig that runs
 * fake readers through the real sampler, codec and ring on a clock that the test sets.
 */
#ifndef DRILLTOP_TESTS_HARNESS_H
#define DRILLTOP_TESTS_HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "history/ring.h"
#include "model/value.h"
#include "sampler/sampler.h"

/* Fails with a message. Unlike cmocka's own, it tells static analysis that it does not return. */
#define CHECK(condition, ...) ((condition) ? (void)0 : check_fail(__FILE__, __LINE__, __VA_ARGS__))
PRINTF_LIKE(3) _Noreturn void check_fail(const char *file, int line, const char *format, ...);

void random_seed(uint64_t seed);
uint64_t random_below(uint64_t limit);
bool random_chance(unsigned percent);

#define TABLE(name_, key_) \
	{ \
		.name = (name_), .title = (name_), .help = "", .key = (key_), .columns = "" \
	}

struct selector selector_named(const struct table *table, const char *name);
/* NAN if the figure is missing, or the row is. */
double figure(const struct store *store, const char *table, uint64_t id, const char *name);
/* Whether they differ by no more than rounding. NAN is the same as NAN. */
bool same_number(double a, double b);
#define assert_number(found, expected) \
	CHECK(same_number(found, expected), "%s is %.17g, not %.17g", #found, (double)(found), \
	      (double)(expected))

/* Of all that can be shown, whatever the order of rows and fields. */
uint64_t store_digest(const struct store *store);

/* A directory with the few files that tell the sampler the time. The caller frees the path. */
char *tree_new(void);
void tree_write(const char *tree, const char *path, const char *text);
void tree_set_time(const char *tree, int64_t uptime, int64_t booted);
void tree_free(char *tree);

struct rig {
	char *tree;
	struct root root;
	int64_t uptime, booted; /* in nanoseconds since boot, and seconds since the epoch */
	struct demand demand;   /* everything, at first */
	struct sampler *sampler;
	const struct store *written; /* the sampler's */
	struct buf frame;            /* the last one */
	struct schema *schema;       /* decoded, as is `store` */
	struct store *store;
	struct ring *ring; /* NULL unless the test sets one, which the rig then owns */
	struct playhead past;
};

/* `readers` ends with NULL. */
struct reader_set reader_set_of(const struct reader *const *readers);
void rig_open(struct rig *rig, const struct reader *const *readers);
/* Moves the clock on and takes a sample. */
void rig_step(struct rig *rig, int64_t interval);
void rig_close(struct rig *rig);
size_t ring_frames(struct ring *ring);

bool apply_bytes(const struct buf *frame, struct store *store);
/* A new store with the same state, by way of a keyframe. */
struct store *store_from_keyframe(const struct store *store);

#endif
