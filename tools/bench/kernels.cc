// Times one kernel of kernels.cu beside its peers, and prints each one's best time in seconds.
//
//   GPUSHIM_FALLBACK=cpu bench-kernels ROW [kernel|loop|pocl]
//
// With a second argument only that contender runs, and for longer, which suits a profiler.
#include "kernels.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <map>
#include <numeric>
#include <random>

#include "kernels_pocl.hpp"
#include "turns.hpp"

namespace {

using Clock = std::chrono::steady_clock;
using Floats = std::span<float>;

constexpr int count = 1 << 20;
constexpr int order = 512;

struct Contender {
  std::string name;
  std::function<void()> work;
  double best = INFINITY;
};

struct Row {
  std::vector<Contender> contenders;
  Floats result = {};  ///< Every contender writes here.
  std::vector<float> expected = {};
  int calls = 1;  ///< How many are timed as one, where a single call is too short for the clock.
};

Floats floats(int size) { return {allocate_floats(size), static_cast<std::size_t>(size)}; }

/// Small whole numbers, so that every sum is exact in whatever order it is taken.
Floats random_floats(int size) {
  static std::mt19937 random;
  const auto values = floats(size);
  std::ranges::generate(values, [] { return static_cast<float>(random() % 8); });
  return values;
}

void loop_add(const float* a, const float* b, float* sum, int n) {
#pragma omp parallel for
  for (int i = 0; i < n; ++i) sum[i] = a[i] + b[i];
}

void loop_product(const float* a, const float* b, float* product, int n) {
#pragma omp parallel for
  for (int i = 0; i < n; ++i) {
    std::fill_n(product + i * n, n, 0.0F);
    for (int k = 0; k < n; ++k) {
      const float factor = a[i * n + k];
      for (int j = 0; j < n; ++j) product[i * n + j] += factor * b[k * n + j];
    }
  }
}

/// Each thread's part is scalar, as the compiler may not reorder the additions.
float loop_sum(const float* values, int n) {
  float sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < n; ++i) sum += values[i];
  return sum;
}

Row addition(decltype(launch_add)* launch) {
  const auto a = random_floats(count), b = random_floats(count), sum = floats(count);
  Row row{{{"kernel", [=] { launch(a.data(), b.data(), sum.data(), count); }},
           {"loop", [=] { loop_add(a.data(), b.data(), sum.data(), count); }}},
          sum};
  for (int i = 0; i < count; ++i) row.expected.push_back(a[i] + b[i]);
  return row;
}

Row product(const std::optional<Pocl>& pocl) {
  constexpr int size = order * order;
  const auto a = random_floats(size), b = random_floats(size), c = floats(size);
  Row row{{{"kernel", [=] { launch_tiled_product(a.data(), b.data(), c.data(), order); }},
           {"loop", [=] { loop_product(a.data(), b.data(), c.data(), order); }}},
          c};
  if (pocl) {
    row.contenders.push_back(
        {"pocl", pocl->launcher("tiled_product", {a, b, c}, order, {order, order}, {tile, tile})});
  }
  for (int place = 0; place < size; ++place) {
    float sum = 0;
    for (int k = 0; k < order; ++k)
      sum += a[place / order * order + k] * b[k * order + place % order];
    row.expected.push_back(sum);
  }
  return row;
}

/// The host adds up the blocks' sums, and that is timed too.
Row reduction(decltype(launch_tree_sum)* launch, const std::optional<Pocl>& pocl) {
  const auto values = random_floats(count), sums = floats(count / block_size), total = floats(1);
  const auto and_total = [=](auto sum_blocks) {
    return [=] {
      std::ranges::fill(sums, NAN);  // So that no contender passes on another's sums.
      sum_blocks();
      total[0] = std::accumulate(sums.begin(), sums.end(), 0.0F);
    };
  };
  Row row{{{"kernel", and_total([=] { launch(values.data(), sums.data(), count); })},
           {"loop", [=] { total[0] = loop_sum(values.data(), count); }}},
          total,
          {static_cast<float>(std::accumulate(values.begin(), values.end(), 0.0))}};
  if (pocl) {
    row.contenders.push_back({"pocl", and_total(pocl->launcher("tree_sum", {values, sums}, count,
                                                               {count, 1}, {block_size, 1}))});
  }
  return row;
}

void take_turn(const Row& row, Contender& contender, Clock::duration length) {
  std::ranges::fill(row.result, NAN);
  begin_turn(contender.work);
  const auto end = Clock::now() + length;
  do {
    const auto start = Clock::now();
    for (int call = 0; call < row.calls; ++call) contender.work();
    const std::chrono::duration<double> time = Clock::now() - start;
    contender.best = std::min(contender.best, time.count() / row.calls);
  } while (Clock::now() < end);
  if (!std::ranges::equal(row.result, row.expected))
    throw std::runtime_error("the result of '" + contender.name + "' is wrong");
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string only = argc == 3 ? argv[2] : "";
  const auto pocl = [&] { return only.empty() || only == "pocl" ? Pocl::find() : std::nullopt; };
  const std::map<std::string, std::function<Row()>> rows{
      {"add", [] { return addition(launch_add); }},
      {"grid-stride", [] { return addition(launch_grid_stride_add); }},
      {"product", [&] { return product(pocl()); }},
      {"tree", [&] { return reduction(launch_tree_sum, pocl()); }},
      {"shuffle", [] { return reduction(launch_shuffle_sum, std::nullopt); }},
      {"launch", [] { return Row{.contenders = {{"kernel", launch_empty}}, .calls = 1000}; }},
  };
  if (argc < 2 || argc > 3 || !rows.contains(argv[1])) {
    std::fprintf(stderr, "Usage: %s ROW [kernel|loop|pocl]\nThe rows are:", argv[0]);
    for (const auto& [name, make] : rows) std::fprintf(stderr, " %s", name.c_str());
    std::fputs("\n", stderr);
    return 2;
  }
  auto row = rows.at(argv[1])();
  if (!only.empty())
    std::erase_if(row.contenders, [&](const Contender& c) { return c.name != only; });
  if (row.contenders.empty()) throw std::runtime_error("this row has no '" + only + "'");
  const std::chrono::milliseconds length(only.empty() ? 40 : 200);
  for (int turn = 0; turn < 7; ++turn) {
    for (auto& contender : row.contenders) take_turn(row, contender, length);
  }
  for (const auto& contender : row.contenders)
    std::printf("%s %g\n", contender.name.c_str(), contender.best);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
