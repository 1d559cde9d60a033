#ifndef DRILLTOP_LIB_CONTEXT_H
#define DRILLTOP_LIB_CONTEXT_H

#include "lib/asker.h"
#include "lib/ledger.h"

struct drilltop {
	struct asker asker;
	struct ledger catalogue_ledger;
	struct catalogue *catalogue; /* in that ledger; NULL until it is needed */
};

#endif
