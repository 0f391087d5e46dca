#include "tools/nvcc/object/pairing.hpp"

#include <llvm/Object/ELFObjectFile.h>
#include <llvm/Support/FormatVariadic.h>

#include <map>
#include <stdexcept>

#include "tools/nvcc/names.hpp"

namespace gpushim::nvcc {
namespace {

using namespace llvm;
using namespace llvm::object;

/// A kernel as nvcc's start-up code registers it.
struct Registered {
  KernelName name;
  std::uint64_t fingerprint;
  bool is_paired = false;
};

struct HostObject {
  std::vector<HostSymbol> symbols;
  std::vector<Registered> kernels;
};

/// As `__gpushim_sizes` in driver/host_runtime.cuh.
std::uint64_t fingerprint_of(const std::vector<std::int64_t>& sizes) {
  std::uint64_t fingerprint = 0;
  for (const std::int64_t size : reverse(sizes))
    fingerprint = (static_cast<std::uint64_t>(size) + 100003 * fingerprint) % 2147483647;
  return fingerprint;
}

template <typename T>
T checked(Expected<T> result) {
  if (!result) throw std::runtime_error(toString(result.takeError()));
  return std::move(*result);
}

HostObject read_object(const std::string& path) {
  const auto file = checked(ObjectFile::createObjectFile(path));
  const auto* elf = dyn_cast<ELFObjectFileBase>(file.getBinary());
  if (elf == nullptr) throw std::runtime_error("the host compiler's output is not an ELF object");
  HostObject object;
  for (const ELFSymbolRef symbol : elf->symbols()) {
    const StringRef name = checked(symbol.getName());
    if (name == "__gnu_lto_slim")
      throw std::runtime_error("with -flto, the host compiler needs -ffat-lto-objects");
    if (name.starts_with(sizes_prefix))
      object.kernels.push_back(
          {kernel_name(name.substr(sizes_prefix.size())), checked(symbol.getValue())});
    const auto section = checked(symbol.getSection());
    const auto type = symbol.getELFType();
    const bool is_local = symbol.getBinding() == ELF::STB_LOCAL;
    // A name with a dot is a part or a copy of a function. The linker may drop a group's section.
    if (section == elf->section_end() || (type != ELF::STT_FUNC && type != ELF::STT_OBJECT) ||
        name.contains('.') ||
        (is_local && (ELFSectionRef(*section).getFlags() & ELF::SHF_GROUP) != 0))
      continue;
    object.symbols.push_back({name.str(), type == ELF::STT_FUNC, is_local,
                              checked(section->getName()).str(), checked(symbol.getValue())});
  }
  return object;
}

struct HostFunction {
  const HostSymbol* symbol;
  KernelName name;
  bool is_paired = false;
};

class Matcher {
 public:
  Matcher(HostObject& object, const Manifest& manifest) : object_(object), manifest_(manifest) {
    for (const HostSymbol& symbol : object.symbols) {
      if (!symbol.is_function) continue;
      const KernelName name = kernel_name(symbol.name);
      functions_.emplace(without_captures(name.name), HostFunction{&symbol, name});
    }
  }

  Pairing pair() && {
    for (std::size_t index = 0; index < manifest_.kernels.size(); ++index) pair_kernel(index);
    if (pairing_.pairs.size() < object_.kernels.size()) refuse_the_rest();
    pair_variables();
    return std::move(pairing_);
  }

 private:
  /// The two compilers word some parameters differently, so these only tell overloads apart.
  HostFunction* host_function(const KernelName& wanted) {
    const auto [first, end] = functions_.equal_range(without_captures(wanted.name));
    for (auto& [key, function] : make_range(first, end)) {
      if (function.name.name == wanted.name && function.name.parameters == wanted.parameters)
        return &function;
    }
    const auto overloads = count_if(
        manifest_.kernels, [&](const auto& kernel) { return kernel.name.name == wanted.name; });
    const bool is_template = wanted.name.ends_with('>');
    return is_template && overloads == 1 && std::distance(first, end) == 1 ? &first->second
                                                                           : nullptr;
  }

