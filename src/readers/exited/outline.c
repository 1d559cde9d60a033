#include "readers/exited/exited.h"

const struct outline exited_outline[] = {
	PAGES_OF("exited"),
	GRAPH(N_("Ended"), "count"),
	GRAPH(N_("CPU"), "cpu.pct"),
	SECTION(N_("In this interval")),
	ITEM(N_("Processes ended"), "count"),
	ITEM(N_("  failed"), "failures"),
	ITEM(N_("Last signal"), "signal"),
	ITEM(N_("Exit status"), "status"),
	ITEM(N_("Their parent"), "ppid"),
	SECTION(N_("CPU")),
	ITEM(N_("Use"), "cpu.pct", .beside = "cpu.time"),
	ITEM(N_("  in the program"), "time.user"),
	ITEM(N_("  in the kernel"), "time.kernel"),

	PAGES_OF("system"),
	SECTION(N_("Tasks")),
	ITEM(N_("Processes ended"), "exits"),
	ITEM(N_("  not recorded"), "exits.lost", .if_any = true),
	{ 0 },
};
