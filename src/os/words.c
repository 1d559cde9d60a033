/* glibc's wordexp() crashes on $(()), $[], ${UNSET?} and more, so it runs in a process of its own.
 */
#include "os/words.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wordexp.h>

#include "os/file.h"

enum { CHUNK = 4096 };

static void leave_quietly(int signal)
{
	_exit(128 + signal);
}

/* Writes the words, and then the result as one byte. */
static _Noreturn void expand_into(int fd, const char *command)
{
	wordexp_t words = { 0 };
	struct buf out = { 0 };

	signal(SIGSEGV, leave_quietly);
	signal(SIGABRT, leave_quietly);
	signal(SIGFPE, leave_quietly);
	int problem = wordexp(command, &words, WRDE_NOCMD);

	for (size_t i = 0; !problem && i < words.we_wordc; i++)
		buf_add(&out, words.we_wordv[i], strlen(words.we_wordv[i]) + 1);
	buf_putc(&out, (char)(problem == WRDE_BADCHAR || problem == WRDE_CMDSUB ? WORDS_NEED_SHELL
			      : problem                                         ? WORDS_MALFORMED
										: WORDS_OK));
	_exit(file_write_all(fd, out.data, out.len) != 0);
}

enum words_result words_expand(const char *command, struct buf *words)
{
	int ends[2], status;
	ssize_t got;

	if (pipe2(ends, O_CLOEXEC))
		return WORDS_FAILED;
	/* If it came to us ignored, there would be no exit status to wait for. */
	signal(SIGCHLD, SIG_DFL);
	pid_t pid = fork();
	int problem = errno;

	if (!pid)
		expand_into(ends[1], command);
	close(ends[1]);
	while ((got = read(ends[0], buf_room(words, CHUNK), CHUNK)) > 0 || (got && errno == EINTR))
		buf_commit(words, (size_t)MAX(got, 0));
	close(ends[0]);
	errno = problem;
	if (pid < 0 || TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return WORDS_FAILED;
	if (status || !words->len)
		return WORDS_UNEXPANDED;
	enum words_result result = (enum words_result)words->data[words->len - 1];

	buf_truncate(words, words->len - 1);
	return result;
}
