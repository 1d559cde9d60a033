#include "lib/asker.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lib/ledger.h"
#include "sampler/sampler.h"

/* How many questions are kept: those that need their last sample, and those that only gain speed.
 */
enum { TIMED_LIMIT = 64, INSTANT_LIMIT = 4 };

struct question {
	struct question *next;
	struct ledger ledger;
	struct sampler *sampler; /* in the ledger, or NULL */
	struct path *paths;      /* the same */
	bool timed;
	size_t size;
	char text[]; /* the wording: its flag, then each text with its NUL */
};

struct job {
	struct inquiry inquiry;
	void (*answer)(struct inquiry *, void *);
	void *argument;
};

bool asker_init(struct asker *asker, const char *sysroot)
{
	char here[PATH_MAX];

	*asker = (struct asker){ 0 };
	if (!sysroot)
		return true;
	/* The tree is opened for each sample, and the caller may change directory. */
	bool relative = *sysroot && *sysroot != '/' && getcwd(here, sizeof(here));
	size_t size = (relative ? strlen(here) + 1 : 0) + strlen(sysroot) + 1;

	asker->sysroot = calloc(1, size);
	if (asker->sysroot)
		snprintf(asker->sysroot, size, "%s%s%s", relative ? here : "", relative ? "/" : "",
			 sysroot);
	return asker->sysroot;
}

static void drop(struct question **link)
{
	struct question *question = *link;

	*link = question->next;
	ledger_clear(&question->ledger);
	free(question);
}

void asker_free(struct asker *asker)
{
	while (asker->questions)
		drop(&asker->questions);
	free(asker->sysroot);
}

int asker_refuse(struct asker *asker, int status)
{
	error_set(&asker->message, "%s", drilltop_status_text(status));
	return status;
}

/* Writes the parts to `out`, unless that is NULL, and returns their size. */
static size_t spell(const struct wording *wording, char *out)
{
	size_t size = 1;

	if (out)
		*out = (char)wording->snapshot;
	for (size_t i = 0; i < wording->count + 2; i++) {
		const char *part = i > 1 ? wording->names[i - 2]
				   : i   ? wording->prefix
					 : wording->table;
		size_t len = part ? strlen(part) : 0;

		if (out && len)
			memcpy(out + size, part, len + 1);
		size += len + 1;
	}
	return size;
}

/* Puts the question first in the list, and returns it. NULL if memory ran out. */
static struct question *recall(struct asker *asker, const struct wording *wording)
{
	size_t size = spell(wording, NULL);
	struct question *question = calloc(1, sizeof(*question) + size);

	if (!question)
		return NULL;
	question->size = spell(wording, question->text);
	for (struct question **link = &asker->questions; *link; link = &(*link)->next) {
		if ((*link)->size != size || memcmp((*link)->text, question->text, size) != 0)
			continue;
		free(question);
		question = *link;
		*link = question->next;
		break;
	}
	question->next = asker->questions;
	return asker->questions = question;
}

static void forget_oldest(struct asker *asker)
{
	size_t timed = 0, instant = 0;

	for (struct question **link = &asker->questions; *link;) {
		if ((*link)->timed ? ++timed > TIMED_LIMIT : ++instant > INSTANT_LIMIT)
			drop(link);
		else
			link = &(*link)->next;
	}
}

static void work(void *argument)
{
	struct job *job = argument;
	struct inquiry *inquiry = &job->inquiry;
	struct question *question = inquiry->question;
	struct error error;

	if (!question->sampler) {
		struct reader_set readers = { .no_bpf = true, .frugal = true };

		registry_choose(&readers, NULL, &error);
		question->sampler = sampler_new(&readers, &error);
	}
	if (!question->sampler) {
		inquiry_fail(inquiry, DRILLTOP_FAILED, NULL, NULL, &error);
		return;
	}
	inquiry->store = sampler_store(question->sampler);
	inquiry->paths = &question->paths;
	job->answer(inquiry, job->argument);
	demand_free(&inquiry->demand);
}

static bool has_every_name(const struct wording *wording)
{
	for (size_t i = 0; i < wording->count; i++)
		if (!wording->names || !wording->names[i])
			return false;
	return true;
}

int asker_run(struct asker *asker, const struct wording *wording,
	      void (*answer)(struct inquiry *, void *), void *argument)
{
	if (!has_every_name(wording))
		return asker_refuse(asker, DRILLTOP_BAD_ARGUMENT);
	struct question *question = recall(asker, wording);
	struct job job = { { .asker = asker, .question = question, .wording = wording },
			   answer,
			   argument };

	if (!question)
		return asker_refuse(asker, DRILLTOP_NO_MEMORY);
	/* Calls come at any pace, so nothing may be carried over on the grounds that it is recent.
	 */
	job.inquiry.demand.freshness = FRESH_EXACT;
	if (!ledger_run(&question->ledger, work, &job)) {
		drop(&asker->questions);
		return asker_refuse(asker, DRILLTOP_NO_MEMORY);
	}
	if (!job.inquiry.status)
		asker->message.text[0] = '\0';
	forget_oldest(asker);
	return job.inquiry.status;
}

void inquiry_want(struct inquiry *inquiry, const struct path *path)
{
	path_demand(path, inquiry->store->schema, &inquiry->demand);
	inquiry->question->timed |= path_needs_interval(path);
}

bool inquiry_sample(struct inquiry *inquiry)
{
	struct root root;

	/* Its path may lead to a newer tree by now, and a child of fork() has another /proc/self.
	 */
	if (!root_open(&root, inquiry->asker->sysroot, &inquiry->asker->message)) {
		inquiry->status = DRILLTOP_BAD_ROOT;
		return false;
	}
	sampler_take(inquiry->question->sampler, &root, &inquiry->demand);
	root_close(&root);
	return true;
}

void inquiry_fail(struct inquiry *inquiry, int status, const char *prefix, const char *name,
		  const struct error *why)
{
	struct buf whole = { 0 };

	if (inquiry->status || !status)
		return;
	inquiry->status = status;
	inquiry->asker->message = *why;
	if (!name)
		return;
	path_join(&whole, prefix, name);
	error_within(&inquiry->asker->message, "%s", buf_text(&whole));
	buf_free(&whole);
}
