// Stream-ordered pools. Like older runtimes, they reserve exactly the bytes that are asked for.
#include "standin.h"

enum { FIRST_REUSE = 1, LAST_REUSE = 3, THRESHOLD, RESERVED, RESERVED_HIGH, USED, USED_HIGH };

typedef struct Pool {
    struct Pool* next;
    int device;
    size_t max_size;
    bool destroyed;
    uint64_t values[USED_HIGH + 1];  // By attribute.
} Pool;

typedef struct Block {
    struct Block* next;
    Pool* pool;
    void* start;
    size_t size;
    bool in_use;
    Stream* freed_on;
    uint64_t free_ticket;
} Block;

typedef struct { int allocation_type, handle_types, location_type, device; void* win32; size_t max_size; } Properties;

static Pool *pools, *default_pools[MAX_GPUS];
static Block* blocks;

static Pool* new_pool(int device, size_t max_size) {
    return pools = NEW(Pool, pools, device, max_size, .values = {0, 1, 1, 1});
}

static Pool* default_pool(int device) {
    return default_pools[device] ?: (default_pools[device] = new_pool(device, 0));
}

static int find_pool(Pool* handle) {
    EACH(pool, pools) if (pool == handle && !pool->destroyed) return SUCCESS;
    return INVALID_VALUE;
}

// Each counter's high-water mark is the attribute after it.
static void count(Pool* pool, int counter, int64_t bytes) {
    uint64_t* value = &pool->values[counter];
    value[0] += bytes;
    if (value[0] > value[1]) value[1] = value[0];
}

// It never waits, and so leaves the blocks whose free is pending.
static void trim(Pool* pool, uint64_t hold) {
    for (Block **link = &blocks, *block; (block = *link) && pool->values[RESERVED] > hold;) {
        if (block->pool == pool && !block->in_use && !is_pending(block->free_ticket)) {
            count(pool, RESERVED, -block->size);
            drop_range(find_range(block->start));
            *link = block->next;
            free(block);
        } else {
            link = &block->next;
        }
    }
}

void apply_release_thresholds(void) {
    EACH(pool, pools) trim(pool, pool->destroyed ? 0 : pool->values[THRESHOLD]);
}

static Block* reusable_block(Pool* pool, size_t size, Stream* stream) {
    EACH(block, blocks)
        if (block->pool == pool && !block->in_use && block->size == size &&
            (block->freed_on == stream || !is_pending(block->free_ticket)))
            return block;
    return NULL;
}

static int allocate(void** address, size_t size, Pool* pool, Stream* stream) {
    *address = NULL;
    if (!size) return SUCCESS;
    Block* block = reusable_block(pool, size, stream);
    if (!block) {
        REQUIRE(!pool->max_size || pool->values[USED] + size <= pool->max_size, OUT_OF_MEMORY);
        TRY(map_range(address, size, POOLED, pool->device, 0));
        block = blocks = NEW(Block, blocks, pool, *address, size);
        count(pool, RESERVED, size);
    }
    block->in_use = true;
    count(pool, USED, size);
    *address = block->start;
    return SUCCESS;
}

// With no stream, the block is free at once.
int return_to_pool(void* address, Stream* stream) {
    EACH(block, blocks) {
        if (block->start != address || !block->in_use) continue;
        block->in_use = false;
        block->freed_on = stream;
        block->free_ticket = stream ? enqueue_marker(stream) : 0;
        count(block->pool, USED, -block->size);
        return SUCCESS;
    }
    return INVALID_VALUE;
}

int hipMemPoolCreate(Pool** pool, const Properties* properties) {
    ENTER();
    bool pinned_on_a_device = properties->allocation_type == 1 && properties->location_type == 1;
    REQUIRE(pinned_on_a_device && is_device(properties->device), INVALID_VALUE);
    *pool = new_pool(properties->device, properties->max_size);
    return SUCCESS;
}

int hipMemPoolDestroy(Pool* pool) {
    ENTER();
    TRY(find_pool(pool));
    REQUIRE(pool != default_pools[pool->device], INVALID_VALUE);
    pool->destroyed = true;
    trim(pool, 0);
    return SUCCESS;
}

int hipDeviceGetDefaultMemPool(Pool** pool, int device) {
    ENTER();
    REQUIRE(is_device(device), INVALID_DEVICE);
    *pool = default_pool(device);
    return SUCCESS;
}

int hipMemPoolSetAttribute(Pool* pool, int attribute, void* value) {
    ENTER();
    TRY(find_pool(pool));
    REQUIRE(FIRST_REUSE <= attribute && attribute <= USED_HIGH, INVALID_VALUE);
    uint64_t number = attribute <= LAST_REUSE ? *(int32_t*)value : *(uint64_t*)value;
    bool resets_a_mark = (attribute == RESERVED_HIGH || attribute == USED_HIGH) && !number;
    REQUIRE(attribute <= THRESHOLD || resets_a_mark, INVALID_VALUE);
    pool->values[attribute] = number;
    return SUCCESS;
}

int hipMemPoolGetAttribute(Pool* pool, int attribute, void* value) {
    ENTER();
    TRY(find_pool(pool));
    REQUIRE(FIRST_REUSE <= attribute && attribute <= USED_HIGH, INVALID_VALUE);
    if (attribute <= LAST_REUSE) *(int32_t*)value = pool->values[attribute];
    else *(uint64_t*)value = pool->values[attribute];
    return SUCCESS;
}

int hipMemPoolTrimTo(Pool* pool, size_t hold) {
    ENTER();
    TRY(find_pool(pool));
    trim(pool, hold);
    return SUCCESS;
}

int hipMallocAsync(void** address, size_t size, Stream* stream) {
    ENTER();
    TRY(find_stream(&stream));
    return allocate(address, size, default_pool(stream->device), stream);
}

int hipMallocFromPoolAsync(void** address, size_t size, Pool* pool, Stream* stream) {
    ENTER();
    TRY(find_pool(pool));
    TRY(find_stream(&stream));
    return allocate(address, size, pool, stream);
}

int hipFreeAsync(void* address, Stream* stream) {
    ENTER();
    TRY(find_stream(&stream));
    return return_to_pool(address, stream);
}
