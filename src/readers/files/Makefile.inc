if READER_FILES
libcore_a_SOURCES += \
	src/readers/files/addresses.c src/readers/files/addresses.h \
	src/readers/files/channel.c \
	src/readers/files/details.c src/readers/files/details.h \
	src/readers/files/ends.c src/readers/files/ends.h \
	src/readers/files/fdinfo.c src/readers/files/fdinfo.h \
	src/readers/files/fields.c \
	src/readers/files/files.c src/readers/files/files.h \
	src/readers/files/listing.c src/readers/files/listing.h \
	src/readers/files/mapped.c src/readers/files/mapped.h \
	src/readers/files/peers.c src/readers/files/peers.h \
	src/readers/files/process.c \
	src/readers/files/relations.c \
	src/readers/files/rows.c
endif
