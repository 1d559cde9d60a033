/* The functions that a template can call: Docker's own, and the usual ones of Go. */
#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "output/report.h"
#include "output/template_action.h"

struct call {
	const struct term *args;
	size_t count;
	struct term *result; /* an empty text to begin with */
	struct error *error;
};

static const char *text_of(const struct call *call, size_t index)
{
	return buf_text(&call->args[index].text);
}

static const char *next_item(const char *item)
{
	return item + strlen(item) + 1;
}

/* How many bytes the first `count` characters take. */
static size_t bytes_of(const char *text, int count)
{
	const char *end = text;

	while (*end && count-- > 0)
		text_decode(&end);
	return (size_t)(end - text);
}

static void put_items(struct buf *out, const struct term *list, const char *separator, bool json)
{
	const char *item = list->text.data;

	for (int i = 0; i < list->number && out->len <= TERM_LIMIT; i++, item = next_item(item)) {
		buf_puts(out, i ? separator : "");
		(json ? json_put_string : buf_puts)(out, item);
	}
}

void template_put_term(struct buf *out, const struct term *term)
{
	struct buf items = { 0 };

	if (term->type != TERM_LIST) {
		buf_puts(out, buf_text(&term->text));
		return;
	}
	put_items(&items, term, " ", false);
	buf_printf(out, "[%s]", buf_text(&items));
	buf_free(&items);
}

static bool call_upper(const struct call *call)
{
	for (const char *at = text_of(call, 0); *at; at++)
		buf_putc(&call->result->text, (char)(isascii(*at) ? toupper(*at) : *at));
	return true;
}

static bool call_lower(const struct call *call)
{
	for (const char *at = text_of(call, 0); *at; at++)
		buf_putc(&call->result->text, (char)(isascii(*at) ? tolower(*at) : *at));
	return true;
}

static bool call_title(const struct call *call)
{
	bool in_word = false;

	for (const char *at = text_of(call, 0); *at; at++) {
		buf_putc(&call->result->text,
			 (char)(isascii(*at) && !in_word ? toupper(*at) : *at));
		in_word = !isascii(*at) || isalnum(*at) || *at == '_';
	}
	return true;
}

static bool call_truncate(const struct call *call)
{
	const char *text = text_of(call, 0);

	buf_add(&call->result->text, text, bytes_of(text, call->args[1].number));
	return true;
}

static bool call_pad(const struct call *call)
{
	if (*text_of(call, 0))
		buf_printf(&call->result->text, "%*s%s%*s", call->args[1].number, "",
			   text_of(call, 0), call->args[2].number, "");
	return true;
}

/* An empty separator splits it into characters. */
static bool call_split(const struct call *call)
{
	const char *rest = text_of(call, 0), *separator = text_of(call, 1);
	struct term *list = call->result;

	list->type = TERM_LIST;
	while (rest && (*rest || *separator)) {
		const char *end = *separator ? strstr(rest, separator) : rest + bytes_of(rest, 1);

		buf_add(&list->text, rest, end ? (size_t)(end - rest) : strlen(rest));
		buf_putc(&list->text, '\0');
		list->number++;
		rest = end ? end + strlen(separator) : NULL;
	}
	return true;
}

static bool call_join(const struct call *call)
{
	put_items(&call->result->text, &call->args[0], text_of(call, 1), false);
	return true;
}

/* Past the end it gives nothing: "--" may stand where a figure has several parts. */
static bool call_index(const struct call *call)
{
	const char *item = call->args[0].text.data;

	if (call->args[1].number >= call->args[0].number)
		return true;
	for (int i = 0; i < call->args[1].number; i++)
		item = next_item(item);
	buf_puts(&call->result->text, item);
	return true;
}

static bool call_json(const struct call *call)
{
	const struct term *term = &call->args[0];
	struct buf *out = &call->result->text;

	call->result->is_json = true;
	if (term->type == TERM_TEXT) {
		json_put_string(out, text_of(call, 0));
	} else if (term->type == TERM_LIST) {
		buf_putc(out, '[');
		put_items(out, term, ",", true);
		buf_putc(out, ']');
	} else {
		buf_puts(out, text_of(call, 0));
	}
	return true;
}

static bool call_println(const struct call *call)
{
	for (size_t i = 0; i < call->count; i++) {
		buf_puts(&call->result->text, i ? " " : "");
		template_put_term(&call->result->text, &call->args[i]);
	}
	buf_putc(&call->result->text, '\n');
	return true;
}

/* A width or a precision. Past the limit, its last digits are left to be refused as a verb. */
static int read_size(const char **at)
{
	int size = 0;

	while (isdigit((unsigned char)**at) && size * 10 + (**at - '0') <= TERM_WIDTH_LIMIT)
		size = size * 10 + (*(*at)++ - '0');
	return size;
}

