#include "base/mem.h"
#include "model/reader.h"
static void declare(struct schema *schema) { (void)schema; }
static void *open_it(struct store *store) { return store; }
static bool sample_it(void *s, const struct sample *a, struct error *e) { (void)s; (void)a; (void)e; return true; }
static void close_it(void *s) { (void)s; }
const struct reader profile_reader = { .name = "profile", .help = "", .declare = declare, .open = open_it, .sample = sample_it, .close = close_it };