  /// By clang's own name for it, in which a lambda has a number that nvcc nearly always shares.
  Registered* registered(const Manifest::Kernel& kernel) {
    const KernelName wanted = kernel_name(kernel.symbol);
    Registered* found = nullptr;
    int namesakes = 0;
    for (Registered& candidate : object_.kernels) {
      if (candidate.name.name != wanted.name) continue;
      if (candidate.name.parameters == wanted.parameters) return &candidate;
      found = &candidate;
      ++namesakes;
    }
    return namesakes == 1 ? found : nullptr;
  }

  /// Empty if the host's arguments can be read as the CPU's code reads them.
  static std::string difference_in_layout(const Manifest::Kernel& kernel,
                                          const HostFunction& function, const Registered* listed) {
    if (function.name.name != kernel.name.name) {
      return "nvcc and clang lay out a lambda in its arguments differently. List the lambda's "
             "captures in its brackets. nvcc has " +
             function.name.name + ", and clang " + kernel.name.name;
    }
    const bool differs = listed != nullptr && listed->fingerprint != 0 &&
                         listed->fingerprint != fingerprint_of(kernel.parameter_sizes);
    return differs
               ? "nvcc and clang lay out its arguments differently: their sizes are not the same"
               : "";
  }

  void pair_kernel(std::size_t index) {
    const Manifest::Kernel& kernel = manifest_.kernels[index];
    HostFunction* function = host_function(kernel.name);
    if (function == nullptr || std::exchange(function->is_paired, true)) return;
    Registered* listed = registered(kernel);
    if (listed != nullptr) listed->is_paired = true;
    const std::string subject = "the kernel " + without_captures(kernel.name.name);
    if (const std::string why = difference_in_layout(kernel, *function, listed); !why.empty()) {
      pairing_.warnings.push_back(subject + " cannot run on the CPU: " + why);
      return pairing_.pairs.push_back({*function->symbol, Pairing::Kind::refusal, 0, why});
    }
    for (const auto& why : kernel.obstacles)
      pairing_.warnings.push_back(formatv("{0} may fail on the CPU: {1}", subject, why));
    pairing_.pairs.push_back({*function->symbol, Pairing::Kind::kernel, index});
  }

  /// The symbols do not say which functions are kernels. A refusal for any other is never looked
  /// up.
  void refuse_the_rest() {
    const std::string why =
        manifest_.failure.empty()
            ? "clang did not find it in its file, or named it otherwise than nvcc"
            : "its file has no CPU code, because " + manifest_.failure;
    for (const Registered& kernel : object_.kernels) {
      if (!kernel.is_paired && manifest_.failure.empty())
        pairing_.warnings.push_back("the kernel " + kernel.name.name +
                                    " cannot run on the CPU: " + why);
    }
    for (const auto& [key, function] : functions_) {
      if (!function.is_paired)
        pairing_.pairs.push_back({*function.symbol, Pairing::Kind::refusal, 0, why});
    }
  }

  void pair_variables() {
    std::map<std::string, std::size_t> indices;
    for (const auto [index, name] : enumerate(manifest_.variables)) indices[name] = index;
    for (const HostSymbol& symbol : object_.symbols) {
      const auto known = symbol.is_function ? indices.end() : indices.find(readable(symbol.name));
      if (known != indices.end())
        pairing_.pairs.push_back({symbol, Pairing::Kind::variable, known->second});
    }
  }

  HostObject& object_;
  const Manifest& manifest_;
  std::multimap<std::string, HostFunction> functions_;
  Pairing pairing_;
};

}  // namespace

Pairing pair_with(const std::string& nvcc_object, const Manifest& manifest) {
  HostObject object = read_object(nvcc_object);
  return Matcher(object, manifest).pair();
}

}  // namespace gpushim::nvcc
