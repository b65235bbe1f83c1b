// Which paths belong to the emulated driver.
#pragma once

#include <stdbool.h>

// The path itself, or its counterpart under the emulator's root, written to PATH_MAX bytes.
const char *emulated_path(const char *path, char *buffer);

bool is_emulated_device(const char *path);

// The GPU whose render node this is, or NO_GPU.
int gpu_at(const char *device_path);
