#include "tui/list/texts.h"

#include <string.h>

#include "base/text.h"
#include "model/formula.h"
#include "output/cell.h"
#include "tui/list/cells.h"
#include "tui/list/folded.h"
#include "tui/term/scratch.h"

/* The cell that was last made in a column. */
struct precedent {
	const struct row_texts *row; /* NULL if there is none to go by */
	struct value value;
};

static void drop_rows_from(struct texts *texts, size_t first)
{
	while (texts->rows.count > first) {
		struct row_texts *row = &texts->rows.at[--texts->rows.count];

		free(row->cells);
		buf_free(&row->bytes);
	}
}

void texts_free(struct texts *texts)
{
	drop_rows_from(texts, 0);
	free(texts->rows.at);
	free(texts->figures.at);
	memset(texts, 0, sizeof(*texts));
}

static bool has_figures(const struct texts *texts, const struct columns *columns)
{
	size_t next = 0;

	for (size_t i = 0; i < columns->count; i++)
		if (columns->at[i].style == STYLE_FIGURE &&
		    (next == texts->figures.count ||
		     !selector_equal(&texts->figures.at[next++], &columns->at[i].selector)))
			return false;
	return next == texts->figures.count;
}

static void set_figures(struct texts *texts, const struct columns *columns)
{
	texts_free(texts);
	for (size_t i = 0; i < columns->count; i++)
		if (columns->at[i].style == STYLE_FIGURE)
			ARRAY_PUSH(texts->figures, columns->at[i].selector);
}

/*
 * Whether every change of a figure stamps its row or the store. A window moves by itself, and the
 * row of another table that a formula reads leaves no stamp when it goes.
 */
static bool is_stamped(const struct table *table, const struct selector *figure)
{
	const struct formula *formula = figure->field->formula;

	for (size_t i = 0; formula && i < formula->steps.count; i++) {
		const struct formula_step *step = &formula->steps.at[i];

		if (step->op != FORMULA_INPUT || step->table == table->def->index)
			continue;
		const struct table *other = &table->store->tables[step->table];
		uint32_t slot = table_next(other, 0);

		if (slot == NONE || value_of(other, slot, &step->input).type == VALUE_MISSING)
			return false;
	}
	/* A start gains its date once it is a day old. */
	return !selector_moves_alone(figure) && !cell_is_moment(table->def, figure);
}

/* Moves a row's texts to `place`, from there or further down; or starts them there. */
static void bring_row(struct texts *texts, size_t place, uint64_t id)
{
	size_t at = place;

	while (at < texts->rows.count && texts->rows.at[at].id != id)
		at++;
	if (at == texts->rows.count)
		ARRAY_PUSH(texts->rows,
			   (struct row_texts){ id, .cells = mem_zero(texts->figures.count + 1,
								     sizeof(struct cell_text)) });
	if (at == place)
		return;
	struct row_texts found = texts->rows.at[at];

	texts->rows.at[at] = texts->rows.at[place];
	texts->rows.at[place] = found;
}

static void make_row(const struct texts *texts, const struct table *table,
		     const struct row_list *listed, struct row_texts *row, uint32_t slot,
		     struct precedent *precedents)
{
	buf_truncate(&row->bytes, 0);
	for (size_t i = 0; i < texts->figures.count; i++) {
		const struct selector *figure = &texts->figures.at[i];
		bool is_change = row_list_shows_change(listed, figure);
		struct value value =
			is_change ? comparison_change(listed->comparison, table, slot, figure)
				  : value_of(table, slot, figure);
		struct precedent *above = &precedents[i];
		struct cell_text *cell = &row->cells[i];
		const char *text;

		/* Rows are much alike, so a cell is often the one above it again. */
		if (above->row && value_is_identical(&value, &above->value)) {
			*cell = above->row->cells[i];
			text = above->row->bytes.data + cell->start;
		} else {
			cell->ink = (uint8_t)(is_change ? cell_show_change : cell_show_value)(
				table, slot, figure, value);
			text = scratch.data;
			size_t plain = text_count_plain(text);

			cell->plain = !text[plain];
			cell->width = cell->plain ? (int)plain : text_width(text);
			if (cell_shows_only_value(table, figure))
				*above = (struct precedent){ row, value };
		}
		cell->start = (uint32_t)row->bytes.len;
		buf_add(&row->bytes, text, (cell->plain ? (size_t)cell->width : strlen(text)) + 1);
	}
	row->name = 0;
	row->frame = table->store->frame;
}

/* Any row of the branch may have changed, so these texts are never kept. */
static void make_folded_row(const struct texts *texts, const struct table *table,
			    const struct row_list *listed, struct row_texts *row, uint32_t position)
{
	struct adder adder;

	adder_init(&adder, table->def, NULL);
	buf_truncate(&row->bytes, 0);
	for (size_t i = 0; i < texts->figures.count; i++) {
		enum ink ink = folded_show(&adder, listed, table, position, &texts->figures.at[i]);

		row->cells[i] = (struct cell_text){ (uint32_t)row->bytes.len,
						    text_width(scratch.data), (uint8_t)ink, false };
		buf_add(&row->bytes, scratch.data, scratch.len + 1);
	}
	adder_free(&adder);
	row->name = 0;
	row->frame = 0;
}

void texts_update(struct texts *texts, const struct table *table, const struct row_list *listed,
		  const struct columns *columns, const struct sighted *sight, size_t count)
{
	bool stamped = !listed->comparison;

	if (!has_figures(texts, columns))
		set_figures(texts, columns);
	for (size_t i = 0; i < texts->figures.count; i++)
		stamped &= is_stamped(table, &texts->figures.at[i]);
	for (size_t i = 0; i < count; i++)
		bring_row(texts, i, table->rows[sight[i].slot].id);
	drop_rows_from(texts, count);

	struct precedent *precedents = mem_zero(texts->figures.count + 1, sizeof(*precedents));

	for (size_t i = 0; i < count; i++) {
		uint32_t slot = sight[i].slot;
		struct row_texts *row = &texts->rows.at[i];

		if (folded_is_summed(listed, table, sight[i].position))
			make_folded_row(texts, table, listed, row, sight[i].position);
		/* What changed in their own frame had a rate then, which may be zero now. */
		else if (!stamped || store_row_stamp(table, slot) >= row->frame)
			make_row(texts, table, listed, row, slot, precedents);
	}
	free(precedents);
}
