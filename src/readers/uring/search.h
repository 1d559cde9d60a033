/*
 * Keeps the list of holders up to date. Every process is searched once, and after that only when
 * it has run. For the screen that is done within budgets, the likeliest processes first and large
 * ones a slice at a time; for a report it is finished.
 */
#ifndef DRILLTOP_READERS_URING_SEARCH_H
#define DRILLTOP_READERS_URING_SEARCH_H

#include "readers/uring/holder.h"

struct search;

void search_declare(struct schema *schema, const char *reader);
struct search *search_open(struct store *store);
void search_close(struct search *search);

/* The list is the search's own, and lasts until the next call. */
struct holders *search_sample(struct search *search, const struct sample *sample);
/* Whether there is a process that may not be searched. */
bool search_was_denied(const struct search *search);

#endif
