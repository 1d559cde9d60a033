#include "readers/socket/dump.h"

#include "readers/socket/captured.h"
#include "readers/socket/diag.h"
#include "readers/socket/net_files.h"

struct sieve {
	const struct socket_query *query;
	socket_visitor *visit;
	void *context;
	bool has_visited;
};

static void sift(void *context, const struct socket_info *socket)
{
	struct sieve *sieve = context;
	const struct socket_query *query = sieve->query;

	if (!(query->states & SOCKET_IN(socket->state)))
		return;
	if (query->local_port && query->local_port != socket->local.port)
		return;
	sieve->has_visited = true;
	sieve->visit(sieve->context, socket);
}

static int note_listing(struct net_namespace *namespace, int problem, enum socket_listing listing)
{
	namespace->listing = problem ? LISTING_FAILED : listing;
	return problem;
}

int socket_dump(struct net_namespace *namespace, const struct socket_query *query,
		socket_visitor *visit, void *context)
{
	struct sieve sieve = { query, visit, context, false };
	int problem = namespace->root->real_proc
			      ? diag_dump(namespace, query, sift, &sieve)
			      : captured_dump(namespace, query->protocol, sift, &sieve);

	/* The files would give those sockets again, under other keys. */
	if (!diag_is_absent(problem) || sieve.has_visited)
		return note_listing(namespace, problem, LISTING_FULL);
	problem = net_files_dump(namespace, query, sift, &sieve);
	/* An empty list lacks no details. */
	bool lacks_details = namespace->listing == LISTING_PARTIAL ||
			     (sieve.has_visited && query->protocol == SOCKET_TCP);

	return note_listing(namespace, problem, lacks_details ? LISTING_PARTIAL : LISTING_FULL);
}
