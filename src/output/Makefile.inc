libcore_a_SOURCES += \
	src/output/answers.c src/output/answers.h \
	src/output/buckets.c src/output/buckets.h \
	src/output/cell.c src/output/cell.h \
	src/output/csv.c \
	src/output/docker.c src/output/docker.h \
	src/output/json.c \
	src/output/profile.c src/output/profile.h \
	src/output/prometheus.c src/output/prometheus.h \
	src/output/prometheus_names.c src/output/prometheus_names.h \
	src/output/prometheus_steady.c src/output/prometheus_steady.h \
	src/output/report.h \
	src/output/template.c src/output/template.h \
	src/output/template_action.c src/output/template_action.h \
	src/output/template_functions.c \
	src/output/text.c \
	src/output/unattributed.c src/output/unattributed.h \
	src/output/units.c src/output/units.h
