#include "settings.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static Settings current;

// A copy, since the process may change its environment later.
static const char *variable(const char *name, const char *otherwise) {
    const char *value = getenv(name);
    return value ? strdup(value) : otherwise;
}

// With no settings there are no devices: the real ones stay hidden all the same.
static void read_settings(void) {
    current.root = variable("PLANRUNNER_EMULATOR_ROOT", "/dev/null");
    current.architecture = variable("PLANRUNNER_EMULATOR_ARCH", "");
    current.comgr = variable("PLANRUNNER_EMULATOR_COMGR", "");
    current.gpu_count = atoi(variable("PLANRUNNER_EMULATOR_GPUS", "0"));
    current.gpu_bytes = strtoull(variable("PLANRUNNER_EMULATOR_BYTES", "0"), NULL, 10);
    if (current.gpu_count > MAX_GPUS)
        current.gpu_count = MAX_GPUS;
}

const Settings *settings(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_settings);
    return &current;
}

int gpu_with_id(uint32_t id) {
    uint32_t gpu = id - FIRST_GPU_ID;
    return gpu < (uint32_t)settings()->gpu_count ? (int)gpu : -1;
}
