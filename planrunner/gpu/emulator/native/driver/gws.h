// Global wave sync: the hardware barrier on which a cooperative launch's workgroups meet.
#pragma once

#include "driver/kfd.h"

// Answers the ioctl, with 0 or an errno.
int gws_allocate(KfdAllocateGws *request);
