libcore_a_SOURCES += \
	src/query/calls.c src/query/calls.h \
	src/query/columns.c src/query/columns.h \
	src/query/comparison.c src/query/comparison.h \
	src/query/filter.c src/query/filter.h \
	src/query/filter_node.h \
	src/query/filter_parse.c \
	src/query/link.c src/query/link.h \
	src/query/memory_holders.c src/query/memory_holders.h \
	src/query/memory_parts.c src/query/memory_parts.h \
	src/query/names.c src/query/names.h \
	src/query/pairing.c src/query/pairing.h \
	src/query/path.c src/query/path.h \
	src/query/path_fields.c \
	src/query/path_find.c \
	src/query/peak.c src/query/peak.h \
	src/query/row_list.c src/query/row_list.h \
	src/query/scope.c src/query/scope.h \
	src/query/stalls.c src/query/stalls.h \
	src/query/sum_rules.c src/query/sum_rules.h \
	src/query/summary.c src/query/summary.h \
	src/query/sums.c src/query/sums.h \
	src/query/totals.c src/query/totals.h \
	src/query/totals_schema.c src/query/totals_schema.h \
	src/query/traced.c src/query/traced.h \
	src/query/tree.c
