/* Where a culprit's CPU time goes. Only `why` asks for it, and only root can have it. */
#ifndef DRILLTOP_FINDINGS_RULES_COMMON_HOTTEST_H
#define DRILLTOP_FINDINGS_RULES_COMMON_HOTTEST_H

#include "findings/look.h"

/* Says and cites a process's hottest function, if that is known. */
void hottest_say(struct look *look, struct place process);

#endif
