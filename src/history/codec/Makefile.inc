libcore_a_SOURCES += \
	src/history/codec/codec.h \
	src/history/codec/decode.c \
	src/history/codec/encode.c \
	src/history/codec/faults.c \
	src/history/codec/limits.c \
	src/history/codec/migrate.c \
	src/history/codec/readings.c \
	src/history/codec/schema.c \
	src/history/codec/undo.c \
	src/history/codec/wire.c src/history/codec/wire.h
