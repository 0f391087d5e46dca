// Generators: their settings, and the checks around each request.
#include <algorithm>
#include <cmath>
#include <limits>

#include "shim/cpu/cudart/library.hpp"
#include "shim/cpu/cudart/memory_map.hpp"
#include "shim/cpu/cudart/streams.hpp"
#include "shim/cpu/curand/directions.hpp"
#include "shim/cpu/curand/engine.hpp"
#include "shim/cpu/curand/library.hpp"
#include "shim/cpu/curand/poisson.hpp"
#include "shim/cpu/handle.hpp"
#include "shim/cpu/parallel.hpp"

namespace gpushim::cpu::curand {

enum class Family : std::uint8_t { lanes, philox, twister, sobol32, sobol64 };

struct Kind {
  curandRngType_t type;
  Family family;
  PoissonMethods poisson;
  std::unique_ptr<Engine> (*start)(const Settings&);

  [[nodiscard]] bool is_quasi() const { return family >= Family::sobol32; }
};

}  // namespace gpushim::cpu::curand

struct curandGenerator_st : gpushim::cpu::Checked<curandGenerator_st> {
  gpushim::cpu::curand::Kind kind{};
  bool is_host = false;
  gpushim::cpu::curand::Settings settings;
  std::unique_ptr<gpushim::cpu::curand::Engine> engine;  ///< Null after a setting has changed.
  double lambda = 0;
  std::unique_ptr<gpushim::cpu::curand::Poisson> poisson;  ///< For that lambda.
};

