/* A live profile as a flame graph, with callers at the top, and its hottest functions. */
#ifndef DRILLTOP_TUI_VIEWS_FLAME_H
#define DRILLTOP_TUI_VIEWS_FLAME_H

#include "tui/ui.h"

/* For the selected process, thread, container or cgroup; with none, for the machine. */
void flame_open(struct ui *ui);

#endif
