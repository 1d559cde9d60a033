libcore_a_SOURCES += \
	src/model/blob.c src/model/blob.h \
	src/model/bounds.c src/model/bounds.h \
	src/model/cpu_bound.c src/model/cpu_bound.h \
	src/model/demand.c src/model/demand.h \
	src/model/formula.c src/model/formula.h \
	src/model/freshness.c src/model/freshness.h \
	src/model/histogram.c src/model/histogram.h \
	src/model/mask.h \
	src/model/numbers.c src/model/numbers.h \
	src/model/outline.h \
	src/model/probes.c src/model/probes.h \
	src/model/reader.c src/model/reader.h \
	src/model/readings.c src/model/readings.h \
	src/model/roster.c src/model/roster.h \
	src/model/schema.c src/model/schema.h \
	src/model/snapshot.c src/model/snapshot.h \
	src/model/spec.h \
	src/model/steps.c src/model/steps.h \
	src/model/store.c src/model/store.h \
	src/model/table.c src/model/table.h \
	src/model/total.c src/model/total.h \
	src/model/value.c src/model/value.h \
	src/model/vet.c src/model/vet.h
