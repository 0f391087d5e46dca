#include "shim/run/drop_ins.hpp"

#include <algorithm>

#include "loader/formats/contents.hpp"
#include "loader/inspect/inspector.hpp"
#include "loader/open/usable_gpu.hpp"
#include "loader/resolve.hpp"
#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"
#include "shim/run/device.hpp"

namespace gpushim::run {
namespace {

using namespace loader;

/// As far as its section and symbol names say.
bool has_static_runtime(Survey& survey, const std::string& file) {
  const auto bytes = survey.files.open(file);
  return bytes && elf_strings_hold(*bytes, {".nvFatBinSegment", "libcudart_static"});
}

}  // namespace

bool DropIns::are_wanted() const {
  return question_.names_fallback && settings_.fallback != Fallback::abort;
}

Entry DropIns::find_driver() const {
  const Query query{{{Library::driver}}, {}, {}, Extent::to_the_winner};
  return resolve(survey_.machine, settings_, query).driver;
}

void DropIns::try_driver_for_stubs() {
  if (settings_.fallback != Fallback::cpu) return;
  if (const auto problem = why_unsafe_to_call(survey_.machine, settings_, find_driver())) {
    memo_.gpu = Memo::Gpu::none;
    memo_.cause = describe(*problem);
  }
}

void DropIns::look_for_gpu(std::span<const WantedFile> wants) {
  const auto runtime = find({Library::cudart}).value.value_or("");
  auto problem = why_no_gpu(survey_.machine, settings_, find_driver(),
                            Version::first_in(survey_.files.name(runtime)));
  const bool is_outdated = problem && (problem->reason == Reason::driver_too_old ||
                                       problem->reason == Reason::gpu_unsupported);
  if (!problem) problem = why_no_runtime(wants);
  if (!problem) {
    memo_.gpu = Memo::Gpu::usable;
  } else if (problem->reason != Reason::out_of_resources) {
    memo_.gpu = is_outdated ? Memo::Gpu::outdated : Memo::Gpu::none;
    memo_.cause = describe(*problem);
  }
}

/// A process that holds none of NVIDIA's libraries has no GPU context. Of any other, that cannot be
/// told from outside.
std::optional<Problem> DropIns::why_no_runtime(std::span<const WantedFile> wants) {
  const auto want = std::ranges::find(wants, Library::cudart,
                                      [](const WantedFile& one) { return one.request.library; });
  if (want == wants.end() || !applies_to(*want) || !find(want->request).value) return std::nullopt;
  if (std::ranges::any_of(survey_.machine.process.modules, is_nvidias, &Module::name))
    return std::nullopt;
  const Query query{{want->request}, {}, {}, Extent::to_the_winner};
  const auto miss = resolve(survey_.machine, settings_, query).entries.front().miss;
  return miss ? std::optional(why_no_library(want->file, *miss)) : std::nullopt;
}

bool DropIns::choose_cpu(std::span<const WantedFile> wants) {
  if (settings_.fallback != Fallback::cpu) return false;
  // Once for a process. Its stubs are told, and do not ask the driver again.
  if (memo_.gpu == Memo::Gpu::unknown) look_for_gpu(wants);
  if (memo_.gpu != Memo::Gpu::outdated) return memo_.gpu == Memo::Gpu::none;
  // An older runtime would work here, and cuRAND's name, for one, is the same in both.
  const auto is_our_runtime = [&](const WantedFile& want) {
    return want.request.library == Library::cudart && !want.request.abi.empty() &&
           find(want.request).value;
  };
  const auto is_a_drop_in = [&](const Module& module) {
    return is_nvidias(module.name) && is_drop_in(survey_.binary(module.path));
  };
  would_mix_ = std::ranges::none_of(wants, is_our_runtime) &&
               std::ranges::none_of(survey_.machine.process.modules, is_a_drop_in);
  if (!would_mix_) memo_.gpu = Memo::Gpu::none;
  return !would_mix_;
}

/// NVIDIA's own code, in its libraries or in a static runtime, calls functions that no header
/// declares, and so no drop-in has.
bool DropIns::applies_to(const WantedFile& want) {
  if (!are_wanted() || is_nvidias(want.asker)) return false;
  return want.is_imported || !bypasses_runtime(want) || !has_static_runtime(survey_, want.asker);
}

bool DropIns::bypasses_runtime(const WantedFile& want) {
  const auto is_a_runtime = [](const std::string& name) {
    return name.starts_with("libcudart.so") || name.starts_with("libgpushim.so");
  };
  return want.request.library == Library::driver && !is_nvidias(want.asker) &&
         std::ranges::none_of(survey_.binary(want.asker).imports, is_a_runtime);
}

std::string DropIns::static_runtime_warning(const WantedFile& want) {
  if (!are_wanted() || !bypasses_runtime(want)) return {};
  constexpr auto cure = "relink it with -cudart shared (nvcc) or -lcudart";
  if (has_static_runtime(survey_, want.asker)) {
    return text("{} has the CUDA runtime linked statically, which no drop-in can replace; {}",
                want.asker, cure);
  }
  // A stripped file with no kernels of its own gives nothing away.
  if (settings_.fallback != Fallback::cpu || want.is_imported) return {};
  return text(
      "{} opens the driver itself, which the CPU back end does not replace. If that is a "
      "CUDA runtime that is linked statically, {}",
      want.asker, cure);
}

Parsed<std::string> DropIns::drop_in_for(const WantedFile& want) {
  auto drop_in = find(want.request);
  if (!drop_in.value || !would_mix_) return drop_in;
  return {{},
          "this program may be using the GPU, and that or its driver is too old for gpushim's "
          "drop-ins"};
}

Parsed<std::string> DropIns::find(const Request& request) {
  if (request.part != nullptr) return {{}, "there are drop-ins only for whole libraries"};
  const auto& component = request.library->file;
  for (const auto& [name, parsed] : survey_.named_files(question_.drop_ins)) {
    if (parsed.component != &component) continue;
    if (request.admits_abi(parsed.abi)) return {survey_.files.join(question_.drop_ins, name), {}};
    return {{},
            text("gpushim's drop-in is {}, another major version; build gpushim from the headers "
                 "of the CUDA release that this program uses",
                 name)};
  }
  return {{}, text("this gpushim was built with no drop-in for {}", request.library->title)};
}

}  // namespace gpushim::run
