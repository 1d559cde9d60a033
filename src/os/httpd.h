/*
 * Serves one page over HTTP, on the caller's thread, and never waits for a client. The page is made
 * after a request for it has come, and is shared by all who are waiting by then. libmicrohttpd is
 * loaded only now: linked in, it and its TLS library would slow every start.
 */
#ifndef DRILLTOP_OS_HTTPD_H
#define DRILLTOP_OS_HTTPD_H

#include "base/buf.h"
#include "base/error.h"

struct httpd;

/* It takes over the listening socket, even if it fails and returns NULL. It borrows the texts. */
struct httpd *httpd_open(int listener, const char *path, const char *content_type,
			 struct error *error);
void httpd_close(struct httpd *httpd);

/*
 * Serves until a client wants the page and the boot clock has reached `earliest`. Returns false
 * instead once `stop_fd` is readable.
 */
bool httpd_await(struct httpd *httpd, int64_t earliest, int stop_fd);
/* Gives an empty buffer to write the page into. httpd_publish() then answers those who wait. */
struct buf *httpd_begin_page(struct httpd *httpd);
void httpd_publish(struct httpd *httpd);

#endif
