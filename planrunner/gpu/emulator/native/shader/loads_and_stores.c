// Loads and stores, in every address space.
#include "addresses.h"

enum { MOST_WORDS = 4 };

// A size that is known when this is compiled makes each lane's copy a single move. It is then as
// atomic for CPU threads as it is on hardware.
#define WITH_CONSTANT_SIZE(bytes, function, ...)                                                   \
    switch (bytes) {                                                                               \
    case 1:                                                                                        \
        function(1, __VA_ARGS__);                                                                  \
        break;                                                                                     \
    case 2:                                                                                        \
        function(2, __VA_ARGS__);                                                                  \
        break;                                                                                     \
    case 4:                                                                                        \
        function(4, __VA_ARGS__);                                                                  \
        break;                                                                                     \
    case 8:                                                                                        \
        function(8, __VA_ARGS__);                                                                  \
        break;                                                                                     \
    case 12:                                                                                       \
        function(12, __VA_ARGS__);                                                                 \
        break;                                                                                     \
    default:                                                                                       \
        function(16, __VA_ARGS__);                                                                 \
    }

#define ALWAYS_INLINE inline __attribute__((always_inline))

static ALWAYS_INLINE void load_lanes(int bytes, u64 lanes, u8 *const places[LANES], u32 *registers,
                                     bool is_signed) {
    FOR_EACH_LANE_IN(lane, lanes) {
        u64 pairs[MOST_WORDS / 2] = {0};
        if (places[lane])
            memcpy(pairs, places[lane], bytes);
        if (bytes < 4 && is_signed)
            pairs[0] = signed_bit_field(pairs[0], 0, 8 * bytes);
#pragma GCC unroll 4
        for (int word = 0; 4 * word < bytes; word++)
            registers[word * LANES + lane] = pairs[word / 2] >> word % 2 * 32;
    }
}

static ALWAYS_INLINE void store_lanes(int bytes, u64 lanes, u8 *const places[LANES],
                                      const u32 *registers, int shift) {
    FOR_EACH_LANE_IN(lane, lanes) {
        u64 pairs[MOST_WORDS / 2] = {0};
#pragma GCC unroll 4
        for (int word = 0; 4 * word < bytes; word++)
            pairs[word / 2] |= (u64)registers[word * LANES + lane] << word % 2 * 32;
        if (bytes < 4)
            pairs[0] >>= shift;
        if (places[lane])
            memcpy(places[lane], pairs, bytes);
    }
}

static void load_from(Wave *wave, const Operation *operation, u8 *const places[LANES], int index) {
    WITH_CONSTANT_SIZE(operation->bytes, load_lanes, active_lanes(wave), places, vgpr(wave, index),
                       operation->is_signed);
}

static Progress store_at(Wave *wave, const Instruction *instruction, i32 offset, Slot data) {
    const Operation *operation = instruction->operation;
    u8 *places[LANES];
    if (!locate(wave, instruction, offset, WRITE, places))
        return FAULTED;
    WITH_CONSTANT_SIZE(operation->bytes, store_lanes, active_lanes(wave), places,
                       vgpr(wave, instruction->operands[data].index), operation->data_shift);
    return WORKED;
}

static Progress load(Wave *wave, const Instruction *instruction) {
    u8 *places[LANES];
    if (!locate(wave, instruction, instruction->offsets[0], READ, places))
        return FAULTED;
    load_from(wave, instruction->operation, places, instruction->operands[RESULT].index);
    return WORKED;
}

static Progress store(Wave *wave, const Instruction *instruction) {
    Slot data = instruction->operation->space == BUFFER ? RESULT : DATA;
    return store_at(wave, instruction, instruction->offsets[0], data);
}

#define TRANSFER(name, function, its_space, size, extra, ...)                                      \
    OPERATION(                                                                                     \
        name, .run = function, .space = its_space, .bytes = size, extra, .types = {__VA_ARGS__},   \
        .traits = TAKES_OFFSET | TAKES_CACHE_HINTS | (its_space == BUFFER ? TAKES_OFFEN : 0))

