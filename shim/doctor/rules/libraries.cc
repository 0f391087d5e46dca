// Each of NVIDIA's libraries that the subject asks for.
#include <algorithm>

#include "loader/text/format.hpp"
#include "loader/text/strings.hpp"
#include "shim/doctor/rules/rules.hpp"

namespace gpushim::doctor {
namespace {

using namespace loader;

/// The library whose install a file must come from: cuBLAS for cuBLASLt, cuDNN for its parts.
const Copy* owner_of(const Model& model, const Use& use) {
  for (const auto library :
       use.is_main() ? libraries_that_bring(use.library()) : std::vector{use.library()}) {
    const auto* owner = model.sound_copy_of(library);
    if (owner != nullptr && owner->abi.first(1).agrees_with(use.name.abi)) return owner;
  }
  return nullptr;
}

/// The judge's fault with one of these causes that is about `use`, as the field `role` says.
const Fault* fault_about(const Model& model, const Use& use, const Copy* Fault::* role,
                         std::initializer_list<Cause> causes) {
  return model.fault_where([&](const Fault& fault) {
    return use.copy != nullptr && fault.*role == use.copy &&
           std::ranges::count(causes, fault.problem.cause) > 0;
  });
}

Finding from_fault(const Fault& fault, std::string message, Advice fix) {
  return with_advice(fault.problem.reason,
                     fault.weight == Weight::fatal ? Severity::error : Severity::warning,
                     std::move(message), std::move(fix));
}

Finding not_searched(const Model& model, const Use& use, const std::string& file) {
  auto& files = model.examination.survey.files;
  const auto folder = files.parent(file);
  if (model.examination.survey.os == Os::gnu_linux &&
      !files.exists(files.join(folder, use.link->name))) {
    return error(Reason::not_searched,
                 text("{} needs {}; {} is that library, but no link gives it that name",
                      model.asker_of(*use.link), use.link->name, file),
                 how_to_name(model, file, use.link->name));
  }
  const auto& search_order = model.subject.search_order;
  const bool is_pythons_doing = model.examination.survey.os == Os::windows &&
                                search_order.ignores_path && !search_order.retries_with_path &&
                                !use.link->is_opened;
  return error(Reason::not_searched,
               text("{} needs {}, which is in {}, but it does not search that folder{}",
                    model.asker_of(*use.link), use.link->name, folder,
                    is_pythons_doing ? "; Python ignores PATH when it loads an extension" : ""),
               how_to_search(model, folder));
}

std::optional<Finding> missing_part(const Model& model, const Use& use) {
  const auto* owner = owner_of(model, use);
  if (use.copy != nullptr || owner == nullptr) return std::nullopt;
  if (const auto* own = model.examination.inventory.own_part(*owner, *use.name.component))
    return not_searched(model, use, own->path);
  // What the owner opens itself is the judge's matter, and `incomplete` reports that.
  if (use.link->is_opened) return std::nullopt;
  return error(Reason::missing_dependency,
               text("{} lacks its part {}", describe(model, *owner), use.link->name),
               how_to_reinstall(model, *owner));
}

std::optional<Finding> incomplete(const Model& model, const Use& use) {
  const auto* fault = model.fault_where([&](const Fault& one) {
    const bool is_about_a_part = one.part != nullptr || one.problem.cause == Cause::part_unusable;
    return one.file == use.copy && is_about_a_part;
  });
  if (fault == nullptr) return std::nullopt;
  const auto owner = describe(model, *use.copy);
  return from_fault(*fault,
                    fault->part != nullptr
                        ? text("{} lacks its part {}", owner, fault->problem.needed)
                        : text("{}: {}", owner, describe(fault->problem)),
                    how_to_reinstall(model, *use.copy));
}

/// With no driver at all, the driver's rule has the cause.
std::optional<Finding> missing_from_driver(const Model& model, const Use& use) {
  if (model.sound_copy_of(Library::driver) == nullptr) return std::nullopt;
  return error(Reason::no_driver,
               text("{} needs {} ({}), a part of the NVIDIA driver that is not here",
                    model.asker_of(*use.link), use.link->name, use.library()->title),
               how_to_get_from_driver(model, use.library()));
}

std::optional<Finding> missing(const Model& model, const Use& use) {
  if (use.copy != nullptr || owner_of(model, use) != nullptr) return std::nullopt;
  // A build for another CUDA asks for that CUDA's files, and `other_cuda` reports the build.
  const auto is_askers_fault = [&](const Fault& fault) {
    return fault.problem.reason == Reason::wrong_cuda_build && fault.weight == Weight::fatal &&
           use.link->asker >= 0 && fault.file->real == model.map.at(use.link->asker).real;
  };
  if (model.fault_where(is_askers_fault) != nullptr) return std::nullopt;
  const auto library = use.library();
  const auto floor = model.subject.floor_of(library);
  const auto other = model.elsewhere({library, use.name.abi});
  if (other.choice) return not_searched(model, use, found_as(other));
  if (library->ships == Ships::with_driver) return missing_from_driver(model, use);
  const auto miss = other.miss.value_or(Problem(Cause::no_copy));
  auto reason = miss.reason;
  // The right file is there, and it is the driver's rule that has the cause.
  const auto is_only_too_new = [&](const Attempt& a) {
    return a.is_rejected_as(Reason::driver_too_old);
  };
  if (const auto held_back = std::ranges::find_if(other.attempts, is_only_too_new);
      held_back != other.attempts.end()) {
    return not_searched(model, use, held_back->path);
  }
  // A toolkit that was removed leaves links such as libcudart.so behind, which nobody asks for.
  const auto is_leftover = [&](const Attempt& a) {
    const auto name =
        parse_file_name(model.examination.survey.files.name(a.path), model.examination.survey.os);
    return a.is_rejected_as(Reason::damaged) && name && name->abi != use.name.abi;
  };
  const bool has_none = std::ranges::all_of(other.attempts, is_leftover);
  if (has_none && reason == Reason::damaged) reason = Reason::not_installed;
  if (reason == Reason::not_installed && model.is_asked_for_by_nvidia(*use.link))
    reason = Reason::missing_dependency;
  const auto release =
      model.cuda.empty()
          ? ""
          : text(" {} CUDA {}", library->ships == Ships::alone ? "for" : "of", model.cuda.str());
  const auto needs =
      text("{} needs {} ({}{}{})", model.asker_of(*use.link), use.link->name, library->title,
           library->ships == Ships::alone && !use.name.abi.empty() ? " " + use.name.abi.str() : "",
           release);

  return error(
      reason,
      has_none ? needs + ", which is not installed" : text("{}: {}", needs, describe_cause(miss)),
      how_to_install(model, library, use.name.abi,
                     floor.agrees_with(use.name.abi) ? floor : Version{}));
}

std::optional<Finding> unusable(const Model& model, const Use& use) {
  if (use.copy == nullptr) return std::nullopt;
  if (const auto* fault = fault_about(model, use, &Fault::file, {Cause::needs})) {
    return from_fault(*fault, text("{} {}", describe(model, *use.copy), describe(fault->problem)),
                      {"use an older release of it, or a newer system or container",
                       {Remedy::Action::install, "glibc"}});
  }
  const auto& flaw = use.copy->flaw;
  if (!flaw) return std::nullopt;
  const auto good = model.elsewhere({use.library(), use.name.abi}).choice;
  const bool is_in_the_way = good && is_by_variable(use.link->via);
  auto fix = is_in_the_way ? how_to_avoid(model, *use.link) : how_to_reinstall(model, *use.copy);
  if (flaw->reason == Reason::renamed && !is_in_the_way) {
    fix = text("delete {}, as one version cannot stand in for another; then {}",
               quoted(use.link->path, model.examination.survey.os),
               how_to_install(model, use.library(), use.name.abi).words);
  }
  return error(flaw->reason,
               text("{} gets {}, which is unusable: {}", model.asker_of(*use.link), use.link->path,
                    describe(*flaw)),
               fix);
}

/// Taking a folder off the path may take other things with it, so `right` can be put first instead.
Advice how_to_prefer(const Model& model, const Use& use, const Copy& right) {
  auto first = how_to_search(model, model.examination.survey.files.parent(right.path));
  const bool can_be_avoided = is_by_variable(use.link->via) || use.link->is_preloaded;
  return can_be_avoided ? how_to_avoid(model, *use.link).or_else(std::move(first)) : first;
}

std::optional<Finding> foreign_part(const Model& model, const Use& use) {
  const auto* fault = fault_about(model, use, &Fault::other,
                                  {Cause::part_of_other_install, Cause::part_of_other_version});
  if (fault == nullptr) return std::nullopt;
  const Copy& owner = *fault->file;
  const auto* own = model.examination.inventory.own_part(owner, *use.name.component);
  const auto& version = fault->problem.found;
  const auto message = text("{} gets {} from another install: {}{}, through {}",
                            describe(model, owner), use.link->name, use.copy->real,
                            version.empty() ? "" : " (" + version + ")", name_of(use.link->via));
  if (own == nullptr || own->real == use.copy->real)
    return from_fault(*fault, message, how_to_reinstall(model, owner));
  return from_fault(*fault, message, how_to_prefer(model, use, *own));
}

/// A copy of the same name that the asker ships for itself, and that is newer.
const Copy* newer_bundled_copy(const Model& model, const Use& use) {
  auto& inventory = model.examination.inventory;
  const auto file =
      inventory.system_loader.in_folders(use.link->name, model.map.bundled_folders(*use.link));
  // A wheel's RUNPATH may still name its builder's /usr/local/cuda, which is none of its own.
  const auto* wheel = model.subject.distribution;
  if (file.empty() || (wheel != nullptr && !file.starts_with(wheel->site->folder) &&
                       !file.starts_with(wheel->site->python.prefix)))
    return nullptr;
  const auto& bundled = inventory.inspector.inspect(*use.name.component, file);
  // Where nothing records its version, it is at least what its owner accepts.
  const auto floor = model.subject.floor_of(use.library());
  const auto& version = bundled.version.size() < 2 && !floor.empty() ? floor : bundled.version;
  return !bundled.flaw && use.copy->version.first(2).older_than(version) ? &bundled : nullptr;
}

std::optional<Finding> lacks_functions(const Model& model, const Use& use) {
  const auto* fault = fault_about(model, use, &Fault::file, {Cause::lacks_stamped_functions});
  if (fault == nullptr) return std::nullopt;
  const auto title = use.library()->title;
  const auto& needed = fault->problem.needed;
  return from_fault(
      *fault,
      text("{} needs {} {} or newer, but gets {}", describe(model, *fault->other), title, needed,
           describe(model, *use.copy)),
      newer_bundled_copy(model, use) != nullptr
          ? how_to_avoid(model, *use.link)
          : how_to_install(model, use.library(), use.name.abi, Version::leading(needed))
                .after(text("upgrade {}: ", title)));
}

std::optional<Finding> too_old(const Model& model, const Use& use) {
  if (use.copy == nullptr || !use.is_main() || owner_of(model, use) != nullptr) return std::nullopt;
  auto floor = model.subject.floor_of(use.library());
  if (floor[0] != use.copy->abi[0]) floor = {};
  auto version = use.copy->version;
  if (use.library() == known("cudnn") && version.size() < floor.size()) {
    if (const auto* probe = model.examination.probe_of(use.copy->real))
      version = std::max(version, probe->version);
  }
  const auto gets = text("{} gets {} through {}", model.asker_of(*use.link),
                         describe(model, *use.copy), name_of(use.link->via));
  if (const auto* bundled = newer_bundled_copy(model, use);
      bundled != nullptr &&
      (floor.empty() || version.older_than(floor) || use.library() != known("cudnn"))) {
    // cuDNN's callers check its minor and stop. The others work until a newer function is called.
    return with_advice(Reason::older_copy_wins,
                       use.library() == known("cudnn") || version.older_than(floor)
                           ? Severity::error
                           : Severity::warning,
                       text("{}, ahead of its own {}", gets, describe(model, *bundled)),
                       how_to_prefer(model, use, *bundled));
  }
  if (!version.older_than(floor)) return std::nullopt;
  const auto message = text("{}, but needs {} or newer", gets, floor.str());
  if (const auto newer = model.elsewhere({use.library(), use.name.abi, floor}).choice;
      newer && newer->path != use.copy->real && newer->version.size() > 1) {
    return error(Reason::older_copy_wins,
                 text("{}; {} is in {}", message, newer->version.str(), newer->path),
                 how_to_search(model, model.examination.survey.files.parent(newer->path)));
  }
  return error(Reason::wrong_version, message,
               how_to_install(model, use.library(), use.name.abi, floor));
}

Advice how_to_get_the_right_build(const Model& model, const Use& use) {
  // Where the right one is installed, the wrong one only has to get out of its way.
  const auto right = model.elsewhere({use.library(), use.name.abi});
  if (!right.choice || !right.warnings.empty() || right.choice->path == use.copy->real)
    return how_to_install(model, use.library(), use.name.abi);
  return how_to_search(model, model.examination.survey.files.parent(found_as(right)));
}

std::optional<Finding> other_cuda(const Model& model, const Use& use) {
  const auto* fault = fault_about(model, use, &Fault::file,
                                  {Cause::built_for_other_cuda, Cause::built_against_other_cuda});
  if (fault == nullptr) return std::nullopt;
  const auto& problem = fault->problem;
  return from_fault(*fault,
                    text("{} is built {} {}, but {} runs on CUDA {}", describe(model, *use.copy),
                         problem.cause == Cause::built_for_other_cuda ? "for CUDA" : "against",
                         problem.found, model.subject.title, model.cuda.str()),
                    how_to_get_the_right_build(model, use));
}

std::optional<Finding> perhaps_other_cuda(const Model& model, const Use& use) {
  const auto* fault = fault_about(model, use, &Fault::file,
                                  {Cause::never_built_for_cuda, Cause::comes_with_other_cuda});
  if (fault == nullptr) return std::nullopt;
  return from_fault(
      *fault,
      text("{} gets {} through {}, and {}", model.asker_of(*use.link), describe(model, *use.copy),
           name_of(use.link->via), describe(fault->problem)),
      how_to_get_the_right_build(model, use));
}

/// TensorRT opens a resource file when it builds an engine, and only then.
std::optional<Finding> lacks_builder_resource(const Model& model, const Use& use) {
  if (use.copy == nullptr || !use.is_main() || use.copy->version.older_than({8, 2}))
    return std::nullopt;
  auto& inventory = model.examination.inventory;
  auto& survey = inventory.survey;
  const auto on_path = library_path_entries(
      survey, survey.machine.environment.get(library_path_variable(survey.os)), {});
  std::string lacked;
  for (const auto& part : use.library()->parts) {
    if (!contains(part.stem, "builder_resource")) continue;
    const auto name =
        file_name(part, suffix_of_part(part, use.copy->abi, use.copy->version), survey.os);
    const auto is_it = [&](const NamedFile& file) { return file.parsed.component == &part; };
    if (std::ranges::any_of(survey.named_files(survey.files.parent(use.copy->real)), is_it) ||
        !inventory.system_loader.in_folders(name, on_path).empty())
      return std::nullopt;
    if (lacked.empty())
      lacked = survey.os == Os::windows ? file_name(part, use.copy->abi, survey.os) : name;
  }
  if (lacked.empty()) return std::nullopt;
  const auto is_parser = [](const Use& other) {
    return contains(other.name.component->stem, "parser");
  };
  // Copying the DLLs that a program imports is the usual way to ship it on Windows, and leaves this
  // one out.
  const bool was_copied = use.link->via == Via::program_folder || use.link->via == Via::own_folder;
  auto finding = with_advice(
      Reason::missing_dependency,
      was_copied || std::ranges::any_of(model.uses, is_parser) ? Severity::error : Severity::note,
      text("{} lacks {}, which it opens to build an engine", describe(model, *use.copy), lacked),
      text("copy that file from the same TensorRT into {}, unless the program only runs engines "
           "that are built already",
           survey.files.parent(use.copy->real)));
  finding.effect = Effect::fails_later;
  return finding;
}

/// zlib, the Visual C++ runtime, and whatever else is not NVIDIA's.
std::optional<Finding> foreign_dependency(const Model& model, const Use& use) {
  auto& survey = model.examination.survey;
  const bool is_whole_system =
      !model.examination.inventory.system_loader.pick("kernel32.dll", {}).empty();
  for (const auto& link : model.map.links()) {
    if (link.asker < 0 || &model.map.at(link.asker) != use.link ||
        parse_file_name(link.name, survey.os))
      continue;
    if (is_system_library(link.name, survey.os) ||
        (is_visual_cpp_runtime(link.name) && !is_whole_system))
      continue;
    if (link.path.empty()) {
      return error(Reason::missing_dependency,
                   text("{} is missing; {} needs it", link.name, use.link->path),
                   how_to_supply(model, link.name, use.link->path));
    }
    if (const auto flaw = load_problem(survey.binary(link.path), model.examination.machine)) {
      return error(
          flaw->reason,
          text("{} needs {}, which is unusable: {}", use.link->path, link.path, describe(*flaw)),
          {"reinstall " + quoted(link.path, survey.os), {Remedy::Action::reinstall, link.path}});
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Finding> preloaded_hook(const Model& model, const Use& use) {
  auto& survey = model.examination.survey;
  if (!use.link->is_preloaded ||
      is_name_of(*use.name.component, survey.files.name(use.link->real), survey.os))
    return std::nullopt;
  return with_advice(Reason::bad_setting, Severity::warning,
                     text("{} is preloaded, by LD_PRELOAD or /etc/ld.so.preload, and takes the "
                          "place of {}; what it passes on to {} cannot be told",
                          use.link->path, use.link->name, use.library()->title),
                     "unless it is meant to be there, " + how_to_avoid(model, *use.link).words);
}

std::span<const UseRule> library_rules() {
  static constexpr auto rules = std::to_array<UseRule>(
      {preloaded_hook, missing_part, missing, unusable, foreign_part, lacks_functions, other_cuda,
       too_old, foreign_dependency, incomplete, perhaps_other_cuda, lacks_builder_resource});
  return rules;
}

}  // namespace gpushim::doctor
