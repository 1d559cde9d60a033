libcore_a_SOURCES += \
	src/findings/checked.c src/findings/checked.h \
	src/findings/coverage.c src/findings/coverage.h \
	src/findings/findings.c src/findings/findings.h \
	src/findings/look.c src/findings/rule.h \
	src/findings/rule_cgroup.c \
	src/findings/rule_cpu.c \
	src/findings/rule_disk.c \
	src/findings/rule_net.c \
	src/findings/rule_spike.c src/findings/rule_spike.h \
	src/findings/rule_uring.c \
	src/findings/survey.c src/findings/survey.h \
	src/findings/table.c src/findings/table.h \
	src/findings/thresholds.c src/findings/thresholds.h \
	src/findings/tracker.c src/findings/tracker.h \
	src/findings/tracker_list.c \
	src/findings/unseen.c \
	src/history/follower.h

drilltop_SOURCES += src/cli/why.c src/tui/findings.c src/tui/findings_jump.c

dist_man_MANS += man/drilltop-why.1
