// What a dispatch packet and its kernel's descriptor ask for, and the state that waves start in.
#pragma once

#include "wave.h"

enum { AXES = 3, MOST_USER_SGPRS = 32, MOST_WAVES_IN_GROUP = 16 };

typedef struct {
    int gpu;
    u64 entry;
    u32 mode;
    u32 grid[AXES], group_size[AXES]; // In work-items.
    u32 groups[AXES];
    u32 lds_bytes, private_bytes;

    u32 user_sgprs[MOST_USER_SGPRS];
    int user_sgpr_count;
    bool wants_group_id[AXES];
    u32 item_id_mask; // The axes of the work-item's id that the kernel wants.
} Launch;

// The arguments are those of dispatch_begin. Gives false after a fault.
bool read_launch(Launch *launch, int gpu, u64 packet, u64 queue, u64 id);

u64 group_count(const Launch *launch);

// The number of waves in a whole workgroup.
int waves_per_group(const Launch *launch);

// Sets the registers of a workgroup's waves. Gives how many it has: fewer at the edge of the grid.
int start_waves(const Launch *launch, u64 group, Wave *const waves[]);
