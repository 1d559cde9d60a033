/* Keeps the list of holders up to date, as a client of the walk over descriptors. */
#ifndef DRILLTOP_READERS_URING_SEARCH_H
#define DRILLTOP_READERS_URING_SEARCH_H

#include "readers/uring/holder.h"

struct search;

void search_declare(struct schema *schema, const char *reader);
struct search *search_open(struct store *store);
void search_close(struct search *search);

/* The list is the search's own, and lasts until the next call. */
struct holders *search_sample(struct search *search, const struct sample *sample);
/* Once the tables are stored, says why rings may be missing from them. */
void search_explain(const struct search *search, const struct sample *sample);

#endif
