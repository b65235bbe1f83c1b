// The graphics driver's buffer objects. The runtime maps virtual memory through them, at addresses
// of its choice, for one GPU at a time.
#pragma once

#include "driver/pages.h"
#include "gpu.h"

typedef struct Object {
    Pages *pages;
    uint32_t handle;

    int gpu, users;
    struct Mapping *mappings;
    struct Object *next;
} Object;

// All of these need the device locked. Those that give an int give 0 or an errno.

// A GPU has one object for the same pages, however often it imports them. NULL for a bad dmabuf.
Object *object_import(int gpu, int dmabuf);
// The last user takes the object's mappings with it.
void object_release(Object *object);
int object_map(Object *object, uint64_t offset, uint64_t size, uint64_t address);
int object_unmap(Object *object, uint64_t address);

// Answers the request for the offset at which the CPU can map an object. It replaces the handle.
int object_mmap_offset(uint64_t *argument);

// False unless an object is mapped to this GPU at this address.
bool find_object_window(int gpu, uint64_t address, Window *found);
