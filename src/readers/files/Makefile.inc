if READER_FILES
libcore_a_SOURCES += \
	src/readers/files/files.c
endif
