// A wave: 64 work-items, its lanes, that run each instruction together.
#pragma once

#include "numbers.h"

enum { LANES = 64 };
#define ALL_LANES UINT64_MAX

// Scalar registers that have names.
enum { FLAT_SCRATCH = 102, VCC = 106, M0 = 124, EXEC = 126, SGPRS = 128 };

// The accumulation registers follow the ordinary vector registers.
enum { FIRST_AGPR = 256, VGPRS = 512 };

// The MODE register. Its lowest four bits are zero for rounding to nearest.
enum {
    MODE_F32_DENORMAL_INPUTS = 1 << 4,
    MODE_F32_DENORMAL_RESULTS = 1 << 5,
    MODE_F32_DENORMALS = MODE_F32_DENORMAL_INPUTS | MODE_F32_DENORMAL_RESULTS,
    MODE_F16_F64_DENORMALS = 3 << 6,
    MODE_CLAMP_NAN_TO_ZERO = 1 << 8,
    MODE_IEEE = 1 << 9,
    MODE_F16_SATURATES = 1 << 23,
    USUAL_MODE = MODE_F32_DENORMALS | MODE_F16_F64_DENORMALS | MODE_CLAMP_NAN_TO_ZERO | MODE_IEEE,
};

// In the second word of a buffer's descriptor. Only private memory is laid out in this way.
#define BUFFER_IS_SWIZZLED (UINT32_C(1) << 31)

typedef enum { RUNNING, AT_BARRIER, ENDED } WaveState;

typedef struct Wave {
    // Register r of lane l is at r * LANES + l, so a loop over lanes reads memory in order.
    u32 vgprs[VGPRS * LANES];
    u32 sgprs[SGPRS];
    u64 pc;
    u32 mode;
    bool scc;
    bool is_indexing; // Between s_set_gpr_idx_on and s_set_gpr_idx_off.
    bool has_stored;  // It wrote to memory that others can see, so it is not merely waiting.
    WaveState state;

    int gpu;
    u8 *lds; // Its workgroup's.
    u32 lds_bytes;
    u8 *private_memory; // One lane's after another's.
    u32 private_bytes;  // For each lane.

    struct Wave *next_spare;
} Wave;

static inline u32 *vgpr(Wave *wave, int index) { return &wave->vgprs[index * LANES]; }

static inline u64 sgpr_pair(const Wave *wave, int index) {
    u64 value;
    memcpy(&value, &wave->sgprs[index], sizeof value);
    return value;
}

static inline void set_sgpr_pair(Wave *wave, int index, u64 value) {
    memcpy(&wave->sgprs[index], &value, sizeof value);
}

static inline u64 active_lanes(const Wave *wave) { return sgpr_pair(wave, EXEC); }

#define FOR_EACH_LANE(lane) for (int lane = 0; lane < LANES; lane++)

#define FOR_EACH_LANE_IN(lane, lanes)                                                              \
    for (u64 left = (lanes), lane; left && (lane = __builtin_ctzll(left), true); left &= left - 1)
