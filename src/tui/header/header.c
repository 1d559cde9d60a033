#include "tui/header/header.h"

#include "tui/header/banner.h"
#include "tui/header/large.h"
#include "tui/header/limits.h"
#include "tui/header/small.h"
#include "tui/header/timeline.h"
#include "tui/header/title.h"

/* The least size of a screen for each kind of header. */
enum { TITLE_FROM = 6, METERS_FROM = 12, ALL_METERS_FROM = 18, LARGE_FROM = 40, LARGE_WIDTH = 150 };

static int meter_lines(const struct workspace *workspace, struct rect screen)
{
	if (workspace_view(workspace)->ops->has_meters && !workspace->halves[1].tab)
		return 0;
	if (screen.height >= LARGE_FROM && screen.width >= LARGE_WIDTH)
		return LARGE_HEADER_LINES;
	return screen.height >= ALL_METERS_FROM ? SMALL_HEADER_LINES : 1;
}

int header_height(struct ui *ui, struct rect screen)
{
	const struct workspace *workspace = ui->workspace;

	banner_measure(ui, screen);
	if (screen.height < METERS_FROM)
		return screen.height >= TITLE_FROM;
	return 1 + meter_lines(workspace, screen) + limits_apply(workspace) +
	       ui->header.finding_lines + source_is_rewound(workspace->source);
}

void header_draw(struct ui *ui, struct rect area)
{
	struct workspace *workspace = ui->workspace;
	int lines = meter_lines(workspace, (struct rect){ .width = COLS, .height = LINES });

	area.x++;
	area.width -= 2;
	struct pen title = pen_at(rect_take_lines(&area, 1), 0);

	title_draw(ui, &title, lines == LARGE_HEADER_LINES);
	if (!area.height || !workspace_is_ready(workspace))
		return;
	if (lines == LARGE_HEADER_LINES)
		large_header_draw(workspace, rect_take_lines(&area, lines));
	else
		small_header_draw(workspace, rect_take_lines(&area, lines));
	if (limits_apply(workspace))
		limits_draw(workspace, pen_at(rect_take_lines(&area, 1), 0));
	if (ui->header.finding_lines)
		banner_draw(ui, rect_take_lines(&area, ui->header.finding_lines));
	if (source_is_rewound(workspace->source))
		timeline_draw(workspace, pen_at(area, 0));
}
