/* In place of the screen's loop: it goes through a replay's panes, and draws after each key. */
#include <stdio.h>
#include <unistd.h>

#include "fuzz.h"
#include "tui/actions.h"

int fuzz_isatty(int fd) WRAPS(isatty);
bool fuzz_tui_run(struct source *source, const struct tui_options *options, int *signal,
		  struct error *error) WRAPS(tui_run);

static bool on_screen;

void fuzz_use_screen(bool screen)
{
	on_screen = screen;
}

int fuzz_isatty(int fd)
{
	return on_screen && fd == STDOUT_FILENO;
}

static void open_terminal(void)
{
	static SCREEN *screen;

	if (screen)
		return;
	setenv("COLUMNS", "120", 1);
	setenv("LINES", "16", 1);
	screen = newterm("xterm", fopen("/dev/null", "we"), fopen("/dev/null", "re"));
	REQUIRE(screen);
	canvas_init(true);
}

static void press(struct ui *ui, const char *keys)
{
	for (; *keys; keys++) {
		actions_handle(ui, (struct input){ .key = *keys });
		draw_screen(ui);
	}
}

bool fuzz_tui_run(struct source *source, const struct tui_options *options, int *signal,
		  struct error *error)
{
	struct ui ui;

	(void)signal;
	(void)error;
	open_terminal();
	ui_init(&ui, source, options);
	source_seek(source, source_first(source));
	ui.frames_shown = 2;
	press(&ui, "]gg\033t>^+\n\ng\033\033\033[Hciw\n\033f\033");
	ui_free(&ui);
	return true;
}
