/* The few operations that a compiler does not find by itself, each with a portable form. */
#include <stdint.h>
#include <string.h>
#if defined(__AVX2__)
#include <immintrin.h>
#endif

#define FT_LANES 8

#if defined(__GNUC__)
/* Without the empty statement, gcc takes a function that only prefetches for one with no effect, and drops its calls. */
static inline void ft_prefetch(const void *address) {
    __builtin_prefetch(address);
    __asm__ volatile("");
}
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

#if defined(__AVX2__)
/* The set bits of each byte. */
static inline __m256i ft_count_bytes(__m256i x) {
    const __m256i nibble = _mm256_set1_epi8(15);
    const __m256i table = _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    return _mm256_add_epi8(_mm256_shuffle_epi8(table, _mm256_and_si256(x, nibble)),
                           _mm256_shuffle_epi8(table, _mm256_and_si256(_mm256_srli_epi16(x, 4), nibble)));
}
#endif

/* For FT_LANES interleaved rows of n words: the set bits under mask a, and those under mask b. */
static inline void ft_count_lanes(const uint64_t *bits, const uint64_t *a, const uint64_t *b,
                                  int64_t n, int64_t *under_a, int64_t *under_b) {
#if defined(__AVX2__) && !defined(__AVX512VPOPCNTDQ__)
    const __m256i zero = _mm256_setzero_si256();
    __m256i sums[4] = {zero, zero, zero, zero};
    for (int64_t w = 0; w < n;) {
        __m256i bytes[4] = {zero, zero, zero, zero};
        /* A byte counter holds 31 words' worth of bits. */
        for (int64_t stop = w + 31 < n ? w + 31 : n; w < stop; w++) {
            for (int i = 0; i < 4; i++) {
                __m256i x = _mm256_and_si256(
                    _mm256_loadu_si256((const __m256i *)(bits + w * FT_LANES) + (i & 1)),
                    _mm256_set1_epi64x((long long)(i < 2 ? a[w] : b[w])));
                bytes[i] = _mm256_add_epi8(bytes[i], ft_count_bytes(x));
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

/* The bits that a and b share. One in word w counts 2 ** shifts[w] times, or once if shifts is NULL. */
static inline int64_t ft_count_shared(const uint64_t *a, const uint64_t *b, const uint64_t *shifts, int64_t n) {
    uint64_t total = 0;
    int64_t w = 0;
#if defined(__AVX2__) && !defined(__AVX512VPOPCNTDQ__)
    if (n >= 8) {
        const __m256i zero = _mm256_setzero_si256();
        __m256i sums = zero;
        uint64_t lanes[4];
        for (; w + 4 <= n; w += 4) {
            __m256i x = _mm256_and_si256(_mm256_loadu_si256((const __m256i *)(a + w)),
                                         _mm256_loadu_si256((const __m256i *)(b + w)));
            x = _mm256_sad_epu8(ft_count_bytes(x), zero);
            if (shifts) x = _mm256_sllv_epi64(x, _mm256_loadu_si256((const __m256i *)(shifts + w)));
            sums = _mm256_add_epi64(sums, x);
        }
        memcpy(lanes, &sums, sizeof lanes);
        total = lanes[0] + lanes[1] + lanes[2] + lanes[3];
    }
#endif
    for (; w < n; w++) total += ft_popcount(a[w] & b[w]) << (shifts ? shifts[w] : 0);
    return (int64_t)total;
}

/* The bits of a word that lie under a mask, moved together at the low end. */
static inline uint64_t ft_extract_bits(uint64_t word, uint64_t mask) {
#if defined(__BMI2__)
    return _pext_u64(word, mask);
#else
    uint64_t packed = 0;
    for (word &= mask; word; word &= word - 1) packed |= (uint64_t)1 << ft_popcount(mask & ~word & (word - 1));
    return packed;
#endif
}

/* Four doubles at once. Both forms do the same operations in the same order, so they round alike. */
#if defined(__AVX2__)
typedef __m256d ft_quad;
#define ft_quad_of _mm256_set1_pd
#define ft_quad_load _mm256_loadu_pd
#define ft_quad_store _mm256_storeu_pd
#define ft_quad_add _mm256_add_pd
#define ft_quad_sub _mm256_sub_pd
#define ft_quad_mul _mm256_mul_pd
#define ft_quad_min _mm256_min_pd
#define ft_quad_max _mm256_max_pd

static inline ft_quad ft_quad_widen(const float *from) { return _mm256_cvtps_pd(_mm_loadu_ps(from)); }

static inline ft_quad ft_quad_fill(ft_quad a, ft_quad b) {
    return _mm256_blendv_pd(a, b, _mm256_cmp_pd(a, a, _CMP_UNORD_Q));
}

static inline ft_quad ft_quad_where(ft_quad a, ft_quad b) {
    return _mm256_and_pd(b, _mm256_cmp_pd(a, _mm256_setzero_pd(), _CMP_NEQ_OQ));
}

static inline double ft_quad_sum(ft_quad a) {
    __m128d halves = _mm_add_pd(_mm256_castpd256_pd128(a), _mm256_extractf128_pd(a, 1));
    return _mm_cvtsd_f64(_mm_add_sd(halves, _mm_unpackhi_pd(halves, halves)));
}
#else
typedef struct { double v[4]; } ft_quad;

#define FT_QUAD(name, parameters, each) \
    static inline ft_quad name parameters { \
        ft_quad result; \
        for (int i = 0; i < 4; i++) result.v[i] = each; \
        return result; \
    }

FT_QUAD(ft_quad_of, (double x), x)
FT_QUAD(ft_quad_load, (const double *from), from[i])
FT_QUAD(ft_quad_widen, (const float *from), from[i])
FT_QUAD(ft_quad_add, (ft_quad a, ft_quad b), a.v[i] + b.v[i])
FT_QUAD(ft_quad_sub, (ft_quad a, ft_quad b), a.v[i] - b.v[i])
FT_QUAD(ft_quad_mul, (ft_quad a, ft_quad b), a.v[i] * b.v[i])
FT_QUAD(ft_quad_min, (ft_quad a, ft_quad b), a.v[i] < b.v[i] ? a.v[i] : b.v[i])
FT_QUAD(ft_quad_max, (ft_quad a, ft_quad b), a.v[i] > b.v[i] ? a.v[i] : b.v[i])
FT_QUAD(ft_quad_fill, (ft_quad a, ft_quad b), a.v[i] == a.v[i] ? a.v[i] : b.v[i])
FT_QUAD(ft_quad_where, (ft_quad a, ft_quad b), a.v[i] < 0 || a.v[i] > 0 ? b.v[i] : 0)

static inline void ft_quad_store(double *to, ft_quad a) {
    for (int i = 0; i < 4; i++) to[i] = a.v[i];
}

static inline double ft_quad_sum(ft_quad a) { return (a.v[0] + a.v[2]) + (a.v[1] + a.v[3]); }
#endif
