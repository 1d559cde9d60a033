/* An interface carries as much as its link's speed allows. */
#include "findings/rule.h"
#include "findings/rules/common/link.h"

/* Its thresholds. */
enum { SHARE, LOSS };

/* A link that carries more than this percentage of its speed is not held to that speed. */
enum { BEYOND_SPEED = 110 };

/* Whoever is named has at least this part of the traffic. */
#define TALKER_PART 0.1

struct way {
	const char *bytes, *packets, *drops;
	const char *now, *then;
	const char *process_bytes, *container_bytes, *talks, *talked;
};

static const struct way receiving = {
	"rx.bytes:rate",
	"rx.packets:rate",
	"rx.drops:rate",
	N_("%s is saturated: it receives %s/s, %.0f%% of its %s"),
	N_("%s was saturated: it received %s/s, %.0f%% of its %s"),
	"rx",
	"net.rx:rate",
	N_("; %s receives %s/s"),
	N_("; %s received %s/s"),
};

static const struct way sending = {
	"tx.bytes:rate",
	"tx.packets:rate",
	"qdisc.drops:rate",
	N_("%s is saturated: it sends %s/s, %.0f%% of its %s"),
	N_("%s was saturated: it sent %s/s, %.0f%% of its %s"),
	"tx",
	"net.tx:rate",
	N_("; %s sends %s/s"),
	N_("; %s sent %s/s"),
};

/* The cards that hypervisors emulate claim the speed of their model, and are not held to it. */
static bool has_real_speed(const struct look *look)
{
	static const char *const emulated[] = { "vmxnet3", "e1000", "8139cp", "pcnet32" };

	for (size_t i = 0; i < COUNT_OF(emulated); i++)
		if (place_has(look->row, "driver", emulated[i]))
			return false;
	return look->value <= BEYOND_SPEED;
}

static const char *speed_of(struct look *look)
{
	double megabits = place_number(look->row, "speed") / 1e6;

	return megabits < 1000 ? look_word(look, N_("%g Mbit/s"), megabits)
			       : look_word(look, N_("%g Gbit/s"), megabits / 1000);
}

/*
 * A row that moves more than the link does is talking over another link, and is ruled out. With
 * bursts, as when a process fills its send buffer, it only ranks lower the more it is over.
 */
static double weight_of(double bytes, double on_link, bool has_bursts)
{
	if (100 * bytes <= BEYOND_SPEED * on_link)
		return bytes;
	return has_bursts ? 2 * on_link - bytes : 0;
}

/* The row of most weight. For a link in another namespace, only the processes in it count. */
static struct place find_most(const struct look *look, const char *table, const char *figure,
			      double on_link, bool has_bursts)
{
	const struct table *rows = store_table(look->store, table);
	struct place found = NO_PLACE;
	double most = TALKER_PART * on_link;

	if (!rows)
		return NO_PLACE;
	table_for_each(slot, rows) {
		struct place row = { rows, slot };
		double weight = weight_of(place_number(row, figure), on_link, has_bursts);

		if (weight >= most && link_is_beside(look->row, row)) {
			most = weight;
			found = row;
		}
	}
	return found;
}

/* Without privilege, only the user's own processes are measured, but all containers are. */
static void say_talker(struct look *look, const struct way *way, double on_link)
{
	struct place talker = find_most(look, "talker", way->process_bytes, on_link, true);
	struct place container = find_most(look, "container", way->container_bytes, on_link, false);
	const char *figure = way->process_bytes;

	if (talker.slot == NONE ||
	    2 * place_number(talker, figure) < place_number(container, way->container_bytes)) {
		talker = look->culprit = container;
		figure = way->container_bytes;
	} else {
		look->culprit = look_find(look, "task", NULL, place_number(talker, "pid"));
	}
	if (talker.slot == NONE)
		return;
	look_say(look, way->talks, way->talked, look_name(look, talker),
		 look_bytes(look, place_number(talker, figure)));
	look_cite(look, talker, figure);
}

static enum verdict judge_util(struct look *look)
{
	struct place net = look->row;
	bool receives = place_number(net, receiving.bytes) > place_number(net, sending.bytes);
	const struct way *way = receives ? &receiving : &sending;
	double bytes = place_number(net, way->bytes), drops = place_number(net, way->drops);

	if (!has_real_speed(look))
		return VERDICT_CLEAR;
	if (100 * drops / (drops + place_number(net, way->packets)) >= look->thresholds[LOSS]) {
		look->severity = SEVERITY_CRITICAL;
		look_cite(look, net, way->drops);
	}
	look_say(look, way->now, way->then, link_name(look, net), look_bytes(look, bytes),
		 MIN(look->value, 100), speed_of(look));
	look_cite(look, net, way->bytes);
	look_cite(look, net, "speed");
	say_talker(look, way, bytes);
	return VERDICT_FOUND;
}

static const struct threshold thresholds[] = {
	[SHARE] = { "link-saturated", 90, THRESHOLD_PERCENT,
		    N_("Percent of a link's speed in use, in one direction") },
	[LOSS] = { "link-saturated.loss", 1, THRESHOLD_PERCENT,
		   N_("Percent of the packets dropped, from which it is critical") },
};

static const struct trigger triggers[] = {
	{ .table = "net",
	  .figure = "util.pct",
	  .judge = judge_util,
	  .inputs = "net/driver talker/rx talker/tx container/net.rx container/net.tx",
	  .devices = "net" },
	OTHER_LINKS("util.pct", judge_util),
};

const struct rule rule_link_saturated = {
	.kind = "link-saturated",
	.advice = N_("Slow the top talker down, or see with ethtool why the link is not faster."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.blind_spot = links_say_if_sketchy,
};
