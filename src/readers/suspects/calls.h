/* The system call that a sleeping thread is in, and the file that it is about. */
#ifndef DRILLTOP_READERS_SUSPECTS_CALLS_H
#define DRILLTOP_READERS_SUSPECTS_CALLS_H

#include <sys/types.h>

#include "os/root.h"

/* The build makes this list from the kernel's headers. It ends with an empty name. */
extern const struct call_name {
	uint32_t number;
	char name[36];
} call_names[];

enum { CALL_ARGUMENTS = 6 };

struct call {
	/* NULL outside a call, and if the number is too new or of another architecture. */
	const char *name;
	uint64_t arguments[CALL_ARGUMENTS];
};

/* A thread whose files are read. That can block, so it is done on a helper. */
struct thread_at {
	const struct root *root;
	pid_t pid, tid;
};

#define THREAD_FILE(thread, name) PATH_OF("proc/%d/task/%d/" name, (thread)->pid, (thread)->tid)

/* From the text of /proc/PID/syscall. */
struct call call_parse(const char *text);
/* Whether it is one of `names`, which has spaces between them. */
bool call_is(const struct call *call, const char *names);
/* The descriptor that it is about, or -1. */
int call_descriptor(const struct call *call);

/* These can block. Those that give an int return 0 or an errno value. `text` is scratch. */
int call_read(const struct thread_at *thread, struct call *call, struct buf *text);
/* Leaves `wchan` empty if the thread is running, and for those who may not know. */
int call_read_wchan(const struct thread_at *thread, char *wchan, size_t size, struct buf *text);
/* Reads what an argument points to, and returns how many bytes it got. */
size_t call_read_memory(const struct thread_at *thread, uint64_t address, void *out, size_t size);
/* Leaves in `file` the name that the call was given, made whole, or its descriptor's link. */
bool call_read_file(const struct thread_at *thread, const struct call *call, struct buf *file);

#endif
