/* -r: opening a recording, choosing a part of it, and telling of its damage. */
#ifndef DRILLTOP_CLI_REPLAY_H
#define DRILLTOP_CLI_REPLAY_H

#include "cli/cli.h"

/* Sets `recording`, and returns its schema; NULL on error. */
struct schema *replay_open(struct invocation *invocation, struct error *error);
/* Each returns the exit status. A replay that had to pass over lost samples fails. */
int replay_open_source(const struct invocation *invocation, struct source *source);
int replay_close(struct invocation *invocation, int status);

/* Each prints what has been found since the last call. `recording` may be NULL. */
void replay_tell(struct recording *recording);
/* Says whether there was anything, and keeps the first message. */
bool replay_tell_first(struct recording *recording, struct error *first);

#endif
