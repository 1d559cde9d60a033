/*
 * A leaner description of the terminal. For each short move, ncurses spells out every way that it
 * knows to make it, at ten times the work of an absolute move, to save two or three bytes. Its
 * copy of a description cannot be changed, but it reads one from $TERMINFO: see term(5).
 */
#ifndef DRILLTOP_TUI_TERMINFO_H
#define DRILLTOP_TUI_TERMINFO_H

#include "base/buf.h"

/*
 * Appends a value for $TERMINFO: the terminal of the last setupterm(), less what is slow to use
 * and has a substitute. Appends nothing unless it is an ANSI terminal that needs no delays.
 */
void terminfo_put_lean(struct buf *out);

#endif
