// The layouts are in the HSA specification, and in LLVM's guide to its AMDGPU back end.
#include "launch.h"

#include <inttypes.h>

#include "gpu.h"
#include "report.h"

typedef struct {
    u16 header, setup;
    u16 group_size[AXES], reserved;
    u32 grid[AXES];
    u32 private_bytes, lds_bytes;
    u64 descriptor, arguments;
} Packet;

typedef struct {
    u32 lds_bytes, private_bytes, argument_bytes, reserved;
    i64 entry_offset;
    u32 more_reserved[5];
    u32 rsrc3, rsrc1, rsrc2;
    u16 wanted_sgprs, preloaded_arguments;
} Descriptor;

enum {
    MOST_LDS_BYTES = 64 << 10,
    LDS_GRANULE = 512,
    PRIVATE_GRANULE = 16,
    ITEM_ID_BITS = 10,
    PRELOAD_PROLOGUE_BYTES = 256, // For firmware that cannot preload arguments.
};

static u64 divide_up(u64 count, u64 unit) { return (count + unit - 1) / unit; }

static u32 initial_mode(u32 rsrc1) {
    return bit_field(rsrc1, 12, 8) | (bit_field(rsrc1, 21, 1) ? MODE_CLAMP_NAN_TO_ZERO : 0) |
           (bit_field(rsrc1, 23, 1) ? MODE_IEEE : 0) |
           (bit_field(rsrc1, 26, 1) ? MODE_F16_SATURATES : 0);
}

static void read_shape(Launch *launch, const Packet *packet) {
    u64 items = 1;
    for (int axis = 0; axis < AXES; axis++)
        items *= packet->group_size[axis];
    if (!items || items > MOST_WAVES_IN_GROUP * LANES)
        refuse("a workgroup of %" PRIu64 " work-items", items);
    if (packet->lds_bytes > MOST_LDS_BYTES)
        refuse("a workgroup with %" PRIu32 " bytes of shared memory", packet->lds_bytes);

    for (int axis = 0; axis < AXES; axis++) {
        launch->grid[axis] = packet->grid[axis];
        launch->group_size[axis] = packet->group_size[axis];
        launch->groups[axis] = divide_up(packet->grid[axis], packet->group_size[axis]);
    }
    launch->lds_bytes = divide_up(packet->lds_bytes, LDS_GRANULE) * LDS_GRANULE;
    launch->private_bytes = divide_up(packet->private_bytes, PRIVATE_GRANULE) * PRIVATE_GRANULE;
}

// Fills the first scalar registers with what the kernel asks for. Gives how many that took.
static int give_user_sgprs(Launch *launch, u16 wanted, u64 packet, u64 queue, u64 arguments,
                           u64 id) {
    // The emulator gives each lane its private memory, so every base of it is 0.
    const struct {
        int words;
        u64 value[2];
    } offered[] = {
        {4, {(u64)BUFFER_IS_SWIZZLED << 32}}, // The private memory, as a buffer.
        {2, {packet}},
        {2, {queue}},
        {2, {arguments}},
        {2, {id}},
        {2, {0}}, // The private memory, for flat instructions.
        {1, {launch->private_bytes}},
    };
    int count = 0;
    for (size_t i = 0; i < COUNT(offered); i++) {
        if (wanted >> i & 1) {
            memcpy(&launch->user_sgprs[count], offered[i].value, offered[i].words * sizeof(u32));
            count += offered[i].words;
        }
    }
    return count;
}

// The first arguments may follow in registers.
static bool preload_arguments(Launch *launch, u16 request, u64 arguments, int first_sgpr) {
    int words = MIN((int)bit_field(request, 0, 7), launch->user_sgpr_count - first_sgpr);
    if (words <= 0)
        return true;
    u64 address = arguments + bit_field(request, 7, 9) * sizeof(u32);
    const void *values = gpu_memory(launch->gpu, address, words * sizeof(u32), READ);
    if (!values)
        return false;
    memcpy(&launch->user_sgprs[first_sgpr], values, words * sizeof(u32));
    launch->entry += PRELOAD_PROLOGUE_BYTES;
    return true;
}

bool read_launch(Launch *launch, int gpu, u64 packet_address, u64 queue, u64 id) {
    const Packet *packet = gpu_memory(gpu, packet_address, sizeof *packet, READ);
    if (!packet)
        return false;
    const Descriptor *descriptor = gpu_memory(gpu, packet->descriptor, sizeof *descriptor, READ);
    if (!descriptor)
        return false;
    if (bit_field(descriptor->rsrc2, 10, 1))
        refuse("a kernel that asks for the workgroup information register");

    *launch = (Launch){
        .gpu = gpu,
        .entry = packet->descriptor + descriptor->entry_offset,
        .mode = initial_mode(descriptor->rsrc1),
        .user_sgpr_count = bit_field(descriptor->rsrc2, 1, 5),
        .item_id_mask = low_bits(ITEM_ID_BITS * (bit_field(descriptor->rsrc2, 11, 2) + 1)),
    };
    for (int axis = 0; axis < AXES; axis++)
        launch->wants_group_id[axis] = bit_field(descriptor->rsrc2, 7 + axis, 1);
    read_shape(launch, packet);
    int given = give_user_sgprs(launch, descriptor->wanted_sgprs, packet_address, queue,
                                packet->arguments, id);
    return preload_arguments(launch, descriptor->preloaded_arguments, packet->arguments, given);
}

u64 group_count(const Launch *launch) {
    return (u64)launch->groups[0] * launch->groups[1] * launch->groups[2];
}

int waves_per_group(const Launch *launch) {
    return divide_up(launch->group_size[0] * launch->group_size[1] * launch->group_size[2], LANES);
}

static void start_wave(const Launch *launch, const u32 group_id[AXES], int lanes, Wave *wave) {
    memcpy(wave->sgprs, launch->user_sgprs, sizeof launch->user_sgprs);
    int next = launch->user_sgpr_count;
    for (int axis = 0; axis < AXES; axis++)
        if (launch->wants_group_id[axis])
            wave->sgprs[next++] = group_id[axis];
    wave->sgprs[next] = 0; // The offset of the wave's private memory.
    set_sgpr_pair(wave, EXEC, low_bits(lanes));
    wave->pc = launch->entry;
    wave->mode = launch->mode;
    wave->is_indexing = false;
    wave->state = RUNNING;
}

int start_waves(const Launch *launch, u64 group, Wave *const waves[]) {
    u32 id[AXES], size[AXES];
    for (int axis = 0; axis < AXES; axis++) {
        id[axis] = group % launch->groups[axis];
        group /= launch->groups[axis];
        u32 items_left = launch->grid[axis] - id[axis] * launch->group_size[axis];
        size[axis] = MIN(launch->group_size[axis], items_left);
    }

    u32 items = 0;
    for (u32 z = 0; z < size[2]; z++) {
        for (u32 y = 0; y < size[1]; y++) {
            u32 row = (z << ITEM_ID_BITS | y) << ITEM_ID_BITS & launch->item_id_mask;
            for (u32 x = 0; x < size[0]; x++, items++)
                vgpr(waves[items / LANES], 0)[items % LANES] = row | x;
        }
    }

    int count = divide_up(items, LANES);
    for (int i = 0; i < count; i++)
        start_wave(launch, id, MIN(items - i * LANES, LANES), waves[i]);
    return count;
}
