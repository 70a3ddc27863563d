/* The few operations that a compiler does not find by itself, each with a portable form. */
#include <stdint.h>
#include <string.h>
#if defined(__AVX2__)
#include <immintrin.h>
#endif

#define FT_LANES 8

#if defined(__GNUC__)
#define ft_prefetch(address) __builtin_prefetch(address)
#define ft_lowest_bit(word) __builtin_ctzll(word)
#else
#include <intrin.h>
#define ft_prefetch(address) ((void)0)
static inline int ft_lowest_bit(uint64_t word) {
    unsigned long index;
    _BitScanForward64(&index, word);
    return (int)index;
}
#endif

typedef struct { int64_t weight, amount; } ft_pair;

static inline void ft_add_pair(ft_pair *total, ft_pair step) {
#if defined(__AVX2__)
    __m128i *both = (__m128i *)total;
    _mm_storeu_si128(both, _mm_add_epi64(_mm_loadu_si128(both), _mm_set_epi64x(step.amount, step.weight)));
#else
    total->weight += step.weight;
    total->amount += step.amount;
#endif
}

static inline uint64_t ft_popcount(uint64_t x) {
#if defined(__GNUC__) && (defined(__POPCNT__) || defined(__aarch64__))
    return (uint64_t)__builtin_popcountll(x);
#else
    x -= (x >> 1) & 0x5555555555555555u;
    x = (x & 0x3333333333333333u) + ((x >> 2) & 0x3333333333333333u);
    return (((x + (x >> 4)) & 0x0f0f0f0f0f0f0f0fu) * 0x0101010101010101u) >> 56;
#endif
}

/* Bit i of the result says whether first <= codes[i] <= last, for 64 codes. Needs first <= last. */
static inline uint64_t ft_pack_range(const uint16_t *codes, uint16_t first, uint16_t last) {
    uint64_t word = 0;
    uint16_t span = (uint16_t)(last - first);
#if defined(__AVX2__)
    __m256i low = _mm256_set1_epi16((short)first), width = _mm256_set1_epi16((short)span);
    for (int half = 0; half < 2; half++) {
        __m256i a = _mm256_sub_epi16(_mm256_loadu_si256((const __m256i *)codes + 2 * half), low);
        __m256i b = _mm256_sub_epi16(_mm256_loadu_si256((const __m256i *)codes + 2 * half + 1), low);
        a = _mm256_cmpeq_epi16(_mm256_min_epu16(a, width), a);
        b = _mm256_cmpeq_epi16(_mm256_min_epu16(b, width), b);
        a = _mm256_permute4x64_epi64(_mm256_packs_epi16(a, b), 0xd8);
        word |= (uint64_t)(uint32_t)_mm256_movemask_epi8(a) << (32 * half);
    }
#else
    uint8_t flags[64];
    for (int i = 0; i < 64; i++) flags[i] = (uint16_t)(codes[i] - first) <= span;
    for (int i = 0; i < 8; i++) {
        uint64_t eight; /* little-endian */
        memcpy(&eight, flags + 8 * i, 8);
        word |= ((eight * 0x0102040810204080u) >> 56) << (8 * i);
    }
#endif
    return word;
}

/* For FT_LANES interleaved rows of n words: the set bits under mask a, and those under mask b. */
static inline void ft_count_lanes(const uint64_t *bits, const uint64_t *a, const uint64_t *b,
                                  int64_t n, int64_t *under_a, int64_t *under_b) {
#if defined(__AVX2__) && !defined(__AVX512VPOPCNTDQ__)
    const __m256i zero = _mm256_setzero_si256(), nibble = _mm256_set1_epi8(15);
    const __m256i table = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    __m256i sums[4] = {zero, zero, zero, zero};
    for (int64_t w = 0; w < n;) {
        __m256i bytes[4] = {zero, zero, zero, zero};
        /* A byte counter holds 31 words' worth of bits. */
        for (int64_t stop = w + 31 < n ? w + 31 : n; w < stop; w++) {
            for (int i = 0; i < 4; i++) {
                __m256i x = _mm256_and_si256(
                    _mm256_loadu_si256((const __m256i *)(bits + w * FT_LANES) + (i & 1)),
                    _mm256_set1_epi64x((long long)(i < 2 ? a[w] : b[w])));
                __m256i low = _mm256_shuffle_epi8(table, _mm256_and_si256(x, nibble));
                __m256i high = _mm256_shuffle_epi8(table, _mm256_and_si256(_mm256_srli_epi16(x, 4), nibble));
                bytes[i] = _mm256_add_epi8(bytes[i], _mm256_add_epi8(low, high));
            }
        }
        for (int i = 0; i < 4; i++) sums[i] = _mm256_add_epi64(sums[i], _mm256_sad_epu8(bytes[i], zero));
    }
    memcpy(under_a, sums, 8 * FT_LANES);
    memcpy(under_b, sums + 2, 8 * FT_LANES);
#else
    uint64_t sum_a[FT_LANES] = {0}, sum_b[FT_LANES] = {0};
    for (int64_t w = 0; w < n; w++) {
#if defined(__AVX512VPOPCNTDQ__)
#pragma GCC unroll 1 /* left as a loop, it becomes one vpopcntq for each mask */
#endif
        for (int lane = 0; lane < FT_LANES; lane++) {
            sum_a[lane] += ft_popcount(bits[w * FT_LANES + lane] & a[w]);
            sum_b[lane] += ft_popcount(bits[w * FT_LANES + lane] & b[w]);
        }
    }
    memcpy(under_a, sum_a, sizeof sum_a);
    memcpy(under_b, sum_b, sizeof sum_b);
#endif
}
