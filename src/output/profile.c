#include "output/profile.h"

#include <string.h>

#include "base/text.h"
#include "output/report.h"
#include "output/units.h"

void profile_put_summary(struct buf *out, const struct profile *profile)
{
	buf_printf(out,
		   P_("%ju sample in %.1f s, at %ju Hz", "%ju samples in %.1f s, at %ju Hz",
		      profile->samples),
		   (uintmax_t)profile->samples, (double)profile->time / NS_PER_SEC,
		   (uintmax_t)profile->hertz);
}

void profile_put_gaps(struct buf *out, const struct profile *profile)
{
	if (profile->detached)
		buf_printf(out, "%s ",
			   _("It has changed its privileges, which ended the profile."));
	else if (profile->ended)
		buf_printf(out, "%s ", _("It has ended."));
	if (profile->cut_short) {
		buf_printf(
			out,
			_("Short threads count too little: %ju ended, and up to %.1f ms of each is "
			  "missing. That is not so for root, while the process runs."),
			(uintmax_t)profile->cut_short, 1000.0 / (double)profile->hertz);
		buf_putc(out, ' ');
	}
	if (profile->lost) {
		buf_printf(out,
			   P_("%ju more sample was lost.", "%ju more samples were lost.",
			      profile->lost),
			   (uintmax_t)profile->lost);
		buf_putc(out, ' ');
	}
	if (!profile->with_kernel)
		buf_printf(out, "%s ",
			   _("Time in the kernel is left out: that needs root, CAP_PERFMON or "
			     "sysctl kernel.perf_event_paranoid=1."));
}

const char *profile_place_of(const char *file, const char *code)
{
	const char *slash = file ? strrchr(file, '/') : NULL;

	if (file)
		return slash ? slash + 1 : file;
	return !strcmp(code, "kernel") || !strcmp(code, "jit") ? code : "";
}

void profile_put_text(struct buf *out, const struct profile *profile, size_t limit)
{
	enum { PLACE_WIDTH = 20 };

	profile_put_summary(out, profile);
	buf_printf(out, "\n%6s %6s %8s  %-*s  %s\n", "OWN%", "TOTAL%", "OWN", PLACE_WIDTH, "FILE",
		   "FUNCTION");
	for (size_t i = 0; i < MIN(profile->functions.count, limit); i++) {
		const struct function_total *function = &profile->functions.at[i];
		const char *place = profile_place_of(function->file, function->code);

		buf_printf(out, "%6.1f %6.1f %8ju  ", profile_share(profile, function->own),
			   profile_share(profile, function->samples), (uintmax_t)function->own);
		buf_pad(out, ' ',
			PLACE_WIDTH + 2 - text_append(out, *place ? place : "-", PLACE_WIDTH));
		text_append(out, function->name, -1);
		buf_putc(out, '\n');
	}
}

static void put_frames(struct buf *out, const struct profile *profile, uint32_t at,
		       void (*put_frame)(struct buf *out, const struct call *call), char between)
{
	int depth = profile->calls.at[at].depth;
	uint32_t *path = mem_zero((size_t)depth, sizeof(*path));

	for (int i = depth; i-- > 0; at = profile->calls.at[at].caller)
		path[i] = at;
	for (int i = 0; i < depth; i++) {
		if (i)
			buf_putc(out, between);
		put_frame(out, &profile->calls.at[path[i]]);
	}
	free(path);
}

/* The tools take a semicolon as the end of a name, and colour a frame by its suffix. */
static void put_folded_frame(struct buf *out, const struct call *call)
{
	size_t start = out->len;

	text_append(out, call->function, -1);
	for (size_t i = start; i < out->len; i++)
		if (out->data[i] == ';')
			out->data[i] = ':';
	if (!strcmp(call->code, "kernel"))
		buf_puts(out, "_[k]");
	if (!strcmp(call->code, "jit"))
		buf_puts(out, "_[j]");
}

void profile_put_folded(struct buf *out, const struct profile *profile)
{
	for (uint32_t at = 0; (at = profile_next(profile, at)) != NONE;) {
		if (!profile->calls.at[at].own)
			continue;
		put_frames(out, profile, at, put_folded_frame, ';');
		buf_printf(out, " %ju\n", (uintmax_t)profile->calls.at[at].own);
	}
}

static void put_json_frame(struct buf *out, const struct call *call)
{
	json_put_string(out, call->function);
}

static void put_json_function(struct buf *out, const struct profile *profile,
			      const struct function_total *function)
{
	buf_puts(out, "{\"function\":");
	json_put_string(out, function->name);
	buf_puts(out, ",\"file\":");
	json_put_string(out, function->file);
	buf_puts(out, ",\"code\":");
	json_put_string(out, function->code);
	buf_printf(out, ",\"own\":%ju,\"samples\":%ju,\"own.pct\":%.2f,\"total.pct\":%.2f}",
		   (uintmax_t)function->own, (uintmax_t)function->samples,
		   profile_share(profile, function->own),
		   profile_share(profile, function->samples));
}

void profile_put_json(struct buf *out, const struct profile *profile, const struct store *store,
		      uint64_t pid, size_t limit)
{
	const char *comma = "";

	json_put_head(out, store);
	buf_printf(out, ",\"cut\":%ju", (uintmax_t)profile->cut_short);
	buf_printf(out, pid ? ",\"pid\":%ju" : ",\"pid\":null", (uintmax_t)pid);
	buf_printf(out,
		   ",\"duration\":%.3f,\"hertz\":%ju,\"samples\":%ju,\"lost\":%ju,\"kernel\":%s,"
		   "\"ended\":%s,\"functions\":[",
		   (double)profile->time / NS_PER_SEC, (uintmax_t)profile->hertz,
		   (uintmax_t)profile->samples, (uintmax_t)profile->lost,
		   profile->with_kernel ? "true" : "false",
		   profile->ended && !profile->detached ? "true" : "false");
	for (size_t i = 0; i < MIN(profile->functions.count, limit); i++) {
		buf_puts(out, i ? "," : "");
		put_json_function(out, profile, &profile->functions.at[i]);
	}
	buf_puts(out, "],\"stacks\":[");
	for (uint32_t at = 0; (at = profile_next(profile, at)) != NONE;) {
		if (!profile->calls.at[at].own)
			continue;
		buf_printf(out, "%s{\"frames\":[", comma);
		put_frames(out, profile, at, put_json_frame, ',');
		buf_printf(out, "],\"samples\":%ju}", (uintmax_t)profile->calls.at[at].own);
		comma = ",";
	}
	buf_puts(out, "]}\n");
}
