/* Whether root can rely on a file: nobody else can change it, or put another in its place. */
#ifndef DRILLTOP_OS_TRUST_H
#define DRILLTOP_OS_TRUST_H

#include "base/error.h"

/* Looks at every directory and link on the way too. The error names the first that fails. */
bool trust_path(const char *path, struct error *error);

#endif
