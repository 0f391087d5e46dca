// Any package that uses CUDA, found by its files.
#include <algorithm>

#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"
#include "shim/doctor/needs/cuda_use.hpp"
#include "shim/doctor/needs/needs.hpp"
#include "shim/doctor/needs/package_list.hpp"

namespace gpushim::doctor {
namespace {

using namespace loader;

/// The folders that a package is likely to add on Windows before it imports its extension.
std::vector<std::string> folders_added_by(const Site& site, std::string_view package) {
  // auditwheel's counterpart keeps a package's DLLs in the first.
  std::vector<std::string> folders{site.path(text("{}.libs", package))};
  for (const auto* module : {"__init__.py", "config.py", "driver.py"}) {
    const auto source = site.text_of(text("{}/{}", package, module));
    if (!contains(source, "CUDA_PATH") && !contains(source, "GPU Computing Toolkit")) continue;
    const auto toolkit = site.survey.machine.environment.get("CUDA_PATH");
    std::ranges::move(site.survey.folders(Layout::install, toolkit), std::back_inserter(folders));
  }
  return folders;
}

/// Its version with its tag, which the package index strips from the distribution's own.
std::string tagged_version(const PythonPackage& package) {
  if (package.distribution == nullptr) return {};
  const auto& own = package.distribution->version;
  const auto file = replace_all(package.name(), "-", "_") + "/version.py";
  return contains(own, "+")
             ? own
             : python_value(package.site->text_of(file), "__version__").value_or(own);
}

class PackageReader {
 public:
  PackageReader(Examination& examination, const Installed& installed,
                const std::vector<Subject>& frameworks)
      : examination_(&examination), installed_(&installed) {
    for (const auto& framework : frameworks)
      frameworks_[framework.framework] = std::make_shared<Subject>(framework);
  }

  std::optional<Subject> read(PythonPackage package) {
    const auto& facts = facts_about(package.name());
    const bool is_dependency = installed_->is_dependency(package.name());
    if (facts.needs_nvvm || !facts.reads_only_ld_cache_before.empty())
      return read_compiler(package, is_dependency);
    if ((facts.is_toolbox && is_dependency) || (package.files.empty() && facts.names.empty()))
      return std::nullopt;
    const auto missing_build = choose_binary(package);
    std::optional<Subject> first;
    for (const auto& files : builds_among(examination_->survey, package.files)) {
      auto build = read_build(package, files, missing_build);
      if (!build) continue;
      // An add-on takes the build that goes with its framework.
      if (build->extends && build->extends->cuda[0] == build->cuda[0]) return build;
      if (first) {
        first->other_builds.push_back(std::move(*build));
      } else {
        first = std::move(build);
      }
    }
    return first;
  }

 private:
  static Subject subject_of(const PythonPackage& package) {
    Subject subject;
    subject.distribution = package.distribution;
    subject.facts = &facts_about(package.name());
    subject.modules = package.modules;
    subject.search_order.ignores_path = !package.site->python.version.older_than({3, 8});
    if (package.distribution != nullptr) {
      subject.title = package.distribution->str();
      subject.version = Version::leading(package.distribution->version);
    }
    return subject;
  }

  /// Numba and Triton ask for the driver from Python, and many who have them use only the CPU.
  std::optional<Subject> read_compiler(const PythonPackage& package, bool is_dependency) const {
    if (package.distribution == nullptr) return std::nullopt;
    auto subject = subject_of(package);
    const bool is_for_gpu = package.name() == "numba-cuda";
    const bool has_own_limit = subject.version < subject.facts->reads_only_ld_cache_before;
    if (!is_for_gpu && !has_own_limit &&
        (is_dependency || (subject.facts->needs_nvvm && installed_->find("numba-cuda") != nullptr)))
      return std::nullopt;
    subject.is_certain = is_for_gpu || !subject.facts->needs_nvvm;
    if (is_dependency) subject.gravest = Severity::warning;
    if (is_for_gpu) subject.modules.emplace_back("numba");
    if (const auto* nvvm = installed_->find("nvidia-nvvm nvidia-cuda-nvcc-cu*");
        is_for_gpu && nvvm != nullptr)
      subject.cuda = Version::leading(nvvm->version).first(1);
    subject.without_gpu = Effect::fails_later;
    return subject;
  }

  /// Keeps, of the package's binaries for each CUDA release, the one that it will ask for.
  std::optional<MissingBuild> choose_binary(PythonPackage& package) const {
    const auto& facts = facts_about(package.name());
    const auto torch = frameworks_.find("torch");
    if (facts.binary_prefix.empty() || torch == frameworks_.end() || torch->second->cuda.empty())
      return std::nullopt;
    auto& survey = examination_->survey;
    std::map<Version, std::string> binaries;
    for (const auto& file : package.files) {
      const auto digits = until(after(survey.files.name(file), facts.binary_prefix), ".");
      if (Version::parse(digits)) binaries[cuda_in_tag(text("+cu{}", digits))] = file;
    }
    const auto* forced = survey.machine.environment.find(facts.binary_variable);
    const bool is_forced = forced != nullptr && !forced->empty();
    const auto wanted = is_forced ? cuda_in_tag("+cu" + *forced) : torch->second->cuda;
    // The value goes into the file's name as it is written.
    auto chosen =
        is_forced && tag_of(wanted) != "cu" + *forced ? binaries.end() : binaries.find(wanted);
    if (!is_forced && package.distribution != nullptr &&
        Version::leading(package.distribution->version) >= facts.takes_nearest_from) {
      for (auto one = binaries.begin(); one != binaries.end(); ++one) {
        if (one->first[0] == wanted[0] && (chosen == binaries.end() || one->first <= wanted))
          chosen = one;
      }
    }
    package.files.clear();
    if (chosen != binaries.end()) package.files = {chosen->second};
    if (chosen != binaries.end() && wanted[0] == torch->second->cuda[0]) return std::nullopt;
    MissingBuild missing{
        text("{}{}", facts.binary_prefix, is_forced ? *forced : tag_of(wanted).substr(2)), {}};
    for (const auto& [cuda, file] : binaries) missing.available.push_back(cuda);
    return missing;
  }

