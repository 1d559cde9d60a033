/* A ring's completions overflow, or a ring or a program's worker runs out of buffers. */
#include "findings/rule.h"
#include "findings/rules/common/ring.h"

static enum verdict judge_overflow(struct look *look)
{
	double size = place_number(look->row, "cq.size");

	look->culprit = look_find(look, "task", NULL, place_number(look->row, "pid"));
	look_say(look, N_("a ring of %s overflows: %s completions held back"),
		 N_("a ring of %s overflowed: %s completions held back"),
		 look_name(look, look->row), look_count(look, look->value));
	look_cite(look, look->row, "cq.size");
	look_advise(
		look,
		N_("Have the program take its completions sooner, or make their queue larger."));
	if (!isnan(size))
		look_say(look, N_(" (its queue takes %.0f)"), NULL, size);
	return VERDICT_FOUND;
}

static enum verdict judge_ring_buffers(struct look *look)
{
	look->culprit = look_find(look, "task", NULL, place_number(look->row, "pid"));
	look_say(look, N_("a ring of %s runs out of buffers: %s ENOBUFS/s"),
		 N_("a ring of %s ran out of buffers: %s ENOBUFS/s"), look_name(look, look->row),
		 look_count(look, look->value));
	return VERDICT_FOUND;
}

static enum verdict judge_worker_buffers(struct look *look)
{
	static const char *const figures[][2] = {
		{ "rx_enobufs:rate", "rx_enobufs" },
		{ "rx_exhausted:rate", "rx_exhausted" },
		{ "tx_stalls:rate", "tx_stalls" },
	};
	struct place source = look_find(look, "uring", place_text(look->row, "source"), NAN);
	const char *name = place_text(look->row, "name"), *separator = ": ";

	look->culprit = look_find(look, "task", NULL, place_number(look->row, "pid"));
	look_say(look, N_("worker %s of %s runs out of buffers"),
		 N_("worker %s of %s ran out of buffers"), name ? name : "?",
		 !isnan(place_number(source, "pid")) ? look_name(look, source)
		 : place_text(look->row, "source")   ? place_text(look->row, "source")
						     : "?");
	for (size_t i = 0; i < COUNT_OF(figures); i++) {
		double rate = place_number(look->row, figures[i][0]);

		if (rate > 0) {
			look_say(look, "%s%s %s/s", NULL, separator, look_count(look, rate),
				 figures[i][1]);
			look_cite(look, look->row, figures[i][0]);
			separator = ", ";
		}
	}
	return VERDICT_FOUND;
}

static const struct threshold thresholds[] = {
	{ "uring-backpressure", 1, THRESHOLD_NUMBER,
	  N_("Overflowed completions, or buffer shortages per second") },
};

static const struct trigger triggers[] = {
	{ .table = "ring",
	  .figure = "overflow",
	  .judge = judge_overflow,
	  .inputs = "ring/cq.size" },
	{ .table = "ring",
	  .figure = "enobufs:rate",
	  .judge = judge_ring_buffers,
	  .optional = true },
	{ .table = "worker",
	  .figure = "rx_enobufs:rate",
	  .judge = judge_worker_buffers,
	  .optional = true,
	  .inputs = "uring/comm" },
	{ .table = "worker",
	  .figure = "rx_exhausted:rate",
	  .judge = judge_worker_buffers,
	  .optional = true,
	  .inputs = "uring/comm" },
	{ .table = "worker",
	  .figure = "tx_stalls:rate",
	  .judge = judge_worker_buffers,
	  .optional = true,
	  .inputs = "uring/comm" },
};

const struct rule rule_uring_backpressure = {
	.kind = "uring-backpressure",
	.advice = N_("Give the program more buffers, or more workers if they are fully busy."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.bursty = true,
	.blind_spot = ring_say_if_unsearched,
	.blind_spot_first = true,
};
