#include "tui/overlays/menu.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "os/clock.h"
#include "tui/term/hints.h"
#include "tui/term/scroll.h"

/* Letters typed within this time of each other spell one name. */
#define TYPING_PAUSE NS_PER_SEC

enum { LABELS_LEAST = 17 };

static void menu_draw(struct ui *ui, struct overlay *overlay, struct rect body, struct pen *footer)
{
	struct menu *menu = (struct menu *)overlay;
	int count = (int)menu->items.count, labels = 0, notes = 0, box = menu->edit ? 4 : 0;

	for (int i = 0; i < count; i++) {
		labels = MAX(labels, text_width(menu->items.at[i].label) + 2);
		notes = MAX(notes, text_width(menu->items.at[i].note));
	}
	/* Where the notes would be cut, a few long labels do not set the width for all. */
	int aligned = CLAMP(body.width - 4 - box - notes, MIN(labels, LABELS_LEAST), labels);

	buf_puts(scratch_clear(), menu->title);
	if (count > body.height - 2)
		buf_printf(&scratch, " (%d/%d)", menu->cursor + 1, count);
	menu->inside = canvas_box(body, box + labels + notes, count, scratch.data);
	menu->top = CLAMP(menu->top, menu->cursor - menu->inside.height + 1, menu->cursor);
	menu->top = CLAMP(menu->top, 0, count - menu->inside.height);
	for (int line = 0; line < menu->inside.height && menu->top + line < count; line++) {
		const struct menu_item *item = &menu->items.at[menu->top + line];
		struct pen pen = pen_at(menu->inside, line);

		pen.selected = menu->top + line == menu->cursor;
		pen_fill(&pen, INK_PLAIN);
		if (box)
			pen_whole(&pen, item->checked ? INK_GOOD : INK_DIM, menu->mark(ui, item));
		struct pen label = pen_take(&pen, MAX(aligned, text_width(item->label) + 2));

		pen_text(&label, INK_PLAIN, item->label);
		pen_text(&pen, INK_DIM, item->note);
	}
	if (menu->hints)
		menu->hints(footer);
	else
		hints_draw(footer, (const char *[]){ _("Enter"), _("choose"), _("Esc"), _("cancel"),
						     "a-z 0-9", _("jump"), NULL });
}

/* Whether any word of a label is, or starts with, what was typed: "9", "kill" or "sigkill". */
static bool is_spelt(const char *label, const char *typed, bool whole)
{
	size_t len = strlen(typed);

	for (const char *at = label; *at; at++)
		if ((at == label || at[-1] == ' ' ||
		     (at - label >= 3 && !strncmp(at - 3, "SIG", 3))) &&
		    !strncasecmp(at, typed, len) && (!whole || !at[len] || at[len] == ' '))
			return true;
	return false;
}

static void type_ahead(struct menu *menu, int key)
{
	size_t len = clock_boot() - menu->typed_at < TYPING_PAUSE ? strlen(menu->typed) : 0;

	menu->typed_at = clock_boot();
	if (len + 1 < sizeof(menu->typed)) {
		menu->typed[len] = (char)key;
		menu->typed[len + 1] = '\0';
	}
	menu->lost = false;
	/* A whole word comes first, so that "1" is signal 1 and not 15. */
	for (int whole = 1; whole >= 0; whole--) {
		for (size_t i = 0; i < menu->items.count; i++) {
			if (is_spelt(menu->items.at[i].label, menu->typed, whole)) {
				menu->cursor = (int)i;
				return;
			}
		}
	}
	menu->lost = true;
}

static void menu_key(struct ui *ui, struct overlay *overlay, struct input input)
{
	struct menu *menu = (struct menu *)overlay;
	int key = input.key, count = (int)menu->items.count;

	if (key == KEY_CLICK && rect_has(menu->inside, input.x, input.y)) {
		menu->cursor = CLAMP(menu->top + input.y - menu->inside.y, 0, count - 1);
		menu->lost = false;
		key = menu->edit ? ' ' : KEY_RETURN;
	}
	if ((menu->edit && menu->edit(ui, menu, key)) ||
	    scroll_by_key(key, &menu->cursor, count, MAX(menu->inside.height, 1))) {
		menu->lost = false;
		return;
	}
	bool typing = clock_boot() - menu->typed_at < TYPING_PAUSE;

	if (key == KEY_RETURN || key == KEY_ESCAPE || key == KEY_CLICK || (key == 'q' && !typing)) {
		ui_set_overlay(ui, NULL);
		if (key == KEY_RETURN && menu->pick && menu->lost)
			ui_say(ui, true, _("There is no '%s' to choose."), menu->typed);
		else if (key == KEY_RETURN && menu->pick && count)
			menu->pick(ui, &menu->items.at[menu->cursor]);
	} else if (key > ' ' && key < KEY_ERASE) {
		type_ahead(menu, key);
	}
}

static void menu_release(struct overlay *overlay)
{
	struct menu *menu = (struct menu *)overlay;

	for (size_t i = 0; i < menu->items.count; i++) {
		free(menu->items.at[i].label);
		free(menu->items.at[i].note);
	}
	free(menu->items.at);
	free(menu->title);
}

struct menu *menu_open(struct ui *ui, const char *title)
{
	struct menu *menu = mem_zero(1, sizeof(*menu));

	menu->overlay =
		(struct overlay){ .draw = menu_draw, .key = menu_key, .release = menu_release };
	menu->title = mem_string(title);
	menu->typed_at = -TYPING_PAUSE;
	ui_set_overlay(ui, &menu->overlay);
	return menu;
}

struct menu_item *menu_add(struct menu *menu, const char *label, const char *note)
{
	ARRAY_PUSH(menu->items,
		   (struct menu_item){ .label = mem_string(label), .note = mem_string(note) });
	return &menu->items.at[menu->items.count - 1];
}

struct menu_item *menu_add_column(struct menu *menu, struct column_choice column)
{
	const char *help = _(column.selector.field->spec.help);
	struct column_choice plain = { .selector = column.selector, .style = column.style };
	struct buf label = { 0 }, note = { 0 };

	columns_put(&label, &(struct columns){ &plain, 1, 1 });
	if (column.style == STYLE_FIGURE)
		buf_printf(&note, column.selector.op == OP_RATE ? _("%s, a second") : "%s", help);
	else
		buf_puts(&note, column.style == STYLE_BAR ? _("As a bar")
							  : _("Its recent past, as a sparkline"));
	struct menu_item *item = menu_add(menu, label.data, note.data);

	item->column = column;
	buf_free(&label);
	buf_free(&note);
	return item;
}