namespace gpushim::cpu::curand {
namespace {

using Generator = curandGenerator_st;
using Long = unsigned long long;
using enum Family;
using enum PoissonMethods::Source;

constexpr double above_8000 = 8000 + 0x1p-40;

constexpr auto kinds = std::to_array<Kind>({
    {CURAND_RNG_PSEUDO_XORWOW, lanes, {2000, 2000, box_muller}, start_xorwow},
    {CURAND_RNG_PSEUDO_MRG32K3A, lanes, {2000, 2000, box_muller}, start_mrg32k3a},
    {CURAND_RNG_PSEUDO_PHILOX4_32_10, philox, {2000, 2000, box_muller}, start_philox},
    {CURAND_RNG_PSEUDO_MT19937, twister, {2000, 2000}, start_mt19937},
    {CURAND_RNG_PSEUDO_MTGP32, twister, {32, above_8000}, start_mtgp32},
    {CURAND_RNG_QUASI_SOBOL32, sobol32, {10, above_8000}, start_sobol<unsigned, false>},
    {CURAND_RNG_QUASI_SCRAMBLED_SOBOL32, sobol32, {10, above_8000}, start_sobol<unsigned, true>},
    {CURAND_RNG_QUASI_SOBOL64, sobol64, {0, 2000, long_words}, start_sobol<Long, false>},
    {CURAND_RNG_QUASI_SCRAMBLED_SOBOL64, sobol64, {0, 2000, long_words}, start_sobol<Long, true>},
});

void require_type(bool holds, const char* why) { require(holds, CURAND_STATUS_TYPE_ERROR, why); }

template <bool is_host>
void create_generator(Generator** handle, curandRngType_t type) {
  if (handle == nullptr) fail(Fault::no_handle, "a required pointer is null");
  require_support(type != CURAND_RNG_TEST, "the test generator is not implemented");
  if (type == CURAND_RNG_PSEUDO_DEFAULT) type = CURAND_RNG_PSEUDO_XORWOW;
  if (type == CURAND_RNG_QUASI_DEFAULT) type = CURAND_RNG_QUASI_SOBOL32;
  const auto* kind = std::ranges::find(kinds, type, &Kind::type);
  require_type(kind != kinds.end(), "the generator's type is unknown");
  create(handle);
  (*handle)->kind = *kind;
  (*handle)->is_host = is_host;
}

void set_stream(Generator* handle, cudaStream_t stream) {
  if (!live_handle(handle).is_host) cudart::require_stream(stream);
}

/// Before a setting changes.
void stop(Generator& generator) {
  if (generator.engine) generator.engine->advance(generator.settings);
  generator.engine.reset();
}

void set_seed(Generator* handle, Long seed) {
  auto& generator = live_handle(handle);
  require_type(!generator.kind.is_quasi(), "a quasirandom generator has no seed");
  if (seed != generator.settings.seed) stop(generator);
  generator.settings.seed = seed;
}

void set_offset(Generator* handle, Long offset) {
  auto& generator = live_handle(handle);
  require_type(generator.kind.family != twister, "MT19937 and MTGP32 have no offset");
  stop(generator);
  generator.settings.offset = offset;
  generator.settings.begun = 0;
}

bool has_ordering(const Generator& generator, curandOrdering_t ordering) {
  const auto type = generator.kind.type;
  if (generator.kind.is_quasi()) return ordering == CURAND_ORDERING_QUASI_DEFAULT;
  switch (ordering) {
    case CURAND_ORDERING_PSEUDO_DEFAULT:
    case CURAND_ORDERING_PSEUDO_LEGACY: return true;
    case CURAND_ORDERING_PSEUDO_SEEDED: return type == CURAND_RNG_PSEUDO_XORWOW;
    case CURAND_ORDERING_PSEUDO_BEST:
      return !generator.is_host || type != CURAND_RNG_PSEUDO_MT19937;
    case CURAND_ORDERING_PSEUDO_DYNAMIC:
      return !generator.is_host && type != CURAND_RNG_PSEUDO_MT19937;
    default: return false;
  }
}

void set_ordering(Generator* handle, curandOrdering_t ordering) {
  auto& generator = live_handle(handle);
  require(has_ordering(generator, ordering), "this generator has no such ordering");
  if (ordering != generator.settings.ordering) stop(generator);
  generator.settings.ordering = ordering;
}

void set_dimensions(Generator* handle, unsigned dimensions) {
  auto& generator = live_handle(handle);
  require_type(generator.kind.is_quasi(), "a pseudorandom generator has no dimensions");
  require(dimensions >= 1 && dimensions <= most_dimensions, "there are 1 to 20,000 dimensions");
  stop(generator);
  generator.settings.dimensions = dimensions;
}

void restart(Generator* handle) {
  auto& generator = live_handle(handle);
  stop(generator);
  generator.engine = generator.kind.start(generator.settings);
}

template <typename T, Output output>
void generate(Generator* handle, T* to, std::size_t count) {
  auto& generator = live_handle(handle);
  if (count == 0) return;
  require(count % generator.settings.dimensions == 0, CURAND_STATUS_LENGTH_NOT_MULTIPLE,
          "the count must be a multiple of the dimensions");
  if constexpr (output == Output::normal || output == Output::normal_double) {
    require(generator.kind.family != lanes || count % 2 == 0, CURAND_STATUS_LENGTH_NOT_MULTIPLE,
            "this generator makes normal numbers in pairs, so the count must be even");
  }
  require(count <= std::numeric_limits<Index>::max() / 16, "the count is too large");
  only<cudart::MemoryMap>().check(to, count * sizeof(T), true);
  if (!generator.engine) restart(handle);
  generator.engine->generate(output, to, static_cast<Index>(count));
}

template <typename Word, Output output>
void generate_bits(Generator* handle, Word* to, std::size_t count) {
  const bool has_long_words = live_handle(handle).kind.family == sobol64;
  require_type(count == 0 || has_long_words == (output == Output::long_bits),
               "64-bit Sobol generators give 64-bit integers, and the others 32-bit ones");
  generate<Word, output>(handle, to, count);
}

template <typename T, bool is_logarithmic>
void generate_normal(Generator* handle, T* to, std::size_t count, T mean, T deviation) {
  generate<T, (sizeof(T) == 4 ? Output::normal : Output::normal_double)>(handle, to, count);
  parallel_for(static_cast<Index>(count), 4 * grain, [=](Index begin, Index end) {
    for (T& number : std::span(to + begin, to + end)) {
      number = number * deviation + mean;
      if (is_logarithmic) number = std::exp(number);
    }
  });
}

void generate_poisson(Generator* handle, unsigned* to, std::size_t count, double lambda) {
  auto& generator = live_handle(handle);
  if (!generator.poisson || generator.lambda != lambda) {
    generator.poisson = prepare_poisson(generator.kind.poisson, lambda);
    generator.lambda = lambda;
  }
  auto& poisson = *generator.poisson;
  if (poisson.input() == Output::bits) {
    generate<unsigned, Output::bits>(handle, to, count);
  } else {
    generate<unsigned, Output::lone_normal>(handle, to, count);
  }
  parallel_for(static_cast<Index>(count), grain,
               [&](Index begin, Index end) { poisson.convert(to + begin, end - begin); });
}

constexpr auto rows = std::to_array<Row>({
    ROW(curandCreateGenerator, create_generator<false>),
    ROW(curandCreateGeneratorHost, create_generator<true>),
    ROW_ALWAYS(curandDestroyGenerator, destroy_handle<Generator>),
    ROW(curandSetStream, set_stream),
    ROW(curandSetPseudoRandomGeneratorSeed, set_seed),
    ROW(curandSetGeneratorOffset, set_offset),
    ROW(curandSetGeneratorOrdering, set_ordering),
    ROW(curandSetQuasiRandomGeneratorDimensions, set_dimensions),
    ROW(curandGenerateSeeds, restart),
    ROW(curandGenerate, generate_bits<unsigned, Output::bits>),
    ROW(curandGenerateLongLong, generate_bits<Long, Output::long_bits>),
    ROW(curandGenerateUniform, generate<float, Output::uniform>),
    ROW(curandGenerateUniformDouble, generate<double, Output::uniform_double>),
    ROW(curandGenerateNormal, generate_normal<float, false>),
    ROW(curandGenerateNormalDouble, generate_normal<double, false>),
    ROW(curandGenerateLogNormal, generate_normal<float, true>),
    ROW(curandGenerateLogNormalDouble, generate_normal<double, true>),
    ROW(curandGeneratePoisson, generate_poisson),
});

}  // namespace

Rows generator_rows() { return rows; }

}  // namespace gpushim::cpu::curand
