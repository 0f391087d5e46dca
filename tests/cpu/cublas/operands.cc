#include "tests/cpu/cublas/operands.hpp"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace testing {
namespace {

/// Calls `body` with a value of the type of one part, real or imaginary. The conversions of the
/// short floats are NVIDIA's own.
template <typename Body>
auto with_part(Type type, Body body) {
  switch (real_type(type)) {
    case CUDA_R_16F: return body(__half());
    case CUDA_R_16BF: return body(__nv_bfloat16());
    case CUDA_R_32F: return body(float());
    case CUDA_R_8I: return body(std::int8_t());
    case CUDA_R_32I: return body(std::int32_t());
    default: return body(double());
  }
}

bool is_integer(Type type) { return real_type(type) == CUDA_R_8I || type == CUDA_R_32I; }

std::size_t size_of(Type type) {
  return with_part(type, [](auto part) { return sizeof part; }) * (is_complex(type) ? 2 : 1);
}

void encode(Type type, Number value, void* into) {
  with_part(type, [&]<typename Part>(Part) {
    const auto part = [&](double x) {
      return static_cast<Part>(is_integer(type) && std::isnan(x) ? 77 : x);
    };
    static_cast<Part*>(into)[0] = part(value.real());
    if (is_complex(type)) static_cast<Part*>(into)[1] = part(value.imag());
  });
}

Number decode(Type type, const void* from) {
  return with_part(type, [&]<typename Part>(Part) {
    const auto part = [&](int i) {
      using Wide = std::conditional_t<std::is_class_v<Part>, float, double>;
      return static_cast<double>(static_cast<Wide>(static_cast<const Part*>(from)[i]));
    };
    return Number(part(0), is_complex(type) ? part(1) : 0);
  });
}

std::vector<char> encode_all(Type type, const Numbers& values) {
  const auto size = size_of(type);
  std::vector<char> bytes(values.size() * size);
  for (std::size_t i = 0; i < values.size(); ++i) encode(type, values[i], &bytes[i * size]);
  return bytes;
}

Numbers decode_all(Type type, const std::vector<char>& bytes) {
  const auto size = size_of(type);
  Numbers values(bytes.size() / size);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = decode(type, &bytes[i * size]);
  return values;
}

void put(const Layout& layout, const Operand::Element& element, Number* into) {
  for (int j = 0; j < layout.columns; ++j) {
    for (int i = 0; i < layout.rows; ++i) {
      if (const int place = layout.place(i, j); place >= 0) into[place] = element(i, j);
    }
  }
}

Numbers filled(Type type, const Layout& layout, int count, int stride, Operand::Element element) {
  if (!element) element = [=](int, int) { return random_number(type); };
  Numbers all(std::size_t(count) * stride, NAN);
  for (int i = 0; i < count; ++i) put(layout, element, &all[std::size_t(i) * stride]);
  return decode_all(type, encode_all(type, all));
}

std::vector<void*> starts(const Operand& operand) {
  std::vector<void*> all(operand.count);
  for (int i = 0; i < operand.count; ++i) all[i] = operand.start(i);
  return all;
}

bool is_in(Fill fill, int i, int j) { return fill == CUBLAS_FILL_MODE_UPPER ? i <= j : i >= j; }

}  // namespace

Type real_type(Type type) {
  if (type == CUDA_C_8I) return CUDA_R_8I;
  return type == CUDA_C_32F ? CUDA_R_32F : type == CUDA_C_64F ? CUDA_R_64F : type;
}

bool is_complex(Type type) { return type != real_type(type); }

double tolerance(Type type) {
  if (is_integer(type)) return 0;
  if (type == CUDA_R_16F || type == CUDA_R_16BF) return type == CUDA_R_16F ? 4e-3 : 2e-2;
  return (real_type(type) == CUDA_R_32F ? 2e-5 : 1e-12) * (is_large_round ? 5 : 1);
}

int random_size(int largest) {
  if (!is_large_round || largest < 12) return random_int(0, 7) == 0 ? 0 : random_int(1, 11);
  const auto any = static_cast<unsigned>(random_int(12, largest));
  if (random_int(0, 1) == 0) return static_cast<int>(any);
  return std::max(12, static_cast<int>(std::bit_floor(any)) + random_int(-1, 1));
}

