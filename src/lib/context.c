#include "lib/context.h"

struct trial {
	const char *sysroot;
	bool readable;
};

static void try_root(void *argument)
{
	struct trial *trial = argument;
	struct root root;
	struct error ignored;

	trial->readable = root_open(&root, trial->sysroot, &ignored);
	root_close(&root);
}

static int check_root(const char *sysroot)
{
	struct trial trial = { .sysroot = sysroot };
	struct ledger ledger = { 0 };

	if (!ledger_run(&ledger, try_root, &trial))
		return DRILLTOP_NO_MEMORY;
	ledger_clear(&ledger);
	return trial.readable ? DRILLTOP_OK : DRILLTOP_BAD_ROOT;
}

int drilltop_open(const char *sysroot, struct drilltop **context)
{
	if (!context)
		return DRILLTOP_BAD_ARGUMENT;
	struct drilltop *made = calloc(1, sizeof(*made));
	int status = made && asker_init(&made->asker, sysroot) ? check_root(made->asker.sysroot)
							       : DRILLTOP_NO_MEMORY;

	*context = status ? NULL : made;
	if (status)
		drilltop_close(made);
	return status;
}

void drilltop_close(struct drilltop *context)
{
	if (!context)
		return;
	asker_free(&context->asker);
	ledger_clear(&context->catalogue_ledger);
	free(context);
}

const char *drilltop_message(const struct drilltop *context)
{
	return context ? context->asker.message.text : "";
}

const char *drilltop_status_text(int status)
{
	static const char *const texts[] = {
		[DRILLTOP_OK] = N_("success"),
		[DRILLTOP_BAD_ARGUMENT] = N_("an argument is NULL"),
		[DRILLTOP_NO_MEMORY] = N_("out of memory"),
		[DRILLTOP_BAD_ROOT] = N_("proc/stat cannot be read"),
		[DRILLTOP_BAD_NAME] = N_("not the name of one value"),
		[DRILLTOP_UNSUPPORTED] = N_("not provided here"),
		[DRILLTOP_NO_ROW] = N_("no such row"),
		[DRILLTOP_GONE] = N_("the task has gone"),
		[DRILLTOP_DENIED] = N_("permission denied"),
		[DRILLTOP_FAILED] = N_("it could not be read"),
		[DRILLTOP_NO_VALUE] = N_("it has no value"),
		[DRILLTOP_PENDING] = N_("it takes two samples, with time between them"),
		[DRILLTOP_NOT_NUMBER] = N_("it is a text, not a number"),
		[DRILLTOP_RANGE] = N_("the value does not fit"),
		[DRILLTOP_END] = N_("there are no more"),
	};

	return status >= 0 && status < (int)COUNT_OF(texts) ? _(texts[status])
							    : _("unknown status");
}

const char *drilltop_version(void)
{
	return PACKAGE_VERSION;
}
