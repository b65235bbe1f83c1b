// What expressions and arguments need. Native loops use these too, so they need only C's library.

//: KiB MiB GiB TiB
[[maybe_unused]] constexpr long long KiB = 1024, MiB = KiB * KiB, GiB = KiB * MiB, TiB = KiB * GiB;

//: cast
#include <stdint.h>

// Becomes whichever integer, enum or pointer the header asks for.
struct cast {
    uintptr_t bits;
    template <class From> cast(From value) : bits((uintptr_t)value) {}
    template <class To> operator To() const { return (To)bits; }
};

//: at
void *at(void *buffer, long long offset) { return (char *)buffer + offset; }

//: room_for
#include <stdlib.h>

template <class T> T *room_for(size_t count) { return (T *)calloc(count + 1, sizeof(T)); }

//: pick
template <class T, int N> T pick(long long index, const T (&items)[N]) { return items[index]; }

//: smaller
template <class T> T smaller(T a, T b) { return a < b ? a : b; }

//: larger
template <class T> T larger(T a, T b) { return a > b ? a : b; }

//: magnitude
template <class T> T magnitude(T value) { return value < 0 ? -value : value; }

//: power
template <class T> T power(T base, T exponent) { return (T)__builtin_powl(base, exponent); }

//: floor_divide
// Rounds down, as a plan's // does.
template <class T> T floor_divide(T a, T b) {
    const T quotient = (T)(long long)(a / b);
    return quotient * b != a && (a < 0) != (b < 0) ? quotient - 1 : quotient;
}

//: floor_modulo
template <class T> T floor_modulo(T a, T b) { return a - b * floor_divide(a, b); }

//: all_of
template <class F> bool all_of(long long count, F holds) {
    for (long long i = 0; i < count; i++)
        if (!holds(i))
            return false;
    return true;
}

//: any_of
template <class F> bool any_of(long long count, F holds) {
    return !all_of(count, [&](long long i) { return !holds(i); });
}

//: sum_of
template <class F> auto sum_of(long long count, F item) {
    decltype(item(0) + 0ll) sum = 0;
    for (long long i = 0; i < count; i++)
        sum += item(i);
    return sum;
}

//: min_of
template <class F> auto min_of(long long count, F item) {
    auto least = item(0);
    for (long long i = 1; i < count; i++)
        least = smaller(least, item(i));
    return least;
}

//: max_of
template <class F> auto max_of(long long count, F item) {
    auto most = item(0);
    for (long long i = 1; i < count; i++)
        most = larger(most, item(i));
    return most;
}

//: count_distinct
template <class F> long long count_distinct(long long count, F item) {
    return sum_of(count, [&](long long i) {
        return all_of(i, [&](long long earlier) { return item(earlier) != item(i); });
    });
}

//: strcmp strlen strstr memcmp memcpy
#include <string.h>

//: starts_with
bool starts_with(const char *text, const char *start) { return strstr(text, start) == text; }

//: seconds_now
#include <time.h>

double seconds_now() {
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

//: show
void show(double value) { report("%.17g", value); }
void show(float value) { report("%.9g", value); }
void show(unsigned long value) { report("%lu", value); }
template <class T> void show(T value) { report("%lld", (long long)value); }

//: Packed pack
#include <stddef.h>
#include <stdint.h>

// A kernel's arguments, or a struct among them, laid out as C would.
struct Packed {
    char bytes[4096];
    size_t size = 0, unpadded = 0, alignment = 1, count = 0;
    unsigned short offsets[256];
    void *table[256];

    void add(const void *value, size_t length, size_t boundary) {
        const size_t offset = (unpadded + boundary - 1) / boundary * boundary;
        if (offset + length > sizeof bytes)
            __builtin_trap();
        memcpy(bytes + offset, value, length);
        offsets[count++ % 256] = offset;
        unpadded = offset + length;
        aligned(boundary);
    }
    void add(const Packed &fields) { add(fields.bytes, fields.size, fields.alignment); }
    template <class T> void add(const T &value) { add(&value, sizeof value, alignof(T)); }

    Packed &aligned(size_t boundary) {
        if (boundary > alignment)
            alignment = boundary;
        size = (unpadded + alignment - 1) / alignment * alignment;
        return *this;
    }
    void **as_params() {
        for (size_t i = 0; i < count; i++)
            table[i] = bytes + offsets[i];
        return table;
    }
    void **as_extra(uintptr_t end) {
        void *const list[] = {(void *)1, bytes, (void *)2, &unpadded, (void *)end};
        return (void **)memcpy(table, list, sizeof list);
    }
};

template <class... T> Packed pack(const T &...values) {
    Packed packed;
    (packed.add(values), ...);
    return packed;
}
