#include "shim/cpu/kernels/warp.hpp"

#include <algorithm>
#include <functional>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace gpushim::cpu::kernels {
namespace {

using Word = std::uint32_t;

void for_each_lane(Lanes lanes, auto work) {
  for (; lanes != 0; lanes &= lanes - 1) work(lowest(lanes));
}

void give_all(Word* results, Lanes lanes, Word result) {
  if (lanes == all_lanes) return void(std::fill_n(results, warp_size, result));
  for_each_lane(lanes, [&](unsigned lane) { results[lane] = result; });
}

template <typename Number>
void reduce(const Word* values, Word* results, Lanes lanes, auto combine) {
  auto total = static_cast<Number>(values[lowest(lanes)]);
  for_each_lane(lanes & (lanes - 1),
                [&](unsigned lane) { total = combine(total, static_cast<Number>(values[lane])); });
  give_all(results, lanes, static_cast<Word>(total));
}

#ifdef __x86_64__
[[gnu::target("avx512f")]] void shuffle_with_avx512(const Word* values, const Word* sources,
                                                    Word* results) {
  const __m512i low = _mm512_loadu_si512(values), high = _mm512_loadu_si512(values + 16);
  for (const unsigned half : {0U, 16U}) {
    _mm512_storeu_si512(results + half,
                        _mm512_permutex2var_epi32(low, _mm512_loadu_si512(sources + half), high));
  }
}

/// A source's three lowest bits pick from each quarter of the warp, and the next two pick the
/// quarter.
[[gnu::target("avx2")]] void shuffle_with_avx2(const Word* values, const Word* sources,
                                               Word* results) {
  const auto* quarters = reinterpret_cast<const float*>(values);
  for (unsigned lane = 0; lane < warp_size; lane += 8) {
    const __m256i source = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(sources + lane));
    __m256 picked[4];
    for (std::size_t quarter = 0; quarter < 4; ++quarter)
      picked[quarter] = _mm256_permutevar8x32_ps(_mm256_loadu_ps(quarters + 8 * quarter), source);
    const __m256 is_odd = _mm256_castsi256_ps(_mm256_slli_epi32(source, 28));
    const __m256 is_upper = _mm256_castsi256_ps(_mm256_slli_epi32(source, 27));
    _mm256_storeu_ps(reinterpret_cast<float*>(results + lane),
                     _mm256_blendv_ps(_mm256_blendv_ps(picked[0], picked[1], is_odd),
                                      _mm256_blendv_ps(picked[2], picked[3], is_odd), is_upper));
  }
}
#endif

/// What a lane gets from one that takes no part is undefined. Here it is 0.
void shuffle(const Word* values, const Word* sources, Word* results, Lanes lanes) {
#ifdef __x86_64__
  if (lanes == all_lanes && __builtin_cpu_supports("avx512f"))
    return shuffle_with_avx512(values, sources, results);
  if (lanes == all_lanes && __builtin_cpu_supports("avx2"))
    return shuffle_with_avx2(values, sources, results);
#endif
  for_each_lane(lanes, [&](unsigned lane) {
    const unsigned source = sources[lane] % warp_size;
    results[lane] = (lanes >> source & 1U) != 0 ? values[source] : 0;
  });
}

}  // namespace

Lanes lanes_with(const Word* words, Word wanted) {
  Lanes lanes = 0;
#ifdef __x86_64__
  const auto equal = [&](unsigned lane) {
    return _mm_cmpeq_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(words + lane)),
                           _mm_set1_epi32(static_cast<int>(wanted)));
  };
  for (const unsigned half : {0U, 16U}) {
    const __m128i bytes = _mm_packs_epi16(_mm_packs_epi32(equal(half), equal(half + 4)),
                                          _mm_packs_epi32(equal(half + 8), equal(half + 12)));
    lanes |= static_cast<Lanes>(_mm_movemask_epi8(bytes)) << half;
  }
#else
  for (unsigned lane = 0; lane < warp_size; ++lane) lanes |= Lanes{words[lane] == wanted} << lane;
#endif
  return lanes;
}

void exchange(Block& block, unsigned first, Lanes lanes, Wait wait) {
  const Word *values = &block.value[first], *others = &block.other[first];
  Word* results = &block.result[first];
  switch (wait) {
    case Wait::converge: return give_all(results, lanes, lanes);
    case Wait::shuffle: return shuffle(values, others, results, lanes);
    case Wait::ballot: return give_all(results, lanes, lanes & ~lanes_with(values, 0));
    case Wait::match:
      return for_each_lane(lanes, [&](unsigned lane) {
        results[lane] = lanes & lanes_with(values, values[lane]) & lanes_with(others, others[lane]);
      });
    case Wait::add: return reduce<Word>(values, results, lanes, std::plus());
    case Wait::signed_min: return reduce<int>(values, results, lanes, std::ranges::min);
    case Wait::signed_max: return reduce<int>(values, results, lanes, std::ranges::max);
    case Wait::unsigned_min: return reduce<Word>(values, results, lanes, std::ranges::min);
    case Wait::unsigned_max: return reduce<Word>(values, results, lanes, std::ranges::max);
    case Wait::bit_and: return reduce<Word>(values, results, lanes, std::bit_and());
    case Wait::bit_or: return reduce<Word>(values, results, lanes, std::bit_or());
    case Wait::bit_xor: return reduce<Word>(values, results, lanes, std::bit_xor());
    default: return;
  }
}

}  // namespace gpushim::cpu::kernels
