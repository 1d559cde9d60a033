#include "tui/term/canvas.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

enum { DEFAULT = -1 };

struct look {
	short foreground, background;
	attr_t attributes;
};

#define LAYERS(ink, lower, upper, lower_of_8, upper_of_8) \
	[ink] = { { lower, DEFAULT, 0 }, { lower_of_8, DEFAULT, 0 }, { 0, 0, 0 } }, \
	[(ink) + 1] = { { upper, DEFAULT, 0 }, { upper_of_8, DEFAULT, 0 }, { 0, 0, 0 } }, \
	[(ink) + 2] = { { lower, upper, 0 }, { lower_of_8, upper_of_8, 0 }, { 0, 0, 0 } }

#define BOX(ink, color, color_of_8, attributes) \
	[ink] = { { 16, color, 0 }, { COLOR_BLACK, color_of_8, 0 }, { 0, 0, attributes } }

/*
 * For 256 colours, for 8, and for none. The background is the terminal's own, so the colours
 * are middle tones that stand out from both black and white.
 */
static const struct look looks[INK_COUNT][3] = {
	[INK_PLAIN] = { { DEFAULT, DEFAULT, 0 }, { DEFAULT, DEFAULT, 0 }, { 0, 0, 0 } },
	[INK_DIM] = { { 244, DEFAULT, 0 }, { DEFAULT, DEFAULT, A_DIM }, { 0, 0, 0 } },
	[INK_STRONG] = { { DEFAULT, DEFAULT, A_BOLD },
			 { DEFAULT, DEFAULT, A_BOLD },
			 { 0, 0, A_BOLD } },
	[INK_LABEL] = { { 32, DEFAULT, A_BOLD }, { COLOR_CYAN, DEFAULT, 0 }, { 0, 0, A_BOLD } },
	[INK_CHART] = { { 31, DEFAULT, 0 }, { COLOR_CYAN, DEFAULT, 0 }, { 0, 0, 0 } },
	[INK_GOOD] = { { 29, DEFAULT, A_BOLD }, { COLOR_GREEN, DEFAULT, 0 }, { 0, 0, A_BOLD } },
	[INK_WARN] = { { 166, DEFAULT, 0 }, { COLOR_MAGENTA, DEFAULT, 0 }, { 0, 0, 0 } },
	[INK_BAD] = { { 196, DEFAULT, A_BOLD }, { COLOR_RED, DEFAULT, A_BOLD }, { 0, 0, A_BOLD } },
	[INK_HEADING] = { { 231, 240, 0 }, { COLOR_BLACK, COLOR_WHITE, 0 }, { 0, 0, A_UNDERLINE } },
	[INK_SORTED] = { { 231, 30, A_BOLD },
			 { COLOR_BLACK, COLOR_GREEN, 0 },
			 { 0, 0, A_UNDERLINE | A_BOLD } },
	[INK_SELECTED] = { { 25, 231, A_REVERSE },
			   { COLOR_CYAN, COLOR_BLACK, A_REVERSE },
			   { 0, 0, A_REVERSE } },
	[INK_TAGGED] = { { 166, DEFAULT, A_BOLD },
			 { COLOR_MAGENTA, DEFAULT, A_BOLD },
			 { 0, 0, A_BOLD } },
	LAYERS(INK_CPU, 32, 74, COLOR_CYAN, COLOR_BLUE),
	LAYERS(INK_MEMORY, 29, 72, COLOR_GREEN, COLOR_CYAN),
	LAYERS(INK_DISK, 97, 140, COLOR_MAGENTA, COLOR_BLUE),
	LAYERS(INK_NET, 136, 179, COLOR_YELLOW, COLOR_BLUE),
	[INK_FRAME] = { { 242, DEFAULT, 0 }, { DEFAULT, DEFAULT, A_DIM }, { 0, 0, 0 } },
	BOX(INK_FLAME_USER, 215, COLOR_YELLOW, A_UNDERLINE),
	BOX(INK_FLAME_USER + 1, 222, COLOR_YELLOW, A_UNDERLINE),
	BOX(INK_FLAME_KERNEL, 210, COLOR_RED, A_UNDERLINE),
	BOX(INK_FLAME_KERNEL + 1, 217, COLOR_RED, A_UNDERLINE),
	BOX(INK_FLAME_JIT, 114, COLOR_GREEN, A_UNDERLINE),
	BOX(INK_FLAME_JIT + 1, 151, COLOR_GREEN, A_UNDERLINE),
	BOX(INK_FLAME_OTHER, 250, COLOR_WHITE, A_UNDERLINE),
	BOX(INK_FLAME_FOUND, 177, COLOR_MAGENTA, A_UNDERLINE | A_BOLD),
};

