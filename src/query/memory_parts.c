#include "query/memory_parts.h"

#include <math.h>

/* The kernel's counts are of slightly different moments. Beyond this, they cannot be true. */
#define LEEWAY 1.02

static const struct {
	const char *name, *field;
} parts[PART_COUNT] = {
	[PART_PROGRAMS] = { N_("programs"), "mem.anon" },
	[PART_SHARED] = { N_("shmem and tmpfs"), "mem.shmem" },
	[PART_HUGE_PAGES] = { N_("huge pages"), "mem.huge.total" },
	[PART_SLAB] = { N_("slab"), "mem.kmalloc.total" },
	[PART_PAGE_TABLES] = { N_("page tables"), "mem.pagetables" },
	[PART_STACKS] = { N_("stacks, per-CPU"), "mem.stacks" },
	[PART_ZSWAP] = { N_("zswap"), "mem.zswap" },
	[PART_ZRAM] = { N_("zram"), "mem.zram" },
	[PART_UNACCOUNTED] = { N_("unaccounted"), NULL },
	[PART_ARC] = { N_("ZFS ARC"), "mem.arc" },
	[PART_CACHE] = { N_("cache"), "mem.cached" },
	[PART_FREE] = { N_("free"), "mem.free" },
};

const char *memory_part_name(enum memory_part part)
{
	return parts[part].name;
}

const char *memory_part_field(enum memory_part part)
{
	return parts[part].field;
}

static double number(const struct table *machine, const char *name)
{
	if (!machine || !machine->row_count || !name)
		return NAN;
	struct value value =
		value_of_field(machine, table_next(machine, 0), schema_field(machine->def, name));

	return value_number(&value);
}

static double sum_known(const struct memory_parts *found)
{
	double sum = 0;

	for (int part = 0; part < PART_COUNT; part++)
		sum += fmax(found->bytes[part], 0);
	return sum;
}

/* Before OpenZFS 2.0 too little is stated, and then the sum of the parts shows the overlap. */
static void take_arc_out_of_slab(struct memory_parts *found, double stated, double total)
{
	double overlap = fmin(fmax(stated, sum_known(found) - total), found->bytes[PART_ARC]);

	if (overlap > 0)
		found->bytes[PART_SLAB] -= fmin(overlap, found->bytes[PART_SLAB]);
}

struct memory_parts memory_parts_of(const struct table *machine)
{
	double total = number(machine, "mem.total");
	struct memory_parts found;

	for (int part = 0; part < PART_COUNT; part++)
		found.bytes[part] = number(machine, parts[part].field);
	found.bytes[PART_STACKS] += fmax(number(machine, "mem.percpu"), 0);
	found.bytes[PART_CACHE] += number(machine, "mem.buffers") - found.bytes[PART_SHARED];
	if (found.bytes[PART_CACHE] < 0)
		found.bytes[PART_CACHE] = NAN;
	if (found.bytes[PART_ARC] > 0)
		take_arc_out_of_slab(&found, number(machine, "mem.arc.slab"), total);
	double known = sum_known(&found);
	bool can_be_true = known <= total * LEEWAY && !isnan(found.bytes[PART_FREE]);

	found.total = can_be_true ? fmax(total, known) : NAN;
	found.bytes[PART_UNACCOUNTED] = found.total - known;
	return found;
}
