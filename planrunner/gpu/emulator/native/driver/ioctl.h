// The requests that the runtime makes of /dev/kfd.
#pragma once

// Gives 0 or an errno. Only the request's number counts: its size differs between versions.
int driver_ioctl(unsigned number, void *argument);