#define LOADS(name, lds_name, size, extra)                                                         \
    TRANSFER(global_load_##name, load, GLOBAL, size, extra, HAS(RESULT), HAS(ADDRESS), HAS(BASE)); \
    TRANSFER(flat_load_##name, load, FLAT, size, extra, HAS(RESULT), HAS(ADDRESS));                \
    TRANSFER(scratch_load_##name, load, SCRATCH, size, extra, HAS(RESULT), HAS(ADDRESS),           \
             HAS(BASE));                                                                           \
    TRANSFER(buffer_load_##name, load, BUFFER, size, extra, HAS(RESULT), HAS(ADDRESS), HAS(BASE),  \
             HAS(BUFFER_OFFSET));                                                                  \
    TRANSFER(ds_read_##lds_name, load, LDS, size, extra, HAS(RESULT), HAS(ADDRESS))

#define STORES(name, lds_name, size, extra)                                                        \
    TRANSFER(global_store_##name, store, GLOBAL, size, extra, HAS(ADDRESS), HAS(DATA), HAS(BASE)); \
    TRANSFER(flat_store_##name, store, FLAT, size, extra, HAS(ADDRESS), HAS(DATA));                \
    TRANSFER(scratch_store_##name, store, SCRATCH, size, extra, HAS(ADDRESS), HAS(DATA),           \
             HAS(BASE));                                                                           \
    TRANSFER(buffer_store_##name, store, BUFFER, size, extra, HAS(RESULT), HAS(ADDRESS),           \
             HAS(BASE), HAS(BUFFER_OFFSET));                                                       \
    TRANSFER(ds_write_##lds_name, store, LDS, size, extra, HAS(ADDRESS), HAS(DATA))

#define UNSIGNED .is_signed = false
#define SIGNED .is_signed = true
#define FROM_BIT(first) .data_shift = first

LOADS(ubyte, u8, 1, UNSIGNED);
LOADS(sbyte, i8, 1, SIGNED);
LOADS(ushort, u16, 2, UNSIGNED);
LOADS(sshort, i16, 2, SIGNED);
LOADS(dword, b32, 4, UNSIGNED);
LOADS(dwordx2, b64, 8, UNSIGNED);
LOADS(dwordx3, b96, 12, UNSIGNED);
LOADS(dwordx4, b128, 16, UNSIGNED);

STORES(byte, b8, 1, FROM_BIT(0));
STORES(byte_d16_hi, b8_d16_hi, 1, FROM_BIT(16));
STORES(short, b16, 2, FROM_BIT(0));
STORES(short_d16_hi, b16_d16_hi, 2, FROM_BIT(16));
STORES(dword, b32, 4, FROM_BIT(0));
STORES(dwordx2, b64, 8, FROM_BIT(0));
STORES(dwordx3, b96, 12, FROM_BIT(0));
STORES(dwordx4, b128, 16, FROM_BIT(0));

// Two places in LDS at once. Their offsets count elements, or rows of 64 elements.

static Progress load_two(Wave *wave, const Instruction *instruction) {
    const Operation *operation = instruction->operation;
    const Operand *result = &instruction->operands[RESULT];
    u8 *places[2][LANES]; // Both are found first, since the result may overwrite the address.
    for (int i = 0; i < 2; i++)
        locate(wave, instruction, instruction->offsets[i] * operation->offset_unit, READ,
               places[i]);
    for (int i = 0; i < 2; i++)
        load_from(wave, operation, places[i], result->index + i * result->words / 2);
    return WORKED;
}

static Progress store_two(Wave *wave, const Instruction *instruction) {
    int unit = instruction->operation->offset_unit;
    store_at(wave, instruction, instruction->offsets[0] * unit, DATA);
    return store_at(wave, instruction, instruction->offsets[1] * unit, SECOND_DATA);
}

#define TWO_PLACES(name, size, unit)                                                               \
    OPERATION(ds_read##name, .run = load_two, .space = LDS, .bytes = size, .offset_unit = unit,    \
              .traits = TAKES_TWO_OFFSETS, .types = {HAS(RESULT), HAS(ADDRESS)});                  \
    OPERATION(ds_write##name, .run = store_two, .space = LDS, .bytes = size, .offset_unit = unit,  \
              .traits = TAKES_TWO_OFFSETS, .types = {HAS(ADDRESS), HAS(DATA), HAS(SECOND_DATA)})

TWO_PLACES(2_b32, 4, 4);
TWO_PLACES(2_b64, 8, 8);
TWO_PLACES(2st64_b32, 4, 4 * 64);
TWO_PLACES(2st64_b64, 8, 8 * 64);

// Scalar loads, which ignore the lowest two bits of their address.

static Progress load_scalars(Wave *wave, const Instruction *instruction) {
    const Operand *operands = instruction->operands;
    u64 address = read_scalar(wave, &operands[FIRST]) + read_scalar(wave, &operands[SECOND]) +
                  instruction->offsets[0];
    size_t bytes = operands[RESULT].words * sizeof(u32);
    const void *place = gpu_memory(wave->gpu, address & ~low_bits(2), bytes, READ);
    if (!place)
        return FAULTED;
    memcpy(&wave->sgprs[operands[RESULT].index], place, bytes);
    return WORKED;
}

#define SCALAR_LOAD(name)                                                                          \
    OPERATION(name, .run = load_scalars, .traits = TAKES_OFFSET | TAKES_CACHE_HINTS,               \
              .types = {HAS(RESULT), [FIRST] = TYPE_u64, [SECOND] = TYPE_i64})

SCALAR_LOAD(s_load_dword);
SCALAR_LOAD(s_load_dwordx2);
SCALAR_LOAD(s_load_dwordx4);
SCALAR_LOAD(s_load_dwordx8);
SCALAR_LOAD(s_load_dwordx16);
