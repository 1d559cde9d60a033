#include "model/numbers.h"

#include <string.h>

#include "base/mem.h"

static uint8_t width_for(uint64_t number)
{
	uint64_t size = (int64_t)number < 0 ? -number : number;

	if (number == MISSING || size <= INT8_MAX)
		return 1;
	return size <= INT16_MAX ? 2 : size <= INT32_MAX ? 4 : 8;
}

static void put(const struct numbers *numbers, size_t index, uint64_t number)
{
	bool missing = number == MISSING;

	switch (numbers->width) {
	case 1:
		((int8_t *)numbers->cells)[index] = (int8_t)(missing ? INT8_MIN : (int64_t)number);
		break;
	case 2:
		((int16_t *)numbers->cells)[index] =
			(int16_t)(missing ? INT16_MIN : (int64_t)number);
		break;
	case 4:
		((int32_t *)numbers->cells)[index] =
			(int32_t)(missing ? INT32_MIN : (int64_t)number);
		break;
	case 8:
		((uint64_t *)numbers->cells)[index] = number;
		break;
	default:
		break;
	}
}

void numbers_set(struct numbers *numbers, size_t index, uint64_t number, size_t used, size_t room)
{
	uint8_t width = width_for(number);

	if (width > numbers->width) {
		struct numbers wider = { mem_resize(NULL, room, width), width };

		for (size_t i = 0; i < used; i++)
			put(&wider, i, numbers_get(numbers, i));
		free(numbers->cells);
		*numbers = wider;
	}
	put(numbers, index, number);
}

void numbers_clear(struct numbers *numbers, size_t index)
{
	put(numbers, index, MISSING);
}

void numbers_resize(struct numbers *numbers, size_t room)
{
	if (numbers->cells)
		numbers->cells = mem_resize(numbers->cells, room, numbers->width);
}

struct numbers numbers_copy(const struct numbers *numbers, size_t used)
{
	struct numbers copy = *numbers;

	if (copy.cells)
		copy.cells = memcpy(mem_resize(NULL, used, copy.width), numbers->cells,
				    used * copy.width);
	return copy;
}
