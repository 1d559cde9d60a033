/* How the program ends when memory runs out. The library has its own, in lib/intercept.c. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/mem.h"

static void (*last_act)(void);

void mem_before_exit(void (*act)(void))
{
	last_act = act;
}

/* Other threads are still running, so nothing is freed or flushed. */
void mem_exhausted(void)
{
	char line[200];

	if (last_act)
		last_act();
	snprintf(line, sizeof(line), PACKAGE ": %s\n", _("out of memory"));
	ssize_t written = write(STDERR_FILENO, line, strlen(line));

	(void)written;
	_exit(EXIT_FAILURE);
}
