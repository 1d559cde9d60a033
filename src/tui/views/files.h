/* The open files of one process, of the processes in a cgroup, or of the whole machine. */
#ifndef DRILLTOP_TUI_VIEWS_FILES_H
#define DRILLTOP_TUI_VIEWS_FILES_H

#include "tui/ui.h"

/* Those of the selected row. The machine's, if that has none or its files are shown already. */
void files_view_open(struct ui *ui);

#endif
