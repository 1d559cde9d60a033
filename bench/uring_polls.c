/*
 * Preloaded into fio, this arms POLLS polls on each ring as it is made. They have to be on fio's
 * own ring, since it is that ring's lock which the kernel holds while it prints them.
 */
#include <dlfcn.h>
#include <err.h>
#include <liburing.h>
#include <poll.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { ARGUMENTS = 6 };

static void arm(int fd, struct io_uring_params *parameters)
{
	const char *count = getenv("POLLS");
	int silent = eventfd(0, EFD_CLOEXEC);
	struct io_uring ring;

	if (!count || silent < 0 || io_uring_queue_mmap(fd, parameters, &ring))
		errx(EXIT_FAILURE, "cannot prepare the polls");
	ring.ring_fd = ring.enter_ring_fd = fd;
	for (unsigned i = 0; i < parameters->sq_entries; i++)
		ring.sq.array[i] = i;
	for (long left = strtol(count, NULL, 10); left > 0; left--) {
		io_uring_prep_poll_add(io_uring_get_sqe(&ring), silent, POLLIN);
		if (io_uring_submit(&ring) != 1)
			errx(EXIT_FAILURE, "cannot arm a poll");
	}
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's name is reserved */
long syscall(long number, ...)
{
	long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
	void *words[ARGUMENTS];
	va_list arguments;

	va_start(arguments, number);
	for (int i = 0; i < ARGUMENTS; i++)
		words[i] = va_arg(arguments, void *);
	va_end(arguments);
	long result = real(number, words[0], words[1], words[2], words[3], words[4], words[5]);

	if (number == SYS_io_uring_setup && result >= 0)
		arm((int)result, words[1]);
	return result;
}
