// cuRAND's device API, against the same generators on the host.
// The header compiles its functions for the host too, if this macro says so.
#define QUALIFIERS static __forceinline__ __host__ __device__
#include <curand_kernel.h>

#include "check.hpp"

using Philox = curandStatePhilox4_32_10_t;

constexpr int draws = 5;

struct Sample {
  unsigned bits[draws], after_skipping;
  float uniform, normal, log_normal;
  double uniform_double, normal_double;
};

template <typename State>
__host__ __device__ Sample draw(State* state) {
  Sample sample;
  for (unsigned& bits : sample.bits) bits = curand(state);
  sample.uniform = curand_uniform(state);
  sample.uniform_double = curand_uniform_double(state);
  sample.normal = curand_normal(state);
  sample.normal_double = curand_normal_double(state);
  sample.log_normal = curand_log_normal(state, 0.f, 0.25f);
  skipahead(1000ULL, state);
  sample.after_skipping = curand(state);
  return sample;
}

template <typename State>
__global__ void seed_states(unsigned long long seed, State* states) {
  curand_init(seed, global_rank(), 3, states + global_rank());
}

template <typename State>
__global__ void draw_samples(State* states, Sample* out) {
  State state = states[global_rank()];
  out[global_rank()] = draw(&state);
}

template <typename State>
void check_generator() {
  // The shapes are small because XORWOW takes long to skip to a subsequence.
  for (const Shape& s : {Shape(3, 33), Shape(dim3(1, 2), dim3(3, 5, 2))}) {
    const unsigned long long seed = generator();
    Array<State> states(s.total);
    Array<Sample> out(s.total);
    seed_states<State><<<s.grid, s.block>>>(seed, states);
    draw_samples<State><<<s.grid, s.block>>>(states, out);
    finish(s);
    for (int i = 0; i < s.total; ++i) {
      State state;
      curand_init(seed, i, 3, &state);
      const Sample expected = draw(&state);
      for (int k = 0; k < draws; ++k) EQUAL(out[i].bits[k], expected.bits[k]);
      EQUAL(out[i].after_skipping, expected.after_skipping);
      NEAR(out[i].uniform, expected.uniform, 2e-7);
      NEAR(out[i].uniform_double, expected.uniform_double, 1e-15);
      // The device uses the fast sine and cosine in single precision.
      NEAR(out[i].normal, expected.normal, 1e-4);
      NEAR(out[i].log_normal, expected.log_normal, 1e-4);
      NEAR(out[i].normal_double, expected.normal_double, 1e-11);
    }
  }
}

CASE(xorwow) { check_generator<curandStateXORWOW_t>(); }
CASE(philox) { check_generator<Philox>(); }
CASE(mrg32k3a) { check_generator<curandStateMRG32k3a_t>(); }

__global__ void first_philox_block(uint4* out) {
  Philox state;
  curand_init(0, 0, 0, &state);
  *out = curand4(&state);
}

// The known answer of Philox4x32-10 for a counter and a key of zero.
CASE(philox_known_answer) {
  Array<uint4> out(1);
  first_philox_block<<<1, 1>>>(out);
  finish();
  EQUAL(out[0].x, 0x6627e8d5);
  EQUAL(out[0].y, 0xe169c58d);
  EQUAL(out[0].z, 0xbc57ac4c);
  EQUAL(out[0].w, 0x9b00dbd8);
}

__global__ void draw_sobol(unsigned* directions, unsigned* out) {
  curandStateSobol32_t state;
  curand_init(directions, global_rank(), &state);
  out[global_rank()] = curand(&state);
}

// Point i is the exclusive or of the directions that i's Gray code selects.
CASE(sobol) {
  auto directions = random_bits<unsigned>(32);
  Array<unsigned> out(210);
  draw_sobol<<<3, 70>>>(directions, out);
  finish();
  for (int i = 0; i < 210; ++i) {
    unsigned expected = 0;
    for (int bit = 0; bit < 8; ++bit) expected ^= (i ^ i >> 1) >> bit & 1 ? directions[bit] : 0;
    EQUAL(out[i], expected);
  }
}

__global__ void draw_poisson(double mean, unsigned* out) {
  Philox state;
  curand_init(7, global_rank(), 0, &state);
  out[global_rank()] = curand_poisson(&state, mean);
}

// Rejection sampling can turn on a last bit, so only the moments are checked, to six sigma.
CASE(poisson) {
  const int count = 10000;
  for (const double mean : {4.0, 200.0, 9000.0}) {
    Array<unsigned> out(count);
    draw_poisson<<<100, 100>>>(mean, out);
    finish();
    double sum = 0, squares = 0;
    for (const unsigned value : out) {
      sum += value;
      squares += (value - mean) * (value - mean);
    }
    NEAR(sum / count, mean, 6 * std::sqrt(mean / count));
    NEAR(squares / count, mean, 6 * std::sqrt((mean + 2 * mean * mean) / count));
  }
}
