/* Operations on whole rows of bits, each with a portable form. */
/* Include intrinsics.h first. */

/* The bits that a and b share. One in word w counts 2 ** shifts[w] times, or once if shifts is NULL. */
static inline int64_t ft_count_shared(const uint64_t *a, const uint64_t *b, const uint64_t *shifts, int64_t n) {
    uint64_t total = 0;
    int64_t w = 0;
#if defined(__AVX2__) && !defined(__AVX512VPOPCNTDQ__)
    if (n >= 8) {
        const __m256i zero = _mm256_setzero_si256(), nibble = _mm256_set1_epi8(15);
        const __m256i table = _mm256_broadcastsi128_si256(
            _mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
        __m256i sums = zero;
        uint64_t lanes[4];
        for (; w + 4 <= n; w += 4) {
            __m256i x = _mm256_and_si256(_mm256_loadu_si256((const __m256i *)(a + w)),
                                         _mm256_loadu_si256((const __m256i *)(b + w)));
            __m256i low = _mm256_shuffle_epi8(table, _mm256_and_si256(x, nibble));
            __m256i high = _mm256_shuffle_epi8(table, _mm256_and_si256(_mm256_srli_epi16(x, 4), nibble));
            x = _mm256_sad_epu8(_mm256_add_epi8(low, high), zero);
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
