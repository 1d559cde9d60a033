libcore_a_SOURCES += \
	src/findings/bookmarks.c src/findings/bookmarks.h \
	src/findings/checked.c src/findings/checked.h \
	src/findings/coverage.c src/findings/coverage.h \
	src/findings/episodes.c src/findings/episodes.h \
	src/findings/evidence.c src/findings/evidence.h \
	src/findings/findings.c src/findings/findings.h \
	src/findings/judging.c src/findings/judging.h \
	src/findings/look.c src/findings/look.h \
	src/findings/outline.c \
	src/findings/rule.h \
	src/findings/rulebook.c src/findings/rulebook.h \
	src/findings/survey.c src/findings/survey.h \
	src/findings/table.c src/findings/table.h \
	src/findings/thresholds.c src/findings/thresholds.h \
	src/findings/tracker.c src/findings/tracker.h \
	src/findings/tracker_list.c \
	src/findings/unseen.c

include src/findings/rules/Makefile.inc
