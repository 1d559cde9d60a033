if READER_WAITS
libcore_a_SOURCES += \
	src/readers/waits/waits.c
endif
