#include "tui/footer.h"

#include "base/text.h"
#include "tui/term/hints.h"
#include "tui/term/sentence.h"
#include "tui/views/page.h"

struct hint {
	const char *label, *what;
	int key;
	int rank; /* the lowest stay longest on a narrow screen; below 0, it does not apply */
};

static void draw_usual_hints(struct ui *ui, struct pen *footer)
{
	const struct pane *pane = ui_pane(ui);
	const struct table_def *table = pane ? pane->table->def : NULL;
	bool list = pane, opened = ui_view(ui)->under, page = page_table(ui_view(ui));
	bool acts = list && schema_field(table, "nice") && !table->is_totals &&
		    !ui->workspace->options->readonly && !source_is_rewound(ui->workspace->source);
	bool lists_findings = list && table->computed && !table->is_totals;
	const struct hint hints[] = {
		{ K_("Esc"), K_("back"), KEY_ESCAPE, opened ? 1 : -1 },
		{ K_("Enter"), K_("open"), KEY_RETURN, list ? 2 : -1 },
		{ "v", ui->field_names ? K_("labels") : K_("names"), 'v', page ? 2 : -1 },
		{ "v", K_("page"), 'v', lists_findings ? 2 : -1 },
		{ "g", K_("graph"), 'g', 3 },
		{ "Z", !ui->workspace->source->live ? K_("play") : K_("live"), 'Z',
		  source_is_rewound(ui->workspace->source) ? 1 : -1 },
		{ "[]", K_("rewind"), '[', source_is_rewound(ui->workspace->source) ? 1 : 5 },
		{ "^", K_("peak"), '^',
		  list && !table->is_totals && source_is_rewound(ui->workspace->source) ? 2 : -1 },
		{ "m", K_("mark"), 'm', list ? 8 : -1 },
		{ "/", K_("search"), '/', list ? 4 : -1 },
		{ "\\", K_("filter"), '\\', list ? 4 : -1 },
		{ "<>", K_("sort"), SPECIAL(KEY_F(6)), list ? 4 : -1 },
		{ "+-", K_("fold"), '+',
		  list && !opened && (pane->nest_count || table->spec.flags & TABLE_TREE) ? 6
											  : -1 },
		{ "t", K_("tree"), 't', list && !opened && names_reference(table, table) ? 8 : -1 },
		{ "H", K_("threads"), 'H', acts && !opened ? 9 : -1 },
		{ "u", K_("user"), 'u', acts && !opened ? 11 : -1 },
		{ "k", K_("signal"), 'k', acts ? 6 : -1 },
		{ "r", K_("renice"), 'r', acts ? 11 : -1 },
		{ "f", K_("columns"), 'f', list ? 7 : -1 },
		{ "G", K_("group"), 'G', list ? 10 : -1 },
		{ "|", K_("split"), '|', 10 },
		{ ":", K_("find"), ':', 3 },
		{ "?", K_("help"), '?', 0 },
		{ "q", K_("quit"), 'q', 0 },
	};
	int limit = 0;

	for (int needed = 0; limit <= 11; limit++) {
		for (size_t i = 0; i < COUNT_OF(hints); i++)
			if (hints[i].rank == limit)
				needed +=
					text_width(hints[i].label) + text_width(hints[i].what) + 3;
		if (needed > pen_room(footer) + 1)
			break;
	}
	for (size_t i = 0; i < COUNT_OF(hints); i++) {
		int x = footer->x;

		if (hints[i].rank < 0 || hints[i].rank >= limit)
			continue;
		hints_draw(footer, (const char *[]){ hints[i].label, hints[i].what, NULL });
		ARRAY_PUSH(ui->hotspots, (struct hotspot){ { x, footer->y, footer->x - x, 1 },
							   .key = hints[i].key });
	}
}

/* A message tends to end with its reason, so a long one spreads upward rather than be cut. */
static void draw_message(struct ui *ui)
{
	int width = MAX(COLS - 1, 1);
	int lines = MAX(MIN(sentence_lines(ui->message.text, width), LINES / 4), 1);

	sheet_clear_from(LINES - lines);
	sentence_draw((struct rect){ 1, LINES - lines, width, lines }, 0,
		      ui->message_is_bad ? INK_BAD : INK_GOOD, ui->message.text);
}

void footer_draw(struct ui *ui, struct pen *footer)
{
	const struct view *view = ui_view(ui);

	if (*ui->message.text)
		draw_message(ui);
	else if (view->ops->draw_hints)
		view->ops->draw_hints(ui, view, footer);
	else
		draw_usual_hints(ui, footer);
}
