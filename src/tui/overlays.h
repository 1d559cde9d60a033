/* What can be laid over the panes. Each function opens one, in place of any other. */
#ifndef DRILLTOP_TUI_OVERLAYS_H
#define DRILLTOP_TUI_OVERLAYS_H

#include "tui/ui.h"

/* prompt.c: a line of text at the foot of the screen. */
struct prompt_ops {
	/* Takes the text on Enter. If it returns false, the prompt stays and shows the error. */
	bool (*accept)(struct ui *ui, const char *text, struct error *error);
	/* Optional: as the text changes, and with the first text again on Esc. */
	bool (*preview)(struct ui *ui, const char *text, struct error *error);
	/* Optional: any key that is not editing. */
	void (*key)(struct ui *ui, const char *text, int key);
};

void prompt_open(struct ui *ui, const char *label, const char *text, const char *hint,
		 const struct prompt_ops *ops);
/* Only "y" is a yes. */
void prompt_confirm(struct ui *ui, const char *question, void (*yes)(struct ui *ui));

/* menu.c: a list to pick from. */
struct menu_item {
	char *label, *note;
	int64_t value;
	struct column_choice column;
	bool checked;
};

struct menu {
	struct overlay overlay;
	char *title;
	ARRAY(struct menu_item) items;
	int cursor, top;
	struct rect inside; /* as last drawn */
	char typed[16];
	int64_t typed_at;
	bool lost; /* nothing has the name that was typed last */

	/* Runs on Enter or a click, after the menu has closed. */
	void (*pick)(struct ui *ui, const struct menu_item *item);
	/* Or, for a list of check boxes: sees each key first, and says whether it took it. */
	bool (*edit)(struct ui *ui, struct menu *menu, int key);
	const char *(*mark)(const struct ui *ui, const struct menu_item *item);
	void (*hints)(struct pen *footer);
};

struct menu *menu_open(struct ui *ui, const char *title);
/* Copies the texts. The item is valid until the next is added. */
struct menu_item *menu_add(struct menu *menu, const char *label, const char *note);
struct menu_item *menu_add_column(struct menu *menu, struct column_choice column);
/* Moves a cursor among `count` things for an arrow, page or wheel key; false for another key. */
bool menu_move(int key, int *cursor, int count, int page);

void chooser_open(struct ui *ui);
void graph_open(struct ui *ui);
void help_open(struct ui *ui);

#endif
