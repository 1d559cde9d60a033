#include "tui/tab_row.h"

#include "base/text.h"
#include "tui/tabs.h"

/* A plugin chooses its own title. */
enum { TITLE_MOST = 16 };
enum { MOST_WORTH = DIGITS + 1 };

struct label {
	struct tab *tab;
	bool open, in_open_group, numbered, named;
	const char *title;
};

struct labels {
	ARRAY(struct label) list;
	int gap;
};

static struct labels gather(const struct workspace *workspace, const struct half *half)
{
	struct labels labels = { .gap = 1 };

	for (size_t i = 0; i < workspace->tabs.count; i++) {
		struct tab *tab = &workspace->tabs.at[i];
		bool open = tab == half->tab, has_digit = tab->digit != NO_DIGIT;
		bool in_open_group = has_digit && tab->digit == half->tab->digit;
		bool leads =
			has_digit && !in_open_group && tab == tabs_first_of(workspace, tab->digit);
		/* The digit stays with the first, since "[0 Findings]" would read as a count. */
		bool heads = in_open_group && (!i || tab[-1].digit != tab->digit);
		const char *title = half->view == tab->threads
					    ? tab->threads->list->table->def->spec.title
					    : tab->title;

		if (open || in_open_group || leads)
			ARRAY_PUSH(labels.list, (struct label){ tab, open, in_open_group,
								leads || heads, true, K_(title) });
	}
	return labels;
}

/* In the scratch buffer. */
static void put_label(const struct label *label)
{
	struct buf *out = scratch_clear();
	bool cut = text_width(label->title) > TITLE_MOST;

	buf_puts(out, label->open ? "[" : "");
	if (label->numbered)
		buf_putc(out, (char)('0' + label->tab->digit));
	if (!label->named)
		return;
	buf_puts(out, label->numbered ? " " : "");
	text_append(out, label->title, TITLE_MOST - cut);
	buf_puts(out, cut ? canvas_glyph("…", "+") : "");
	buf_puts(out, label->open ? "]" : "");
}

static int width_of(const struct labels *labels)
{
	int width = 1 - labels->gap;

	for (size_t i = 0; i < labels->list.count; i++) {
		put_label(&labels->list.at[i]);
		width += scratch.len ? labels->gap + text_width(scratch.data) : 0;
	}
	return width;
}

/* The lower, the sooner it loses its name. Nobody knows a plugin's pane by its digit alone. */
static int worth_of(const struct label *label)
{
	static const int by_digit[DIGITS] = { 9, 5, 8, 3, 4, 6, 7, 2, 1, 10 };

	if (label->in_open_group)
		return MOST_WORTH;
	return tab_stands_back(label->tab) ? 0 : by_digit[label->tab->digit];
}

/* Names are given out by their worth, each if it still fits. */
static void fit(struct labels *labels, int room)
{
	labels->gap = 2;
	if (width_of(labels) <= room)
		return;
	labels->gap = 1;
	if (width_of(labels) <= room)
		return;
	for (size_t i = 0; i < labels->list.count; i++)
		labels->list.at[i].named = labels->list.at[i].open;
	int width = width_of(labels);

	for (int worth = MOST_WORTH; worth >= 0; worth--) {
		for (size_t i = 0; i < labels->list.count; i++) {
			struct label *label = &labels->list.at[i];
			int wider = width + 1 + MIN(text_width(label->title), TITLE_MOST);

			if (label->open || worth_of(label) != worth || wider > room)
				continue;
			label->named = true;
			width = wider;
		}
	}
}

static int click(struct ui *ui, const struct hotspot *spot, struct input input)
{
	(void)input;
	workspace_show(ui->workspace, spot->subject);
	return KEY_NONE;
}

static void draw_label(struct ui *ui, const struct label *label, bool has_focus, struct pen *pen)
{
	struct pen digit = *pen;
	bool stands_back = tab_stands_back(label->tab);
	enum ink ink = !label->in_open_group || stands_back ? INK_DIM : INK_PLAIN;

	if (label->open)
		ink = has_focus ? INK_LABEL : INK_PLAIN;
	if (!pen_whole(pen, ink, scratch.data))
		return;
	ARRAY_PUSH(ui->hotspots, (struct hotspot){ { digit.x, digit.y, pen->x - digit.x, 1 },
						   .click = click,
						   .subject = label->tab });
	/* With little space between the tabs, their digits set them apart. */
	if (label->numbered && !label->open && !stands_back)
		pen_chars(&digit, canvas_has_color() ? INK_CHART : INK_STRONG,
			  (wchar_t)(L'0' + label->tab->digit), 1);
}

int tab_row_width(const struct workspace *workspace, const struct half *half)
{
	struct labels labels = gather(workspace, half);
	int width = width_of(&labels);

	free(labels.list.at);
	return width;
}

void tab_row_draw(struct ui *ui, const struct half *half, struct pen *pen, int room, bool has_count)
{
	struct labels labels = gather(ui->workspace, half);

	fit(&labels, room);
	/* In "7 8 IRQs 9 rows", the count would read as one more tab. So a line sets it apart. */
	bool is_crowded = has_count && width_of(&labels) + 2 > room;

	if (is_crowded)
		fit(&labels, room - 2);
	for (size_t i = 0; i < labels.list.count; i++) {
		put_label(&labels.list.at[i]);
		if (!scratch.len)
			continue;
		pen_skip(pen, i ? labels.gap : 1);
		draw_label(ui, &labels.list.at[i], half->view == ui_view(ui), pen);
	}
	if (is_crowded && width_of(&labels) + 2 <= room)
		pen_whole(pen, INK_FRAME, canvas_glyph(" │", " |"));
	free(labels.list.at);
}
