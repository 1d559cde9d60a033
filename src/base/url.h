/* The little that has to be known of a URL before libcurl is loaded. No message repeats one. */
#ifndef DRILLTOP_BASE_URL_H
#define DRILLTOP_BASE_URL_H

#include "base/error.h"
#include "base/mem.h"

enum { URL_LIMIT = 64, URL_ADDRESS_SIZE = 264 };

struct url {
	char *text;                     /* with its scheme, a path, and any credentials */
	char address[URL_ADDRESS_SIZE]; /* HOST:PORT */
};

/* A zeroed list is empty. */
struct urls {
	struct url *at;
	size_t count, cap;
};

/*
 * Adds http and https URLs, with blanks between them. One with no scheme is http, and one with no
 * path gets /metrics. No two may have one address, but for repeats, which are dropped.
 */
bool url_parse_list(struct urls *urls, const char *list, struct error *error);
void url_free_list(struct urls *urls);

/* Overwrites with asterisks the credentials and the query of each URL in `text`. */
void url_hide_secrets(char *text);
/* The same for a text that is nothing but URLs, which need no scheme to be known as such. */
void url_hide_list(char *list);

#endif
