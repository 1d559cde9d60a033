#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "findings/survey.h"
#include "os/clock.h"
#include "os/outlet.h"
#include "os/signals.h"
#include "tui/actions/actions.h"
#include "tui/actions/keys.h"
#include "tui/draw.h"
#include "tui/header/title.h"
#include "tui/tabs.h"
#include "tui/wants.h"

/* How long a recording is searched for findings before the first screen, and between two. */
#define FIRST_SURVEY (30 * NS_PER_MS)
#define LATER_SURVEY (200 * NS_PER_MS)

/* How soon a view that awaits an answer is drawn again. */
#define SOON_MS 100

enum { KEYS, FRAMES, SIGNALS, ROOM, WATCHED };

struct loop {
	struct workspace workspace;
	struct ui ui;
	struct pollfd fds[WATCHED];
	struct demand demand;
	int signal; /* that ended it */
	bool failed;
	struct error *error;
};

static void take_signals(struct loop *loop)
{
	for (int signal; (signal = signals_next(loop->fds[SIGNALS].fd));) {
		if (signal == SIGWINCH) {
			terminal_resize();
		} else if (signal == SIGTSTP) {
			terminal_suspend();
		} else if (signal == SIGCONT) {
			terminal_reclaim();
		} else {
			/* As in top, Ctrl-C is a way to quit. */
			loop->signal = signal == SIGINT ? 0 : signal;
			loop->ui.quit = true;
		}
	}
	if (!loop->ui.quit)
		terminal_take();
}

static void take_keys(struct loop *loop)
{
	struct ui *ui = &loop->ui;

	/* The terminal has gone, whether or not a SIGHUP says so. */
	if (loop->fds[KEYS].revents & ~POLLIN)
		ui->quit = true;
	for (struct input input; !ui->quit && (input = terminal_read()).key;) {
		/* A click is about the screen as the keys before it have left it. */
		if (input.key >= KEY_CLICK)
			draw_screen(ui);
		keys_handle(ui, input);
		ui->workspace->playback.keyed_at = clock_boot();
	}
}

static bool enough_shown(const struct ui *ui)
{
	return ui->workspace->options->refreshes &&
	       (ui->workspace->playback.ended ||
		ui->workspace->playback.frames_shown > ui->workspace->options->refreshes);
}

/* Returns whether there was one. */
static bool take_frame(struct loop *loop)
{
	struct ui *ui = &loop->ui;
	enum live_result result = enough_shown(ui)
					  ? LIVE_NOTHING
					  : source_receive(ui->workspace->source, loop->error);

	ui->workspace->playback.ended = result == LIVE_ENDED;
	loop->failed = result == LIVE_FAILED;
	ui->quit |= loop->failed;
	if (result != LIVE_FRAME)
		return false;
	bool is_shown = !source_is_rewound(ui->workspace->source);

	if (is_shown)
		series_advance(&ui->workspace->series, ui->workspace->store);
	incidents_note(&ui->workspace->incidents,
		       is_shown ? ui->workspace->source->follower : NULL);
	trace_report_fault(ui);
	ui->workspace->playback.frames_shown++;
	ui->workspace->playback.sampled_at = clock_boot();
	return true;
}

static void steer(struct loop *loop)
{
	struct ui *ui = &loop->ui;
	int64_t delay = ui->workspace->settings->delay;
	const struct table_def *listed = ui->overlay ? ui->overlay->lists : NULL;

	wants_gather(ui->workspace, &loop->demand);
	if (listed)
		demand_field(&loop->demand, listed, listed->key, REACH_SHOWN);
	/* A flame graph would otherwise rest on its first few samples for a whole interval. */
	live_steer(ui->workspace->source->live, &loop->demand,
		   loop->demand.profile.serial ? MIN(delay, NS_PER_SEC) : delay);
}

static bool is_surveying(const struct ui *ui)
{
	return ui->workspace->survey && !ui->workspace->survey->done;
}

/* A key cuts it short, and so does the next frame of a replay that is playing. */
static void survey_on(struct ui *ui)
{
	int64_t deadline = clock_boot() + LATER_SURVEY;

	survey_advance(ui->workspace->survey,
		       ui->workspace->playback.play_at
			       ? MIN(ui->workspace->playback.play_at, deadline)
			       : deadline,
		       terminal_has_input);
}

/* The figures change by themselves only to play a recording, or to count how late a sample is. */
static int timeout_of(const struct ui *ui)
{
	int until_late = clock_timeout(title_late_at(ui->workspace));

	if (!ui->workspace->source->live)
		return ui->workspace->playback.play_at
			       ? clock_timeout(ui->workspace->playback.play_at)
			       : -1;
	return ui->workspace->playback.ended ? -1 : until_late ? until_late : 1000;
}

static bool shows_notice(const struct ui *ui)
{
	return *ui->message.text && !ui->message_is_bad;
}

