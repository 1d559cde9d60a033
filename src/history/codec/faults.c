/* Why readers gave nothing. Most faults last for a whole run, as for want of privilege. */
#include <string.h>

#include "history/codec/codec.h"

void codec_put_faults(struct buf *out, const struct store *store)
{
	for (size_t i = 0; i < store->faults.count; i++) {
		const struct fault *fault = &store->faults.at[i];
		size_t mark = wire_begin(out, fault->harmless ? RECORD_ABSENCE : RECORD_FAULT);

		wire_put_string(out, fault->reader);
		wire_put_string(out, fault->reason.text);
		wire_end(out, mark);
	}
}

/* The records of a frame that give its faults, which stand together. */
static struct wire find_faults(struct wire parts)
{
	struct wire found = wire_of(parts.at, 0), part;
	uint64_t type;

	for (const uint8_t *at = parts.at; wire_record(&parts, &type, &part); at = parts.at) {
		if (type != RECORD_FAULT && type != RECORD_ABSENCE && type != RECORD_SAME_FAULTS)
			continue;
		if (!wire_size(found))
			found.at = at;
		found.end = parts.at;
	}
	return found;
}

static bool are_those_of(struct wire faults, const struct store *store)
{
	struct wire first = faults, contents;
	struct buf own = { 0 };
	uint64_t type;

	if (!wire_record(&first, &type, &contents))
		return false;
	codec_put_faults(&own, store);
	bool same = own.len == wire_size(faults) && !memcmp(buf_text(&own), faults.at, own.len);

	buf_free(&own);
	return same || type == RECORD_SAME_FAULTS;
}

static void put_same(struct buf *out)
{
	wire_end(out, wire_begin(out, RECORD_SAME_FAULTS));
}

void codec_put_faults_to_restore(struct buf *out, const struct store *before, struct wire parts)
{
	if (are_those_of(find_faults(parts), before))
		put_same(out);
	else
		codec_put_faults(out, before);
}

void codec_shorten_frame(struct buf *out, const struct store *before, struct wire frame)
{
	struct wire in = frame, parts = wire_of(frame.at, 0);
	uint64_t type;

	wire_record(&in, &type, &parts);
	struct wire faults = find_faults(parts);

	if (!are_those_of(faults, before)) {
		buf_add(out, frame.at, wire_size(frame));
		return;
	}
	size_t mark = wire_begin(out, type);

	buf_add(out, parts.at, (size_t)(faults.at - parts.at));
	put_same(out);
	buf_add(out, faults.end, (size_t)(parts.end - faults.end));
	wire_end(out, mark);
}
