/* A link that is in use has lost its carrier or keeps losing it, or a bond has lost a port. */
#include "findings/rule.h"
#include "findings/rules/common/link.h"

/* Its thresholds. */
enum { LOSSES, WITHIN };

/* Losses from before the watching began count if there are so many, and one in each hour. */
enum { EARLIER_LOSSES = 10 };
#define HOUR (3600.0 * NS_PER_SEC)

/* The latest losses of carrier, of all links. */
struct losses {
	struct loss {
		uint32_t table;
		uint64_t row;
		int64_t clock;
		double count;
	} latest[64];
	size_t next;
};

static bool is_bonded(struct place net)
{
	return place_number(net, "bonded") > 0;
}

/*
 * A bridge or a VLAN only follows the links below it. A guest's link goes down with the guest, and
 * a port that has never carried a packet is a spare.
 */
static bool may_be_in_use(struct place net)
{
	if (is_bonded(net))
		return true;
	if (!place_has(net, "kind", "hardware") && !place_has(net, "kind", "virtual"))
		return false;
	return !place_has(net, "state", "off") &&
	       place_number(net, "rx.packets") + place_number(net, "tx.packets") > 0;
}

/* Notes those of this interval, and returns all that are recent. */
static double count_losses(struct look *look)
{
	struct losses *losses = look->memory;
	struct loss now = { look->row.table->def->index, look->row.table->rows[look->row.slot].id,
			    look->clock, place_number(look->row, "carrier.losses:delta") };
	/* A link may lose its carrier while it is being set up. */
	bool is_new = now.count > 0 && look->row.table->rows[look->row.slot].birth == BORN_EARLIER;
	double count = 0;

	for (size_t i = 0; i < COUNT_OF(losses->latest); i++) {
		const struct loss *loss = &losses->latest[i];

		if (loss->table != now.table || loss->row != now.row)
			continue;
		is_new &= loss->clock != now.clock;
		if ((double)(now.clock - loss->clock) < look->thresholds[WITHIN] * NS_PER_SEC)
			count += loss->count;
	}
	if (!is_new)
		return count;
	losses->latest[losses->next++ % COUNT_OF(losses->latest)] = now;
	return count + now.count;
}

static void say_flapping(struct look *look, double losses)
{
	double span = MIN((double)look->clock, look->thresholds[WITHIN] * NS_PER_SEC);

	look_say(look, N_("%s is flapping: it has lost its carrier %.0f times within %s"),
		 N_("%s was flapping: it lost its carrier %.0f times within %s"),
		 link_name(look, look->row), losses, look_duration(look, span));
	look->value = losses;
	look->proven = true;
}

/* The bond is the subject, so that it has one finding however many ports it loses. */
static enum verdict judge_port(struct look *look)
{
	struct place bond = link_upper(look->row);
	double ports = 0, left = 0;

	if (bond.slot == NONE || place_has(bond, "state", "off"))
		return VERDICT_CLEAR;
	table_for_each(slot, bond.table) {
		struct place port = { bond.table, slot };

		if (place_has(port, "upper", place_text(bond, "name")) &&
		    link_is_beside(port, bond)) {
			ports++;
			left += place_number(port, "down") == 0;
		}
	}
	look->subject = bond;
	look->culprit = look->row;
	look->severity = left ? SEVERITY_WARNING : SEVERITY_CRITICAL;
	look_say(look, N_("%s has lost its port %s (%s), and has %.0f of %.0f left"),
		 N_("%s lost its port %s (%s), and had %.0f of %.0f left"), link_name(look, bond),
		 look_name(look, look->row), place_text(look->row, "state"), left, ports);
	look_advise(look, N_("See /proc/net/bonding/%s, then that port's cable and its switch."),
		    look_name(look, bond));
	return VERDICT_FOUND;
}

static bool refuses_packets(struct place net)
{
	return place_number(net, "tx.drops:rate") > 0 || place_number(net, "tx.errors:rate") > 0 ||
	       place_number(net, "qdisc.drops:rate") > 0;
}

/* A network manager takes the address away with the carrier, so a loss that was `seen` counts. */
static enum verdict judge_no_carrier(struct look *look, bool seen)
{
	struct place upper = link_upper(look->row);
	bool addressed = place_number(look->row, "addressed") > 0;
	bool cuts_off = place_number(upper, "down") > 0 && place_number(upper, "addressed") > 0;

