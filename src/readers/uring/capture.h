#ifndef DRILLTOP_READERS_URING_CAPTURE_H
#define DRILLTOP_READERS_URING_CAPTURE_H

#include "os/capture.h"

/* Of all descriptors and mappings, only rings and counter blocks are written down. */
void uring_capture(struct capture *capture);

#endif
