libcore_a_SOURCES += \
	src/history/ended_rows.c src/history/ended_rows.h \
	src/history/follower.h \
	src/history/growth.c src/history/growth.h \
	src/history/ring.c src/history/ring.h \
	src/history/seek.c src/history/seek.h \
	src/history/series.c src/history/series.h \
	src/history/tape.c src/history/tape.h \
	src/history/window.c src/history/window.h

include src/history/codec/Makefile.inc
include src/history/recording/Makefile.inc
