#include "shim/twins.hpp"

#include <map>

#include "shim/boundary.hpp"
#include "shim/context.hpp"

namespace gpushim::shim {
namespace {

namespace os = loader::os;

struct RegisteredTwin {
  cpu::Twin twin;
  os::Owners owners;
};
constinit std::map<const void*, RegisteredTwin>* twins = nullptr;

RegisteredTwin registered_for(const void* kernel) {
  const os::StateLock lock;
  if (twins == nullptr) return {};
  const auto known = twins->find(kernel);
  return known == twins->end() ? RegisteredTwin{} : known->second;
}

}  // namespace

cpu::Twin twin_of(const void* kernel) noexcept {
  cpu::Twin twin;
  at_boundary([&] {
    if (const auto registered = registered_for(kernel); registered.owners.are_loaded())
      twin = registered.twin;
    return GPUSHIM_OK;
  });
  return twin;
}

}  // namespace gpushim::shim

using namespace gpushim::shim;

gpushim_status gpushim_register_twin(const void* kernel, gpushim_twin twin, void* context) {
  return at_boundary([&, caller = GPUSHIM_CALLER] {
    if (kernel == nullptr) return fail(GPUSHIM_INVALID_ARGUMENT, "the kernel is null");
    const os::Owners owners({kernel, reinterpret_cast<const void*>(twin), context, caller});
    const os::StateLock lock;
    if (twins == nullptr) twins = new std::map<const void*, RegisteredTwin>;
    (*twins)[kernel] = {{twin, context}, owners};
    return GPUSHIM_OK;
  });
}
