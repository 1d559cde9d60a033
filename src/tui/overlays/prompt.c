#include "tui/overlays/prompt.h"

#include <string.h>

#include "base/text.h"
#include "tui/term/sentence.h"

enum { TEXT_LIMIT = 1024 };

struct prompt {
	struct overlay overlay;
	const struct prompt_ops *ops;
	void (*yes)(struct ui *ui);
	char *label, *first_text;
	const char *hint;
	struct buf before, after; /* the cursor */
	struct error error;
	bool refused; /* by Enter, rather than while typing */
};

static void prompt_release(struct overlay *overlay)
{
	struct prompt *prompt = (struct prompt *)overlay;

	free(prompt->label);
	free(prompt->first_text);
	buf_free(&prompt->before);
	buf_free(&prompt->after);
}

/* Above the prompt, and whole, since it tends to end with what to type instead. */
static void draw_refusal(struct rect body, const char *text)
{
	int lines = MIN(sentence_lines(text, body.width - 1), MAX(body.height, 0));
	int top = body.height - lines;

	for (int line = top; line < body.height; line++) {
		struct pen pen = pen_at(body, line);

		pen_fill(&pen, INK_PLAIN);
	}
	sentence_draw((struct rect){ body.x + 1, body.y + top, body.width - 1, lines }, 0, INK_BAD,
		      text);
}

static void prompt_draw(struct ui *ui, struct overlay *overlay, struct rect body,
			struct pen *footer)
{
	struct prompt *prompt = (struct prompt *)overlay;
	const char *before = buf_text(&prompt->before), *after = buf_text(&prompt->after),
		   *rest = after;
	int width;

	if (prompt->ops->draw) {
		struct buf text = { 0 };

		buf_printf(&text, "%s%s", before, after);
		prompt->ops->draw(ui, text.data, body);
		buf_free(&text);
	}
	pen_skip(footer, 1);
	struct pen label =
		pen_take(footer, MIN(text_width(prompt->label), pen_room(footer) * 2 / 3));

	pen_text(&label, INK_LABEL, prompt->label);
	pen_skip(footer, 1);
	while (*before && text_width(before) >= pen_room(footer))
		text_next(&before, &width);
	pen_text(footer, INK_PLAIN, before);
	if (*rest)
		text_next(&rest, &width);
	buf_add(scratch_clear(), *after ? after : " ", *after ? (size_t)(rest - after) : 1);
	pen_text(footer, INK_SELECTED, scratch.data);
	pen_text(footer, INK_PLAIN, rest);
	pen_skip(footer, 2);
	if (prompt->refused) {
		draw_refusal(body, prompt->error.text);
	} else if (*prompt->error.text || prompt->hint) {
		const char *note = *prompt->error.text ? prompt->error.text : prompt->hint;

		pen_skip(footer, pen_room(footer) - text_width(note) - 1);
		pen_text(footer, *prompt->error.text ? INK_WARN : INK_DIM, note);
	}
}

/* Where the last character of a text starts. */
static size_t last_character(const struct buf *text)
{
	size_t at = text->len;

	while (at && (text->data[--at] & 0xc0) == 0x80)
		;
	return at;
}

/* Puts the cursor at a byte of the whole text. */
static void move_cursor(struct prompt *prompt, size_t at)
{
	buf_puts(&prompt->before, buf_text(&prompt->after));
	at = MIN(at, prompt->before.len);
	buf_truncate(&prompt->after, 0);
	buf_puts(&prompt->after, prompt->before.data + at);
	buf_truncate(&prompt->before, at);
}

static void step_right(struct prompt *prompt)
{
	const char *after = buf_text(&prompt->after), *next = after;

	if (*next)
		text_decode(&next);
	move_cursor(prompt, prompt->before.len + (size_t)(next - after));
}

