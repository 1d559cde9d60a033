libcore_a_SOURCES += \
	src/os/messages.c src/os/messages.h \
	src/os/outlet.c src/os/outlet.h \
	src/os/protect.c src/os/protect.h \
	src/source/live.c src/source/live.h src/source/live_parts.h \
	src/source/live_thread.c \
	src/source/remote.c src/source/remote.h \
	src/source/remote_channel.c src/source/remote_channel.h \
	src/source/remote_command.c src/source/remote_command.h \
	src/source/remote_link.c src/source/remote_link.h \
	src/source/remote_message.c src/source/remote_message.h \
	src/source/rewind.c \
	src/source/source.c src/source/source.h
