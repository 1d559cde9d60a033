if READER_SOCKET
libcore_a_SOURCES += \
	src/readers/socket/fields.c src/readers/socket/fields.h \
	src/readers/socket/info.c src/readers/socket/info.h \
	src/readers/socket/inside.c \
	src/readers/socket/namespace_set.c src/readers/socket/namespace_set.h \
	src/readers/socket/namespaces.c src/readers/socket/namespaces.h \
	src/readers/socket/outline.c \
	src/readers/socket/socket.c src/readers/socket/socket.h \
	src/readers/socket/tables.c src/readers/socket/tables.h
endif
