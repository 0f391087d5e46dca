// Extended lambdas as kernel arguments. nvcc's host code lays out a lambda's captures, so the CPU's
// code must find each one where nvcc put it.
#include "check.hpp"

template <typename Function>
__global__ void tabulate(Function function, int count, double* out) {
  if (global_rank() < count) out[global_rank()] = function(global_rank());
}

template <typename Function, typename Reference>
void compare(Function function, Reference reference) {
  for (const Shape& s : shapes()) {
    Array<double> out(s.total, -1);
    tabulate<<<s.grid, s.block>>>(function, s.count, out);
    finish(s);
    for (int i = 0; i < s.total; ++i) EQUAL(out[i], i < s.count ? double(reference(i)) : -1);
  }
}

CASE(no_captures) {
  compare([] __device__(int i) { return 3 * i; }, [](int i) { return 3 * i; });
}

CASE(implicit_captures) {
  char small = 3;
  double wide = 0.5;
  short middle = -7;
  auto table = random_ints(16);
  const int* values = table;
  // The order of first use differs from the order of declaration.
  compare([=] __device__(int i) { return middle * values[i % 16] + wide * i + small + middle; },
          [&](int i) { return -7 * table[i % 16] + 0.5 * i - 4; });
}

CASE(explicit_captures) {
  char small = 3;
  double wide = 0.5;
  int middle = 11;
  compare([middle, small, wide] __device__(int i) { return wide * i + small * 100 + middle; },
          [](int i) { return 0.5 * i + 311; });
}

CASE(unused_explicit_capture) {
  double unused = 1;
  int used = 5;
  compare([unused, used] __device__(int i) { return i + used; }, [](int i) { return i + 5; });
}

CASE(init_captures) {
  int base = 4;
  compare([twice = 2 * base, half = 0.5] __device__(int i) { return twice + half * i; },
          [](int i) { return 8 + 0.5 * i; });
}

CASE(host_device) {
  int offset = random_int(1, 99);
  double factor = 0.25;
  const auto both = [=] __host__ __device__(int i) { return factor * i + offset; };
  compare(both, both);
  const auto bare = [] __host__ __device__(int i) { return i % 7; };
  compare(bare, bare);
}

// nvcc captures a constant that C++ would not, which moves the captures that follow it.
CASE(const_locals) {
  const int known = 6;
  const int unknown = random_int(1, 99);
  double wide = 0.5;
  compare([=] __device__(int i) { return known * i + wide + unknown; },
          [=](int i) { return 6 * i + 0.5 + unknown; });
}

CASE(constexpr_locals) {
  constexpr double first = 0.25;
  constexpr int second = 3;
  int before = 10, after = 1000;
  compare([=] __device__(int i) { return first * i + before + second * after; },
          [](int i) { return 0.25 * i + 3010; });
}

CASE(constant_between_captures_of_its_type) {
  const int first = random_int(1, 9), known = 100, last = random_int(10, 99);
  compare([=] __device__(int i) { return first * i + known * last; },
          [=](int i) { return first * i + 100 * last; });
}

CASE(only_constants) {
  const int known = 6;
  compare([=] __device__(int i) { return known + i; }, [](int i) { return 6 + i; });
}

CASE(constants_in_host_device) {
  const int known = 6;
  int offset = random_int(1, 99);
  const auto both = [=] __host__ __device__(int i) { return known * i + offset; };
  compare(both, both);
}

CASE(arrays) {
  char tag = 2;
  int row[3] = {5, 7, 9};
  double table[2][2] = {{0.5, 1.5}, {2.5, 3.5}};
  compare([=] __device__(int i) { return tag + row[i % 3] * table[i % 2][i / 2 % 2]; },
          [&](int i) { return 2 + (5 + i % 3 * 2) * (0.5 + i % 2 * 2 + i / 2 % 2); });
}

CASE(mutable_state_is_per_thread) {
  int state = 10;
  compare([=] __device__(int i) mutable { return state += i; }, [](int i) { return 10 + i; });
}

CASE(generic) {
  int offset = 9;
  compare([=] __device__(auto i) { return i + offset; }, [](int i) { return i + 9; });
}

CASE(several_of_one_signature) {
  int n = 5;
  const auto add = [=] __device__(int i) { return i + n; };
  const auto on_host = [=](int i) { return i + n; };
  const auto subtract = [=] __device__(int i) { return i - n; };
  const auto multiply = [=] __host__ __device__(int i) { return i * n; };
  const auto divide = [=] __device__(int i) { return i / n; };
  compare(divide, [](int i) { return i / 5; });
  compare(subtract, [](int i) { return i - 5; });
  compare(multiply, [](int i) { return i * 5; });
  compare(add, on_host);
}

CASE(nested) {
  int offset = 3;
  const auto inner = [=] __device__(int i) { return i + offset; };
  double factor = 0.5;
  compare(
      [=] __device__(int i) {
        const auto local = [&](int k) { return inner(k) * factor; };
        return local(i) + local(1);
      },
      [](int i) { return (i + 3) * 0.5 + 2; });
}

template <typename T, int factor>
void check_in_template(T offset) {
  compare([=] __device__(int i) { return factor * i + offset; },
          [=](int i) { return factor * i + offset; });
}

CASE(in_templates) {
  check_in_template<char, 2>(1);
  check_in_template<double, 2>(0.5);
  check_in_template<double, 3>(1.5);
}

static void check_in_static_function(int offset) {
  compare([=] __device__(int i) { return i - offset; }, [=](int i) { return i - offset; });
}

namespace {
void check_in_anonymous_namespace(int offset) {
  compare([=] __device__(int i) { return i ^ offset; }, [=](int i) { return i ^ offset; });
}
}  // namespace

CASE(in_internal_functions) {
  check_in_static_function(4);
  check_in_anonymous_namespace(5);
}

struct Line {
  char intercept;
  double slope;

  void check_copy(int extra) const {
    compare([*this, extra] __device__(int i) { return slope * i + intercept + extra; },
            [=](int i) { return slope * i + intercept + extra; });
  }

  void check_pointer() const {
    compare([this] __device__(int i) { return slope * i + intercept; },
            [this](int i) { return slope * i + intercept; });
  }
};

CASE(copy_of_this) { Line{3, 0.5}.check_copy(20); }

CASE(pointer_to_this) {
  const Array<Line> managed(1, {4, 0.25});
  managed[0].check_pointer();
}

template <typename Function>
struct Holder {
  Function function;
  char tag;
  int offset;
  __device__ double operator()(int i) const { return function(i) + tag * offset; }
};

template <typename Function>
Holder<Function> hold(Function function) {
  return {function, 2, 500};
}

CASE(held_ahead_of_other_members) {
  int factor = 3;
  compare(hold([=] __device__(int i) { return factor * i; }), [](int i) { return 3 * i + 1000; });
  compare(hold([] __device__(int i) { return -i; }), [](int i) { return 1000 - i; });
}

CASE(held_with_constants) {
  const double known = 0.5;
  int factor = 3;
  compare(hold([=] __device__(int i) { return known + factor * i; }),
          [](int i) { return 3 * i + 1000.5; });
}
