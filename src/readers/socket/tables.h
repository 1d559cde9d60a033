/*
 * Which rows `port` and `socket` have in a sample. While someone looks at `socket`, it has a row
 * for every socket. Otherwise it has those that other parts keep in this sample, as evidence.
 */
#ifndef DRILLTOP_READERS_SOCKET_TABLES_H
#define DRILLTOP_READERS_SOCKET_TABLES_H

#include "readers/socket/socket.h"

#endif
