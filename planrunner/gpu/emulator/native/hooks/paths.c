#include "hooks/paths.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "driver/device.h"
#include "settings.h"

#define RENDER_NODE "/dev/dri/renderD"
enum { FIRST_RENDER_MINOR = 128 };

// What the emulator's root lacks of these is hidden.
static const char *const REPLACED[] = {
    "/dev/kfd",       "/dev/dri",       "/dev/accel",         "/dev/dxg",
    "/sys/class/kfd", "/sys/class/drm", "/sys/module/amdgpu", "/sys/devices/virtual/kfd",
};
// Here the emulated GPUs join the real devices.
static const char PCI_DEVICES[] = "/sys/bus/pci/devices/0000:";

static bool starts_with(const char *text, const char *start) {
    return !strncmp(text, start, strlen(start));
}

static bool is_replaced(const char *path) {
    for (size_t i = 0; i < sizeof REPLACED / sizeof *REPLACED; i++)
        if (starts_with(path, REPLACED[i]) && strchr("/", path[strlen(REPLACED[i])]))
            return true;
    return false;
}

static const char *under_root(const char *path, char *buffer) {
    snprintf(buffer, PATH_MAX, "%s%s", settings()->root, path);
    return buffer;
}

static bool exists(const char *path) { return !faccessat(AT_FDCWD, path, F_OK, 0); }

const char *emulated_path(const char *path, char *buffer) {
    if (!path)
        return path;
    if (is_replaced(path))
        return under_root(path, buffer);
    return starts_with(path, PCI_DEVICES) && exists(under_root(path, buffer)) ? buffer : path;
}

bool is_emulated_device(const char *path) {
    char buffer[PATH_MAX];
    return path && (!strcmp(path, "/dev/kfd") || starts_with(path, RENDER_NODE)) &&
           exists(under_root(path, buffer));
}

int gpu_at(const char *device_path) {
    if (!starts_with(device_path, RENDER_NODE))
        return NO_GPU;
    return atoi(device_path + strlen(RENDER_NODE)) - FIRST_RENDER_MINOR;
}
