#include "loader/judge/dependencies.hpp"

#include <algorithm>
#include <set>

#include "loader/inspect/versions.hpp"
#include "loader/judge/foreign.hpp"
#include "loader/judge/parts.hpp"

namespace gpushim::loader {
namespace {

class Walk {
 public:
  Walk(Inventory& inventory, const Copy& owner)
      : inventory_(inventory),
        survey_(inventory.survey),
        owner_(owner),
        own_parts_(parts_of(owner.library(), owner.abi)),
        foreign_(inventory, owner) {}

  Dependencies run() && {
    for (const auto* part : own_parts_) {
      if (is_judged(*part)) find(*part);
    }
    visit(owner_, true);
    // The library itself is opened last, after whatever it might reach for as it starts.
    auto itself = std::move(result_.loads.back());
    result_.loads.pop_back();
    for (const auto* part : result_.parts) {
      if (part->component->role != Role::main) visit_lazy(*part, owner_);
    }
    add_helpers();
    result_.loads.push_back(std::move(itself));
    return std::move(result_);
  }

 private:
  void fail(Problem problem) {
    if (!result_.problem) result_.problem = std::move(problem);
  }

  void record(Fault fault) {
    if (fault.weight == Weight::fatal) return fail(std::move(fault.problem));
    if (fault.weight == Weight::doubt) result_.doubt = fault.problem;
    result_.warnings.push_back(std::move(fault.problem));
  }

  /// Empty for the library itself.
  [[nodiscard]] std::string name_of_part(const Copy& copy) const {
    return std::string(&copy == &owner_ ? "" : survey_.files.name(copy.path));
  }

  /// The copy of a companion that its pin leads to, the owner's own for choice.
  const Copy* pinned_companion(const Component& component, const Copy* own) {
    const Copy* pinned = nullptr;
    for (const auto& candidate : inventory_.of(component.library, Source::pin)) {
      if (own != nullptr && candidate.copy->real == own->real) return own;
      if (pinned == nullptr && !judge_part(inventory_, owner_, *candidate.copy))
        pinned = candidate.copy;
    }
    return pinned;
  }

  /// A process can hold one file of a name, so a part that is loaded or pinned leaves no choice.
  void find(const Component& component) {
    const Copy* part = inventory_.own_part(owner_, component);
    const Copy* held = inventory_.loaded(component, part != nullptr ? part->abi : owner_.abi);
    if (held != nullptr && (part == nullptr || held->real != part->real)) {
      part = held;
    } else if (component.role == Role::main && inventory_.is_pinned(component.library)) {
      part = pinned_companion(component, part);
      if (part == nullptr)
        return fail(Problem(Cause::other_companion_pinned,
                            {.needed = std::string(component.library->title)}));
    }
    auto fault = part == nullptr ? judge_absent_part(inventory_, owner_, component)
                                 : judge_part(inventory_, owner_, *part);
    if (fault) return record(std::move(*fault));
    if (part != nullptr) result_.parts.push_back(part);
  }

  bool system_finds(const std::string& name, const Copy& asker, const Copy& wanted) {
    return inventory_.system_loader.picks(wanted.real, name, asker.real);
  }

  /// A part that `asker` opens or imports later is opened ahead only where that would go wrong.
  void visit_lazy(const Copy& part, const Copy& asker) {
    const auto alias = lookup_alias(*part.component, part.abi, survey_.os);
    const bool is_held = inventory_.loaded(*part.component, part.abi) != nullptr && !alias;
    const bool is_found =
        is_held ||
        system_finds(alias.value_or(file_name(*part.component, part.abi, survey_.os)), asker, part);
    visit(part, !is_found);
    if (alias && !is_found) result_.loads.push_back({part.real, *alias, true});
  }

