#include "os/listener.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/scan.h"

enum { BACKLOG = 1024 };

static int resolve(const char *host, const char *port, int flags, struct addrinfo **found)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICSERV | flags, .ai_socktype = SOCK_STREAM };

	return getaddrinfo(host, port, &hints, found);
}

/* What looks like a number must be one, or a slip of the finger would be looked up as a name. */
static bool is_host(const char *host, bool bracketed)
{
	struct addrinfo *found;

	if (!bracketed && (!*host || host[strspn(host, "0123456789.")]))
		return !strpbrk(host, "[]/ ");
	if (resolve(host, NULL, AI_NUMERICHOST, &found))
		return false;
	bool right = found->ai_family == (bracketed ? AF_INET6 : AF_INET);

	freeaddrinfo(found);
	return right;
}

bool listener_parse(const char *text, struct listen_address *address, struct error *error)
{
	const char *colon = strrchr(text, ':');
	uint64_t port;

	if (!colon || strchr(colon, ']') || strchr(text, '/'))
		return FAIL(error, _("'%s' is not ADDR:PORT, as in 127.0.0.1:19779 or :19779"),
			    text);
	size_t len = (size_t)(colon - text);
	bool bracketed = len >= 2 && *text == '[' && colon[-1] == ']';

	if (!bracketed && memchr(text, ':', len))
		return FAIL(error, _("an IPv6 address goes in brackets, as in [::1]:19779"));
	if (!scan_is_uint(colon + 1, &port) || port > UINT16_MAX)
		return FAIL(error, _("'%s' is not a port, which is a number up to 65535"),
			    colon + 1);
	snprintf(address->port, sizeof(address->port), "%u", (unsigned)port);
	snprintf(address->host, sizeof(address->host), "%.*s", (int)(bracketed ? len - 2 : len),
		 text + bracketed);
	return (len < sizeof(address->host) && is_host(address->host, bracketed)) ||
	       FAIL(error, _("'%.*s' is not an address"), (int)len, text);
}

/* Returns -1 with errno set. */
static int listen_at(const struct addrinfo *where)
{
	int fd = socket(where->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -1;
	/* A restart need not wait for old connections, and [::] takes IPv4 too. */
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	if (where->ai_family == AF_INET6)
		setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ 0 }, sizeof(int));
	if (!bind(fd, where->ai_addr, where->ai_addrlen) && !listen(fd, BACKLOG))
		return fd;
	int problem = errno;

	close(fd);
	errno = problem;
	return -1;
}

/* A name may have addresses that this machine lacks, as localhost has ::1. */
static int listen_on(const char *host, const char *port, struct error *error)
{
	struct addrinfo *found;
	int fd = -1, problem = resolve(host, port, 0, &found);

	if (problem) {
		error_set(error, "%s", gai_strerror(problem));
		errno = 0;
		return -1;
	}
	for (struct addrinfo *at = found; at && fd < 0 && problem != EADDRINUSE; at = at->ai_next) {
		fd = listen_at(at);
		problem = errno;
	}
	freeaddrinfo(found);
	error_set(error, "%s",
		  problem == EADDRNOTAVAIL ? _("this machine has no such address")
					   : strerror(problem));
	errno = problem;
	return fd;
}

int listener_open(const struct listen_address *address, struct error *error)
{
	int fd = listen_on(*address->host ? address->host : "::", address->port, error);

	if (fd < 0 && !*address->host && errno == EAFNOSUPPORT)
		fd = listen_on("0.0.0.0", address->port, error);
	return fd;
}

void listener_put_address(struct buf *out, int fd)
{
	struct sockaddr_storage address = { 0 };
	socklen_t size = sizeof(address);
	char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";

	if (!getsockname(fd, (struct sockaddr *)&address, &size))
		getnameinfo((struct sockaddr *)&address, size, host, sizeof(host), port,
			    sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV);
	buf_printf(out, address.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}
