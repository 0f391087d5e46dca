#include "shim/cpu_back_end.hpp"

#include <algorithm>
#include <memory>

#include "loader/text/format.hpp"
#include "loader/text/unicode.hpp"
#include "shim/boundary.hpp"
#include "shim/compiled_kernels.hpp"
#include "shim/decision.hpp"
#include "shim/linked_stubs.hpp"
#include "shim/modules.hpp"
#include "shim/registrations.hpp"
#include "shim/twins.hpp"

namespace gpushim::shim {
namespace {

using namespace loader;

struct Decision {
  const cpu::Module* module;
  std::string cause;
  Log log;
};
constinit const Decision* decision = nullptr;

const Decision* decided() {
  const os::StateLock lock;
  return decision;
}

void warn_once(const char* message) noexcept {
  at_boundary([&] {
    const auto* made = decided();
    // The module may have something to say as it starts, before the decision is published.
    (made != nullptr ? made->log : current_context(nullptr).log)
        .write_once(LogLevel::warn, message);
    return GPUSHIM_OK;
  });
}

const char* status_name(const char* library, int status) noexcept {
  const char* lasting = "unrecognized error code";
  at_boundary([&] {
    // The name is copied, as the stub that knows it may be in a plug-in.
    std::string name;
    for_each_stub([&](const gpushim_stub& stub) {
      if (name.empty() && std::string_view(library) == stub.library) name = stub.name_of(status);
    });
    if (!name.empty()) lasting = kept(name);
    return GPUSHIM_OK;
  });
  return lasting;
}

constexpr ModuleName back_end{"cpu", "The CPU back end"};

Parsed<const cpu::Module*> open_back_end() {
  const auto opened = open_module(back_end);
  if (!opened.value) return {{}, opened.error};
  const auto* module = static_cast<const cpu::Module*>(opened.value->table);
  const auto built_for = module->major_version("cudart");
  const auto cuda = linked_stubs().cuda;
  bool serves_any = cuda.empty();
  for_each_stub([&](const gpushim_stub& stub) {
    serves_any = serves_any || Version::leading(stub.cuda)[0] == built_for;
  });
  if (serves_any) return {module, {}};
  return {{},
          text("{} was built for CUDA {}, and this program for {}", opened.value->path, built_for,
               cuda[0])};
}

/// Empty where every kernel that the program has registered so far has CPU code.
std::string about_kernels() {
  const auto kernels = pending_kernels();
  const auto orphans = std::ranges::count_if(kernels, [](const void* kernel) {
    const auto* compiled = compiled_for(kernel);
    return twin_of(kernel).function == nullptr &&
           (compiled == nullptr || compiled->kernel == nullptr);
  });
  if (orphans == 0) return {};
  return text(
      " So far this program has {} kernel{} with no CPU code, of {} in all, whose launches will "
      "fail; a program that has a CPU path of its own is better off without this fallback.",
      orphans, orphans == 1 ? "" : "s", kernels.size());
}

}  // namespace

const cpu::Module* cpu_back_end(const Context& context) {
  if (const auto* made = decided()) return made->module;
  auto made = std::make_unique<Decision>(Decision{nullptr, {}, context.log});
  std::string announcement;
  if (context.settings.fallback == Fallback::cpu) made->cause = printable(why_use_cpu(context));
  if (!made->cause.empty()) {
    const auto opened = open_back_end();
    made->module = opened.value.value_or(nullptr);
    announcement = opened.value
                       ? text("No usable GPU, so CUDA calls run on gpushim's CPU back end. {}{}",
                              made->cause, about_kernels())
                       : text("No usable GPU, and no CPU back end to fall back on: {}. {}",
                              opened.error, made->cause);
  }
  // With no lock held: the module registers fork handlers, and fork takes their lock before ours.
  if (made->module != nullptr) made->module->start({warn_once, status_name, twin_of, compiled_for});
  {
    // Racing threads all get this far; the first is the one that counts.
    const os::StateLock lock;
    if (decision != nullptr) return decision->module;
    decision = made.release();
  }
  if (!announcement.empty()) context.log.write(LogLevel::warn, announcement);
  return decided()->module;
}

std::string why_not_served(const cpu::Module& module, const gpushim_stub& stub) {
  const auto compare = [&](const char* library, std::string_view title, const char* version) {
    const auto ours = module.major_version(library);
    const auto theirs = Version::leading(version)[0];
    if (ours == 0 || ours == theirs) return std::string();
    return text("the CPU back end was built for {0} {1}, and the caller for {0} {2}", title, ours,
                theirs);
  };
  if (module.major_version(stub.library) == 0) return {};
  // A driver function keeps its ABI in every release: one that changes gets a new name, as `_v2`.
  if (request_of(stub).library == loader::Library::driver) return {};
  const auto cause = compare("cudart", "CUDA", stub.cuda);
  return cause.empty() ? compare(stub.library, request_of(stub).library->title, stub.version)
                       : cause;
}

std::string why_no_cpu_back_end() {
  if (const auto* made = decided()) {
    return made->module != nullptr ? "" : "it must be chosen before the first call to a stub";
  }
  try {
    return find_module(back_end).error;
  } catch (const Shortage&) {
    return {};  // The first call looks again.
  }
}

}  // namespace gpushim::shim

using namespace gpushim::shim;

int gpushim_on_cpu(const char** why) {
  const char* cause = "";
  at_boundary([&, caller = GPUSHIM_CALLER] {
    const auto context = current_context(caller);
    // Asking must not close the door on a fallback that the host has yet to set.
    if (context.settings.fallback == gpushim::loader::Fallback::cpu) cpu_back_end(context);
    if (const auto* made = decided(); made != nullptr && made->module != nullptr)
      cause = made->cause.c_str();
    return GPUSHIM_OK;
  });
  if (why != nullptr) *why = cause;
  return *cause != '\0' ? 1 : 0;
}
