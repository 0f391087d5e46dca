#include <algorithm>

#include "loader/formats/contents.hpp"
#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"
#include "shim/doctor/known.hpp"
#include "shim/doctor/needs/needs.hpp"
#include "shim/doctor/nvidia_facts.hpp"

namespace gpushim::doctor {
namespace {

using namespace loader;

/// PyTorch's Python binding holds the list that torch.cuda.get_arch_list() gives: "sm_75 sm_80
/// compute_80".
const std::string& architectures_of(const Site& site, SharedResults& results) {
  const auto file = site.path(site.survey.os == Os::windows ? "torch/lib/torch_python.dll"
                                                            : "torch/lib/libtorch_python.so");
  static const std::string none;
  const auto bytes = site.survey.files.open(file);
  if (!bytes) return none;
  return remembered(results.architectures, file, [&] {
    std::string list;
    visit_strings(*bytes, "sm_", [&](std::string_view string) {
      const auto is_architecture = [](std::string_view word) {
        return is_one_of(word, "sm_* compute_*") && !Version::leading(after(word, "_")).empty();
      };
      if (string.size() > list.size() && std::ranges::all_of(words(string), is_architecture))
        list = string;
    });
    return list;
  });
}

void set_capabilities(Subject& subject, const Site& site, SharedResults& results) {
  const auto& list = architectures_of(site, results);
  for (const auto word : words(list)) {
    const auto capability = Version::undotted(Version::leading(after(word, "_"))[0]);
    if (subject.oldest_capability.empty() || capability < subject.oldest_capability)
      subject.oldest_capability = capability;
    if (!contains(list, "compute_"))
      subject.newest_capability = std::max(subject.newest_capability, capability);
  }
  // The table is of the official wheels. conda's builds and those from source have their makers'
  // choice.
  const auto* distribution = subject.distribution;
  const auto* packages =
      site.survey.files.list(site.survey.files.join(site.python.conda_prefix, "conda-meta"));
  const auto is_torchs = [](const std::string& name) {
    return name.starts_with("pytorch-") && is_digit(name[8]);
  };
  const bool is_from_conda = (distribution != nullptr && is_condas(*distribution)) ||
                             (packages != nullptr && std::ranges::any_of(*packages, is_torchs));
  if (list.empty() && !is_from_conda && !contains(subject.title, "git"))
    subject.oldest_capability =
        oldest_torch_capability(subject.version, subject.cuda, site.survey.os);
}

/// Recent releases of PyTorch open their wheels' libraries by full path, as __init__.py lists them.
std::vector<std::string> preloaded_by_torch(const Site& site) {
  const auto source = site.text_of("torch/__init__.py");
  std::vector<std::string> files;
  if (site.survey.os == Os::windows || !contains(source, "_preload_cuda_deps(required=False)"))
    return files;
  for (const auto& folder : site.wheel_folders()) {
    for (const auto& [name, parsed] : site.survey.named_files(folder)) {
      const bool is_listed = contains(source, text("\"lib{}.so.*", parsed.component->stem));
      if (is_listed && parsed.component->role == Role::main && !name.ends_with(".so"))
        files.push_back(site.survey.files.join(folder, name));
    }
  }
  return files;
}

/// A build that bundles no runtime takes that of the toolkit which it was built with.
std::vector<std::string> folders_added_by_torch(const Site& site, const Version& cuda) {
  const auto own = site.path("torch/lib");
  const auto is_runtime = [](const NamedFile& file) {
    return file.parsed.component->library == Library::cudart;
  };
  if (std::ranges::any_of(site.survey.named_files(own), is_runtime)) return {own};
  const auto& environment = site.survey.machine.environment;
  std::string toolkit(environment.get(text("CUDA_PATH_V{}_{}", cuda[0], cuda[1])));
  if (toolkit.empty())
    toolkit =
        environment.expand(R"(%ProgramFiles%\NVIDIA GPU Computing Toolkit\CUDA\v)") + cuda.str();
  return {own, site.survey.files.join(toolkit, "bin")};
}

}  // namespace

std::optional<Subject> read_torch(const Site& site, Examination& examination) {
  const auto records = site.text_of("torch/version.py");
  const auto* distribution = site.find("torch");
  if (records.empty() && distribution == nullptr) return std::nullopt;
  auto subject = subject_named("torch",
                               python_value(records, "__version__")
                                   .value_or(distribution != nullptr ? distribution->version : ""),
                               distribution);
  subject.namespaces = "c10 at torch caffe2";
  subject.exporters = site.binaries_in("torch/lib");
  std::erase_if(subject.exporters, [&](const std::string& file) {
    return !is_one_of(site.survey.files.name(file), "libtorch* libc10* torch* c10*");
  });
  const auto cuda = python_value(records, "cuda");
  subject.cuda = Version::leading(cuda.value_or("")).first(2);
  if (cuda == "None" || contains(subject.title, "+cpu")) {
    subject.why_cpu_only = "its version.py names no CUDA release";
    subject.cure_for_cpu_only =
        "install a CUDA build of PyTorch, with the command that pytorch.org gives for your system";
    return subject;
  }
  set_capabilities(subject, site, examination.results);
  // Nothing records the version of a cuDNN in torch/lib.
  if (site.has("torch/lib/libcudnn.so.8"))
    subject.floors[known("cudnn")] = cudnn_bundled_with_torch(subject.version, subject.cuda);
  // When its import fails, PyTorch looks for NVIDIA's wheels itself. On Windows it adds folders.
  subject.search_order.added = site.survey.os == Os::windows
                                   ? folders_added_by_torch(site, subject.cuda)
                                   : site.wheel_folders();
  subject.search_order.ignores_path = subject.search_order.retries_with_path = true;
  for (auto& binary : site.binaries_in("torch/lib")) {
    const auto name = site.survey.files.name(binary);
    if (contains(name, "global_deps")) {
      subject.binaries.insert(subject.binaries.begin(), std::move(binary));
    } else if (site.survey.os == Os::windows || name.starts_with("libtorch") ||
               name.starts_with("libc10")) {
      if (!contains(name, "linalg") && !contains(name, "nvshmem"))
        subject.binaries.push_back(std::move(binary));
    }
  }
  if (!subject.binaries.empty()) {
    const auto preloaded = preloaded_by_torch(site);
    subject.binaries.insert(subject.binaries.begin() + 1, preloaded.begin(), preloaded.end());
  }
  if (distribution == nullptr || !examination.installed) return subject;
  for (const auto* requirement : examination.installed->required_by(*distribution)) {
    const auto& name = requirement->name;
    if (!name.starts_with("nvidia-")) continue;
    if (examination.distribution(name) == nullptr &&
        std::ranges::count(subject.absent_wheels, name, &Requirement::name) == 0)
      subject.absent_wheels.push_back(requirement);
    // PyTorch refuses a cuDNN whose minor is below the one that it was built with.
    if (library_in_wheel(name) == known("cudnn"))
      subject.floors[known("cudnn")] = requirement->at_least().first(2);
  }
  return subject;
}

}  // namespace gpushim::doctor
