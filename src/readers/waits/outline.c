#include "readers/waits/waits.h"

const struct outline waits_outline[] = {
	PAGES_OF("task thread"),
	SECTION(N_("About")),
	ITEM(N_("System call"), "syscall"),
	BY_NAME("waits.kind waits.for waits.thread"),
	SECTION(N_("Wait")),
	ITEM(N_("Kernel stack"), "waits.stack"),

	PAGES_OF("waiting"),
	SECTION(N_("Wait")),
	ITEM(N_("Waits on"), "waits"),
	ITEM(N_("Has waited for"), "time"),
	ITEM(N_("  and before that"), "earlier", .words = YES_OR_NO, .if_any = true),
	ITEM(N_("File"), "path"),
	BY_NAME("kind"),
	SECTION(N_("Processes")),
	ITEM(N_("Process"), "pid"),
	ITEM(N_("Held up by"), "for"),
	ITEM(N_("Blocker"), "blocker"),
	ITEM(N_("End of the chain"), "last", .beside = "ending", .form = "%s"),
	ITEM(N_("Deadlocked threads"), "cycle", .if_any = true),
	BY_NAME("next steps"),
	{ 0 },
};
