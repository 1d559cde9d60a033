/* One answer of sock_diag, after a byte that chooses its protocol. */
#include <string.h>

#include "fuzz.h"
#include "readers/socket/captured.h"
#include "readers/socket/diag.h"

/* Whatever it gives, a capture can keep and read back. */
static void keep_and_read(const struct socket_info *socket)
{
	struct buf line = { 0 }, again = { 0 };
	struct socket_info kept;

	captured_format(&line, socket);
	char *words = mem_copy(line.data, line.len - 1);

	socket_info_clear(&kept, socket->protocol, socket->netns);
	REQUIRE(captured_parse(words, &kept));
	captured_format(&again, &kept);
	REQUIRE(!strcmp(line.data, again.data));
	free(words);
	buf_free(&line);
	buf_free(&again);
}

void fuzz_sock_diag(const struct fuzzer *target, struct wire input)
{
	struct socket_info socket;

	(void)target;
	socket_info_clear(&socket, fuzz_take_byte(&input) % SOCKET_PROTOCOLS, 1);
	struct nlmsghdr *message = fuzz_message(input);

	if (diag_parse(message, &socket)) {
		REQUIRE(socket_state_name(socket.protocol, socket.state));
		keep_and_read(&socket);
	}
	free(message);
}
