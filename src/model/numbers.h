/*
 * An array of stored numbers, in cells of 1, 2, 4 or 8 bytes: as narrow as all that it has held
 * allow. Most columns hold small numbers. A cell is signed, and its lowest value is MISSING.
 */
#ifndef DRILLTOP_MODEL_NUMBERS_H
#define DRILLTOP_MODEL_NUMBERS_H

#include "base/util.h"

/* A zeroed one has no cells yet, and all its numbers are missing. Its owner frees `cells`. */
struct numbers {
	void *cells;
	uint8_t width;
};

static inline uint64_t numbers_unpack(int32_t cell, int32_t missing)
{
	return cell == missing ? MISSING : (uint64_t)(int64_t)cell;
}

static inline uint64_t numbers_get(const struct numbers *numbers, size_t index)
{
	switch (numbers->width) {
	case 1:
		return numbers_unpack(((const int8_t *)numbers->cells)[index], INT8_MIN);
	case 2:
		return numbers_unpack(((const int16_t *)numbers->cells)[index], INT16_MIN);
	case 4:
		return numbers_unpack(((const int32_t *)numbers->cells)[index], INT32_MIN);
	case 8:
		return ((const uint64_t *)numbers->cells)[index];
	default:
		return MISSING;
	}
}

/* Of the `room` cells that it has or gets, the first `used` keep their numbers. */
void numbers_set(struct numbers *numbers, size_t index, uint64_t number, size_t used, size_t room);
void numbers_clear(struct numbers *numbers, size_t index);
/* Cells that are added have to be set or cleared before they are read. */
void numbers_resize(struct numbers *numbers, size_t room);
struct numbers numbers_copy(const struct numbers *numbers, size_t used);

#endif
