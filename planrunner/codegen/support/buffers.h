// The contents of buffers in host memory. Native loops use these too.

//: element
#include <stdint.h>

template <class T> T element(const void *buffer, long long index) {
    T value;
    memcpy(&value, (const char *)buffer + index * sizeof value, sizeof value);
    return value;
}

//: fill
#include <stdint.h>

template <class T, class F> void fill(void *buffer, size_t size, F wanted) {
    for (size_t i = 0; i < size / sizeof(T); i++) {
        const T value = (T)wanted(i);
        memcpy((char *)buffer + i * sizeof value, &value, sizeof value);
    }
}

//: holds
// An element may be off by `tolerance`, or by a share of its number.
template <class T, class F>
bool holds(const void *buffer, size_t size, F wanted, double tolerance = 0, double share = 0) {
    for (size_t i = 0; i < size / sizeof(T); i++) {
        const T found = element<T>(buffer, i), right = (T)wanted(i);
        if (found == right || (found != found && right != right))
            continue;
        const long double gap = magnitude((long double)found - right);
        if (__builtin_isfinite(gap) && gap <= tolerance + share * magnitude((long double)right))
            continue;
        report("element %zu is %.21Lg, wanted %.21Lg\n", i, (long double)found, (long double)right);
        return false;
    }
    return true;
}

//: inverts
// Checks each element, and writes its complement straight afterwards.
template <class T, class F> bool inverts(void *buffer, size_t size, F wanted, bool descends) {
    for (size_t done = 0, count = size / sizeof(T); done < count; done++) {
        const size_t i = descends ? count - 1 - done : done;
        const T found = element<T>(buffer, i), right = (T)wanted(i), turned = (T)~found;
        if (found != right) {
            report("element %zu is %#llx, wanted %#llx\n", i, found + 0ull, right + 0ull);
            return false;
        }
        memcpy((char *)buffer + i * sizeof turned, &turned, sizeof turned);
    }
    return true;
}

//: random_word
#include <stdint.h>

uint64_t mix_bits(uint64_t x) {
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
    x = (x ^ x >> 27) * 0x94D049BB133111EB;
    return x ^ x >> 31;
}

// The words that planrunner makes from this seed.
uint64_t random_word(uint64_t seed, uint64_t index) {
    const uint64_t key = mix_bits(mix_bits(seed + 0x9E3779B97F4A7C15) + index / 32768);
    return mix_bits(index % 32768 + (key >> 54)) ^ key;
}
