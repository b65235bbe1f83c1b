// What buffer.fill writes and buffer.expect looks for, as a function of the place in the buffer.
// This is C99, C++ and HIP, and needs no header. contents.py gives the same bytes with numpy.

#if defined(__HIPCC_RTC__) || defined(__CUDACC_RTC__)
#define PR_FUNCTION static __device__ inline
#else
#define PR_FUNCTION static inline
#endif

typedef unsigned long long pr_u64;

enum { PR_REPEATED, PR_ADDRESS, PR_WALKING_BIT, PR_RANDOM, PR_RAMP };
enum { PR_UNSIGNED, PR_SIGNED, PR_FLOAT };
enum { PR_PAGE_WORDS = 32768 };

// The fields are those of Contents in contents.py, which says what they mean.
typedef struct {
    pr_u64 kind, first, second, flip, number, width;
} pr_contents;

typedef union {
    pr_u64 bits;
    double value;
} pr_double;

typedef union {
    unsigned bits;
    float value;
} pr_float;

PR_FUNCTION double pr_from_bits(pr_u64 bits) {
    const pr_double both = {bits};
    return both.value;
}

PR_FUNCTION double pr_power_of_two(int exponent) {
    return pr_from_bits((pr_u64)(1023 + exponent) << 52);
}

// Rounded by itself. Fused with a later sum, it would differ from numpy's in the last bit.
PR_FUNCTION double pr_product(double a, double b) {
#if defined(__CUDA_ARCH__)
    return __dmul_rn(a, b);
#elif defined(__HIP_DEVICE_COMPILE__)
    double product = a * b;
    __asm__("" : "+v"(product));
    return product;
#else
    const volatile double product = a * b;
    return product;
#endif
}

// A finite value that fits, rounded to the nearest float of `width` bytes.
PR_FUNCTION pr_u64 pr_encode_float(double value, pr_u64 width) {
    pr_double wide, rounded;
    pr_float narrow;
    wide.value = value;
    narrow.value = (float)value;
    if (width != 2)
        return width == 8 ? wide.bits : narrow.bits;
    const int unbiased = (int)(wide.bits >> 52 & 0x7FF) - 1023;
    const int exponent = unbiased < -14 ? -14 : unbiased;
    // The sum's last bit is worth as much as the half's, so the addition does the rounding.
    rounded.value = pr_from_bits(wide.bits << 1 >> 1) + pr_power_of_two(exponent + 42);
    return wide.bits >> 63 << 15 | (((pr_u64)(exponent + 14) << 10) + (rounded.bits & 0xFFF));
}

PR_FUNCTION double pr_decode_float(pr_u64 bits, pr_u64 width) {
    const pr_float narrow = {(unsigned)bits};
    if (width != 2)
        return width == 8 ? pr_from_bits(bits) : narrow.value;
    const int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    const double size = exponent == 31 ? pr_from_bits(0x7FFull << 52 | (pr_u64)fraction << 42)
                        : exponent     ? (1024 + fraction) * pr_power_of_two(exponent - 25)
                                       : fraction * pr_power_of_two(-24);
    return bits >> 15 ? -size : size;
}

// The element that starts so many bytes into a word.
PR_FUNCTION pr_u64 pr_element(pr_u64 word, unsigned byte, pr_u64 width) {
    return word >> 8 * byte & ~0ull >> (64 - 8 * width);
}

// The finaliser of SplitMix64.
PR_FUNCTION pr_u64 pr_mix(pr_u64 x) {
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9ull;
    x = (x ^ x >> 27) * 0x94D049BB133111EBull;
    return x ^ x >> 31;
}

// All the words of a page have one key, so a loop can work it out once.
PR_FUNCTION pr_u64 pr_key(pr_contents c, pr_u64 index) {
    return pr_mix(c.first + index / PR_PAGE_WORDS);
}

PR_FUNCTION pr_u64 pr_ramp_word(pr_contents c, pr_u64 index) {
    const unsigned width = (unsigned)c.width;
    pr_u64 word = 0, i = index * (width == 8 ? 1 : width == 4 ? 2 : width == 2 ? 4 : 8);
    for (unsigned byte = 0; byte < 8; byte += width, i++) {
        pr_u64 element = c.first + i * c.second;
        if (c.number == PR_FLOAT) {
            const double rise = pr_product((double)i, pr_from_bits(c.second));
            element = pr_encode_float(rise + pr_from_bits(c.first), width);
        }
        word |= pr_element(element, 0, width) << 8 * byte;
    }
    return word;
}

PR_FUNCTION pr_u64 pr_keyed_word(pr_contents c, pr_u64 key, pr_u64 index) {
    switch ((unsigned)c.kind) {
    case PR_REPEATED:
        return (index & 1 ? c.second : c.first) ^ c.flip;
    case PR_ADDRESS:
        return 8 * index ^ c.flip;
    case PR_WALKING_BIT:
        return 1ull << (index + c.first) % 64 ^ c.flip;
    case PR_RANDOM:
        return pr_mix((unsigned)(index % PR_PAGE_WORDS) + (unsigned)(key >> 54)) ^ key ^ c.flip;
    default:
        return pr_ramp_word(c, index);
    }
}

// The little-endian word at byte 8 * index. A buffer may end partway through its last one.
PR_FUNCTION pr_u64 pr_word(pr_contents c, pr_u64 index) {
    return pr_keyed_word(c, pr_key(c, index), index);
}

// Whether an element is right. With `is_share`, the tolerance is a share of the wanted number.
PR_FUNCTION int pr_accepts(pr_contents c, pr_u64 found, pr_u64 wanted, double tolerance,
                           int is_share) {
    double gap, size;
    if (found == wanted)
        return 1;
    if (c.number == PR_FLOAT) {
        const double f = pr_decode_float(found, c.width), w = pr_decode_float(wanted, c.width);
        if (f == w || (f != f && w != w))
            return 1;
        if (w - w != 0)
            return 0; // Nothing is near to infinity or NaN.
        gap = f < w ? w - f : f - w;
        size = w < 0 ? -w : w;
    } else {
        // With the sign bit flipped, signed numbers are in the order of unsigned ones.
        const pr_u64 zero = (pr_u64)(c.number == PR_SIGNED) << (8 * c.width - 1);
        const pr_u64 f = found ^ zero, w = wanted ^ zero;
        gap = (double)(f < w ? w - f : f - w);
        size = (double)(w < zero ? zero - w : w - zero);
    }
    return gap <= (is_share ? tolerance * size : tolerance);
}