	if (!addressed && !seen && upper.slot == NONE)
		return VERDICT_CLEAR;
	look_say(look, N_("%s has lost its carrier"), N_("%s lost its carrier"),
		 link_name(look, look->row));
	if (addressed) {
		look_say(look, N_(", and still has an address"), N_(", and still had an address"));
		look_cite(look, look->row, "addressed");
	} else if (cuts_off) {
		look_say(look, N_(", which cuts off %s"), N_(", which cut off %s"),
			 look_name(look, upper));
		look_cite(look, upper, "state");
	} else if (upper.slot != NONE) {
		look_say(look, N_(", under %s"), NULL, look_name(look, upper));
	}
	if (!addressed && !cuts_off)
		look->severity = SEVERITY_NOTICE;
	else if (refuses_packets(look->row))
		look->severity = SEVERITY_CRITICAL;
	return VERDICT_FOUND;
}

static enum verdict judge_earlier_losses(struct look *look)
{
	double losses = place_number(look->row, "carrier.losses");

	if (!(losses >= MAX(EARLIER_LOSSES, look->thresholds[LOSSES])))
		return VERDICT_CLEAR;
	double uptime = place_number(look_first(look, "system"), "uptime");

	if (!(losses >= uptime / HOUR))
		return VERDICT_CLEAR;
	look->severity = SEVERITY_NOTICE;
	look_say(look, N_("%s has lost its carrier %.0f times in the %s since boot"),
		 N_("%s had lost its carrier %.0f times in the %s since boot"),
		 link_name(look, look->row), losses, look_duration(look, uptime));
	return VERDICT_FOUND;
}

static enum verdict judge_state(struct look *look)
{
	double losses = count_losses(look);

	if (losses && losses >= look->thresholds[LOSSES]) {
		say_flapping(look, losses);
		return VERDICT_FOUND;
	}
	if (is_bonded(look->row) && place_number(look->row, "down") > 0)
		return judge_port(look);
	if (place_has(look->row, "state", "no-carrier"))
		return judge_no_carrier(look, losses > 0);
	return judge_earlier_losses(look);
}

/* A macvlan or a VLAN in a container loses its carrier with its parent. */
static const struct finding *trouble_outside(const struct look *look)
{
	const struct table *ours = store_table(look->store, "net");

	if (!ours)
		return NULL;
	table_for_each(slot, ours) {
		struct place net = { ours, slot };

		if (place_number(net, "ifindex") == place_number(look->row, "outer") &&
		    place_has(net, "state", "no-carrier"))
			return look_finding(look, "link-down", net);
	}
	return NULL;
}

static enum verdict judge_link(struct look *look)
{
	if (!may_be_in_use(look->row) || judge_state(look) != VERDICT_FOUND)
		return VERDICT_CLEAR;
	if (!isnan(place_number(look->row, "outer")) && !is_bonded(look->row)) {
		look->cause = trouble_outside(look);
		look_advise(
			look,
			N_("Look outside at its other end, or at the link that it is made on."));
	}
	look_cite(look, look->row, "state");
	return VERDICT_FOUND;
}

static const struct threshold thresholds[] = {
	[LOSSES] = { "link-down", 3, THRESHOLD_NUMBER,
		     N_("Losses of its carrier from which a link is flapping") },
	[WITHIN] = { "link-down.within", 300, THRESHOLD_SECONDS,
		     N_("The time within which those happen") },
};

static const struct trigger triggers[] = {
	{ .table = "net",
	  .figure = "down",
	  .judge = judge_link,
	  .partial = true,
	  .inputs = "system/uptime",
	  .devices = "net" },
	/* Linux counts these since 4.16. */
	{ .table = "net",
	  .figure = "carrier.losses",
	  .judge = judge_link,
	  .partial = true,
	  .optional = true },
	OTHER_LINKS("down", judge_link, .partial = true),
	OTHER_LINKS("carrier.losses", judge_link, .partial = true),
};

const struct rule rule_link_down = {
	.kind = "link-down",
	.advice = N_("Check the cable, the transceiver and the switch's port."),
	THRESHOLDS(thresholds),
	TRIGGERS(triggers),
	.standing = true,
	.memory_size = sizeof(struct losses),
	.blind_spot = links_say_if_sketchy,
};