std::array<int, 2> random_shape() {
  const int first = random_size(random_int(0, 1) == 0 ? 500 : 3000);
  const int second = is_large_round ? std::min(3000, 200'000 / first) : random_size();
  return random_int(0, 1) == 0 ? std::array{first, second} : std::array{second, first};
}

std::array<int, 3> random_product() {
  if (!is_large_round) return {random_size(), random_size(), random_size()};
  const int first = random_size(random_int(0, 1) == 0 ? 300 : 3000);
  const int second = random_size(std::min(300, 100'000 / first));
  std::array sizes{first, second, std::min(3000, 4'000'000 / first / second)};
  std::rotate(sizes.begin(), sizes.begin() + random_int(0, 2), sizes.end());
  return sizes;
}

std::array<int, 2> random_order_and_width() {
  const int order = random_size(random_int(0, 1) == 0 ? 100 : 420);
  return {order, is_large_round ? std::min(3000, 4'000'000 / order / order) : random_size()};
}

Number triangular_element(Type type, int n, bool is_on_diagonal) {
  return random_number(type) / std::max(4.0, n / 3.0) + (is_on_diagonal ? 2.0 : 0.0);
}

Number random_number(Type type) {
  const auto part = [&] { return is_integer(type) ? random_int(-128, 127) : random_real(); };
  return {part(), is_complex(type) ? part() : 0};
}

Dense::Dense(int m, int n, const std::function<Number(int, int)>& element) : rows(m), columns(n) {
  for (int j = 0; j < n; ++j) {
    for (int i = 0; i < m; ++i) values.push_back(element(i, j));
  }
}

Dense Dense::after(Op op) const {
  if (op == CUBLAS_OP_N) return *this;
  const auto& a = *this;
  return {columns, rows, [&](int i, int j) { return op == CUBLAS_OP_C ? conj(a(j, i)) : a(j, i); }};
}

Dense Dense::mirrored(Fill fill, bool hermitian) const {
  const auto& a = *this;
  return {rows, columns, [&](int i, int j) {
            if (i == j && hermitian) return Number(a(i, i).real());
            return is_in(fill, i, j) ? a(i, j) : hermitian ? conj(a(j, i)) : a(j, i);
          }};
}

Dense Dense::with_unit_diagonal(bool is_unit) const {
  return {rows, columns, [&](int i, int j) { return is_unit && i == j ? 1 : (*this)(i, j); }};
}

Dense operator*(const Dense& a, const Dense& b) {
  REQUIRE(a.columns == b.rows);
  return {a.rows, b.columns, [&](int i, int j) {
            Number sum;
            for (int l = 0; l < a.columns; ++l) sum += a(i, l) * b(l, j);
            return sum;
          }};
}

Dense operator*(Number factor, const Dense& a) {
  return {a.rows, a.columns, [&](int i, int j) { return factor == 0.0 ? 0 : factor * a(i, j); }};
}

Dense operator+(const Dense& a, const Dense& b) {
  return {a.rows, a.columns, [&](int i, int j) { return a(i, j) + b(i, j); }};
}

Layout general(int m, int n, int leading) {
  if (leading == 0) leading = std::max(m, 1) + random_int(0, 3);
  return {m, n, leading, leading * n, [=](int i, int j) { return i + j * leading; }};
}

Layout general(Op op, int m, int n, int leading) {
  return op == CUBLAS_OP_N ? general(m, n, leading) : general(n, m, leading);
}

Layout by_rows(int m, int n) {
  const int leading = std::max(n, 1) + random_int(0, 3);
  return {m, n, leading, leading * m, [=](int i, int j) { return j + i * leading; }};
}

Layout vector(int n, int increment) {
  while (increment == 0) increment = random_int(-3, 3);
  const int step = std::abs(increment);
  return {n, 1, increment, n * step,
          [=](int i, int) { return (increment > 0 ? i : n - 1 - i) * step; }};
}

Layout triangle(Fill fill, int n) {
  auto layout = general(n, n);
  layout.place = [=, ld = layout.leading](int i, int j) {
    return is_in(fill, i, j) ? i + j * ld : -1;
  };
  return layout;
}

Layout band(int m, int n, int below, int above) {
  const int ld = below + above + 1 + random_int(0, 2);
  return {m, n, ld, ld * n, [=](int i, int j) {
            return i - j <= below && j - i <= above ? above + i - j + j * ld : -1;
          }};
}

Layout band(Fill fill, int n, int k) {
  return fill == CUBLAS_FILL_MODE_UPPER ? band(n, n, 0, k) : band(n, n, k, 0);
}

Layout packed(Fill fill, int n) {
  return {n, n, 0, n * (n + 1) / 2, [=](int i, int j) {
            if (!is_in(fill, i, j)) return -1;
            return i + (fill == CUBLAS_FILL_MODE_UPPER ? j * (j + 1) : j * (2 * n - j - 1)) / 2;
          }};
}

Operand::Operand(Type its_type, const Layout& its_layout, int its_count, const Element& element)
    : type(its_type),
      layout(its_layout),
      leading(layout.leading),
      count(its_count),
      stride((layout.size / 4 + 1) * 4),
      initial_(filled(type, layout, count, stride, element)),
      bytes_(encode_all(type, initial_)),
      pointers_(starts(*this)) {}

void* Operand::start(int i) const { return bytes_ + size_of(type) * i * stride; }

Numbers Operand::read() const { return decode_all(type, bytes_.read()); }

Dense Operand::now(int i) const { return dense(read(), i); }

Dense Operand::dense(const Numbers& all, int which) const {
  return {layout.rows, layout.columns, [&](int i, int j) {
            const int place = layout.place(i, j);
            return place < 0 ? 0 : all[std::size_t(which) * stride + place];
          }};
}

void Operand::expect(const std::function<Dense(int)>& matrix) const {
  auto expected = initial_;
  for (int i = 0; i < count; ++i) put(layout, matrix(i), &expected[std::size_t(i) * stride]);
  check_close(read(), expected, tolerance(type));
}

void Operand::expect(const Dense& matrix) const {
  expect([&](int) { return matrix; });
}

Operand output(Type type, const Layout& layout, Number beta, int count) {
  return {type, layout, count, [&](int, int) { return beta == 0.0 ? NAN : random_number(type); }};
}

Scalar::Scalar(Type its_type, Number value) : type(its_type) {
  OK(cudaMallocHost(&address, sizeof value));
  encode(type, value, address);
}

Scalar::Scalar(Type its_type)
    : Scalar(its_type, random_int(0, 2) == 0 ? Number(random_int(0, 1)) : random_number(its_type)) {
}

Scalar::operator Number() const {
  OK(cudaDeviceSynchronize());
  return decode(type, address);
}

}  // namespace testing
