// The requests that the runtime makes of /dev/kfd, and of a GPU's render node.
#pragma once

// Each gives 0 or an errno. Only the request's number counts: its size differs between versions.
int driver_ioctl(unsigned number, void *argument);
int graphics_ioctl(unsigned number, void *argument);
