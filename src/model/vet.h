/*
 * What a plugin declares is held to more than a schema needs: its names must be safe in every
 * output and query, and it must ask for nothing that this release does not know.
 */
#ifndef DRILLTOP_MODEL_VET_H
#define DRILLTOP_MODEL_VET_H

#include "model/schema.h"

bool vet_reader(const struct reader *reader, struct error *error);
/* Each is for a declaration that is about to be added, by the reader `schema->plugin`. */
bool vet_table(const struct schema *schema, const struct table_spec *spec, struct error *error);
bool vet_group(const struct schema *schema, const char *reader, const struct group_spec *spec,
	       struct error *error);

#endif
