#include "cli/reports.h"

#include "cli/replay.h"
#include "cli/sink.h"
#include "cli/watchdog.h"
#include "os/clock.h"

static enum live_result take_sample(const struct reports *reports, struct watchdog *watchdog,
				    struct error *error)
{
	watchdog->armed = true;
	enum live_result result = source_sample(reports->source, reports->demand, error);

	watchdog->armed = false;
	replay_tell(reports->recording);
	return result;
}

bool reports_run(const struct reports *reports, struct error *error)
{
	int64_t delay = source_is_finite(reports->source) ? 0 : reports->delay;
	struct watchdog watchdog = { 0 };
	struct buf out = { 0 };
	struct sink sink;

	if (!sink_open(&sink, error))
		return false;
	watchdog_start(&watchdog, sink.signal_fd);
	int64_t due = clock_boot();
	enum live_result result = take_sample(reports, &watchdog, error);

	if (result == LIVE_FRAME && reports->begin && !reports->begin(reports->context, error))
		result = LIVE_FAILED;
	for (uint64_t left = reports->count; result == LIVE_FRAME;) {
		if (!reports->source->at_baseline) {
			buf_truncate(&out, 0);
			reports->put(reports->context, &out);
			if (!sink_write(&sink, &out) || !--left ||
			    (reports->is_done && reports->is_done(reports->context)))
				break;
		}
		/* After a stall, the next report still covers a full interval. */
		due = clock_boot() < due + delay ? due + delay : clock_boot();
		if (reports->source->live)
			live_rest(reports->source->live, due, sink.signal_fd);
		if (!sink_wait(&sink, due))
			break;
		if (clock_boot() - due > delay / 10)
			due = clock_boot();
		result = take_sample(reports, &watchdog, error);
	}
	watchdog_stop(&watchdog);
	buf_free(&out);
	return sink_close(&sink, error) && result != LIVE_FAILED;
}
