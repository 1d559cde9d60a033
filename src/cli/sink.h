/* Standard output for batch reports, which must hold whole lines however the run ends. */
#ifndef DRILLTOP_CLI_SINK_H
#define DRILLTOP_CLI_SINK_H

#include "base/error.h"
#include "os/outlet.h"

struct sink {
	struct outlet outlet;
	int signal_fd; /* never read, so that whatever waits later sees the signal too */
	bool is_file;
	bool done;   /* a signal came, or the reader left: stop, quietly */
	int problem; /* an errno value */
};

bool sink_open(struct sink *sink, struct error *error);
/* Returns false, with the reason, if any write failed. */
bool sink_close(struct sink *sink, struct error *error);

/* Each returns whether to go on. */
bool sink_write(struct sink *sink, const struct buf *lines);
bool sink_wait(struct sink *sink, int64_t deadline);

#endif
