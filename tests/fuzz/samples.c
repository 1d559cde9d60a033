/* Recordings and the stream: as they lie, and from behind their checksums and compression. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

#include "fuzz.h"
#include "history/codec/codec.h"
#include "history/recording/packet.h"
#include "history/recording/recording.h"
#include "source/remote/link.h"
#include "source/remote/message.h"

bool fuzz_link_open(struct link *link, char *const *argv, void (*tell)(const struct error *),
		    struct error *error) WRAPS(link_open);
void fuzz_link_close(struct link *link) WRAPS(link_close);
void fuzz_link_send(struct link *link, uint64_t type, const struct buf *contents) WRAPS(link_send);
enum link_result fuzz_link_receive(struct link *link, int64_t extra, int stop_fd, uint64_t *type,
				   struct wire *contents, struct error *error) WRAPS(link_receive);

/* The flags for a table, or for all. Nothing if there is no recording to speak of. */
static void put_tables(struct buf *flags, size_t choice, bool all)
{
	struct error error;
	struct recording *recording = recording_open("r.dtr", &error);
	const struct schema *schema = recording ? recording_schema(recording) : NULL;

	for (size_t i = 0; schema && i < schema->table_count; i++)
		if (all || i == choice % schema->table_count)
			buf_printf(flags, all ? " -T %s -f all" : " -T %s",
				   schema->tables[i].spec.name);
	if (recording)
		recording_close(recording);
}

/* `mode` chooses the command, and its table. */
static void replay(uint8_t mode, struct wire recording)
{
	static const struct {
		const char *words;
		enum { NO_TABLE, ONE_TABLE, ALL_TABLES, SCREEN } tables;
	} commands[] = {
		{ "--format json", ALL_TABLES },
		{ "-b -t -c --from +1s", ALL_TABLES },
		{ "--format prometheus", ONE_TABLE },
		{ "--format csv -i", ONE_TABLE },
		{ "why", NO_TABLE },
		{ "stats", NO_TABLE },
		{ "get mem.* task.*.cpu.pct:max irq.*.cpu.* worker.*.*", NO_TABLE },
		{ "--readonly", SCREEN },
	};
	size_t index = mode % COUNT_OF(commands);
	struct buf flags = { 0 };

	fuzz_write(AT_FDCWD, "r.dtr", recording);
	if (commands[index].tables != NO_TABLE)
		put_tables(&flags, mode / COUNT_OF(commands), commands[index].tables == ALL_TABLES);
	fuzz_use_screen(commands[index].tables == SCREEN);
	fuzz_drilltop("%s -r r.dtr%s", commands[index].words, buf_text(&flags));
	buf_free(&flags);
}

void fuzz_recording(const struct fuzzer *target, struct wire input)
{
	(void)target;
	replay(0, input);
}

static void add_packet(struct buf *out, struct packet packet)
{
	struct buf packed = { 0 };
	size_t size = wire_size(packet.payload), room = ZSTD_compressBound(size);

	if (packet.type >= PACKET_SCHEMA && packet.type <= PACKET_FRAME) {
		size = ZSTD_compress(buf_room(&packed, room), room, packet.payload.at, size, -5);
		packet.payload = wire_of(packed.data, size);
	}
	packet_put(out, &packet);
	buf_free(&packed);
}

/* A byte for replay(), then a record for each packet: its run, its number and its plain payload. */
void fuzz_packets(const struct fuzzer *target, struct wire input)
{
	uint8_t mode = fuzz_take_byte(&input);
	struct buf out = { 0 };
	struct wire contents;

	(void)target;
	buf_add(&out, RECORDING_HEADER, RECORDING_HEADER_SIZE);
	for (uint64_t type; wire_record(&input, &type, &contents);) {
		struct packet packet = { (enum packet_type)(type & 0x7f),
					 .run = wire_uint(&contents) };

		packet.number = wire_uint(&contents);
		packet.payload = contents;
		if (!contents.bad)
			add_packet(&out, packet);
	}
	replay(mode, wire_of(out.data, out.len));
	buf_free(&out);
}

