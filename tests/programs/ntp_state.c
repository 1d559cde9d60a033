/* ntp_state ERROR_US OFFSET_US: tells the kernel what an NTP daemon does after a poll. */
#include <stdlib.h>
#include <sys/timex.h>

int main(int argc, char **argv)
{
	struct timex state = { .modes = ADJ_STATUS | ADJ_MAXERROR | ADJ_OFFSET, .status = STA_PLL };

	if (argc != 3)
		return 2;
	state.maxerror = strtol(argv[1], NULL, 10);
	state.offset = strtol(argv[2], NULL, 10);
	return adjtimex(&state) < 0;
}
