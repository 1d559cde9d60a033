#include "readers/socket/quiet.h"

#include <string.h>

#include "base/scan.h"
#include "os/netif.h"

static const char *const byte_fields[] = { "rx.bytes", "tx.bytes" };

static uint64_t total_now(const struct main_links *links, uint32_t slot)
{
	return table_number(links->table, slot, links->bytes[0]) +
	       table_number(links->table, slot, links->bytes[1]);
}

static uint64_t total_before(const struct main_links *links, uint32_t slot)
{
	uint64_t total = 0;

	for (size_t i = 0; i < COUNT_OF(links->bytes); i++) {
		const struct change *change = table_change(links->table, slot, links->bytes[i]);

		total += change ? change->old.number
				: table_number(links->table, slot, links->bytes[i]);
	}
	return total;
}

/* NULL unless this sample has read them. */
static const struct table *find_table(struct main_links *links, const struct sample *sample)
{
	const struct table *table = store_table(sample->store, "net");
	group_mask wanted = demand_groups(&sample->demand->tables[table->def->index]);
	const struct field *field = NULL;

	for (size_t i = 0; i < COUNT_OF(byte_fields); i++) {
		field = schema_field(table->def, byte_fields[i]);
		links->bytes[i] = field->index;
	}
	return mask_has(wanted, field->group) && table->row_count ? table : NULL;
}

void main_links_update(struct main_links *links, const struct sample *sample)
{
	uint32_t frame = sample->store->frame;

	if (links->seen_in == frame)
		return;
	const struct table *table = links->table = find_table(links, sample);

	if (!table || links->seen_in + 1 != frame || table->touched.count)
		links->moved_in = frame;
	links->seen_in = frame;
	if (links->moved.count)
		map_clear(&links->moved);
	for (size_t i = 0; table && i < table->touched.count; i++) {
		uint32_t slot = table->touched.at[i];
		bool is_old = table->rows[slot].id && table->rows[slot].birth == BORN_EARLIER;

		if (is_old && total_before(links, slot) != total_now(links, slot))
			map_put(&links->moved, total_before(links, slot), slot);
	}
}

/* A packet that was counted just before a sample may have reached its socket just after it. */
bool main_links_are_busy(const struct main_links *links)
{
	return links->seen_in - links->moved_in < 2;
}

static bool has_mirror(const struct main_links *links, uint64_t bytes)
{
	if (!links->table)
		return false;
	table_for_each(slot, links->table)
		if (total_now(links, slot) == bytes)
			return true;
	return false;
}

static void add_link(struct quiet *quiet, uint64_t bytes)
{
	for (int i = 0; i < quiet->link_count; i++)
		if (quiet->link_bytes[i] == bytes)
			return;
	if (quiet->link_count < QUIET_LINKS)
		quiet->link_bytes[quiet->link_count++] = bytes;
	else
		quiet->is_mirrored = false;
}

void quiet_note_links(struct quiet *quiet, const struct main_links *links, char *text)
{
	struct quiet now = { .is_mirrored = true };
	uint64_t bytes[NETIF_DIRS];

	for (char *line; (line = scan_line(&text));) {
		const char *name = netif_scan_bytes(line, bytes);

		if (!name)
			continue;
		now.all_bytes += bytes[NETIF_RX] + bytes[NETIF_TX];
		if (strcmp(name, "lo") != 0)
			add_link(&now, bytes[NETIF_RX] + bytes[NETIF_TX]);
	}
	now.is_quiet = now.all_bytes == quiet->all_bytes;
	/* The kernel gives each namespace some tunnels that are never used. */
	for (int i = 0; now.is_quiet && i < now.link_count; i++)
		now.is_mirrored &= !now.link_bytes[i] || has_mirror(links, now.link_bytes[i]);
	*quiet = now;
}

bool quiet_is_broken(const struct quiet *quiet, const struct main_links *links)
{
	for (int i = 0; links->moved.count && i < quiet->link_count; i++)
		if (map_get(&links->moved, quiet->link_bytes[i]) != NONE)
			return true;
	return false;
}
