// An Operation says what a mnemonic does. An Instruction is one use of it, with its operands.
#pragma once

#include "gpu.h"
#include "wave.h"

typedef struct Instruction Instruction;

// Operands, in the order in which assembly writes them. FLAG is a result of one bit for each lane.
typedef enum { RESULT, FLAG, FIRST, SECOND, THIRD, FOURTH, SLOTS } Slot;
enum { SOURCES = SLOTS - FIRST };

// What an operation accepts, and how it differs from the usual. Other modifiers are refused.
typedef enum {
    TAKES_OFFSET = 1 << 0,
    TAKES_TWO_OFFSETS = 1 << 1,
    TAKES_CACHE_HINTS = 1 << 2,
    TAKES_OFFEN = 1 << 3,
    TAKES_ALU_MODIFIERS = 1 << 4, // neg, abs, clamp, SDWA and DPP.
    TAKES_OP_SEL = 1 << 5,        // It chooses the halves of 16-bit operands.
    PACKED = 1 << 6,              // It works on both halves of its operands.
    MIXED = 1 << 7,               // Each source is a float or a half, as op_sel_hi says.
    WRITES_HIGH_HALF = 1 << 8,
    READS_RESULT = 1 << 9, // Its last source is not written out: it is the result's register.
    READS_VCC = 1 << 10,   // Its last source is not written out: it is VCC.
    WRITES_EXEC = 1 << 11,
    RESULT_IS_OPTIONAL = 1 << 12,
    READS_ENCODING = 1 << 13, // It finds its operands in the bits, and the text is not parsed.
} Trait;

typedef enum { GLOBAL, FLAT, SCRATCH, BUFFER, LDS } AddressSpace;

// What a vector operation computes for all lanes, active or not.
typedef struct {
    u32 words[2 * LANES];
    u8 flags[LANES];
} Results;

// WORKED goes on to the next instruction. Anything else ends the wave's turn.
typedef Progress Run(Wave *wave, const Instruction *instruction);
typedef void Compute(Results *restrict results, const u32 *const sources[SOURCES]);
typedef u64 Combine(u64 old, u64 data, u64 other);

typedef struct {
    const char *name;
    Run *run;
    Type types[SLOTS];
    unsigned traits;

    Compute *compute; // Vector arithmetic.
    u32 condition;    // Compares.

    AddressSpace space; // Memory.
    int bytes;
    bool is_signed;
    int data_shift;
    int offset_unit;
    Combine *combine;
} Operation;

// Defines an operation. The linker gathers them all in one section, which is the only list of them.
#define OPERATION(mnemonic, ...)                                                                   \
    static const Operation mnemonic##_operation = {.name = #mnemonic, __VA_ARGS__};                \
    static const Operation *const mnemonic##_entry __attribute__((used, section("operations"))) =  \
        &mnemonic##_operation

#define UNUSED __attribute__((unused))

// A byte or a half of a register. With no bits, it is the whole register.
typedef struct {
    u8 shift, bits;
} Part;

typedef struct {
    enum { ABSENT, CONSTANT, SGPR, VGPR } kind;
    Type type;
    int index, words; // Of a register.
    u64 value;        // Of a constant.
    Part part;
    bool sext, abs, neg;
} Operand;

// Data-parallel primitives: each lane takes its first source from another lane.
typedef struct {
    bool is_used;
    bool missing_is_zero; // Otherwise a lane that has no source is not written.
    u64 lanes;            // Those that may be written.
    i8 from[LANES];       // -1 for none.
} Dpp;

struct Instruction {
    const Operation *operation;
    u64 encoding;
    int size;
    Operand operands[SLOTS];

    i32 offsets[2];
    bool clamp;
    enum { REST_ZEROED, REST_SIGN_EXTENDED, REST_KEPT } rest; // Of a result that is only a part.
    u8 op_sel, op_sel_hi, neg_lo, neg_hi;                     // A bit for each source.
    Dpp dpp;

    Instruction *next_in_bucket;
    char text[192];
};

// Ends the process. The reason, if not empty, follows the instruction's text in the message.
_Noreturn void refuse_instruction(const Instruction *instruction, const char *reason);

// The value of an operand that is the same for all lanes.
static inline u64 read_scalar(const Wave *wave, const Operand *operand) {
    if (operand->kind != SGPR)
        return operand->value;
    return operand->words == 1 ? wave->sgprs[operand->index] : sgpr_pair(wave, operand->index);
}

static inline void write_scalar(Wave *wave, const Operand *operand, u64 value) {
    if (operand->words == 1)
        wave->sgprs[operand->index] = value;
    else
        set_sgpr_pair(wave, operand->index, value);
}
