#include "tools/nvcc/retarget/library.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Linker/Linker.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "tools/nvcc/embedded.hpp"
#include "tools/nvcc/names.hpp"

namespace gpushim::nvcc {
namespace {

using namespace llvm;

struct Feature {
  StringLiteral starts;  ///< Of the names that belong to it.
  StringLiteral name;
};

constexpr auto features = std::to_array<Feature>({
    {"tex. tld4. txq. suld. sust. sured. suq. texsurf. __nv_tex __nv_surf", "textures or surfaces"},
    {"mma. wmma. wgmma. ldmatrix. stmatrix. movmatrix. tcgen05.", "tensor cores"},
    {"cuda __cuda", "dynamic parallelism"},
    {"barrier.cluster. mapa. getctarank. read.ptx.sreg.cluster read.ptx.sreg.ncluster %cluster "
     "%ncluster",
     "clusters of blocks"},
});

const Feature* feature_of(StringRef name) {
  const auto* feature = find_if(features, [&](const Feature& one) {
    return any_of(split(one.starts, ' '), [&](StringRef start) { return name.starts_with(start); });
  });
  return feature == features.end() ? nullptr : feature;
}

}  // namespace

DeviceLibrary::DeviceLibrary(Module& module)
    : module_(module),
      library_(cantFail(getLazyBitcodeModule(
          MemoryBufferRef(device_library_bitcode(), "device library"), module.getContext()))) {
  library_->setTargetTriple(module.getTargetTriple());
  library_->eraseNamedMetadata(library_->getOrInsertModuleFlagsMetadata());
}

Function* DeviceLibrary::find(StringRef name) {
  name.consume_front("llvm.");
  std::string own_name = "cpu_" + name.ltrim('_').str();
  std::ranges::replace(own_name, '.', '_');
  const Function* function = library_->getFunction(own_name);
  if (function == nullptr) return nullptr;
  return cast<Function>(
      module_.getOrInsertFunction(own_name, function->getFunctionType()).getCallee());
}

void DeviceLibrary::link() && {
  const auto make_internal = [](Module& module, const StringSet<>& linked) {
    for (const auto& name : linked) {
      GlobalValue* value = module.getNamedValue(name.getKey());
      value->setLinkage(GlobalValue::InternalLinkage);
      if (auto* object = dyn_cast<GlobalObject>(value)) object->setComdat(nullptr);
    }
  };
  if (Linker::linkModules(module_, std::move(library_), Linker::LinkOnlyNeeded, make_internal))
    throw std::runtime_error("the device library could not be linked to it");
}

bool is_only_for_gpus(const Function& function) {
  return function.isIntrinsic() || feature_of(function.getName()) != nullptr;
}

std::string why_unsupported(StringRef name, bool is_instruction) {
  name.consume_front("llvm.nvvm.");
  if (const Feature* feature = feature_of(name))
    return ("it uses " + feature->name + " (" + name + ")").str();
  if (is_instruction)
    return "it uses the instruction " + name.str() + ", which gpushim does not know";
  return "it calls " + readable(name) + ", which has no CPU code";
}

}  // namespace gpushim::nvcc
