#include "tui/list/cells.h"

#include <string.h>

#include "base/text.h"
#include "output/cell.h"
#include "tui/term/scratch.h"
#include "tui/term/words.h"

enum { LONGEST_KEY = 24 };

static enum ink state_ink(char state)
{
	return state == 'R'          ? INK_GOOD
	       : state == 'D'        ? INK_BAD
	       : strchr("SI", state) ? INK_DIM
				     : INK_WARN;
}

/* A task's state is one letter. */
static enum ink text_ink(const struct field *field, const char *text)
{
	if (!strcmp(field->spec.name, "state") && strlen(text) == 1)
		return state_ink(*text);
	if (strcmp(field->spec.name, "severity") != 0)
		return INK_PLAIN;
	return !strcmp(text, "critical")  ? INK_BAD
	       : !strcmp(text, "warning") ? INK_WARN
					  : INK_PLAIN;
}

enum ink cell_alarm(const struct table *table, uint32_t slot, const struct field *field)
{
	if (!(field->spec.flags & FIELD_ALARM))
		return INK_PLAIN;
	struct value now = value_of_field(table, slot, field);
	struct value gain =
		field_counts(field)
			? value_of(table, slot, &(struct selector){ field, OP_DELTA, 0, OVER_NOW })
			: now;

	return gain.type == VALUE_TEXT || value_number(&gain) > 0 ? INK_BAD
	       : value_number(&now) > 0                           ? INK_WARN
								  : INK_PLAIN;
}

bool cell_shows_only_value(const struct table *table, const struct selector *selector)
{
	return cell_is_of_value(table->def, selector) &&
	       !(selector->field->spec.flags & FIELD_ALARM);
}

enum ink cell_show(const struct table *table, uint32_t slot, const struct selector *selector)
{
	return cell_show_value(table, slot, selector, value_of(table, slot, selector));
}

enum ink cell_show_value(const struct table *table, uint32_t slot, const struct selector *selector,
			 struct value value)
{
	cell_put_value(scratch_clear(), table, slot, selector, &value, false);
	const char *text = scratch.data;

	if (value.type == VALUE_MISSING && value.why == STATUS_DENIED && *text == '-')
		buf_puts(scratch_clear(), K_("denied"));
	/* The catalogue has those sentences that hold no figure or name. */
	if (value.type == VALUE_TEXT && *value.text && selector->field->spec.flags & FIELD_PROSE)
		buf_puts(scratch_clear(), _(value.text));
	enum ink alarm = cell_alarm(table, slot, selector->field);

	if (alarm == INK_BAD || (alarm == INK_WARN && selector->op == OP_VALUE))
		return alarm;
	if (value.type == VALUE_TEXT)
		return text_ink(selector->field, value.text);
	if (value.type == VALUE_MISSING)
		return INK_DIM;
	/* What reads as zero fades, so that what does not stands out. */
	return selector->field != table->def->key && !text[strspn(text, "+-0.:")] ? INK_DIM
										  : INK_PLAIN;
}

enum ink cell_show_change(const struct table *table, uint32_t slot, const struct selector *selector,
			  struct value change)
{
	struct selector with_sign = *selector;

	with_sign.over = OVER_CHANGE;
	if (change.type != VALUE_MISSING)
		return cell_show_value(table, slot, &with_sign, change);
	buf_puts(scratch_clear(), change.why == STATUS_DENIED ? K_("denied") : "-");
	return INK_DIM;
}

void row_put_name(struct buf *out, const struct table *table, uint32_t slot)
{
	const struct table_def *def = table->def;

	if (!def->key) {
		buf_puts(out, _(def->spec.title));
		return;
	}
	const char *key = value_text(table, slot, def->key);
	const char *label = value_text(table, slot, def->label);
	/* A path or a hash would only repeat the label, or crowd it out. */
	bool is_needless =
		key ? *key == '/' || strlen(key) > LONGEST_KEY : table_is(def, TABLE_LONG_KEYS);
	bool keyed = !label || !(is_needless || (key && !strcmp(key, label)));

	if (!def->label)
		buf_printf(out, "%s ", _(def->spec.title));
	if (keyed)
		cell_put(out, table, slot, &(struct selector){ .field = def->key }, true);
	if (def->label &&
	    (!keyed || !(def->label == def->key || (key && label && text_ends_with(key, label))))) {
		buf_puts(out, keyed ? " " : "");
		cell_put(out, table, slot, &(struct selector){ .field = def->label }, true);
	}
}
