#include "readers/socket/tables.h"

#include "readers/socket/fields.h"

const struct socket_part socket_tables_part = {
	.state_size = 1,
	.declare = socket_fields_declare,
};
