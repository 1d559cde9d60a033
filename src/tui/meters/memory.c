#include "tui/meters/memory.h"

#include <math.h>

#include "base/text.h"
#include "output/units.h"
#include "tui/term/scratch.h"
#include "tui/term/words.h"

enum part { PROGRAMS, SHARED, HUGE_PAGES, KERNEL, OTHER, CACHE, FREE, PART_COUNT };

static const struct {
	const char *name;
	enum ink ink;
	const char *pattern, *letter; /* where there is no colour; nor Unicode */
} looks[PART_COUNT] = {
	[PROGRAMS] = { N_("programs"), INK_MEMORY, "■", "#" },
	[SHARED] = { N_("shared"), INK_DISK + 1, "s", "s" },
	[HUGE_PAGES] = { N_("huge pages"), INK_CPU, "h", "h" },
	[KERNEL] = { N_("kernel"), INK_NET, "k", "k" },
	[OTHER] = { N_("other"), INK_DIM, "o", "o" },
	[CACHE] = { N_("cache"), INK_CPU + 1, "░", "=" },
	[FREE] = { N_("free"), INK_FRAME, "·", "." },
};

/* A part that could not be read is NAN, and its bytes are among the others. Returns the total. */
static double measure(struct vitals *vitals, double parts[PART_COUNT])
{
	double total = vitals_number(vitals, "mem.total"), known = 0;

	parts[PROGRAMS] = vitals_number(vitals, "mem.anon");
	parts[SHARED] = vitals_number(vitals, "mem.shmem");
	parts[HUGE_PAGES] = vitals_number(vitals, "mem.huge.total");
	parts[KERNEL] = vitals_number(vitals, "mem.kmalloc.total") +
			vitals_number(vitals, "mem.pagetables");
	parts[OTHER] = 0;
	parts[CACHE] = vitals_number(vitals, "mem.cached") + vitals_number(vitals, "mem.buffers") -
		       parts[SHARED];
	parts[FREE] = vitals_number(vitals, "mem.free");
	for (int part = 0; part < PART_COUNT; part++)
		known += parts[part] > 0 ? parts[part] : 0;
	parts[OTHER] = total - known;
	/* The kernel's counts are of slightly different moments. Beyond that, they cannot be true.
	 */
	return known <= total * 1.02 && !isnan(parts[FREE]) ? fmax(total, known) : NAN;
}

bool memory_has_parts(struct vitals *vitals)
{
	double parts[PART_COUNT];

	return measure(vitals, parts) > 0;
}

static void draw_part(struct pen *pen, enum part part, int cells)
{
	const char *glyph = canvas_has_color() && part != FREE ? "■" : looks[part].pattern;

	pen_repeat(pen, looks[part].ink, canvas_glyph(glyph, looks[part].letter), cells);
}

void memory_draw_bar(struct vitals *vitals, struct pen pen)
{
	double parts[PART_COUNT], total = measure(vitals, parts), sum = 0;
	int start = pen.x, width = pen_room(&pen);

	for (int part = 0; total > 0 && part < PART_COUNT; part++) {
		sum += fmax(parts[part], 0);
		draw_part(&pen, part, start + (int)round(sum / total * width) - pen.x);
	}
}

/* Returns its width. */
static int put_size(enum part part, double bytes)
{
	units_put_bytes(scratch_clear(), bytes);
	return 2 + text_width(K_(looks[part].name)) + 1 + (int)scratch.len + 2;
}

/* Where there is not the room for all, the smallest parts go unnamed. */
static void leave_out_smallest(double parts[PART_COUNT], int room)
{
	for (;;) {
		int needed = 0, smallest = -1;

		for (int part = 0; part < PART_COUNT; part++) {
			if (!(parts[part] > 0))
				continue;
			needed += put_size(part, parts[part]);
			if (smallest < 0 || parts[part] < parts[smallest])
				smallest = part;
		}
		if (smallest < 0 || needed - 2 <= room)
			return;
		parts[smallest] = NAN;
	}
}

void memory_draw_legend(struct vitals *vitals, struct pen pen)
{
	double parts[PART_COUNT];

	if (!(measure(vitals, parts) > 0))
		return;
	leave_out_smallest(parts, pen_room(&pen));
	for (int part = 0; part < PART_COUNT; part++) {
		if (!(parts[part] > 0))
			continue;
		draw_part(&pen, part, 1);
		pen_skip(&pen, 1);
		pen_whole(&pen, INK_DIM, K_(looks[part].name));
		pen_skip(&pen, 1);
		put_size(part, parts[part]);
		pen_whole(&pen, INK_PLAIN, scratch.data);
		pen_skip(&pen, 2);
	}
}