  /// The driver opens its compilers by bare name, which fails in a folder that is not searched.
  void add_helpers() {
    if (!is_judged(*owner_.component) ||
        std::ranges::count(own_parts_, Role::helper, &Component::role) == 0)
      return;
    if (system_finds(file_name(*owner_.component, owner_.abi, survey_.os), owner_, owner_)) return;
    for (const auto* component : own_parts_) {
      const Copy* part =
          component->role == Role::helper ? inventory_.own_part(owner_, *component) : nullptr;
      if (part == nullptr || judge_part(inventory_, owner_, *part) ||
          inventory_.loaded(*component, part->abi) != nullptr)
        continue;
      const auto name =
          file_name(*component, suffix_of_part(*component, owner_.abi, owner_.version), survey_.os);
      if (!system_finds(name, owner_, *part))
        result_.loads.push_back({path_to_open(*part), {}, true});
    }
  }

  /// Windows binds imports by a module's file name, so there a link keeps its own.
  [[nodiscard]] const std::string& path_to_open(const Copy& copy) const {
    return survey_.os == Os::windows ? copy.path : copy.real;
  }

  void visit(const Copy& copy, bool ahead) {
    if (visited_.contains({&copy, true}) || !visited_.insert({&copy, ahead}).second) return;
    for (const auto& name : copy.binary->imports) follow(copy, name, ahead);
    // The driver and plain libraries delay what they can do without.
    if (owner_.library()->follows_a_release()) {
      for (const auto& name : copy.binary->delay_imports) {
        if (!parse_file_name(name, survey_.os)) follow(copy, name, ahead);
      }
    }
    if (ahead) result_.loads.push_back({path_to_open(copy)});
  }

  /// A plain library keeps the copy that the system's loader gives it, unless another is pinned.
  bool is_chosen_by_us(const Component& component, const std::string& name) {
    if (!is_judged(component)) return false;
    if (!owner_.library()->is_plain()) return true;
    return component.role == Role::main && (inventory_.is_pinned(component.library) ||
                                            foreign_.system_pick(name, owner_.real).empty());
  }

  void follow(const Copy& importer, const std::string& name, bool ahead) {
    const auto file = parse_file_name(name, survey_.os);
    // An accessory or a helper that is asked for by name is opened after its own library.
    if (file && !is_judged(*owner_.component) && file->component == &owner_.library()->file) return;
    if (!file || !is_chosen_by_us(*file->component, name)) {
      if (auto problem = foreign_.require(name, importer.real, result_.loads))
        fail(Problem(Cause::needs, {.needed_by = name_of_part(importer)}, std::move(*problem)));
      return;
    }
    const auto& component = *file->component;
    if (&component == owner_.component) return;
    if (std::ranges::count(own_parts_, &component) == 0) return add_need(importer, *file, name);
    const auto part = std::ranges::find(result_.parts, &component, &Copy::component);
    if (part == result_.parts.end() || !(*part)->abi.agrees_with(file->abi)) {
      fail(Problem(Cause::imported_part_missing,
                   {.needed = name, .needed_by = name_of_part(importer)}));
    } else if (component.role == Role::main) {
      add_need(importer, *file,
               name);  // A companion is opened, and logged, as a library of its own.
    } else {
      ahead ? visit(**part, true) : visit_lazy(**part, importer);
    }
  }

  void add_need(const Copy& importer, const FileName& file, const std::string& name) {
    Request request{file.component->library, file.abi};
    if (!request.library->stamped_functions.empty())
      request.at_least = newest_stamp(survey_, importer, request.library);
    if (std::ranges::count(result_.needs, request, &Need::request) == 0)
      result_.needs.push_back({request, name, name_of_part(importer)});
  }

  Inventory& inventory_;
  Survey& survey_;
  const Copy& owner_;
  std::vector<const Component*> own_parts_;
  ForeignDependencies foreign_;
  std::set<std::pair<const Copy*, bool>> visited_;
  Dependencies result_;
};

}  // namespace

Dependencies find_dependencies(Inventory& inventory, const Copy& copy) {
  return Walk(inventory, copy).run();
}

}  // namespace gpushim::loader
