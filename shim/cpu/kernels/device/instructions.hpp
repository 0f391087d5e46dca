// The PTX instructions that the device library has, as NVIDIA's "PTX ISA" manual defines them.
//
// `add.sat.s32 d, a, b;` calls `cpu_ptx_add(modifiers, type, source, a, b, absent, absent)`, whose
// result goes to `d`. Registers are 64 bits wide. The first three arguments are constants, so after
// inlining only the one form's code is left. Moves, loads, stores and branches need no library.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace gpushim::cpu::kernels::ptx {

using Register = std::uint64_t;

// clang-format off
enum class Type : std::uint8_t {
  none, pred, b8, b16, b32, b64, u8, u16, u32, u64, s8, s16, s32, s64,
  f16, f16x2, bf16, bf16x2, f32, f64,
};
inline constexpr auto type_names = std::to_array<std::string_view>({
  "", "pred", "b8", "b16", "b32", "b64", "u8", "u16", "u32", "u64", "s8", "s16", "s32", "s64",
  "f16", "f16x2", "bf16", "bf16x2", "f32", "f64",
});
inline constexpr auto type_widths = std::to_array<unsigned>({
  0, 1, 8, 16, 32, 64, 8, 16, 32, 64, 8, 16, 32, 64,
  16, 32, 16, 32, 32, 64,
});

/// Each is one bit of an instruction's modifiers.
inline constexpr auto modifier_names = std::to_array<std::string_view>({
  "rz", "rm", "rp", "rni", "rzi", "rmi", "rpi", "sat", "relu", "NaN", "lo", "hi", "wide",
  "eq", "ne", "lt", "le", "gt", "ge", "ls", "hs", "equ", "neu", "ltu", "leu", "gtu", "geu", "num", "nan",
  "and", "or", "xor", "add", "min", "max", "inc", "dec", "exch", "cas",
  "up", "down", "bfly", "all", "any", "uni", "l", "wrap", "shiftamt", "shared", "to", "warp",
  "init", "arrive", "arrive_drop", "expect_tx", "test_wait", "try_wait", "parity", "pending_count",
  "mbarrier", "bulk", "noinc", "inval", "cc",
});

/// These change nothing here: they are a default, allow less accuracy, speak of caches, or ask for
/// an order that the library gives anyway.
inline constexpr std::string_view idle_modifiers =
    "rn approx full ftz noftz sync aligned global const local ca cg cs cv lu nc wb wt L1 L2 weak "
    "volatile relaxed acquire release acq_rel sc cta cluster gpu gl sys proxy async noComplete "
    "mbarrier_init";

struct Instruction {
  std::string_view opcode;
  /// All that it understands. One that is not in `modifier_names` is what it does by default.
  std::string_view modifiers;
};

inline constexpr std::string_view comparisons =
    "eq ne lt le gt ge lo ls hi hs equ neu ltu leu gtu geu num nan and or xor";
inline constexpr std::string_view atomic_operations = "shared add min max inc dec exch cas and or xor";

inline constexpr auto instructions = std::to_array<Instruction>({
  {"add", "rz rm rp sat cc"}, {"sub", "rz rm rp sat cc"}, {"mul", "rz rm rp sat lo hi wide"},
  {"addc", "cc"}, {"subc", "cc"}, {"madc", "lo hi cc"},
  {"mad", "lo hi wide cc"}, {"fma", "rz rm rp sat relu"}, {"div", "rz rm rp"}, {"rem", ""},
  {"abs", ""}, {"neg", ""}, {"min", "NaN"}, {"max", "NaN"},
  {"rcp", "rz rm rp"}, {"sqrt", "rz rm rp"}, {"rsqrt", ""},
  {"sin", ""}, {"cos", ""}, {"lg2", ""}, {"ex2", ""}, {"tanh", ""},
  {"set", comparisons}, {"setp", comparisons}, {"selp", ""},
  {"cvt", "rz rm rp rni rzi rmi rpi sat relu"}, {"cvta", "to shared"},
  {"and", ""}, {"or", ""}, {"xor", ""}, {"not", ""}, {"lop3", ""},
  {"shl", ""}, {"shr", ""}, {"shf", "l r clamp wrap"}, {"prmt", ""},
  {"popc", ""}, {"clz", ""}, {"brev", ""}, {"bfind", "shiftamt"}, {"bfe", ""}, {"bfi", ""},
  {"bmsk", "clamp wrap"}, {"dp4a", ""}, {"dp2a", "lo hi"},
  {"vadd2", "sat"}, {"vadd4", "sat"}, {"vsub2", "sat"}, {"vsub4", "sat"},
  {"vavrg2", ""}, {"vavrg4", ""}, {"vabsdiff2", "sat add"}, {"vabsdiff4", "sat add"},
  {"vmin2", ""}, {"vmin4", ""}, {"vmax2", ""}, {"vmax4", ""},
  {"vset2", "eq ne lt le gt ge"}, {"vset4", "eq ne lt le gt ge"},
  {"shfl", "up down bfly idx"}, {"vote", "all any uni ballot"}, {"match", "any"},
  {"redux", "add min max and or xor"}, {"activemask", ""}, {"elect", ""},
  {"bar", "warp arrive"}, {"barrier", "arrive"}, {"nanosleep", ""}, {"exit", ""}, {"trap", ""},
  {"atom", atomic_operations}, {"red", atomic_operations}, {"fence", "shared"}, {"membar", ""},
  {"prefetch", ""}, {"griddepcontrol", "launch_dependents wait"},
  {"cp", "shared commit_group wait_group wait_all mbarrier arrive noinc bulk"},
  {"mbarrier", "shared init inval arrive arrive_drop expect_tx test_wait try_wait parity pending_count"},
});
// clang-format on

/// 0 for a word that is not one of `modifier_names`.
constexpr std::uint64_t modifier_bit(std::string_view name) {
  static_assert(modifier_names.size() <= 64);
  for (std::size_t i = 0; i < modifier_names.size(); ++i) {
    if (modifier_names[i] == name) return std::uint64_t{1} << i;
  }
  return 0;
}

constexpr unsigned width_of(Type type) { return type_widths[static_cast<std::size_t>(type)]; }
constexpr bool is_signed(Type type) { return type >= Type::s8 && type <= Type::s64; }
constexpr bool is_real(Type type) { return type >= Type::f16; }

/// What an instruction's last operands are when they are left out.
inline constexpr Register absent = ~Register{0};
/// For `d|p`, the bit of the result that goes to `p`.
inline constexpr unsigned second_result_bit = 32;

}  // namespace gpushim::cpu::kernels::ptx
