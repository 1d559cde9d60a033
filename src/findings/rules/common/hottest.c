#include "findings/rules/common/hottest.h"

void hottest_say(struct look *look, struct place process)
{
	const char *function = place_text(process, "hottest");

	if (!function)
		return;
	look_cite(look, process, "hottest");
	look_cite(look, process, "hottest.pct");
	look_say(look, N_("; %s spends %.0f%% of its CPU time in %s"),
		 N_("; %s spent %.0f%% of its CPU time in %s"), place_text(process, "comm"),
		 place_number(process, "hottest.pct"), function);
}