/* Returns whether the key was one for editing. */
static bool edit(struct prompt *prompt, int key)
{
	struct buf *before = &prompt->before;
	size_t len = before->len;

	if (key == SPECIAL(KEY_LEFT)) {
		move_cursor(prompt, last_character(before));
	} else if (key == SPECIAL(KEY_RIGHT) || key == SPECIAL(KEY_DC)) {
		step_right(prompt);
		buf_truncate(before, key == SPECIAL(KEY_DC) ? len : before->len);
	} else if (key == SPECIAL(KEY_HOME) || key == CONTROL('a')) {
		move_cursor(prompt, 0);
	} else if (key == SPECIAL(KEY_END) || key == CONTROL('e')) {
		move_cursor(prompt, SIZE_MAX);
	} else if (key == KEY_ERASE || key == CONTROL('u')) {
		buf_truncate(before, key == KEY_ERASE ? last_character(before) : 0);
	} else if (key == CONTROL('w')) {
		while (len && before->data[len - 1] == ' ')
			len--;
		while (len && before->data[len - 1] != ' ')
			len--;
		buf_truncate(before, len);
	} else if (key >= ' ' && key < SPECIAL(0) && len + prompt->after.len < TEXT_LIMIT) {
		buf_printf(before, "%lc", (wint_t)key);
	} else {
		return false;
	}
	return true;
}

static void prompt_key(struct ui *ui, struct overlay *overlay, struct input input)
{
	struct prompt *prompt = (struct prompt *)overlay;
	const struct prompt_ops *ops = prompt->ops;
	bool edited = edit(prompt, input.key);
	struct buf text = { 0 };

	buf_printf(&text, "%s%s", buf_text(&prompt->before), buf_text(&prompt->after));
	prompt->refused = false;
	if (input.key == KEY_ESCAPE) {
		if (ops->preview)
			ops->preview(ui, prompt->first_text, &prompt->error);
		ui_set_overlay(ui, NULL);
	} else if (input.key == KEY_RETURN) {
		prompt->refused = !ops->accept(ui, text.data, &prompt->error);
		if (!prompt->refused && ui->overlay == overlay)
			ui_set_overlay(ui, NULL);
	} else if (edited) {
		if (!ops->preview || ops->preview(ui, text.data, &prompt->error))
			prompt->error.text[0] = '\0';
	} else if (ops->key) {
		ops->key(ui, text.data, input.key);
	}
	buf_free(&text);
}

void prompt_open(struct ui *ui, const char *label, const char *text, const char *hint,
		 const struct prompt_ops *ops)
{
	struct prompt *prompt = mem_zero(1, sizeof(*prompt));

	prompt->overlay = (struct overlay){ .draw = prompt_draw,
					    .key = prompt_key,
					    .release = prompt_release };
	prompt->ops = ops;
	prompt->label = mem_string(label);
	prompt->first_text = mem_string(text ? text : "");
	prompt->hint = hint;
	buf_puts(&prompt->before, prompt->first_text);
	ui_set_overlay(ui, &prompt->overlay);
}

static const char *confirm_answers(void)
{
	/* TRANSLATORS: the ASCII letter after the bracket is the key for yes. So is y, always. */
	return _(" [y/N]");
}

static bool is_yes(int key)
{
	const char *bracket = strchr(confirm_answers(), '[');
	int letter = key >= 'A' && key <= 'Z' ? key - 'A' + 'a' : key;

	return letter == 'y' || (bracket && letter == bracket[1]);
}

static void confirm_draw(struct ui *ui, struct overlay *overlay, struct rect body,
			 struct pen *footer)
{
	const char *answers = confirm_answers();

	(void)ui;
	(void)body;
	pen_skip(footer, 1);
	const char *question = ((struct prompt *)overlay)->label;
	struct pen pen =
		pen_take(footer, MIN(text_width(question), pen_room(footer) - text_width(answers)));

	pen_text(&pen, INK_TAGGED, question);
	pen_whole(footer, INK_STRONG, answers);
}

static void confirm_key(struct ui *ui, struct overlay *overlay, struct input input)
{
	ui_set_overlay(ui, NULL);
	if (is_yes(input.key))
		((struct prompt *)overlay)->yes(ui);
	else
		ui_say(ui, false, _("Nothing was done."));
}

void prompt_confirm(struct ui *ui, const char *question, void (*yes)(struct ui *ui))
{
	struct prompt *prompt = mem_zero(1, sizeof(*prompt));

	prompt->overlay = (struct overlay){ .draw = confirm_draw,
					    .key = confirm_key,
					    .release = prompt_release };
	prompt->label = mem_string(question);
	prompt->yes = yes;
	ui_set_overlay(ui, &prompt->overlay);
}
