#include "fetch.h"

#include <inttypes.h>

#include "disassembler.h"
#include "parse.h"
#include "report.h"

enum { BUCKET_BITS = 13 };

static Instruction **bucket_of(u64 encoding) {
    static Instruction *buckets[1 << BUCKET_BITS];
    return &buckets[encoding * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS)];
}

static const Instruction *find_known(u64 encoding, int size) {
    const Instruction *known = *bucket_of(encoding);
    while (known && (known->encoding != encoding || known->size != size))
        known = known->next_in_bucket;
    return known;
}

static const Instruction *decode(u64 encoding) {
    Instruction *instruction = allocate(sizeof *instruction);
    instruction->size = disassemble(encoding, instruction->text, sizeof instruction->text);
    if (!instruction->size || !*instruction->text)
        refuse("the instruction %#018" PRIx64 ", which ROCm cannot disassemble", encoding);
    instruction->encoding = encoding & low_bits(8 * instruction->size);
    parse_instruction(instruction);

    Instruction **bucket = bucket_of(instruction->encoding);
    instruction->next_in_bucket = *bucket;
    *bucket = instruction;
    return instruction;
}

// An instruction has four or eight bytes. Compilers pad code, so eight can always be read.
const Instruction *fetch_from_memory(int gpu, u64 address) {
    u64 encoding;
    const void *code = gpu_memory(gpu, address, sizeof encoding, READ);
    if (!code)
        return NULL;
    memcpy(&encoding, code, sizeof encoding);
    const Instruction *known = find_known((u32)encoding, sizeof(u32));
    if (!known)
        known = find_known(encoding, sizeof(u64));
    return known ? known : decode(encoding);
}
