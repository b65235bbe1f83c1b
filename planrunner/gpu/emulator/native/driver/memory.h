// Buffers: the memory that the runtime allocates, pins or imports through the driver.
#pragma once

#include "driver/kfd.h"
#include "gpu.h"

// These answer ioctls, with 0 or an errno. The device is locked.
int buffer_allocate(KfdAllocate *request);
int buffer_free(uint64_t handle);
int buffer_map(KfdMap *request);
int buffer_unmap(KfdMap *request);
int available_memory(KfdAvailable *request);
int buffer_export_dmabuf(KfdExportDmabuf *request);
int describe_dmabuf(KfdDmabufInfo *request);
int buffer_import_dmabuf(KfdImportDmabuf *request);
int buffer_export_ipc(KfdIpcExport *request);
int buffer_import_ipc(KfdIpcImport *request);

// Faults in the pages of a request for user memory. This is slow, so the device is not locked.
int buffer_prepare(const KfdAllocate *request);

// Faults pages in from the calling thread, as the driver does, so that Linux's policy places them.
int pin_pages(uint64_t address, uint64_t size);

bool is_in_a_buffer(uint64_t address);

// False unless a buffer at this address is mapped to this GPU.
bool find_buffer_window(int gpu, uint64_t address, Window *found);