/* Whatever a store holds, its keyframe can be read. */
static void check_keyframe(const struct store *store)
{
	struct store *copy = store_new(store->schema);
	struct buf keyframe = { 0 };

	codec_put_keyframe(&keyframe, store);
	if (codec_apply(wire_of(keyframe.data, keyframe.len), copy, NULL))
		for (uint32_t i = 0; i < store->schema->table_count; i++)
			REQUIRE(copy->tables[i].row_count == store->tables[i].row_count);
	buf_free(&keyframe);
	store_free(copy);
}

/* Applies a frame, takes it back out, and applies it again. */
static void apply_frame(struct store *store, struct wire frame)
{
	struct buf undo = { 0 };
	bool undoable = codec_put_undo(&undo, store, frame);

	if (codec_apply(frame, store, NULL) && undoable &&
	    codec_undo(frame, wire_of(undo.data, undo.len), store))
		codec_apply(frame, store, NULL);
	buf_free(&undo);
}

/* A schema, then frames. */
void fuzz_frames(const struct fuzzer *target, struct wire input)
{
	struct error error;
	struct schema *schema = codec_read_schema(input, &error);
	struct store *store = schema ? store_new(schema) : NULL;
	struct wire contents, before = input, start = input;

	(void)target;
	for (uint64_t type; store && wire_record(&input, &type, &contents); start = input) {
		if (type == RECORD_UNDO)
			codec_undo(before, start, store);
		else
			apply_frame(store, (struct wire){ start.at, input.at, false });
		before = start;
	}
	if (store)
		check_keyframe(store);
	store_free(store);
	schema_free(schema);
}

void fuzz_channel(const struct fuzzer *target, struct wire input)
{
	int fd = fuzz_descriptor(input);
	enum channel_result result;
	struct channel channel;
	struct wire contents;
	struct error error;
	uint64_t type;

	(void)target;
	channel_open(&channel, REQUEST_LIMIT);
	do {
		result = channel_next(&channel, &type, &contents, &error);
		REQUIRE(result != CHANNEL_RECORD || wire_size(contents) <= REQUEST_LIMIT);
	} while (result == CHANNEL_RECORD ||
		 (result == CHANNEL_HUNGRY && channel_fill(&channel, fd) > 0));
	channel_close(&channel);
	close(fd);
}

/* A set-up, then demands. They are not carried out, since they can name any path or URL. */
void fuzz_requests(const struct fuzzer *target, struct wire input)
{
	struct reader_set readers = { 0 };
	struct demand demand = { 0 };
	struct setup setup = { 0 };
	struct wire contents;
	struct error error;
	uint64_t type;

	(void)target;
	registry_choose(&readers, NULL, &error);
	bool ok = wire_record(&input, &type, &contents) &&
		  message_read_setup(contents, &readers, &setup, &error);

	while (ok && wire_record(&input, &type, &contents))
		if (message_read_demand(contents, setup.known, &demand))
			demand_complete(&demand, setup.known);
	demand_free(&demand);
	message_free_setup(&setup);
}

/* In place of ssh, which is never started, these records are what the other end says. */
static struct wire answers;

bool fuzz_link_open(struct link *link, char *const *argv, void (*tell)(const struct error *),
		    struct error *error)
{
	(void)argv;
	(void)tell;
	(void)error;
	channel_open(&link->channel, ANSWER_LIMIT);
	return true;
}

void fuzz_link_close(struct link *link)
{
	channel_close(&link->channel);
}

void fuzz_link_send(struct link *link, uint64_t type, const struct buf *contents)
{
	(void)link;
	(void)type;
	(void)contents;
}

enum link_result fuzz_link_receive(struct link *link, int64_t extra, int stop_fd, uint64_t *type,
				   struct wire *contents, struct error *error)
{
	(void)link;
	(void)extra;
	(void)stop_fd;
	error_set(error, "there are no more answers");
	return wire_record(&answers, type, contents) ? LINK_RECORD : LINK_LOST;
}

/* With two sysroots it is a series, which is read without waiting. */
void fuzz_answers(const struct fuzzer *target, struct wire input)
{
	bool record = fuzz_take_byte(&input) % 2;

	(void)target;
	answers = input;
	unlink("r.dtr");
	fuzz_drilltop("%s --host far --sysroot a --sysroot b",
		      record ? "record r.dtr" : "--format json -T task -f all -T worker -f all");
}
