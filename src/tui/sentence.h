/* Text that is broken between words. Both functions use the scratch buffer. */
#ifndef DRILLTOP_TUI_SENTENCE_H
#define DRILLTOP_TUI_SENTENCE_H

#include "tui/ui.h"

/*
 * Part of a figure is another figure, so a sentence that is too long is cut between words too.
 * The last line ends `margin` cells early.
 */
void sentence_draw(struct ui *ui, struct rect area, int margin, enum ink ink, const char *sentence);
/* How many lines it takes, up to three. */
int sentence_lines(struct ui *ui, const char *sentence, int width);

#endif
