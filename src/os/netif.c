#include "os/netif.h"

#include <net/if.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

int netif_open(void)
{
	return socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
}

uint64_t netif_index(int socket, const char *name)
{
	struct ifreq request = { 0 };
	size_t len = strlen(name);

	if (len >= sizeof(request.ifr_name))
		return 0;
	memcpy(request.ifr_name, name, len);
	return ioctl(socket, SIOCGIFINDEX, &request) ? 0 : (uint64_t)request.ifr_ifindex;
}
