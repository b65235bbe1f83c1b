// The kernels that fill and check buffers, and load the arithmetic units. contents.h comes first.
// data_kernels.py describes their arguments, and defines the names in capitals.

typedef unsigned char byte;

struct alignas(16) Pair {
    pr_u64 word[2];
};

// A block's findings. The fields are those of Verdict in sweeps.py.
struct Verdict {
    pr_u64 wrong, found, wanted, raised, dropped, offsets[OFFSETS_KEPT];
};

#define NO_OFFSET (~0ull)

// Only a buffer's last pair can be short. Bytes past its end are 0.
static __device__ inline Pair load(const byte* from, unsigned size) {
    if (size == sizeof(Pair) && (pr_u64)from % sizeof(Pair) == 0) return *(const Pair*)from;
    Pair pair = {};
#pragma unroll 1
    while (size--) {
        pair.word[1] = pair.word[1] << 8 | pair.word[0] >> 56;
        pair.word[0] = pair.word[0] << 8 | from[size];
    }
    return pair;
}

static __device__ inline void store(byte* to, unsigned size, Pair pair) {
    if (size == sizeof(Pair) && (pr_u64)to % sizeof(Pair) == 0) {
        *(Pair*)to = pair;
        return;
    }
#pragma unroll 1
    for (unsigned at = 0; at < size; at++) {
        to[at] = (byte)pair.word[0];
        pair.word[0] = pair.word[0] >> 8 | pair.word[1] << 56;
        pair.word[1] >>= 8;
    }
}

// Each place keeps the lower offset and passes the higher on, so threads need no lock.
static __device__ inline void keep_if_low(pr_u64* offsets, pr_u64 offset) {
    if (offset > *(volatile pr_u64*)&offsets[OFFSETS_KEPT - 1]) return;
#pragma unroll 1
    for (int place = 0; place < OFFSETS_KEPT; place++) {
        const pr_u64 earlier = atomicMin(&offsets[place], offset);
        if (earlier > offset) offset = earlier;
    }
}

// A thread's place in the tile that its block is sweeping.
struct Cursor {
    byte* data;
    const byte* other;
    pr_u64 start, key;
    unsigned length, at;
    Pair found, wanted;
};

static __device__ inline unsigned bytes_at(const Cursor& c) {
    return c.length - c.at < sizeof(Pair) ? c.length - c.at : sizeof(Pair);
}

enum { ANY_KIND = -1, STRIDE = THREADS * sizeof(Pair) };

// Goes on until a pair differs, and says whether one did. To keep up with the memory, the common
// kinds have loops of their own, which take only whole and aligned tiles.
template <int KIND>
static __device__ inline bool advance(Cursor& c, pr_contents contents, unsigned action) {
    const bool is_plain = KIND != ANY_KIND;
    if (is_plain) contents.kind = KIND;
#pragma unroll 1
    for (; c.at < c.length; c.at += STRIDE) {
        const pr_u64 offset = c.start | c.at;
        byte* const place = c.data + offset;
        if (action & CHECK) c.found = is_plain ? *(Pair*)place : load(place, bytes_at(c));
        if (!is_plain && c.other) {
            c.wanted = load(c.other + offset, bytes_at(c));
        } else {
            c.wanted.word[0] = pr_keyed_word(contents, c.key, offset / 16 * 2);
            c.wanted.word[1] = pr_keyed_word(contents, c.key, offset / 16 * 2 + 1);
        }
        if (action & FILL) {
            // Not the complement of `wanted`: a store that need not wait for the load from the
            // same place makes an H100 five times slower.
            const Pair turned = {{~c.found.word[0], ~c.found.word[1]}};
            const Pair written = action & CHECK ? turned : c.wanted;
            is_plain ? void(*(Pair*)place = written) : store(place, bytes_at(c), written);
        }
        if (action & CHECK &&
            ((c.found.word[0] ^ c.wanted.word[0]) | (c.found.word[1] ^ c.wanted.word[1])))
            return true;
    }
    return false;
}

static __device__ inline bool find_difference(Cursor& c, pr_contents contents, unsigned action) {
    const bool is_plain = c.length == TILE_BYTES && (pr_u64)c.data % sizeof(Pair) == 0 && !c.other;
    switch (is_plain ? (int)contents.kind : ANY_KIND) {
    case PR_REPEATED:
        return advance<PR_REPEATED>(c, contents, action);
    case PR_ADDRESS:
        return advance<PR_ADDRESS>(c, contents, action);
    case PR_WALKING_BIT:
        return advance<PR_WALKING_BIT>(c, contents, action);
    case PR_RANDOM:
        return advance<PR_RANDOM>(c, contents, action);
    default:
        return advance<ANY_KIND>(c, contents, action);
    }
}

// What one thread has found. It is in shared memory, to leave the registers to the main loop.
struct Findings {
    pr_u64 wrong, lowest, found, wanted, raised, dropped;
};

