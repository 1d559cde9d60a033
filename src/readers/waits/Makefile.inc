if READER_WAITS
libcore_a_SOURCES += \
	src/readers/waits/chains.c src/readers/waits/chains.h \
	src/readers/waits/classify.c \
	src/readers/waits/descriptor.c \
	src/readers/waits/far.c src/readers/waits/far.h \
	src/readers/waits/fields.c \
	src/readers/waits/futex.c \
	src/readers/waits/graph.c \
	src/readers/waits/holders.c src/readers/waits/holders.h \
	src/readers/waits/kin.c \
	src/readers/waits/observe.c \
	src/readers/waits/outline.c \
	src/readers/waits/processes.c src/readers/waits/processes.h \
	src/readers/waits/survey.c src/readers/waits/survey.h \
	src/readers/waits/suspicion.c src/readers/waits/suspicion.h \
	src/readers/waits/wait.c src/readers/waits/wait.h \
	src/readers/waits/waiting.c \
	src/readers/waits/waits.c src/readers/waits/waits.h \
	src/readers/waits/words.c
endif