static struct {
	attr_t attributes[INK_COUNT];
	bool unicode, color;
} canvas;

void canvas_init(bool color)
{
	const char *terminal = termname();
	int palette = 2;

	if (color && has_colors() && start_color() == OK && use_default_colors() == OK)
		/* A direct-colour terminal reads these numbers as RGB values. */
		palette = COLORS == 256 ? 0 : 1;
	for (int ink = 0; ink < INK_COUNT; ink++) {
		const struct look *look = &looks[ink][palette];

		canvas.attributes[ink] = look->attributes;
		if (palette < 2 && (look->foreground != DEFAULT || look->background != DEFAULT)) {
			init_pair((short)ink, look->foreground, look->background);
			canvas.attributes[ink] |= COLOR_PAIR(ink);
		}
	}
	/* The console's font lacks most of the blocks, and a real VT has none. */
	bool plain = !strcmp(terminal, "linux") ||
		     (!strncmp(terminal, "vt", 2) && isdigit((unsigned char)terminal[2]));

	canvas.color = palette < 2;
	canvas.unicode = text_locale_is_utf8() && !plain;
}

void canvas_show(void)
{
	if (terminal_is_behind()) {
		sheet_skip();
	} else {
		sheet_show(canvas.attributes);
		terminal_send();
	}
}

bool canvas_is_unicode(void)
{
	return canvas.unicode;
}

bool canvas_has_color(void)
{
	return canvas.color;
}

const char *canvas_glyph(const char *unicode, const char *ascii)
{
	return canvas.unicode ? unicode : ascii;
}

struct pen pen_at(struct rect area, int line)
{
	struct pen pen = { area.x, area.y + line, MIN(area.x + area.width, COLS), false };

	if (line < 0 || line >= area.height || pen.y < 0 || pen.y >= LINES || pen.x < 0 ||
	    pen.end < pen.x)
		pen.end = pen.x;
	return pen;
}

struct pen pen_take(struct pen *pen, int width)
{
	struct pen part = *pen;

	pen_skip(pen, width);
	part.end = pen->x;
	return part;
}

void pen_skip(struct pen *pen, int cells)
{
	pen->x += CLAMP(cells, 0, pen_room(pen));
}

/* Draws as much as ends by `end`, and returns the rest. */
static const char *draw(struct pen *pen, enum ink ink, const char *text, int end)
{
	if (pen->x >= end)
		return text;
	for (bool first = true; *text; first = false) {
		const char *next = text;
		int width;
		wchar_t c = text_next(&next, &width);

		if (pen->x + width > end)
			break;
		/* A combining mark with no letter before it would land on the neighbouring cell. */
		if (width || !first)
			sheet_put(pen->x, pen->y, c, width, pen->selected ? INK_SELECTED : ink);
		pen->x += width;
		text = next;
	}
	return text;
}

void pen_text(struct pen *pen, enum ink ink, const char *text)
{
	if (pen_whole(pen, ink, text))
		return;
	draw(pen, ink, text, pen->end - 1);
	draw(pen, ink, canvas_glyph("…", "+"), pen->end);
	pen->x = pen->end;
}

