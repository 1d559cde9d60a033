drilltop_SOURCES += \
	src/tui/views/environment.c src/tui/views/environment.h \
	src/tui/views/files.c src/tui/views/files.h \
	src/tui/views/graph.c src/tui/views/graph.h \
	src/tui/views/graph_parts.h \
	src/tui/views/graph_rows.c \
	src/tui/views/graph_summary.c \
	src/tui/views/list.c src/tui/views/list.h \
	src/tui/views/members.c src/tui/views/members.h \
	src/tui/views/memory.c src/tui/views/memory.h \
	src/tui/views/overview.c src/tui/views/overview.h \
	src/tui/views/page.c src/tui/views/page.h \
	src/tui/views/page_columns.c src/tui/views/page_columns.h \
	src/tui/views/page_facts.c src/tui/views/page_facts.h \
	src/tui/views/page_graphs.c src/tui/views/page_graphs.h \
	src/tui/views/page_head.c src/tui/views/page_head.h \
	src/tui/views/page_lists.c src/tui/views/page_lists.h \
	src/tui/views/page_plan.c src/tui/views/page_plan.h \
	src/tui/views/time_axis.c src/tui/views/time_axis.h \
	src/tui/views/totals.c src/tui/views/totals.h
