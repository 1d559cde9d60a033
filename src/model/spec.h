/*
 * What a reader declares, for the built-in ones: their texts are marked N_() and translated where
 * they are shown. The structures are installed for plugins, so their layouts cannot change.
 */
#ifndef DRILLTOP_MODEL_SPEC_H
#define DRILLTOP_MODEL_SPEC_H

#include <drilltop/reader/spec.h>

#include "base/util.h"

/* The pane that the tables of all plugins share. */
enum { PANE_PLUGINS = 9 };

#endif
