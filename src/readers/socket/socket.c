#include "readers/socket/socket.h"

#include "readers/socket/counter_tables.h"
#include "readers/socket/flows.h"
#include "readers/socket/link_fields.h"
#include "readers/socket/namespaces.h"
#include "readers/socket/owners.h"
#include "readers/socket/suspicion.h"

/* In the order in which they run. */
static const struct socket_part *const parts[] = {
	&namespaces_part, &counters_part, &flows_part,   &owners_part,         &socket_tables_part,
	&links_part,      &traffic_part,  &failing_part, &counter_fields_part, &suspicion_part,
};

struct sockets {
	void *states[COUNT_OF(parts)];
	struct socket_pass pass;
};

static void socket_declare(struct schema *schema)
{
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (parts[i]->declare)
			parts[i]->declare(schema);
}

static void *socket_open(struct store *store)
{
	struct sockets *sockets = mem_zero(1, sizeof(*sockets));

	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		sockets->states[i] = mem_zero(1, parts[i]->state_size);
		if (parts[i]->open)
			parts[i]->open(sockets->states[i], store, &sockets->pass);
	}
	return sockets;
}

static bool socket_sample(void *state, const struct sample *sample, struct error *error)
{
	struct sockets *sockets = state;

	(void)error;
	sockets->pass.sample = sample;
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (parts[i]->sample)
			parts[i]->sample(sockets->states[i], &sockets->pass);
	for (size_t i = COUNT_OF(parts); i--;)
		if (parts[i]->finish)
			parts[i]->finish(sockets->states[i], &sockets->pass);
	return true;
}

static void socket_close(void *state)
{
	struct sockets *sockets = state;

	for (size_t i = COUNT_OF(parts); i--;) {
		if (parts[i]->release)
			parts[i]->release(sockets->states[i]);
		free(sockets->states[i]);
	}
	buf_free(&sockets->pass.text);
	free(sockets);
}

static void socket_capture(struct capture *capture)
{
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (parts[i]->capture)
			parts[i]->capture(capture);
}

const struct reader socket_reader = {
	.name = "socket",
	.help = N_("Ports, sockets, and the counters of TCP and UDP"),
	.declare = socket_declare,
	.outlines = OUTLINES(socket_outline, counters_outline, link_outline),
	.open = socket_open,
	.sample = socket_sample,
	.close = socket_close,
	.capture = socket_capture,
};
