/*
 * The io_uring reader. At each sample its sources claim the rows that they see, and whatever none
 * of them claimed is dropped. It reads nothing from other readers' tables, so it works alone.
 *
 *	origin.c	the `uring` table: a row for each process or endpoint
 *	worker.c	the `worker` table: the counters that a program keeps itself
 *	worker_thread.c	finds a worker's thread, and reads its CPU time
 */
#ifndef DRILLTOP_READERS_URING_URING_H
#define DRILLTOP_READERS_URING_URING_H

#include "model/reader.h"

extern const struct reader uring_reader;

#endif
