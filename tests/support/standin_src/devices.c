// Which GPUs there are, what they say of themselves, and the way into every call.
#include "standin.h"

#include <pthread.h>
#include <unistd.h>

static const int BUSES[MAX_GPUS] = {0x41, 0x81};
static int visible[MAX_GPUS] = {0, 1}, device_count = MAX_GPUS;
static bool peer_enabled[MAX_GPUS][MAX_GPUS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
__thread int current_device;
int sticky_status;

// A list of indices into what is visible so far. It ends at its first bad entry.
static void filter(const char* list, bool repeat_ends_it) {
    int kept[MAX_GPUS], count = 0;
    bool taken[MAX_GPUS] = {0};
    for (char* end; list; list = *end ? end + 1 : NULL) {
        long index = strtol(list, &end, 10);
        if (end == list || (*end && *end != ',') || !is_device(index)) break;
        if (taken[index] && repeat_ends_it) break;
        if (!taken[index]) kept[count++] = visible[index];
        taken[index] = true;
    }
    memcpy(visible, kept, count * sizeof(int));
    device_count = count;
}

static void read_visibility(void) {
    const char *rocr = getenv("ROCR_VISIBLE_DEVICES"), *hip = getenv("HIP_VISIBLE_DEVICES");
    if (!hip || !*hip) hip = getenv("CUDA_VISIBLE_DEVICES");
    if (rocr) filter(rocr, true);
    if (hip && *hip) filter(hip, false);
}

int enter(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_visibility);
    pthread_mutex_lock(&lock);
    run_ready_work();
    return device_count ? sticky_status : NO_DEVICE;
}

void leave(int* entered) { pthread_mutex_unlock(&lock); }

void let_others_in(void) {
    pthread_mutex_unlock(&lock);
    usleep(100);
    pthread_mutex_lock(&lock);
    run_ready_work();
}

bool is_device(int device) { return 0 <= device && device < device_count; }

static int read_number(const char* path_format, int parameter) {
    char path[128];
    int number = -1;
    snprintf(path, sizeof path, path_format, parameter);
    FILE* file = fopen(path, "r");
    if (file && fscanf(file, "%d", &number) != 1) number = -1;
    if (file) fclose(file);
    return number;
}

// As in AMD's driver, a GPU that firmware gives no node is taken to be on node 0.
int nearest_node(int device) {
    int node = read_number("/sys/bus/pci/devices/0000:%02x:00.0/numa_node", BUSES[visible[device]]);
    return node < 0 ? 0 : node;
}

// The runtime numbers the nodes with CPUs by itself.
static int host_numa_id(int device) {
    int index = 0;
    for (int node = nearest_node(device) - 1; node >= 0; node--)
        index += read_number("/sys/devices/system/node/node%d/cpulist", node) >= 0;
    return index;
}

int hipRuntimeGetVersion(int* version) { ENTER(); *version = 70200001; return SUCCESS; }
int hipDriverGetVersion(int* version) { ENTER(); *version = 70200002; return SUCCESS; }
int hipGetDeviceCount(int* count) { ENTER(); *count = device_count; return SUCCESS; }
int hipGetDevice(int* device) { ENTER(); *device = current_device; return SUCCESS; }

int hipSetDevice(int device) {
    ENTER();
    REQUIRE(is_device(device), INVALID_DEVICE);
    current_device = device;
    return SUCCESS;
}

int hipGetDevicePropertiesR0600(char* properties, int device) {
    ENTER();
    REQUIRE(is_device(device), INVALID_DEVICE);
    enum { NAME = 0, TOTAL_GLOBAL_MEM = 288, GCN_ARCH_NAME = 1160 };
    strcpy(properties + NAME, "Stand-in GPU");
    *(size_t*)(properties + TOTAL_GLOBAL_MEM) = GPU_BYTES;
    strcpy(properties + GCN_ARCH_NAME, "gfx90a:sramecc+:xnack-");
    return SUCCESS;
}

int hipDeviceGetPCIBusId(char* text, int size, int device) {
    ENTER();
    REQUIRE(is_device(device), INVALID_DEVICE);
    snprintf(text, size, "0000:%02x:00.0", BUSES[visible[device]]);
    return SUCCESS;
}

int hipDeviceGetAttribute(int* value, int attribute, int device) {
    ENTER();
    REQUIRE(is_device(device), INVALID_DEVICE);
    switch (attribute) {
    case 3:  // can map host memory
    case 85:  // unified addressing
    case 88:  // memory pools supported
    case 90: *value = 1; break;  // host register supported
    case 56: *value = 1024; break;  // max threads per block
    case 63: *value = 104; break;  // multiprocessor count
    case 67: *value = BUSES[visible[device]]; break;  // PCI bus
    case 68:  // PCI device
    case 69: *value = 0; break;  // PCI domain
    case 87: *value = 64; break;  // warp size
    case 92: *value = host_numa_id(device); break;
    default: return INVALID_VALUE;
    }
    return SUCCESS;
}

int hipDeviceCanAccessPeer(int* can, int device, int peer) {
    ENTER();
    REQUIRE(is_device(device) && is_device(peer), INVALID_DEVICE);
    *can = device != peer;
    return SUCCESS;
}

static int set_peer_access(int peer, bool enabled, int if_it_already_is) {
    REQUIRE(is_device(peer) && peer != current_device, INVALID_DEVICE);
    REQUIRE(peer_enabled[current_device][peer] != enabled, if_it_already_is);
    peer_enabled[current_device][peer] = enabled;
    return SUCCESS;
}

int hipDeviceEnablePeerAccess(int peer, unsigned flags) {
    ENTER();
    return flags ? INVALID_VALUE : set_peer_access(peer, true, PEER_ALREADY_ENABLED);
}

int hipDeviceDisablePeerAccess(int peer) {
    ENTER();
    return set_peer_access(peer, false, PEER_NOT_ENABLED);
}