void pen_both_ends(struct pen *pen, enum ink ink, const char *text)
{
	if (pen_whole(pen, ink, text))
		return;
	int tail = pen_room(pen) * 3 / 5, left = text_width(text);

	draw(pen, ink, text, pen->end - tail - 1);
	draw(pen, ink, canvas_glyph("…", "+"), pen->end);
	for (int width; *text && left > tail; left -= width)
		text_next(&text, &width);
	draw(pen, ink, text, pen->end);
	pen->x = pen->end;
}

/* Right-aligned in `width` cells, if it takes fewer. Most of a screen is ASCII. */
static bool draw_whole(struct pen *pen, enum ink ink, const char *text, int width)
{
	int plain = (int)text_count_plain(text);

	if (!text[plain] && pen_plain(pen, ink, text, plain, width))
		return true;
	int needed = text_width(text);

	pen_skip(pen, width - needed);
	if (needed > pen_room(pen))
		return false;
	draw(pen, ink, text, pen->end);
	return true;
}

bool pen_whole(struct pen *pen, enum ink ink, const char *text)
{
	return draw_whole(pen, ink, text, 0);
}

void pen_right(struct pen *pen, enum ink ink, const char *text, int width)
{
	if (!draw_whole(pen, ink, text, width))
		pen->x = pen->end;
}

void pen_repeat(struct pen *pen, enum ink ink, const char *glyph, int count)
{
	pen_chars(pen, ink, (wchar_t)text_decode(&glyph), count);
}

void pen_chars(struct pen *pen, enum ink ink, wchar_t c, int count)
{
	count = CLAMP(count, 0, pen_room(pen));
	sheet_repeat(pen->x, pen->y, c, count, pen->selected ? INK_SELECTED : ink);
	pen->x += count;
}

void pen_fill(const struct pen *pen, enum ink ink)
{
	struct pen rest = *pen;

	pen_repeat(&rest, ink, " ", pen_room(pen));
}

int canvas_wrap(struct rect area, enum ink ink, const char *text)
{
	int line = 0;

	for (; *text && line < area.height && area.width >= 2; line++) {
		struct pen pen = pen_at(area, line);

		if (line + 1 == area.height)
			pen_text(&pen, ink, text);
		else
			text = draw(&pen, ink, text, pen.end);
	}
	return line;
}

static void draw_edge(struct rect frame, int line, const char *left, const char *right,
		      const char *title)
{
	struct pen pen = pen_at(frame, line);

	pen_whole(&pen, INK_DIM, canvas_glyph(left, "+"));
	struct pen middle = pen_take(&pen, frame.width - 2);

	if (title) {
		pen_whole(&middle, INK_DIM, canvas_glyph("─ ", "- "));
		pen_text(&middle, INK_LABEL, title);
		pen_whole(&middle, INK_DIM, " ");
	}
	pen_repeat(&middle, INK_DIM, canvas_glyph("─", "-"), frame.width);
	pen_whole(&pen, INK_DIM, canvas_glyph(right, "+"));
}

struct rect canvas_box(struct rect area, int width, int height, const char *title)
{
	struct rect frame = { .width = MIN(MAX(width, text_width(title) + 2) + 4, area.width),
			      .height = MIN(height + 2, area.height) };

	frame.x = area.x + (area.width - frame.width) / 2;
	frame.y = area.y + (area.height - frame.height) / 3;
	for (int line = 0; line < frame.height; line++) {
		struct pen pen = pen_at(frame, line);

		pen_fill(&pen, INK_PLAIN);
		pen_whole(&pen, INK_DIM, canvas_glyph("│", "|"));
		pen_right(&pen, INK_DIM, canvas_glyph("│", "|"), frame.width - 1);
	}
	draw_edge(frame, frame.height - 1, "└", "┘", NULL);
	draw_edge(frame, 0, "┌", "┐", title);
	return (struct rect){ frame.x + 2, frame.y + 1, MAX(frame.width - 4, 0),
			      MAX(frame.height - 2, 0) };
}
