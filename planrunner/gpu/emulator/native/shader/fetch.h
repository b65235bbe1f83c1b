// Finds the instruction at an address. Each encoding is disassembled and parsed only once.
#pragma once

#include "instruction.h"

// What one dispatch has fetched. It cannot outlive it, since other code may be loaded in its place.
enum { CODE_CACHE_LINES = 2048 };
typedef struct {
    struct {
        u64 address;
        const Instruction *instruction;
    } lines[CODE_CACHE_LINES];
} CodeCache;

const Instruction *fetch_from_memory(int gpu, u64 address);

// NULL after a fault.
static inline const Instruction *fetch(CodeCache *cache, int gpu, u64 address) {
    size_t line = address / sizeof(u32) % CODE_CACHE_LINES;
    if (cache->lines[line].address != address || !cache->lines[line].instruction) {
        cache->lines[line].address = address;
        cache->lines[line].instruction = fetch_from_memory(gpu, address);
    }
    return cache->lines[line].instruction;
}
