/* The registers that a task had when it entered the kernel, on x86-64 and arm64. */
#ifndef DRILLTOP_READERS_BPF_REGISTERS_H
#define DRILLTOP_READERS_BPF_REGISTERS_H

#include "readers/bpf/kernel.h"

struct pt_regs___x86 {
	unsigned long bx, r10, si, di, orig_ax;
} KERNEL_TYPE;

struct pt_regs___arm64 {
	__u64 regs[31], pstate;
	__s32 syscallno;
} KERNEL_TYPE;

static __always_inline bool is_x86(void)
{
	return bpf_core_field_exists(((struct pt_regs___x86 *)0)->orig_ax);
}

/* The saved registers name the system call, which spares a probe on every call. -1 if none. */
static __always_inline __u32 call_of(struct task_struct *task)
{
	const struct pt_regs___x86 *x86 = (void *)bpf_task_pt_regs(task);
	const struct pt_regs___arm64 *arm64 = (void *)x86;

	return is_x86() ? BPF_CORE_READ(x86, orig_ax) : BPF_CORE_READ(arm64, syscallno);
}

#endif
