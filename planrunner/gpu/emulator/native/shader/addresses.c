#include "addresses.h"

#include "vector.h"

static u8 *place_in_lds(const Wave *wave, const Instruction *instruction, u32 address) {
    if ((u64)address + instruction->operation->bytes <= wave->lds_bytes)
        return wave->lds + address;
    if (address < wave->lds_bytes || instruction->operation->space == FLAT)
        refuse_instruction(instruction, "it reaches past the end of the kernel's shared memory");
    return NULL;
}

// On hardware, an access past the end would damage another wave's memory, or fault.
static u8 *private_place(const Wave *wave, const Instruction *instruction, int lane, u32 address) {
    if ((u64)address + instruction->operation->bytes > wave->private_bytes)
        refuse_instruction(instruction, "it reaches past the end of the kernel's stack");
    return wave->private_memory + (size_t)lane * wave->private_bytes + address;
}

// The part of a private address that all lanes share.
static u32 private_base(const Wave *wave, const Instruction *instruction) {
    const Operand *base = &instruction->operands[BASE];
    if (instruction->operation->space == SCRATCH)
        return read_scalar(wave, base);
    const u32 *descriptor = &wave->sgprs[base->index];
    if (descriptor[1] != BUFFER_IS_SWIZZLED)
        refuse_instruction(instruction, "its buffer is not the kernel's private memory");
    // These count the bytes of the whole wave.
    return (u32)(descriptor[0] + read_scalar(wave, &instruction->operands[BUFFER_OFFSET])) / LANES;
}

static void locate_private(Wave *wave, const Instruction *instruction, i32 offset,
                           u8 *places[LANES]) {
    const Operand *address = &instruction->operands[ADDRESS];
    u32 base = private_base(wave, instruction) + offset;
    FOR_EACH_LANE_IN(lane, active_lanes(wave)) {
        u32 own = address->kind == VGPR ? vgpr(wave, address->index)[lane] : 0;
        places[lane] = private_place(wave, instruction, lane, base + own);
    }
}

static void locate_in_lds(Wave *wave, const Instruction *instruction, i32 offset,
                          u8 *places[LANES]) {
    const u32 *addresses = vgpr(wave, instruction->operands[ADDRESS].index);
    FOR_EACH_LANE_IN(lane, active_lanes(wave)) {
        places[lane] = place_in_lds(wave, instruction, addresses[lane] + offset);
    }
}

// Neighbouring lanes mostly touch the same allocation, so one translation serves them all.
static bool locate_anywhere(Wave *wave, const Instruction *instruction, i32 offset, Access access,
                            u8 *places[LANES]) {
    const Operand *operand = &instruction->operands[ADDRESS];
    const u32 *addresses = vgpr(wave, operand->index);
    const bool is_wide = operand->words == 2, is_flat = instruction->operation->space == FLAT;
    const u64 bytes = instruction->operation->bytes;
    const u64 base = read_scalar(wave, &instruction->operands[BASE]) + offset;
    Window window = {0};
    FOR_EACH_LANE_IN(lane, active_lanes(wave)) {
        u64 address = base + (is_wide ? read_wide(addresses, lane) : addresses[lane]);
        u64 into_window = address - window.start;
        if (into_window < window.size && into_window + bytes <= window.size) {
            places[lane] = window.host + into_window;
        } else if (is_flat && address >> 32 == SCRATCH_APERTURE >> 32) {
            places[lane] = private_place(wave, instruction, lane, address);
        } else if (is_flat && address >> 32 == LDS_APERTURE >> 32) {
            places[lane] = place_in_lds(wave, instruction, address);
        } else {
            places[lane] = gpu_memory(wave->gpu, address, bytes, access);
            if (!places[lane])
                return false;
            window = *gpu_window(wave->gpu, address);
            wave->has_stored |= access == WRITE;
        }
    }
    return true;
}

bool locate(Wave *wave, const Instruction *instruction, i32 offset, Access access,
            u8 *places[LANES]) {
    AddressSpace space = instruction->operation->space;
    if (space == GLOBAL || space == FLAT)
        return locate_anywhere(wave, instruction, offset, access, places);
    if (space == LDS)
        locate_in_lds(wave, instruction, offset, places);
    else
        locate_private(wave, instruction, offset, places);
    return true;
}