/* `*at` is just after a '%', and is left on the verb. */
static bool put_formatted(struct buf *out, const char **at, const struct term *term)
{
	size_t flags = strspn(*at, "-0");
	bool left = memchr(*at, '-', flags) != NULL;
	struct buf text = { 0 }, quoted = { 0 };
	int precision = TERM_LIMIT;

	*at += flags;
	int width = read_size(at);

	if (**at == '.') {
		++*at;
		precision = read_size(at);
	}
	if (!**at || !strchr(term->type == TERM_NUMBER ? "dv" : "sqv", **at))
		return false;
	template_put_term(&text, term);
	if (term->type != TERM_NUMBER)
		buf_truncate(&text, bytes_of(buf_text(&text), precision));
	if (**at == 'q')
		json_put_string(&quoted, buf_text(&text));
	const char *shown = buf_text(**at == 'q' ? &quoted : &text);

	for (const char *letter = shown; *letter; text_decode(&letter))
		width--;
	buf_pad(out, flags ? '0' : ' ', left ? 0 : width);
	buf_puts(out, shown);
	buf_pad(out, ' ', left ? width : 0);
	buf_free(&text);
	buf_free(&quoted);
	return true;
}

static bool call_printf(const struct call *call)
{
	struct buf *out = &call->result->text;
	size_t next = 1;

	for (const char *at = text_of(call, 0); *at; at++) {
		if (*at != '%' || *++at == '%')
			buf_putc(out, *at);
		else if (next == call->count)
			return FAIL(call->error,
				    _("printf has fewer values than its format asks for"));
		else if (!put_formatted(out, &at, &call->args[next++]))
			return FAIL(call->error,
				    _("printf has %%s, %%q and %%v for text, which every field is, "
				      "and %%d for a number"));
	}
	return next == call->count ||
	       FAIL(call->error, _("printf has more values than its format asks for"));
}

/* In `takes`, '?' is one term of any type, and '*' any number of them but rows. */
static const struct function {
	const char *name, *takes, *usage;
	bool (*call)(const struct call *call);
	bool keeps_heading;
} functions[] = {
	{ "upper", "t", "TEXT", call_upper, true },
	{ "lower", "t", "TEXT", call_lower, true },
	{ "title", "t", "TEXT", call_title, true },
	{ "truncate", "tn", "TEXT LENGTH", call_truncate, true },
	{ "pad", "tnn", "TEXT BEFORE AFTER", call_pad, false },
	{ "split", "tt", "TEXT SEPARATOR", call_split, true },
	{ "join", "lt", "LIST SEPARATOR", call_join, true },
	{ "index", "ln", "LIST N", call_index, true },
	{ "json", "?", "VALUE", call_json, true },
	{ "printf", "t*", "FORMAT VALUE...", call_printf, false },
	{ "println", "*", "VALUE...", call_println, false },
};

static bool are_accepted(const char *takes, const struct term *args, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		bool accepted = *takes == '*' ? args[i].type != TERM_ROW
					      : *takes == '?' || *takes == (char)args[i].type;

		if (!accepted)
			return false;
		takes += *takes != '*';
	}
	return !*takes || *takes == '*';
}

static const struct function *find_function(const char *name, struct error *error)
{
	struct buf names = { 0 };

	for (size_t i = 0; i < COUNT_OF(functions); i++)
		if (!strcmp(name, functions[i].name))
			return &functions[i];
	for (size_t i = 0; i < COUNT_OF(functions); i++)
		buf_printf(&names, " %s", functions[i].name);
	error_set(error, _("cannot do '%s'; the functions are%s"), name, names.data);
	buf_free(&names);
	return NULL;
}

bool template_call(const char *name, const struct term *args, size_t count, bool heading,
		   struct term *result, struct error *error)
{
	const struct function *function = find_function(name, error);

	result->type = TERM_TEXT;
	if (!function)
		return false;
	if (!are_accepted(function->takes, args, count))
		return FAIL(error, _("it is '%s %s', and what comes through '|' goes last"), name,
			    function->usage);
	if (!heading || !function->keeps_heading)
		return function->call(&(struct call){ args, count, result, error }) &&
		       (result->text.len <= TERM_LIMIT ||
			FAIL(error, _("'%s' gives more than %d bytes"), name, TERM_LIMIT));
	buf_puts(&result->text, buf_text(&args[0].text));
	/* The heading is passed on as a list of one, for the function that takes it apart. */
	if (function->call == call_split) {
		buf_putc(&result->text, '\0');
		result->type = TERM_LIST;
		result->number = 1;
	}
	return true;
}
