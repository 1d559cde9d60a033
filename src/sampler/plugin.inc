# Plugins: the installed reader interface, and what loads a reader that was built against it.
pkginclude_HEADERS += include/drilltop/reader.h
readerincludedir = $(pkgincludedir)/reader
readerinclude_HEADERS = \
	include/drilltop/reader/base.h \
	include/drilltop/reader/files.h \
	include/drilltop/reader/spec.h
