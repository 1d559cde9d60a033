#include "readers/suspects/load.h"

#include <math.h>
#include <string.h>

#include "base/scan.h"

#define LOAD_SPAN (60.0 * NS_PER_SEC)
/* The kernel counts its threads every 5 seconds, so this holds two such counts. */
#define WINDOW (10 * NS_PER_SEC)
/* Most of one thread. */
#define TELLING 0.7

enum { SHORT_SEARCH = 1000 }; /* threads */

struct loads {
	double minute, five_minutes;
	double runnable; /* without this thread */
};

/* As in "0.52 0.58 0.59 1/257 4321". The table `system` has these only if they are asked for. */
static bool read_loads(const struct pass *pass, struct loads *loads)
{
	uint64_t hundredths[3], runnable;

	if (root_read_often(pass->sample->root, "proc/loadavg", pass->text))
		return false;
	char *cursor = pass->text->data;

	cursor[strcspn(cursor, "/")] = '\0';
	for (size_t i = 0; i < COUNT_OF(hundredths); i++)
		if (!scan_fixed(&cursor, 2, &hundredths[i]))
			return false;
	if (!scan_uint(&cursor, &runnable))
		return false;
	*loads = (struct loads){ (double)hundredths[0] / 100, (double)hundredths[1] / 100,
				 MAX((double)runnable - 1, 0) };
	return true;
}

static void extend(struct load_window *window, const struct pass *pass, double runnable,
		   double blocked)
{
	int64_t interval = pass->sample->store->interval;
	uint64_t for_disks = pass_system_number(pass, "threads.blocked");

	window->length += interval;
	window->known_time += (runnable + blocked) * (double)interval;
	window->for_disks =
		MIN(window->for_disks, for_disks == MISSING ? 0 : (double)for_disks - blocked);
}

/* The average moves towards the number of threads at a known pace, which gives that number away. */
static double unexplained_in(const struct load_window *window, double last_load)
{
	double kept = exp(-(double)window->length / LOAD_SPAN);
	double counted = (last_load - kept * window->first_load) / (1 - kept);

	return counted - window->known_time / (double)window->length;
}

/* A search that has found nothing is not made again for the same number. */
static bool is_news(struct load_watch *watch, double unknown)
{
	bool has_risen = unknown >= watch->searched + TELLING;

	if (has_risen || unknown < watch->searched)
		watch->searched = MAX(unknown, 0);
	return has_risen;
}

bool load_calls_for_search(struct load_watch *watch, const struct pass *pass, size_t blocked)
{
	struct loads loads;
	double unknown = 0;

	if (!read_loads(pass, &loads))
		return false;
	if (watch->begun) {
		extend(&watch->window, pass, loads.runnable, (double)blocked);
		if (watch->window.length < WINDOW)
			return false;
		double unexplained = unexplained_in(&watch->window, loads.minute);

		/* Both counts are of instants, so one window can be chance. */
		unknown = MAX(MIN(unexplained, watch->unexplained), watch->window.for_disks);
		watch->unexplained = unexplained;
	} else if (loads.minute >= loads.five_minutes) {
		/* A load that is on its way down is left from before. */
		watch->unexplained = loads.minute - loads.runnable - (double)blocked;
		/* A rising one may be left over too, so a long search waits for one window. */
		if (pass_system_number(pass, "threads") <= SHORT_SEARCH)
			unknown = watch->unexplained;
	}
	watch->begun = true;
	watch->window = (struct load_window){ .first_load = loads.minute, .for_disks = INFINITY };
	return is_news(watch, unknown);
}
