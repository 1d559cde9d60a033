#include "os/descriptor.h"

int descriptor_opened(int fd)
{
	return fd;
}
