#include "base/url.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/buf.h"
#include "base/scan.h"

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define BLANKS " \t"

enum { HOST_LIMIT = 255 };

/* The length of the name, or the IPv6 address in brackets, that `host` starts with; or 0. */
static size_t host_length(const char *host)
{
	if (*host != '[')
		return strspn(host, ALPHANUMERIC "-._");
	size_t inside = strspn(host + 1, ALPHANUMERIC "-._:%");

	return inside && host[inside + 1] == ']' ? inside + 2 : 0;
}

static bool parse_address(struct url *url, const char *host, const char *end, uint64_t port,
			  struct error *error)
{
	size_t len = host_length(host);
	char digits[8] = "";

	if (!len || len > HOST_LIMIT || (host + len < end && host[len] != ':'))
		return FAIL(error, _("a URL needs a host, as in http://127.0.0.1:9101/metrics"));
	if (host + len < end) {
		snprintf(digits, sizeof(digits), "%.*s", (int)(end - host - len - 1),
			 host + len + 1);
		if (!scan_is_uint(digits, &port) || !port || port > UINT16_MAX)
			return FAIL(error, _("a URL's port is a number from 1 to 65535"));
	}
	snprintf(url->address, sizeof(url->address), "%.*s:%u", (int)len, host, (unsigned)port);
	for (char *at = url->address; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return true;
}

static bool parse(struct url *url, const char *word, struct error *error)
{
	bool secure = !strncasecmp(word, "https://", 8), plain = !strncasecmp(word, "http://", 7);
	const char *authority = word + (secure ? 8 : plain ? 7 : 0);
	const char *path = authority + strcspn(authority, "/?#"), *user_end = strrchr(word, '@');
	struct buf text = { 0 };

	if (!secure && !plain && path > word && path[-1] == ':')
		return FAIL(error, _("only http:// and https:// URLs can be scraped"));
	/* Otherwise a part of the password would be taken for the host, and be shown. */
	if (user_end && user_end > path)
		return FAIL(error, _("in a URL's password, write / ? # as %%2F %%3F %%23; in its "
				     "path, write @ as %%40"));
	if (!parse_address(url, user_end ? user_end + 1 : authority, path, secure ? 443 : 80,
			   error))
		return false;
	buf_printf(&text, "%s://%.*s%s%s", secure ? "https" : "http", (int)(path - authority),
		   authority, *path == '/' ? "" : "/metrics", path);
	url->text = text.data;
	return true;
}

static bool add(struct urls *urls, const char *word, struct error *error)
{
	struct url url;

	if (!parse(&url, word, error))
		return false;
	for (size_t i = 0; i < urls->count; i++) {
		if (strcmp(urls->at[i].address, url.address) != 0)
			continue;
		bool repeat = !strcmp(urls->at[i].text, url.text);

		free(url.text);
		return repeat ||
		       FAIL(error, _("two URLs have the address %s, which is what names a source"),
			    url.address);
	}
	ARRAY_PUSH(*urls, url);
	return urls->count <= URL_LIMIT || FAIL(error, _("there are more than %d URLs"), URL_LIMIT);
}

bool url_parse_list(struct urls *urls, const char *list, struct error *error)
{
	char *copy = mem_string(list);
	bool ok = true;

	for (char *rest = copy, *word; ok && (word = strsep(&rest, BLANKS));) {
		size_t len = strlen(word);

		/* Other lists take commas, so people will put one here. */
		if (len && word[len - 1] == ',')
			word[--len] = '\0';
		if (strstr(word, ",http://") || strstr(word, ",https://"))
			ok = FAIL(error, _("put a space between URLs"));
		else if (len)
			ok = add(urls, word, error);
	}
	free(copy);
	return ok;
}

void url_free_list(struct urls *urls)
{
	for (size_t i = 0; i < urls->count; i++)
		free(urls->at[i].text);
	free(urls->at);
	*urls = (struct urls){ 0 };
}

/* `at` is just after the scheme. Returns the end of the URL. */
static char *hide(char *at)
{
	size_t len = strcspn(at, BLANKS);
	char *user_end = memrchr(at, '@', len);

	if (user_end)
		memset(at, '*', (size_t)(user_end - at));
	char *query = memchr(at, '?', len);

	if (query)
		memset(query + 1, '*', (size_t)(at + len - query - 1));
	return at + len;
}

void url_hide_secrets(char *text)
{
	while ((text = strstr(text, "://")))
		text = hide(text + 3);
}

void url_hide_list(char *list)
{
	while (*(list += strspn(list, BLANKS))) {
		size_t scheme = strspn(list, ALPHANUMERIC);

		list = hide(strncmp(list + scheme, "://", 3) ? list : list + scheme + 3);
	}
}
