#include "source/source.h"

bool source_open(struct source *source, const struct live_options *options, size_t history,
		 struct error *error)
{
	struct buf record = { 0 };

	*source = (struct source){ .live = live_open(options, error) };
	if (!source->live)
		return false;
	live_put_schema(source->live, &record);
	source->schema = codec_read_schema(wire_of(record.data, record.len), error);
	buf_free(&record);
	if (!source->schema) {
		source_close(source);
		return false;
	}
	source->store = store_new(source->schema);
	source->ring = history ? ring_new(history) : NULL;
	return true;
}

void source_close(struct source *source)
{
	live_close(source->live);
	ring_free(source->ring);
	store_free(source->store);
	schema_free(source->schema);
	*source = (struct source){ 0 };
}

/* Frees the frame. */
static enum live_result absorb(struct source *source, enum live_result result, struct buf *frame,
			       struct error *error)
{
	if (result == LIVE_FRAME && source->ring)
		ring_add(source->ring, source->store, frame);
	if (result == LIVE_FRAME &&
	    !codec_apply(wire_of(frame->data, frame->len), source->store, NULL)) {
		error_set(error, _("a sample is damaged"));
		result = LIVE_FAILED;
	}
	buf_free(frame);
	return result;
}

enum live_result source_sample(struct source *source, const struct demand *demand,
			       struct error *error)
{
	struct buf frame = { 0 };

	return absorb(source, live_sample(source->live, demand, &frame, error), &frame, error);
}

enum live_result source_receive(struct source *source, struct error *error)
{
	struct buf frame = { 0 };

	return absorb(source, live_receive(source->live, &frame, error), &frame, error);
}
