#include "output/unattributed.h"

#include <string.h>

#include "output/cell.h"
#include "query/totals.h"

static bool has_traffic(const struct columns *columns)
{
	for (size_t i = 0; i < columns->count; i++)
		if (!strncmp(columns->at[i].selector.field->spec.name, "net.", strlen("net.")))
			return true;
	return false;
}

bool unattributed_put(struct buf *out, const struct table *table, const struct columns *columns)
{
	const struct table *tasks = totals_origin(table);

	if (!table_is(tasks->def, TABLE_PROCESSES) || !has_traffic(columns))
		return false;
	const struct table *system = store_table_for(tasks->store, TABLE_MACHINE);
	uint32_t slot = system ? table_next(system, 0) : NONE;
	const char *method = slot == NONE ? NULL
					  : value_text(system, slot,
						       schema_field(system->def, "traffic.method"));
	struct buf received = { 0 }, sent = { 0 };

	if (!method)
		return false;
	cell_put_named(&received, system, "traffic.unattributed.rx:rate");
	cell_put_named(&sent, system, "traffic.unattributed.tx:rate");
	buf_printf(out, _("Unattributed RX/s %s, TX/s %s"), received.data, sent.data);
	buf_puts(out, strcmp(method, "bpf") ? _(": other users, UDP, short connections, headers")
					    : _(": processes that have no row"));
	buf_free(&received);
	buf_free(&sent);
	return true;
}
