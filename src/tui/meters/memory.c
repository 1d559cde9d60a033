#include "tui/meters/memory.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "output/units.h"
#include "tui/term/scratch.h"
#include "tui/term/words.h"

/* The bar has fewer colours than there are parts. */
enum band { PROGRAMS, SHARED, HUGE_PAGES, KERNEL, COMPRESSED, OTHER, CACHE, FREE, BAND_COUNT };

static const struct {
	const char *name;
	enum ink ink;
	const char *pattern, *letter; /* where there is no colour; nor Unicode */
} looks[BAND_COUNT] = {
	[PROGRAMS] = { N_("programs"), INK_MEMORY, "■", "#" },
	[SHARED] = { N_("shared"), INK_DISK + 1, "s", "s" },
	[HUGE_PAGES] = { N_("huge pages"), INK_CPU, "h", "h" },
	[KERNEL] = { N_("kernel"), INK_NET, "k", "k" },
	[COMPRESSED] = { N_("compressed"), INK_DISK, "z", "z" },
	[OTHER] = { N_("other"), INK_DIM, "o", "o" },
	[CACHE] = { N_("cache"), INK_CPU + 1, "░", "=" },
	[FREE] = { N_("free"), INK_FRAME, "·", "." },
};

static const enum band band_of[PART_COUNT] = {
	[PART_PROGRAMS] = PROGRAMS, [PART_SHARED] = SHARED,      [PART_HUGE_PAGES] = HUGE_PAGES,
	[PART_SLAB] = KERNEL,       [PART_PAGE_TABLES] = KERNEL, [PART_STACKS] = KERNEL,
	[PART_ZSWAP] = COMPRESSED,  [PART_ZRAM] = COMPRESSED,    [PART_UNACCOUNTED] = OTHER,
	[PART_ARC] = CACHE,         [PART_CACHE] = CACHE,        [PART_FREE] = FREE,
};

/* Returns the total, or NAN. */
static double measure(struct vitals *vitals, double bands[BAND_COUNT])
{
	struct memory_parts parts = memory_parts_of(vitals->system);

	memset(bands, 0, BAND_COUNT * sizeof(*bands));
	for (int part = 0; part < PART_COUNT; part++)
		bands[band_of[part]] += fmax(parts.bytes[part], 0);
	return parts.total;
}

bool memory_has_parts(struct vitals *vitals)
{
	double bands[BAND_COUNT];

	return measure(vitals, bands) > 0;
}

static void draw_band(struct pen *pen, enum band band, int cells)
{
	const char *glyph = canvas_has_color() && band != FREE ? "■" : looks[band].pattern;

	pen_repeat(pen, looks[band].ink, canvas_glyph(glyph, looks[band].letter), cells);
}

void memory_draw_part(struct pen *pen, enum memory_part part, int cells)
{
	draw_band(pen, band_of[part], cells);
}

void memory_draw_bar(struct vitals *vitals, struct pen pen)
{
	double bands[BAND_COUNT], total = measure(vitals, bands), sum = 0;
	int start = pen.x, width = pen_room(&pen);

	for (int band = 0; total > 0 && band < BAND_COUNT; band++) {
		sum += fmax(bands[band], 0);
		draw_band(&pen, band, start + (int)round(sum / total * width) - pen.x);
	}
}

/* Returns its width. */
static int put_size(enum band band, double bytes)
{
	units_put_bytes(scratch_clear(), bytes);
	return 2 + text_width(K_(looks[band].name)) + 1 + (int)scratch.len + 2;
}

/* Where there is not the room for all, the smallest bands go unnamed. */
static void leave_out_smallest(double bands[BAND_COUNT], int room)
{
	for (;;) {
		int needed = 0, smallest = -1;

		for (int band = 0; band < BAND_COUNT; band++) {
			if (!(bands[band] > 0))
				continue;
			needed += put_size(band, bands[band]);
			if (smallest < 0 || bands[band] < bands[smallest])
				smallest = band;
		}
		if (smallest < 0 || needed - 2 <= room)
			return;
		bands[smallest] = NAN;
	}
}

void memory_draw_legend(struct vitals *vitals, struct pen pen)
{
	double bands[BAND_COUNT];

	if (!(measure(vitals, bands) > 0))
		return;
	leave_out_smallest(bands, pen_room(&pen));
	for (int band = 0; band < BAND_COUNT; band++) {
		if (!(bands[band] > 0))
			continue;
		draw_band(&pen, band, 1);
		pen_skip(&pen, 1);
		pen_whole(&pen, INK_DIM, K_(looks[band].name));
		pen_skip(&pen, 1);
		put_size(band, bands[band]);
		pen_whole(&pen, INK_PLAIN, scratch.data);
		pen_skip(&pen, 2);
	}
}
