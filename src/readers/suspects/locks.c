#include "readers/suspects/locks.h"

#include <stdlib.h>
#include <string.h>

#include "base/scan.h"

static enum lock_type type_named(const char *word)
{
	if (!strcmp(word, "POSIX"))
		return LOCK_POSIX;
	if (!strcmp(word, "FLOCK"))
		return LOCK_FLOCK;
	return strcmp(word, "OFDLCK") ? LOCK_OTHER : LOCK_OFD;
}

/* "08:01:42" is the device in hexadecimal, and then the inode. */
static bool parse_file(char *word, struct file_lock *lock)
{
	for (int part = 0; part < 2; part++) {
		size_t digits = strspn(word, "0123456789abcdef");

		if (!digits || digits > 8 || word[digits] != ':')
			return false;
		lock->device = lock->device << 32 | strtoul(word, NULL, 16);
		word += digits + 1;
	}
	return scan_is_uint(word, &lock->inode);
}

/* "7: FLOCK ADVISORY WRITE 812 08:01:42 0 EOF", with "->" after the ID if it is a waiter. */
bool lock_parse(char *line, struct file_lock *lock)
{
	enum { TYPE, MANNER, ACCESS, PID, FILE_ID, START, END, WORDS };
	char *id = strsep(&line, ":"), *words[WORDS];
	uint64_t pid;

	*lock = (struct file_lock){ .end = UINT64_MAX };
	if (!line || !scan_is_uint(scan_trim(id), &lock->id))
		return false;
	line += strspn(line, " ");
	lock->waits = !strncmp(line, "-> ", 3);
	line += lock->waits ? 3 : 0;
	for (int i = 0; i < WORDS; i++) {
		words[i] = scan_word(&line);
		if (!words[i])
			return false;
	}
	lock->type = type_named(words[TYPE]);
	lock->pid = scan_is_uint(words[PID], &pid) && pid <= INT32_MAX ? (pid_t)pid : 0;
	/* One that waits for a lease to be given up has no file. */
	if (strcmp(words[FILE_ID], "<none>:0") != 0 && !parse_file(words[FILE_ID], lock))
		return false;
	return scan_is_uint(words[START], &lock->start) &&
	       (!strcmp(words[END], "EOF") || scan_is_uint(words[END], &lock->end));
}

void locks_each_waiter(const struct root *root,
		       void (*visit)(void *context, const struct file_lock *waiter,
				     const struct file_lock *held),
		       void *context)
{
	struct file_lock held = { 0 }, lock;
	struct buf text = { 0 };
	char *rest = root_read(root, "proc/locks", &text) ? "" : text.data;

	for (char *line; (line = scan_line(&rest));) {
		if (!lock_parse(line, &lock))
			continue;
		if (!lock.waits)
			held = lock;
		else if (lock.id == held.id)
			visit(context, &lock, &held);
	}
	buf_free(&text);
}

static void note_first_waiter(void *waiter_of, const struct file_lock *waiter,
			      const struct file_lock *held)
{
	if (waiter->pid && map_get(waiter_of, (uint64_t)held->pid) == NONE)
		map_put(waiter_of, (uint64_t)held->pid, (uint32_t)waiter->pid);
}

static void read_locks(void *data)
{
	struct locks_job *job = data;

	map_clear(&job->waiter_of);
	locks_each_waiter(&job->root, note_first_waiter, &job->waiter_of);
}

static void release_locks(void *data)
{
	map_free(&((struct locks_job *)data)->waiter_of);
}

const struct slow_kind locks_kind = { N_("file locks"), sizeof(struct locks_job), read_locks,
				      release_locks };
