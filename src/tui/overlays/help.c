#include "tui/overlays/help.h"

#include "base/text.h"
#include "tui/term/hints.h"
#include "tui/term/scratch.h"
#include "tui/term/scroll.h"

/* Two columns fit in 80 cells. */
enum { COLUMN_WIDTH = 38, KEY_WIDTH = 11, COLUMN_LIMIT = 3, WIDE_GAP = 4 };

struct help {
	struct overlay overlay;
	const struct action *actions;
	int page, pages;
};

/* A section's heading, an action, or with neither a blank line. */
struct help_line {
	const char *section;
	const struct action *action;
};

/* Column after column, each of the same height. */
struct help_lines {
	struct help_line *at;
	size_t count, cap;
};

static int section_length(const struct action *first)
{
	int lines = 2;

	for (const struct action *action = first + 1; action->run && !action->section; action++)
		lines++;
	return lines;
}

/* A section is kept in one column, unless it is longer than that. */
static void begin_section(struct help_lines *lines, const struct action *first, int height)
{
	int used = (int)lines->count % height;
	int blanks = used + 1 + section_length(first) <= height ? 1 : height - used;

	for (int i = 0; used && i < blanks; i++)
		ARRAY_PUSH(*lines, (struct help_line){ 0 });
	ARRAY_PUSH(*lines, (struct help_line){ first->section, NULL });
}

/* Returns the number of columns. */
static int flow(struct help_lines *lines, const struct action *actions, int height)
{
	lines->count = 0;
	for (const struct action *action = actions; action->run; action++) {
		if (action->section)
			begin_section(lines, action, height);
		ARRAY_PUSH(*lines, (struct help_line){ NULL, action });
	}
	return ((int)lines->count + height - 1) / height;
}

static void draw_line(struct pen pen, const struct help_line *line)
{
	if (line->section) {
		pen_text(&pen, INK_STRONG, _(line->section));
		pen_skip(&pen, 1);
		pen_repeat(&pen, INK_FRAME, canvas_glyph("─", "-"), pen_room(&pen) - 1);
	} else if (line->action) {
		struct pen keys = pen_take(&pen, KEY_WIDTH);

		pen_text(&keys, INK_LABEL, _(line->action->label));
		pen_text(&pen, INK_PLAIN, _(line->action->help));
	}
}

static void draw_hints(const struct help *help, struct pen *footer)
{
	if (help->pages > 1)
		hints_draw(footer, (const char *[]){ _("Space"), _("more keys"), NULL });
	hints_draw(footer,
		   (const char *[]){ _("Esc"), _("close"), "-", _("means missing, never zero"),
				     "man drilltop", _("has more"), NULL });
}

static void help_draw(struct ui *ui, struct overlay *overlay, struct rect body, struct pen *footer)
{
	struct help *help = (struct help *)overlay;
	struct help_lines lines = { 0 };
	int columns = CLAMP((body.width - 4) / COLUMN_WIDTH, 1, COLUMN_LIMIT);
	int gap = body.width - 4 >= columns * (COLUMN_WIDTH + WIDE_GAP) ? WIDE_GAP : 0;
	int most = MAX(body.y + body.height - 2, 1), height = 1;

	(void)ui;
	while (flow(&lines, help->actions, height) > columns && height < most)
		height++;
	/* The keys matter more than the header, on a screen that has not the room for both. */
	if (height + 2 > body.height)
		body = (struct rect){ body.x, 0, body.width, body.y + body.height };
	int per_page = columns * height;

	help->pages = ((int)lines.count + per_page - 1) / per_page;
	help->page = CLAMP(help->page, 0, help->pages - 1);
	buf_puts(scratch_clear(), PACKAGE_STRING);
	if (help->pages > 1)
		buf_printf(&scratch, " (%d/%d)", help->page + 1, help->pages);
	struct rect inside =
		canvas_box(body, columns * (COLUMN_WIDTH + gap) - gap, height, scratch.data);
	int first = help->page * per_page;

	for (int i = 0; i < per_page && first + i < (int)lines.count; i++) {
		struct pen pen = pen_at(inside, i % height);

		pen_skip(&pen, i / height * (COLUMN_WIDTH + gap));
		draw_line(pen_take(&pen, COLUMN_WIDTH - 1), &lines.at[first + i]);
	}
	free(lines.at);
	draw_hints(help, footer);
}

static void help_key(struct ui *ui, struct overlay *overlay, struct input input)
{
	struct help *help = (struct help *)overlay;
	int step = (input.key == SPECIAL(KEY_RIGHT) || input.key == KEY_WHEEL_DOWN) -
		   (input.key == SPECIAL(KEY_LEFT) || input.key == KEY_WHEEL_UP);

	if (input.key == ' ' && help->pages > 1)
		help->page = (help->page + 1) % help->pages;
	else if (step)
		help->page = CLAMP(help->page + step, 0, help->pages - 1);
	else if (!scroll_by_key(input.key, &help->page, help->pages, 1))
		ui_set_overlay(ui, NULL);
}

void help_open(struct ui *ui, const struct action *actions)
{
	struct help *help = mem_zero(1, sizeof(*help));

	help->overlay = (struct overlay){ .draw = help_draw, .key = help_key };
	help->actions = actions;
	ui_set_overlay(ui, &help->overlay);
}
