drilltop_SOURCES += \
	src/cli/commands/batch.c \
	src/cli/commands/capture.c \
	src/cli/commands/get.c \
	src/cli/commands/list.c \
	src/cli/commands/profile.c \
	src/cli/commands/record.c \
	src/cli/commands/screen.c \
	src/cli/commands/serve.c \
	src/cli/commands/stats.c \
	src/cli/commands/stream.c \
	src/cli/commands/why.c \
	src/cli/commands/why_answer.c src/cli/commands/why_answer.h
