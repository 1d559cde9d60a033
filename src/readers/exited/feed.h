/* The events of bpf/exits.bpf.c. Reading them takes no system call, but for a rare sweep. */
#ifndef DRILLTOP_READERS_EXITED_FEED_H
#define DRILLTOP_READERS_EXITED_FEED_H

#include "os/root.h"
#include "readers/bpf/exits.h"

struct exit_feed;

/* Loads and attaches the program. NULL on error. */
struct exit_feed *exit_feed_open(const struct root *root, bool no_bpf, struct error *error);
/* NULL is allowed. */
void exit_feed_close(struct exit_feed *feed);

/* Takes the next event, if its process was freed by `time`. All times are as clock_boot()'s. */
bool exit_feed_next(struct exit_feed *feed, int64_t time, struct exit_event *event);
/* How many events there has been no room for. */
uint64_t exit_feed_lost(const struct exit_feed *feed);

#endif
