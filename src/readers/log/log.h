/*
 * The kernel's log, as the table `event`: see docs/log.md.
 *
 *	kmsg.c		its records, from the device or from a tree
 *	patterns.c	the lines that tell of trouble
 *	match.c		whether a line fits a pattern, and the names and numbers in it
 *	events.c	turns lines into a bounded number of events
 */
#ifndef DRILLTOP_READERS_LOG_LOG_H
#define DRILLTOP_READERS_LOG_LOG_H

#include "model/reader.h"

extern const struct reader log_reader;
extern const struct outline log_outline[];

#endif
