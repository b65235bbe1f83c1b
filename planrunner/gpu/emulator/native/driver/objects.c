#include "driver/objects.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "driver/device.h"
#include "report.h"

typedef struct Mapping {
    Window window;
    struct Mapping *next;
} Mapping;

static Object *objects;

Object *object_import(int gpu, int dmabuf) {
    static uint32_t last_handle;
    Pages *pages = pages_import_dmabuf(dmabuf);
    if (!pages)
        return NULL;
    Object *object = objects;
    while (object && !(object->pages == pages && object->gpu == gpu))
        object = object->next;
    if (!object) {
        object = allocate(sizeof *object);
        *object = (Object){.pages = pages, .handle = ++last_handle, .gpu = gpu, .next = objects};
        objects = object;
    }
    object->users++;
    return object;
}

void object_release(Object *object) {
    pages_release(object->pages);
    if (--object->users)
        return;
    while (object->mappings)
        object_unmap(object, object->mappings->window.start);
    Object **link = &objects;
    while (*link != object)
        link = &(*link)->next;
    *link = object->next;
    free(object);
}

static const Window *window_overlapping(int gpu, uint64_t address, uint64_t size) {
    for (const Object *object = objects; object; object = object->next)
        for (const Mapping *each = object->mappings; each && object->gpu == gpu; each = each->next)
            if (each->window.start < address + size &&
                address < each->window.start + each->window.size)
                return &each->window;
    return NULL;
}

int object_map(Object *object, uint64_t offset, uint64_t size, uint64_t address) {
    trace("map %#" PRIx64 " bytes at %#" PRIx64 " for GPU %d", size, address, object->gpu);
    bool fits = size && size <= object->pages->size && offset <= object->pages->size - size;
    if (!fits || (address | offset) % PAGE_BYTES || window_overlapping(object->gpu, address, size))
        return EINVAL;
    Mapping *mapping = allocate(sizeof *mapping);
    *mapping = (Mapping){{address, size, object->pages->view + offset, true}, object->mappings};
    object->mappings = mapping;
    return 0;
}

int object_unmap(Object *object, uint64_t address) {
    Mapping **link = &object->mappings;
    while (*link && (*link)->window.start != address)
        link = &(*link)->next;
    Mapping *mapping = *link;
    if (!mapping)
        return ENOENT;
    trace("unmap %#" PRIx64 " for GPU %d", address, object->gpu);
    *link = mapping->next;
    free(mapping);
    forget_windows();
    return 0;
}

int object_mmap_offset(uint64_t *argument) {
    for (const Object *object = objects; object; object = object->next) {
        if (object->handle == (uint32_t)*argument) {
            *argument = object->pages->mmap_offset;
            return 0;
        }
    }
    return ENOENT;
}

bool find_object_window(int gpu, uint64_t address, Window *found) {
    const Window *window = window_overlapping(gpu, address, 1);
    if (window)
        *found = *window;
    return window;
}
