if READER_LOG
libcore_a_SOURCES += \
	src/readers/log/log.c src/readers/log/log.h \
	src/readers/log/events.c src/readers/log/events.h \
	src/readers/log/kmsg.c src/readers/log/kmsg.h \
	src/readers/log/match.c src/readers/log/match.h \
	src/readers/log/outline.c \
	src/readers/log/patterns.c src/readers/log/patterns.h
endif
