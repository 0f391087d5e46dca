// An add-on against the framework that it was built for.
#include <algorithm>
#include <set>

#include "loader/catalog/releases.hpp"
#include "loader/formats/contents.hpp"
#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"
#include "shim/doctor/releases.hpp"
#include "shim/doctor/rules/rules.hpp"

namespace gpushim::doctor {
namespace {

using namespace loader;

/// The outermost namespace of a mangled name: c10 in _ZN3c104cuda9SetDeviceEi, and in
/// ?SetDevice@cuda@c10@@YA... PyTorch's C functions count as its own.
std::string_view namespace_of(std::string_view symbol) {
  if (symbol.starts_with('?')) {
    const auto scopes = symbol.substr(0, symbol.find("@@"));
    return scopes.substr(scopes.rfind('@') + 1);
  }
  if (symbol.starts_with("aoti_torch_") || symbol.starts_with("torch_")) return "torch";
  const auto start = symbol.find_first_not_of("_ZNKTVIR");
  if (!symbol.starts_with("_Z") || start == std::string_view::npos) return {};
  const auto length = Version::leading(symbol.substr(start));
  return length.empty() ? "" : symbol.substr(start + length.str().size(), length[0]);
}

/// The framework's symbols that the add-on imports, and that neither the framework nor the add-on
/// itself exports. Empty too where a table cannot be read.
std::vector<std::string> find_unresolved(const Model& model) {
  auto& files = model.examination.survey.files;
  const auto& subject = model.subject;
  const auto& base = *subject.extends;
  const auto namespaces = words(base.namespaces);
  std::set<std::string, std::less<>> wanted;
  const auto visit = [&](const std::string& file, Linkage linkage, const auto& on_symbol) {
    const auto bytes = files.open(file);
    return bytes && visit_symbols(*bytes, linkage, on_symbol);
  };

  for (const auto& binary : subject.binaries) {
    visit(binary, Linkage::imported, [&](std::string_view symbol) {
      if (std::ranges::count(namespaces, namespace_of(symbol)) > 0) wanted.emplace(symbol);
    });
  }
  auto exporters = subject.binaries;
  std::ranges::copy(base.exporters, std::back_inserter(exporters));
  for (const auto& link : model.map.links()) {
    // conda keeps the framework's libraries outside its package.
    if (!link.path.empty() && is_one_of(link.name, "libtorch* libc10* libtensorflow*"))
      exporters.push_back(link.path);
  }
  std::set<std::string_view> done;
  for (const auto& file : exporters) {
    if (wanted.empty() || !done.insert(files.resolve(file).path).second) continue;
    const bool is_read = visit(file, Linkage::exported, [&](std::string_view symbol) {
      if (const auto found = wanted.find(symbol); found != wanted.end()) wanted.erase(found);
    });
    if (!is_read) return {};
  }
  if (done.size() == subject.binaries.size()) return {};
  return {wanted.begin(), wanted.end()};
}

/// The release of its framework that the add-on's metadata or its tag asks for, as a specifier.
std::string asked_release(const Model& model) {
  const auto* own = model.subject.distribution;
  if (own == nullptr) return {};
  const auto& framework = model.subject.extends->framework;
  for (const auto& [by, requirement] : model.examination.pins_on(framework)) {
    if (by == own && !requirement->specifier.empty()) return requirement->specifier;
  }
  const auto tagged = Version::leading(after(after(own->version, "+"), framework));
  return tagged.size() > 1 ? text("=={}.*", tagged.first(2).str()) : "";
}

Finding failing(Reason reason, Severity severity, std::string message, Advice fix) {
  auto finding = with_advice(reason, severity, std::move(message), std::move(fix));
  if (severity == Severity::error) finding.effect = Effect::fails;
  return finding;
}

/// The add-on is changed if that can be done by a command, and else its framework.
Advice how_to_match(const Model& model, const Version& release) {
  auto advice = how_to_fit_the_add_on(model);
  if (release.empty()) return advice;
  auto other = how_to_fit_the_framework(model, release, model.subject.cuda);
  if (!other) return advice;
  for (auto& plan : other->plans) plan.after += "; or " + advice.words;
  return std::move(advice).or_else(std::move(*other));
}

std::optional<Finding> other_framework_release(const Model& model) {
  const auto& subject = model.subject;
  const auto& base = *subject.extends;
  const auto& unresolved =
      remembered(model.examination.results.unresolved, subject.title + base.title,
                 [&] { return find_unresolved(model); });
  const Requirement asked{{}, {}, asked_release(model), {}};
  // Its CUDA is the next rule's matter.
  const auto specifier = until(asked.specifier, "+");
  const bool is_admitted = admits(specifier, base.version.str());
  if (unresolved.empty() && is_admitted) return std::nullopt;
  const auto release = asked.specifier.starts_with("==") ? asked.at_least() : Version{};
  auto message = is_admitted
                     ? text("{} was built for another release than {}", subject.title, base.title)
                     : text("{} is for {}{}, but this is {}", subject.title, base.framework,
                            specifier, base.title);
  if (!unresolved.empty()) {
    message += text(": it imports {}{}, which that does not export", unresolved.front(),
                    unresolved.size() > 1 ? text(" and {} more", unresolved.size() - 1) : "");
  }
  const bool is_fatal =
      !unresolved.empty() || (!release.empty() && release.first(2) != base.version.first(2));
  return failing(Reason::wrong_framework_build, is_fatal ? Severity::error : Severity::warning,
                 message, how_to_match(model, is_admitted ? Version{} : release));
}

std::optional<Finding> missing_binary(const Model& model) {
  const auto& subject = model.subject;
  if (!subject.missing_build) return std::nullopt;
  const auto& [file, available] = *subject.missing_build;
  const auto& base = *subject.extends;
  const std::string variable(subject.facts->binary_variable);
  Version nearest;
  std::vector<std::string> releases;
  for (const auto& cuda : available) {
    releases.push_back(cuda.str());
    if (cuda[0] == base.cuda[0] && (nearest.empty() || cuda <= base.cuda)) nearest = cuda;
  }
  const auto upgrade =
      text("upgrade {} to a release that has a binary for CUDA {}", subject.key(), base.cuda.str());
  const Advice take_nearest = nearest.empty()
                                  ? Advice(upgrade)
                                  : Advice(model, {.set = {{variable, tag_of(nearest).substr(2)}},
                                                   .after = "; or " + upgrade});
  if (const auto value = model.examination.machine.environment.get(variable); !value.empty()) {
    return failing(Reason::bad_setting, Severity::error,
                   text("{} is {}, so {} asks for {}, {}", variable, value, subject.title, file,
                        subject.binaries.empty()
                            ? "which it does not have"
                            : text("but {} runs on CUDA {}", base.title, base.cuda.str())),
                   Advice(model, {.unset = {variable}}).or_else(take_nearest));
  }
  return failing(
      Reason::wrong_cuda_build, Severity::error,
      text("{} has no binary for the CUDA {} of {}; it has {}", subject.title, base.cuda.str(),
           base.title, releases.empty() ? "none for CUDA" : "those for " + join(releases, ", ")),
      take_nearest);
}

std::optional<Finding> other_cuda_release(const Model& model) {
  const auto& subject = model.subject;
  const auto& base = *subject.extends;
  const auto checked = subject.facts->checked_cuda_fields;
  if (subject.cuda.empty() || base.cuda.empty() ||
      subject.cuda.first(std::max<std::size_t>(checked, 1)).agrees_with(base.cuda))
    return std::nullopt;
  // Two runtimes can share a process, if both are there and the driver runs both.
  const auto is_met = [](const Use& use) {
    return use.copy != nullptr || use.library() == Library::driver || !use.is_main();
  };
  const bool may_work = checked == 0 && driver_supports(model.driver_runs, subject.cuda) &&
                        std::ranges::all_of(model.uses, is_met);
  return failing(Reason::wrong_cuda_build, may_work ? Severity::warning : Severity::error,
                 text("{} is built for CUDA {}, but {} for CUDA {}{}", subject.title,
                      subject.cuda.str(), base.title, base.cuda.str(),
                      may_work ? "; both runtimes are here, and it may work" : ""),
                 how_to_match(model, base.version));
}

}  // namespace

std::span<const ModelRule> add_on_rules() {
  static constexpr auto rules =
      std::to_array<ModelRule>({other_framework_release, missing_binary, other_cuda_release});
  return rules;
}

}  // namespace gpushim::doctor