static __device__ inline void judge(Findings& mine, pr_u64* offsets, pr_contents contents,
                                    double tolerance, bool is_share, pr_u64 offset, unsigned size,
                                    pr_u64 found, pr_u64 wanted) {
    const unsigned width = (unsigned)contents.width;
    wanted = pr_element(wanted, 0, size);
#pragma unroll 1
    for (unsigned at = 0; at < size; at += width) {
        const pr_u64 f = pr_element(found, at, width), w = pr_element(wanted, at, width);
        if (pr_accepts(contents, f, w, tolerance, is_share)) continue;
        mine.wrong++;
        mine.raised |= (f & ~w) << 8 * at;
        mine.dropped |= (w & ~f) << 8 * at;
        if (offset + at < mine.lowest) {
            mine.lowest = offset + at;
            mine.found = found;
            mine.wanted = wanted;
        }
        keep_if_low(offsets, offset + at);
    }
}

extern "C" __global__ void __launch_bounds__(THREADS)
    sweep(byte* data, const byte* other, byte* receipts, Verdict* verdicts, pr_u64 size,
          pr_u64 action, pr_u64 kind, pr_u64 first, pr_u64 second, pr_u64 flip, pr_u64 number,
          pr_u64 width, double tolerance, pr_u64 is_share) {
    __shared__ Findings findings[THREADS];
    __shared__ Verdict verdict;
    Findings& mine = findings[threadIdx.x];
    mine = {0, NO_OFFSET};
    if (threadIdx.x == 0) verdict.wrong = verdict.raised = verdict.dropped = 0;
    if (threadIdx.x < OFFSETS_KEPT) verdict.offsets[threadIdx.x] = NO_OFFSET;
    __syncthreads();

    const pr_contents contents = {kind, first, second, flip, number, width};
    const unsigned tiles = (unsigned)((size + TILE_BYTES - 1) / TILE_BYTES);
    for (unsigned turn = blockIdx.x; turn < tiles; turn += gridDim.x) {
        const pr_u64 start = (pr_u64)(action & DESCENDING ? tiles - 1 - turn : turn) * TILE_BYTES;
        Cursor c = {data, other, start, pr_key(contents, start / 8)};
        c.length = size - start < TILE_BYTES ? (unsigned)(size - start) : TILE_BYTES;
        c.at = threadIdx.x * sizeof(Pair);
        for (; find_difference(c, contents, (unsigned)action); c.at += STRIDE) {
#pragma unroll 1
            for (unsigned done = 0, bytes = bytes_at(c); done < bytes; done += 8) {
                judge(mine, verdict.offsets, contents, tolerance, is_share, start + c.at + done,
                      bytes - done < 8 ? bytes - done : 8, c.found.word[0], c.wanted.word[0]);
                c.found.word[0] = c.found.word[1];
                c.wanted.word[0] = c.wanted.word[1];
            }
        }
    }

    __syncthreads();
    if (mine.wrong) {
        atomicAdd(&verdict.wrong, mine.wrong);
        atomicOr(&verdict.raised, mine.raised);
        atomicOr(&verdict.dropped, mine.dropped);
        if (mine.lowest == verdict.offsets[0]) {
            verdict.found = mine.found;
            verdict.wanted = mine.wanted;
        }
    }
    __syncthreads();
    if (threadIdx.x == 0) {
        if (verdict.wrong) verdicts[blockIdx.x] = verdict;
        receipts[blockIdx.x] = verdict.wrong ? FOUND_WRONG : ALL_RIGHT;
    }
}

// Adds 1 to each number in every round, as m * m + (m + 1) * (1 - m). All of it is exact, so a
// wrong bit in any product or sum stays in the result.
template <typename Real, unsigned FACTOR_BITS>
static __device__ inline void count_up(Real* numbers, unsigned rounds) {
    const unsigned thread = blockIdx.x * THREADS + threadIdx.x, threads = gridDim.x * THREADS;
    const Real m = (Real)(unsigned)(pr_mix(thread) >> (64 - FACTOR_BITS));
    const Real above = m + 1, below = 1 - m;
    Real chains[CHAINS];
#pragma unroll
    for (int i = 0; i < CHAINS; i++) chains[i] = numbers[thread + i * threads];
#pragma unroll 8
    for (unsigned round = 0; round < rounds; round++) {
#pragma unroll
        for (int i = 0; i < CHAINS; i++) chains[i] = fma(m, m, chains[i]);
#pragma unroll
        for (int i = 0; i < CHAINS; i++) chains[i] = fma(above, below, chains[i]);
    }
#pragma unroll
    for (int i = 0; i < CHAINS; i++) numbers[thread + i * threads] = chains[i];
}

extern "C" __global__ void count_up_float32(float* numbers, pr_u64 count, pr_u64 rounds) {
    if (blockIdx.x * THREADS * CHAINS < count) count_up<float, 11>(numbers, (unsigned)rounds);
}

extern "C" __global__ void count_up_float64(double* numbers, pr_u64 count, pr_u64 rounds) {
    if (blockIdx.x * THREADS * CHAINS < count) count_up<double, 26>(numbers, (unsigned)rounds);
}
