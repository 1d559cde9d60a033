/* Drawing: styles that suit dark, light and colourless terminals, and a pen that stays in bounds.
 */
#ifndef DRILLTOP_TUI_TERM_CANVAS_H
#define DRILLTOP_TUI_TERM_CANVAS_H

#include "tui/term/sheet.h"

enum ink {
	INK_PLAIN,
	INK_DIM,
	INK_STRONG,
	INK_LABEL,
	INK_CHART,
	INK_GOOD,
	INK_WARN,
	INK_BAD,
	INK_HEADING,
	INK_SORTED,
	INK_SELECTED,
	INK_TAGGED,
	/*
	 * Three for each resource: the lower layer of its plot, the upper one, and a cell in which
	 * they meet. See plot.h.
	 */
	INK_CPU,
	INK_MEMORY = INK_CPU + 3,
	INK_DISK = INK_MEMORY + 3,
	INK_NET = INK_DISK + 3,
	INK_FRAME = INK_NET + 3,
	/* The boxes of a flame graph. The first three have two shades each. */
	INK_FLAME_USER,
	INK_FLAME_KERNEL = INK_FLAME_USER + 2,
	INK_FLAME_JIT = INK_FLAME_KERNEL + 2,
	INK_FLAME_OTHER = INK_FLAME_JIT + 2,
	INK_FLAME_FOUND,
	INK_COUNT,
};

struct rect {
	int x, y, width, height;
};

/* Writes along one line, and never at or past `end`. */
struct pen {
	int x, y, end;
	bool selected; /* all is drawn in INK_SELECTED */
};

void canvas_init(bool color);
/* Sends what has been drawn since sheet_begin() to the terminal. */
void canvas_show(void);
bool canvas_is_unicode(void);
bool canvas_has_color(void);
/* The first where the terminal can show it, else the second. */
const char *canvas_glyph(const char *unicode, const char *ascii);

/* A pen for one line of a rectangle. Outside the rectangle or the screen, it draws nothing. */
struct pen pen_at(struct rect area, int line);
/* Splits off a pen for the next `width` cells, and moves past them. */
struct pen pen_take(struct pen *pen, int width);

/* Sanitises the text, and marks the end if it had to be cut. */
void pen_text(struct pen *pen, enum ink ink, const char *text);
/* The same, but what is cut is its middle. */
void pen_both_ends(struct pen *pen, enum ink ink, const char *text);
/* All of it or nothing, since part of a figure is another figure. Returns whether it fitted. */
bool pen_whole(struct pen *pen, enum ink ink, const char *text);
/* The same, right-aligned in `width` cells. */
void pen_right(struct pen *pen, enum ink ink, const char *text, int width);
/* Draws `length` printable ASCII characters as pen_right() does. If they do not fit, it stays put.
 */
static inline bool pen_plain(struct pen *pen, enum ink ink, const char *text, int length, int width)
{
	int end = pen->x + MAX(length, width);

	if (end > pen->end)
		return false;
	sheet_put_ascii(end - length, pen->y, text, length, pen->selected ? INK_SELECTED : ink);
	pen->x = end;
	return true;
}

/* `glyph` is one of our own, of one cell. */
void pen_repeat(struct pen *pen, enum ink ink, const char *glyph, int count);
void pen_chars(struct pen *pen, enum ink ink, wchar_t c, int count);
void pen_skip(struct pen *pen, int cells);
/* Colours what is left of the line, without moving. */
void pen_fill(const struct pen *pen, enum ink ink);

static inline int pen_room(const struct pen *pen)
{
	return pen->end - pen->x;
}

/* Draws a text over as many lines of `area` as it needs, and returns their number. */
int canvas_wrap(struct rect area, enum ink ink, const char *text);
/* Clears a framed box of this inner size in the middle of `area`, and returns its inside. */
struct rect canvas_box(struct rect area, int width, int height, const char *title);

/* Splits so many lines off the top of an area, or as many as it has. */
static inline struct rect rect_take_lines(struct rect *area, int lines)
{
	struct rect taken = { area->x, area->y, area->width, CLAMP(lines, 0, area->height) };

	area->y += taken.height;
	area->height -= taken.height;
	return taken;
}

static inline bool rect_has(struct rect area, int x, int y)
{
	return x >= area.x && x < area.x + area.width && y >= area.y && y < area.y + area.height;
}

#endif
