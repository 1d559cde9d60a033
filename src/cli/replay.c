#include "cli/replay.h"

#include "base/when.h"
#include "output/units.h"

void replay_tell(struct recording *recording)
{
	for (struct error note; recording && recording_next_note(recording, &note);)
		cli_report(EXIT_SUCCESS, &note);
}

bool replay_tell_first(struct recording *recording, struct error *first)
{
	if (!recording || !recording_next_note(recording, first))
		return false;
	cli_report(EXIT_SUCCESS, first);
	replay_tell(recording);
	return true;
}

struct schema *replay_open(struct invocation *invocation, struct error *error)
{
	const char *path = invocation->options.replay;

	invocation->recording = recording_open(path, error);
	if (!invocation->recording)
		return NULL;
	if (tape_first(recording_tape(invocation->recording)) != NOWHERE)
		return recording_schema(invocation->recording);
	replay_tell(invocation->recording);
	error_set(error, _("'%s' holds no samples that can be read"), path);
	return NULL;
}

int replay_close(struct invocation *invocation, int status)
{
	replay_tell(invocation->recording);
	if (!status && recording_lost(invocation->recording))
		status = EXIT_FAILURE;
	recording_close(invocation->recording);
	invocation->recording = NULL;
	invocation->schema = NULL;
	return status;
}

static int tell_span(const char *path, struct when_span span)
{
	struct buf first = { 0 }, last = { 0 };
	struct error error;

	units_put_local_time(&first, span.first, true);
	units_put_local_time(&last, span.last, true);
	error_set(&error, _("'%s' has no samples of that time; it runs from %s to %s"), path,
		  first.data, last.data);
	buf_free(&first);
	buf_free(&last);
	return cli_report(EXIT_FAILURE, &error);
}

int replay_open_source(const struct invocation *invocation, struct source *source)
{
	const struct options *options = &invocation->options;
	struct tape *tape = recording_tape(invocation->recording);
	uint64_t first = tape_first(tape), last = tape_last(tape);
	struct when_span span = { tape_time(tape, first).wall, tape_time(tape, last).wall };
	struct when_span part = span;
	struct error error;

	/* Without a date, --from is the last such time, and --to the first one after it. */
	if (options->from && !when_parse(options->from, span, false, &part.first, &error))
		return cli_report(EXIT_USAGE, &error);
	bool relative = options->to && (*options->to == '+' || *options->to == '-');

	if (options->to &&
	    !when_parse(options->to, relative ? span : part, true, &part.last, &error))
		return cli_report(EXIT_USAGE, &error);
	if (options->from && options->to && part.last < part.first) {
		error_set(&error, _("--to %s is before --from %s"), options->to, options->from);
		return cli_report(EXIT_USAGE, &error);
	}
	if (options->from)
		first = tape_find(tape, part.first, 1);
	if (options->to)
		last = tape_find(tape, part.last, -1);
	if (first == NOWHERE || last == NOWHERE || first > last)
		return tell_span(options->replay, span);
	source_open_replay(source, tape, invocation->schema, first, last, options->window);
	return EXIT_SUCCESS;
}
