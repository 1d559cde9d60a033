libcore_a_SOURCES += \
	src/findings/rules/common/beats.c src/findings/rules/common/beats.h \
	src/findings/rules/common/cgroup.c src/findings/rules/common/cgroup.h \
	src/findings/rules/common/climbs.c src/findings/rules/common/climbs.h \
	src/findings/rules/common/disk.c src/findings/rules/common/disk.h \
	src/findings/rules/common/event.c src/findings/rules/common/event.h \
	src/findings/rules/common/growers.c src/findings/rules/common/growers.h \
	src/findings/rules/common/hottest.c src/findings/rules/common/hottest.h \
	src/findings/rules/common/link.c src/findings/rules/common/link.h \
	src/findings/rules/common/memory.c src/findings/rules/common/memory.h \
	src/findings/rules/common/fs.c src/findings/rules/common/fs.h \
	src/findings/rules/common/names.c src/findings/rules/common/names.h \
	src/findings/rules/common/netns.c src/findings/rules/common/netns.h \
	src/findings/rules/common/owner.c src/findings/rules/common/owner.h \
	src/findings/rules/common/programs.c src/findings/rules/common/programs.h \
	src/findings/rules/common/queue.h \
	src/findings/rules/common/ring.c src/findings/rules/common/ring.h \
	src/findings/rules/common/stuck.c src/findings/rules/common/stuck.h \
	src/findings/rules/common/system.h \
	src/findings/rules/common/waiting.c src/findings/rules/common/waiting.h \
	src/findings/rules/common/task.c src/findings/rules/common/task.h \
	src/findings/rules/clock.c \
	src/findings/rules/close_wait.c \
	src/findings/rules/connect_failing.c \
	src/findings/rules/conntrack_full.c \
	src/findings/rules/cpu_runaway.c \
	src/findings/rules/cpu_saturated.c \
	src/findings/rules/cpu_spike.c \
	src/findings/rules/cpu_steal.c \
	src/findings/rules/cpu_throttled.c \
	src/findings/rules/crash_loop.c \
	src/findings/rules/deadlock.c \
	src/findings/rules/disk_error.c \
	src/findings/rules/disk_saturated.c \
	src/findings/rules/fd_limit.c \
	src/findings/rules/fork_storm.c \
	src/findings/rules/fs_error.c \
	src/findings/rules/kernel_error.c \
	src/findings/rules/fs_filling.c \
	src/findings/rules/fs_full.c \
	src/findings/rules/fs_hung.c \
	src/findings/rules/fs_inodes.c \
	src/findings/rules/link_down.c \
	src/findings/rules/link_errors.c \
	src/findings/rules/link_saturated.c \
	src/findings/rules/list.c src/findings/rules/list.h \
	src/findings/rules/listen_overflow.c \
	src/findings/rules/lock_wait.c \
	src/findings/rules/memory_leak.c \
	src/findings/rules/memory_low.c \
	src/findings/rules/memory_thrashing.c \
	src/findings/rules/oom_kill.c \
	src/findings/rules/packet_drops.c \
	src/findings/rules/pid_limit.c \
	src/findings/rules/ports_exhausted.c \
	src/findings/rules/queue_skew.c \
	src/findings/rules/slow_reader.c \
	src/findings/rules/task_hung.c \
	src/findings/rules/task_stopped.c \
	src/findings/rules/tcp_retransmits.c \
	src/findings/rules/udp_drops.c \
	src/findings/rules/uring_backpressure.c \
	src/findings/rules/uring_punting.c \
	src/findings/rules/zombies.c