/* Returns whether any descriptor is ready. */
static bool await_news(struct loop *loop)
{
	struct live *live = loop->workspace.source->live;
	bool surveying = is_surveying(&loop->ui);
	int timeout = surveying ? 0 : timeout_of(&loop->ui);

	if (surveying)
		survey_on(&loop->ui);
	if (shows_notice(&loop->ui)) {
		int until_faded = clock_timeout(loop->ui.message_fades_at);

		timeout = timeout < 0 ? until_faded : MIN(timeout, until_faded);
	}
	if (loop->ui.draw_soon || loop->ui.workspace->playback.series_wait)
		timeout = timeout < 0 ? SOON_MS : MIN(timeout, SOON_MS);
	loop->fds[ROOM] = (struct pollfd){ terminal_is_behind() ? STDOUT_FILENO : -1, POLLOUT, 0 };
	return (live ? live_poll(live, loop->fds, WATCHED, timeout)
		     : poll(loop->fds, WATCHED, timeout)) > 0;
}

static void run_loop(struct loop *loop)
{
	struct ui *ui = &loop->ui;

	while (!ui->quit) {
		if (ui->workspace->playback.play_at &&
		    clock_boot() >= ui->workspace->playback.play_at)
			workspace_play_next(ui->workspace);
		if (shows_notice(ui) && clock_boot() >= ui->message_fades_at)
			ui->message.text[0] = '\0';
		draw_screen(ui);
		if (enough_shown(ui))
			break;
		if (ui->workspace->source->live)
			steer(loop);
		if (!await_news(loop))
			continue;
		if (loop->fds[ROOM].revents)
			terminal_send();
		if (loop->fds[SIGNALS].revents)
			take_signals(loop);
		/* Keys go first, since they were pressed at the sight of the last frame. */
		if (loop->fds[KEYS].revents)
			take_keys(loop);
		while (loop->fds[FRAMES].revents && take_frame(loop))
			continue;
	}
}

static bool start(struct loop *loop)
{
	struct ui *ui = &loop->ui;

	ui->workspace->playback.sampled_at = clock_boot();
	if (ui->workspace->source->live) {
		wants_gather(ui->workspace, &loop->demand);
		loop->fds[FRAMES].fd = live_start(ui->workspace->source->live, &loop->demand,
						  ui->workspace->settings->delay, loop->error);
		return loop->fds[FRAMES].fd >= 0;
	}
	loop->fds[FRAMES].fd = -1;
	source_seek(ui->workspace->source, source_first(ui->workspace->source));
	if (ui->workspace->source->follower) {
		ui->workspace->survey =
			survey_new(ui->workspace->source->follower,
				   ui->workspace->source->past.tape, ui->workspace->source->last);
		survey_advance(ui->workspace->survey, clock_boot() + FIRST_SURVEY, NULL);
	}
	/* That is as far as the live screen is after two samples. A counted run must move on. */
	ui->workspace->playback.frames_shown = 2;
	ui->workspace->playback.play_at = ui->workspace->options->refreshes
						  ? clock_boot() + ui->workspace->settings->delay
						  : 0;
	return true;
}

/* As in top, the last of a counted number of screens stays to be read. */
static void close_with_last_screen(struct ui *ui)
{
	struct outlet outlet;

	if (terminal_is_behind()) {
		terminal_send_all();
		draw_screen(ui);
	}
	outlet_open(&outlet, STDOUT_FILENO);
	terminal_put_text(&outlet.backlog);
	terminal_close();
	outlet_send_all(&outlet);
	outlet_close(&outlet);
}

/* The last screen stays after a counted run, and on a terminal that has no other to go back to. */
static void hide_secrets(struct ui *ui)
{
	if (!workspace_close_secrets(ui->workspace))
		return;
	ui_set_overlay(ui, NULL);
	ui->message.text[0] = '\0';
	draw_screen(ui);
}

static bool run_on_terminal(struct loop *loop)
{
	struct ui *ui = &loop->ui;

	loop->fds[KEYS].fd = terminal_open(ui->workspace->settings->mouse, loop->error);
	if (loop->fds[KEYS].fd < 0)
		return false;
	canvas_init(ui->workspace->settings->color && !ui->workspace->options->no_color);
	loop->failed = !start(loop);
	if (!loop->failed)
		run_loop(loop);
	hide_secrets(ui);
	if (!ui->quit && enough_shown(ui))
		close_with_last_screen(ui);
	else
		terminal_close();
	return !loop->failed;
}

bool tui_run(struct source *source, const struct tui_options *options, int *signal,
	     struct error *error)
{
	static const int watched[] = { SIGINT,  SIGTERM, SIGHUP,  SIGQUIT, SIGWINCH, SIGTSTP,
				       SIGCONT, SIGUSR1, SIGUSR2, SIGALRM, 0 };
	struct loop loop = { .error = error };

	for (int i = 0; i < WATCHED; i++)
		loop.fds[i].events = POLLIN;
	loop.fds[SIGNALS].fd = signals_open(watched, error);
	if (loop.fds[SIGNALS].fd < 0)
		return false;
	workspace_init(&loop.workspace, source, options);
	tabs_create(&loop.workspace);
	loop.ui.workspace = &loop.workspace;
	if (options->notice)
		ui_say(&loop.ui, true, "%s", options->notice);
	bool ok = run_on_terminal(&loop);

	ui_free(&loop.ui);
	workspace_free(&loop.workspace);
	demand_free(&loop.demand);
	close(loop.fds[SIGNALS].fd);
	*signal = loop.signal;
	return ok;
}
