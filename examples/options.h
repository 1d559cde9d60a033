/* Command lines of the form --NAME NUMBER, for both programs. */
#ifndef ECHO_OPTIONS_H
#define ECHO_OPTIONS_H

struct number_option {
	const char *name;
	unsigned *value; /* holds the default */
	unsigned least, most;
	const char *help;
};

/*
 * The list ends with a zeroed entry. Exits after --help or a mistake; otherwise returns the one
 * operand, or NULL. `operand` is its name, or NULL if there may be none.
 */
const char *options_parse(int argc, char **argv, const struct number_option *options,
			  const char *operand, const char *about);

#endif
