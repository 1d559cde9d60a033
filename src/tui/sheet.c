#include "tui/sheet.h"

#include <string.h>

#include "base/mem.h"

/* A cell holds a code point, 0 if it is blank; then an ink; then these flags. */
enum {
	CODE_MASK = (1 << 21) - 1,
	INK_SHIFT = 21,
	INK_MASK = 0x3f,
	WIDE = 1 << 28,
	SECOND_HALF = 1 << 29,
	MARKED = 1 << 30,
};

/* A combining character. */
struct mark {
	int x, y;
	wchar_t c;
};

static struct {
	int columns, lines;
	uint32_t *cells, *shown;
	bool shown_is_known;
	ARRAY(struct mark) marks;
} sheet;

static uint32_t *line_of(uint32_t *cells, int y)
{
	return cells + (size_t)y * (size_t)sheet.columns;
}

void sheet_forget(void)
{
	free(sheet.cells);
	free(sheet.shown);
	free(sheet.marks.at);
	memset(&sheet, 0, sizeof(sheet));
}

void sheet_begin(void)
{
	if (!sheet.cells || sheet.columns != COLS || sheet.lines != LINES) {
		sheet_forget();
		sheet.columns = COLS;
		sheet.lines = LINES;
		sheet.cells = mem_zero((size_t)COLS * (size_t)LINES + 1, sizeof(uint32_t));
		sheet.shown = mem_zero((size_t)COLS * (size_t)LINES + 1, sizeof(uint32_t));
	}
	sheet.marks.count = 0;
	sheet_clear_from(0);
}

void sheet_clear_from(int y)
{
	y = CLAMP(y, 0, sheet.lines);
	memset(line_of(sheet.cells, y), 0,
	       (size_t)(sheet.lines - y) * (size_t)sheet.columns * sizeof(uint32_t));
}

static void add_mark(uint32_t *line, int x, int y, wchar_t c)
{
	x -= x > 1 && line[x - 1] & SECOND_HALF ? 2 : 1;
	/* Any marks that are listed for an unmarked cell are of a character that was drawn over. */
	for (size_t i = 0; !(line[x] & MARKED) && i < sheet.marks.count; i++)
		if (sheet.marks.at[i].x == x && sheet.marks.at[i].y == y)
			sheet.marks.at[i].y = -1;
	line[x] |= MARKED;
	ARRAY_PUSH(sheet.marks, (struct mark){ x, y, c });
}

void sheet_put(int x, int y, wchar_t c, int width, unsigned ink)
{
	if (y < 0 || y >= sheet.lines || x < !width || x + width > sheet.columns)
		return;
	uint32_t *line = line_of(sheet.cells, y);

	if (!width) {
		add_mark(line, x, y, c);
		return;
	}
	line[x] = (uint32_t)c | ink << INK_SHIFT | (width > 1 ? WIDE : 0);
	if (width > 1)
		line[x + 1] = SECOND_HALF | ink << INK_SHIFT;
}

/* What is left of a wide character that was half drawn over becomes a space. */
static void show_line(const uint32_t *line, int y, const attr_t *attributes)
{
	int end = sheet.columns;

	while (end && !line[end - 1])
		end--;
	move(y, 0);
	clrtoeol();
	for (int x = 0; x < end; x++) {
		bool whole = line[x] & WIDE && x + 1 < end && line[x + 1] & SECOND_HALF;
		wchar_t text[CCHARW_MAX + 1] = { (wchar_t)(line[x] & CODE_MASK) };
		attr_t look = attributes[line[x] >> INK_SHIFT & INK_MASK];
		size_t len = 1;
		cchar_t cell;

		if (!line[x])
			continue;
		if (!*text || (line[x] & WIDE && !whole))
			*text = L' ';
		for (size_t i = 0; line[x] & MARKED && i < sheet.marks.count; i++)
			if (sheet.marks.at[i].x == x && sheet.marks.at[i].y == y &&
			    len < CCHARW_MAX)
				text[len++] = sheet.marks.at[i].c;
		setcchar(&cell, text, look & ~A_COLOR, (short)PAIR_NUMBER(look), NULL);
		mvadd_wchnstr(y, x, &cell, 1);
		x += whole;
	}
}

void sheet_show(const attr_t *attributes)
{
	size_t size = (size_t)sheet.columns * sizeof(uint32_t);

	/* Two cells that are both marked may differ in their marks. */
	for (size_t i = 0; i < sheet.marks.count; i++)
		if (sheet.marks.at[i].y >= 0)
			*line_of(sheet.shown, sheet.marks.at[i].y) = UINT32_MAX;
	for (int y = 0; y < sheet.lines; y++) {
		const uint32_t *line = line_of(sheet.cells, y);

		if (sheet.shown_is_known && !memcmp(line, line_of(sheet.shown, y), size))
			continue;
		show_line(line, y, attributes);
		memcpy(line_of(sheet.shown, y), line, size);
	}
	sheet.shown_is_known = true;
	/* Where the cursor cannot be hidden, it rests in one place. */
	move(LINES - 1, 0);
	refresh();
}
