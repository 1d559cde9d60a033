#include "os/messages.h"

#include <unistd.h>

#include "os/outlet.h"

enum { BACKLOG_LIMIT = 64 << 10 };

static struct {
	struct outlet outlet; /* open while it has a backlog */
	bool no_waiting;
} messages;

void messages_retry(void)
{
	struct outlet *outlet = &messages.outlet;

	if (!outlet->backlog.len)
		return;
	if (messages.no_waiting ? outlet_send(outlet) : outlet_send_all(outlet))
		outlet_close(outlet);
	else
		messages.no_waiting = true; /* after a signal, one wait in vain is enough */
}

void messages_put(const struct buf *line)
{
	struct buf *backlog = &messages.outlet.backlog;

	if (!backlog->len)
		outlet_open(&messages.outlet, STDERR_FILENO);
	if (backlog->len < BACKLOG_LIMIT)
		buf_add(backlog, line->data, line->len);
	messages_retry();
}

void messages_stop_waiting(void)
{
	messages.no_waiting = true;
}

void messages_wait(void)
{
	messages.no_waiting = false;
	messages_retry();
}
