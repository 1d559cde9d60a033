if READER_SOCKET
libcore_a_SOURCES += \
	src/readers/socket/capture.c \
	src/readers/socket/captured.c src/readers/socket/captured.h \
	src/readers/socket/conntrack.c \
	src/readers/socket/conntrack_dump.c src/readers/socket/conntrack_dump.h \
	src/readers/socket/counter_fields.c src/readers/socket/counter_outline.c \
	src/readers/socket/counter_files.c src/readers/socket/counter_files.h \
	src/readers/socket/counter_tables.c src/readers/socket/counter_tables.h \
	src/readers/socket/counters.c src/readers/socket/counters.h \
	src/readers/socket/diag.c src/readers/socket/diag.h \
	src/readers/socket/diag_parse.c \
	src/readers/socket/dump.c src/readers/socket/dump.h \
	src/readers/socket/endings.c src/readers/socket/endings.h \
	src/readers/socket/fields.c src/readers/socket/fields.h \
	src/readers/socket/flow_tally.c \
	src/readers/socket/flows.c src/readers/socket/flows.h \
	src/readers/socket/info.c src/readers/socket/info.h \
	src/readers/socket/inside.c \
	src/readers/socket/link_dump.c src/readers/socket/link_dump.h \
	src/readers/socket/link_fields.c src/readers/socket/link_fields.h \
	src/readers/socket/links.c \
	src/readers/socket/local_ports.c \
	src/readers/socket/loss.c src/readers/socket/tcp_memory.c \
	src/readers/socket/namespace_set.c src/readers/socket/namespace_set.h \
	src/readers/socket/namespaces.c src/readers/socket/namespaces.h \
	src/readers/socket/net_files.c src/readers/socket/net_files.h \
	src/readers/socket/notices.c src/readers/socket/notices.h \
	src/readers/socket/outline.c \
	src/readers/socket/owners.c src/readers/socket/owners.h \
	src/readers/socket/owners_search.c src/readers/socket/holdings.h \
	src/readers/socket/ownership.c src/readers/socket/ownership.h \
	src/readers/socket/ports.c src/readers/socket/ports.h \
	src/readers/socket/port_traffic.c \
	src/readers/socket/processes.c src/readers/socket/processes.h \
	src/readers/socket/quiet.c src/readers/socket/quiet.h \
	src/readers/socket/search.c src/readers/socket/search.h \
	src/readers/socket/suspicion.c src/readers/socket/suspicion.h \
	src/readers/socket/close_wait.c src/readers/socket/overflow.c \
	src/readers/socket/slow_reader.c \
	src/readers/socket/socket.c src/readers/socket/socket.h \
	src/readers/socket/socket_rows.c src/readers/socket/socket_rows.h \
	src/readers/socket/socket_values.c \
	src/readers/socket/tally.c src/readers/socket/tally.h \
	src/readers/socket/tables.c src/readers/socket/tables.h
endif

if READER_SOCKET
libcore_a_SOURCES += \
	src/readers/socket/failing.c src/readers/socket/failing.h \
	src/readers/socket/failing_bpf.c \
	src/readers/socket/failing_closed.c \
	src/readers/socket/failing_waits.c \
	src/readers/socket/talkers.c src/readers/socket/talkers.h \
	src/readers/socket/targets.c src/readers/socket/targets.h \
	src/readers/socket/traffic.c src/readers/socket/traffic_meter.h \
	src/readers/socket/traffic_bpf.c \
	src/readers/socket/traffic_tcp.c
if HAVE_BPF
libcore_a_SOURCES += src/readers/socket/hooks.c src/readers/socket/hooks.h
endif
endif
BPF_PROGRAMS_C += src/readers/bpf/connects.bpf.c src/readers/bpf/traffic.bpf.c
BPF_INCLUDES += src/readers/bpf/connects.h src/readers/bpf/sockets_kernel.h src/readers/bpf/traffic.h
