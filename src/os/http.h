/*
 * HTTP GET requests that run side by side and never block: they move on only inside
 * http_advance() and http_wait(). libcurl is loaded when a client is first opened, since linking
 * it would add 6 ms and 6 MB to every start.
 *
 * A request goes to the address in its URL and nowhere else: no proxy is used and no redirect is
 * followed. Nothing is decompressed, so the size limit bounds the memory that an answer takes.
 */
#ifndef DRILLTOP_OS_HTTP_H
#define DRILLTOP_OS_HTTP_H

#include "base/buf.h"
#include "base/error.h"

enum { HTTP_SIZE_LIMIT_MIB = 8, HTTP_TIME_LIMIT_SECONDS = 5 };

enum http_state { HTTP_IDLE, HTTP_BUSY, HTTP_DONE, HTTP_FAILED };

/* It can be started again and again, and keeps its connection. Its owner must not move it. */
struct http_request {
	enum http_state state; /* the owner sets it back to HTTP_IDLE */
	int64_t started_at;    /* on the boot clock, as are the next two */
	int64_t answered_at, ended_at;
	struct buf body;
	struct error problem; /* it never holds the URL */
	size_t header_size;
	void *handle;
};

struct http;

/* `accept` is the header line that names the formats wanted. NULL, with the reason, on error. */
struct http *http_open(const char *accept, struct error *error);
/* Release its requests first. NULL is allowed. */
void http_close(struct http *http);

void http_start(struct http *http, struct http_request *request, const char *url);
void http_release(struct http *http, struct http_request *request);

/* Does all that can be done without waiting. */
void http_advance(struct http *http);
/* Waits until there is more to do, or `deadline`. False if `wake_fd`, unless -1, is readable. */
bool http_wait(struct http *http, int64_t deadline, int wake_fd);

/* Of a request that is done: its Content-Type, or "". */
const char *http_content_type(const struct http *http, const struct http_request *request);
/* The port that it was answered from, if that is on a loopback address; else 0. */
unsigned http_loopback_port(const struct http *http, const struct http_request *request);

#endif
