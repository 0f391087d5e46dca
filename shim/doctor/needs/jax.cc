#include <algorithm>
#include <span>

#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"
#include "shim/doctor/known.hpp"
#include "shim/doctor/needs/needs.hpp"
#include "shim/doctor/nvidia_facts.hpp"

namespace gpushim::doctor {
namespace {

using namespace loader;

/// A recent plugin opens its wheels' libraries by full path, ahead of any search path. It lists
/// them in lines such as _load("cublas", ["libcublas.so.12", "libcublasLt.so.12"]).
std::vector<std::string> preloaded_by(const Site& site, std::string_view source) {
  std::vector<std::string> files;
  for (const auto line : words(source, "\r\n")) {
    const auto items = words(line, " ()[],\"'");
    if (items.size() < 3 || items[0] != "_load") continue;
    for (const auto name : std::span(items).subspan(2)) {
      const auto file = text("nvidia/{}/lib/{}", items[1], name);
      if (site.has(file)) files.push_back(site.path(file));
    }
  }
  return files;
}

}  // namespace

std::optional<Subject> read_jax(const Site& site) {
  const auto* core = site.find("jaxlib jax");
  const auto* plugin = site.find("jax-cuda13-plugin jax-cuda12-plugin jax-cuda11-plugin jax-cuda*");
  if (core == nullptr && plugin == nullptr) return std::nullopt;
  const auto& version = (core != nullptr ? core : plugin)->version;
  auto subject = subject_named("jax", version, core != nullptr ? core : plugin);
  subject.cuda =
      Version::leading(after(plugin != nullptr ? plugin->name : version, "cuda")).first(1);
  if (subject.cuda.empty()) {
    subject.why_cpu_only = "no CUDA plugin is installed beside jaxlib";
    subject.cure_for_cpu_only = site.survey.os == Os::windows
                                    ? "use WSL2: JAX has no GPU build for native Windows"
                                    : "install its extra for CUDA, as jax[cuda12]";
    return subject;
  }
  want_toolkit(subject, {Library::cudart, known("cublas"), known("cufft"), known("cusolver"),
                         known("cusparse")});
  auto cudnn = Version::leading(after(version, "cudnn"));
  if (cudnn[0] > 50) cudnn = Version::undotted(cudnn[0]);
  for (const auto& requirement :
       plugin != nullptr ? site.requirements(*plugin) : std::vector<Requirement>{}) {
    const auto library = library_in_wheel(requirement.name);
    const auto at_least = requirement.at_least();
    if (library == known("cudnn")) cudnn = at_least;
    if (library && !at_least.empty()) subject.floors[*library] = at_least.first(2);
  }
  want_cudnn(subject, cudnn);
  const auto folder = text("jax_plugins/xla_cuda{}", subject.cuda[0]);
  const auto source = site.text_of(folder + "/__init__.py");
  // It refuses the GPU when any of its version checks fails, the profiler's too.
  if (contains(source, "cupti_get_version")) want_toolkit(subject, {known("cupti")});
  subject.binaries = preloaded_by(site, source);
  std::ranges::move(site.binaries_in(folder), std::back_inserter(subject.binaries));
  subject.search_order.added = site.wheel_folders();
  return subject;
}

}  // namespace gpushim::doctor
