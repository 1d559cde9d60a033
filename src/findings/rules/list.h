/* Every rule. Each is the `struct rule` called rule_NAME, in the file NAME.c. */
#ifndef DRILLTOP_FINDINGS_RULES_LIST_H
#define DRILLTOP_FINDINGS_RULES_LIST_H

/* Among findings of one severity, those of an earlier rule are listed as the worse. */
/* clang-format off */
#define EACH_RULE(RULE) \
	RULE(oom_kill) \
	RULE(kernel_error) \
	RULE(disk_error) \
	RULE(fs_error) \
	RULE(memory_leak) \
	RULE(memory_low) \
	RULE(memory_thrashing) \
	RULE(fs_hung) \
	RULE(fs_full) \
	RULE(fs_inodes) \
	RULE(fs_filling) \
	RULE(fd_limit) \
	RULE(pid_limit) \
	RULE(crash_loop) \
	RULE(cpu_saturated) \
	RULE(cpu_throttled) \
	RULE(disk_saturated) \
	RULE(deadlock) \
	RULE(task_hung) \
	RULE(task_stopped) \
	RULE(lock_wait) \
	RULE(zombies) \
	RULE(conntrack_full) \
	RULE(ports_exhausted) \
	RULE(listen_overflow) \
	RULE(udp_drops) \
	RULE(close_wait) \
	RULE(slow_reader) \
	RULE(link_down) \
	RULE(link_errors) \
	RULE(link_saturated) \
	RULE(packet_drops) \
	RULE(tcp_retransmits) \
	RULE(connect_failing) \
	RULE(uring_backpressure) \
	RULE(cpu_steal) \
	RULE(fork_storm) \
	RULE(queue_skew) \
	RULE(uring_punting) \
	RULE(cpu_runaway) \
	RULE(clock) \
	RULE(cpu_spike)
/* clang-format on */

#define NUMBER_RULE(name) RULE_NUMBER_##name,
enum { EACH_RULE(NUMBER_RULE) RULE_COUNT };

/* A kind of finding is known by its rule's index in this. */
extern const struct rule *const all_rules[RULE_COUNT];

/* Common troubles that no rule looks for, and then NULL. They are for gettext. */
extern const char *const troubles_without_rule[];

#endif
