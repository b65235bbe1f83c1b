// Shared virtual memory: ranges in which a GPU uses the CPU's own pages, at the CPU's addresses.
// Registered and managed memory are of this kind. Advice and prefetches are kept and reported, and
// move no page.
#pragma once

#include "driver/kfd.h"
#include "gpu.h"

// Answers the ioctl, with 0 or an errno. It locks the device itself.
int svm_request(KfdSvm *request);

// False unless this GPU was given a range that holds this address.
bool find_svm_window(int gpu, uint64_t address, Window *found);

// These addresses have been unmapped or reused, which ends any range there. The device is locked.
void svm_forget(uint64_t address, uint64_t size);