  std::optional<Subject> read_build(const PythonPackage& package,
                                    const std::vector<std::string>& files,
                                    const std::optional<MissingBuild>& missing_build) {
    auto subject = subject_of(package);
    const auto& facts = *subject.facts;
    const auto version = tagged_version(package);
    const auto required = package.distribution != nullptr
                              ? installed_->required_by(*package.distribution)
                              : std::vector<const Requirement*>{};
    const auto requires_any = [&](std::string_view names) {
      return std::ranges::any_of(
          required, [&](const Requirement* one) { return is_one_of(one->name, names); });
    };
    auto stated = std::max(cuda_in_tag(version), cuda_in_name(package.name()));
    const bool is_tagged = !stated.empty();
    for (const auto* requirement : required) {
      if (stated.empty() && requirement->name.starts_with("nvidia-"))
        stated = cuda_in_name(requirement->name);
    }
    auto cuda_use = read_cuda_use(*examination_, files, stated, !facts.is_toolbox);
    // What the driver has for video is for programs that are asked about by name.
    std::erase_if(cuda_use.named, [](const NamedByEvidence& named) {
      return parse_request(named.names.front()).value.value_or(Request{}).library->ships ==
             Ships::with_driver;
    });
    subject.is_certain = cuda_use.is_certain() || (is_tagged && !facts.is_toolbox) ||
                         missing_build || (facts.needs_what_it_names && !cuda_use.named.empty()) ||
                         has_rival_for_cpu(package);
    const bool is_for_torch = facts.release_for != nullptr || !facts.binary_prefix.empty() ||
                              (subject.is_certain && requires_any("torch"));
    if (const auto framework = frameworks_.find(
            cuda_use.framework.empty() && is_for_torch ? "torch" : cuda_use.framework);
        framework != frameworks_.end())
      subject.extends = framework->second;

    const bool is_dependency = installed_->is_dependency(package.name());
    if (!subject.is_certain && cuda_use.named.empty() && !subject.extends &&
        (!cuda_use.names_driver || is_dependency)) {
      if (facts.gpu_build.empty() || package.distribution == nullptr) return std::nullopt;
      subject.why_cpu_only = "none of its binaries uses CUDA";
      subject.cure_for_cpu_only = facts.gpu_build;
      return subject;
    }
    if (subject.extends && !subject.is_certain && contains(version, "+cpu") &&
        !subject.extends->is_cpu_only())
      subject.why_cpu_only = "it is the +cpu build";
    if (subject.title.empty())
      subject.title = cuda_use.binaries.empty() ? package.site->path(package.name())
                                                : cuda_use.binaries.front();
    subject.cuda = cuda_use.cuda.empty() || stated[0] == cuda_use.cuda[0] ? stated : cuda_use.cuda;
    subject.binaries = std::move(cuda_use.binaries);
    subject.named = std::move(cuda_use.named);
    subject.missing_build = missing_build;
    add_search_order(subject, package, requires_any("nvidia-* cuda-toolkit cuda-pathfinder"));
    return subject;
  }

  /// A build for the CPU may have overwritten the very files that would show the package's use of
  /// CUDA.
  [[nodiscard]] bool has_rival_for_cpu(const PythonPackage& package) const {
    const auto is_for_cpu = [&](const Claim& claim) {
      return claim.by != package.distribution &&
             (contains(package.name(), "gpu") || claim.by->name.ends_with("-cpu"));
    };
    return std::ranges::any_of(package.files, [&](const std::string& file) {
      const auto claims = installed_->shared_files.find(file);
      return claims != installed_->shared_files.end() &&
             std::ranges::any_of(claims->second, is_for_cpu);
    });
  }

  /// A package that requires NVIDIA's wheels is presumed to find them.
  static void add_search_order(Subject& subject, const PythonPackage& package,
                               bool requires_wheels) {
    const auto& site = *package.site;
    auto& added = subject.search_order.added;
    if (subject.extends) added = subject.extends->search_order.added;
    if (requires_wheels) std::ranges::move(site.wheel_folders(), std::back_inserter(added));
    if (site.survey.os != Os::windows) return;
    for (const auto& module : std::set(package.modules.begin(), package.modules.end()))
      std::ranges::move(folders_added_by(site, module), std::back_inserter(added));
  }

  Examination* examination_;
  const Installed* installed_;
  std::map<std::string, std::shared_ptr<const Subject>, std::less<>> frameworks_;
};

}  // namespace

std::vector<Subject> read_packages(Examination& examination,
                                   const std::vector<Subject>& frameworks) {
  std::vector<Subject> subjects;
  if (!examination.installed) return subjects;
  PackageReader reader(examination, *examination.installed, frameworks);
  for (auto& [name, package] : list_packages(*examination.installed)) {
    if (auto subject = reader.read(std::move(package))) subjects.push_back(std::move(*subject));
  }
  return subjects;
}

}  // namespace gpushim::doctor
