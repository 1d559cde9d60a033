if READER_PROFILE
libcore_a_SOURCES += \
	src/readers/profile/profile.c
endif
