#include "loader/choose/set.hpp"

#include <algorithm>

#include "loader/choose/explain.hpp"
#include "loader/judge/parts.hpp"

namespace gpushim::loader {
namespace {

/// cuBLASLt and nvJitLink, for two, take whichever copy suits the libraries that import them. So
/// they are chosen last.
bool follows(Library library) {
  return library->is_companion || !library->stamped_functions.empty();
}

class SetBuilder {
 public:
  SetBuilder(SelectionState& state, Selector& selector)
      : state_(state), selector_(selector), survey_(state.inventory.survey) {}

  ChosenSet build(const std::vector<Request>& requests) && {
    for (const auto& request : requests) members_.push_back({request, {}});
    for (const bool followers : {false, true}) {
      for (std::size_t i = 0; i < members_.size(); ++i) {
        if (follows(members_[i].request.library) == followers) choose(i);
      }
      add_missing_needs(followers);
    }
    ChosenSet set;
    set.entries.reserve(members_.size());
    for (const auto& member : members_) {
      set.entries.push_back(entry_of(member));
      if (member.winner) set.files.push_back(member.winner->copy);
    }
    return set;
  }

 private:
  struct Member {
    Request request;
    std::optional<Candidate> winner;
  };

  const Dependencies& dependencies(const Candidate& candidate) {
    return state_.judge.dependencies(*candidate.copy);
  }

  /// The accessory or helper that a member was asked for by, as libnvonnxparser.so.10 is; null for
  /// none.
  const Copy* accessory_of(const Request& request, const Candidate& winner) {
    const bool is_accessory = request.part != nullptr && !is_judged(*request.part);
    return is_accessory ? state_.inventory.own_part(*winner.copy, *request.part) : nullptr;
  }

  std::vector<Need> needs_of(const Request& request, const Candidate& winner) {
    auto needs = dependencies(winner).needs;
    if (const Copy* accessory = accessory_of(request, winner))
      std::ranges::copy(state_.judge.dependencies(*accessory).needs, std::back_inserter(needs));
    return needs;
  }

  /// The member that was chosen for a name; the end when there is none.
  auto provider(const Request& need) {
    return std::ranges::find_if(members_, [&](const Member& member) {
      return member.winner && member.request.library == need.library &&
             need.admits_abi(member.winner->copy->abi);
    });
  }

  void add_missing_needs(bool followers) {
    for (std::size_t i = 0; i < members_.size(); ++i) {
      const auto winner = members_[i].winner;
      if (!winner) continue;
      for (const auto& need : needs_of(members_[i].request, *winner)) {
        if ((follows(need.request.library) && !followers) ||
            provider(need.request) != members_.end())
          continue;
        members_.push_back({need.request, {}});
        if (!choose(members_.size() - 1)) members_.pop_back();  // Only for what is already loaded.
      }
    }
  }

  /// A process can hold one file of a name, so that file must meet the strictest demand on it.
  Request strictest(Request request) {
    const auto tighten = [&](Request other) {
      // cuBLAS brings its cuBLASLt, and the two are numbered alike.
      const bool is_for_its_part = request.library->companion == other.library;
      if (is_for_its_part) other.library = request.library;
      const bool same_name = other.library == request.library && !other.abi.empty() &&
                             request.admits_abi(other.abi) &&
                             (!request.abi.empty() || !request.at_least.empty() ||
                              follows(request.library) || is_for_its_part);
      if (same_name && other.at_least > request.at_least && selector_.best(other) != nullptr) {
        request.abi = other.abi;
        request.at_least = other.at_least;
      }
    };
    for (const auto& member : members_) {
      tighten(member.request);
      if (!member.winner) continue;
      for (const auto& need : dependencies(*member.winner).needs) tighten(need.request);
    }
    return request;
  }

  /// The copy of a companion that a member of the set has brought.
  std::optional<Candidate> brought(const Request& request) {
    if (!request.library->is_companion) return std::nullopt;
    for (const auto& [asked, owner] : members_) {
      if (!owner || asked.library->companion != request.library) continue;
      const Copy* part = dependencies(*owner).companion();
      if (part == nullptr || !request.admits_abi(part->abi)) continue;
      const Candidate* found = selector_.best({request.library, part->abi});
      if (found != nullptr && found->copy->real == part->real) return *found;
      return Candidate{part, part->path, owner->source, owner->rank};
    }
    return std::nullopt;
  }

  /// Several libraries may bring one companion, as NPP's do. The first decides for the others.
  const Copy* clashing_companion(const Candidate& candidate) {
    const auto companion = candidate.copy->library()->companion;
    const auto chosen = companion ? brought({companion, candidate.copy->abi}) : std::nullopt;
    const bool clashes = chosen && candidate.source != Source::loaded &&
                         judge_part(state_.inventory, *candidate.copy, *chosen->copy);
    return clashes ? chosen->copy : nullptr;
  }

  /// Whether every member that brings the same companion has a copy that takes this candidate's.
  bool suits_other_bringers(const Candidate& candidate) {
    const Copy* companion = dependencies(candidate).companion();
    const auto takes_it = [&](const Candidate& other) {
      return !judge_part(state_.inventory, *other.copy, *companion);
    };
    return companion == nullptr || std::ranges::all_of(members_, [&](const Member& member) {
             const auto& request = member.request;
             const bool is_other_bringer = request.library->companion == companion->library() &&
                                           request.library != candidate.copy->library();
             return !is_other_bringer || selector_.best(request) == nullptr ||
                    selector_.best_where(request, takes_it) != nullptr;
           });
  }

  std::optional<Candidate> best_for_the_set(const Request& request) {
    const auto* best = selector_.best(strictest(request));
    if (best == nullptr) return std::nullopt;
    const auto earlier = provider({request.library, best->copy->abi});
    auto shared = earlier != members_.end() && earlier->request.dll == request.dll ? earlier->winner
                                                                                   : std::nullopt;
    if (shared && request.admits_version(shared->copy->version)) return shared;
    if (clashing_companion(*best) == nullptr && !suits_other_bringers(*best)) {
      const auto* better = selector_.best_where(request, [&](const Candidate& other) {
        return clashing_companion(other) == nullptr && suits_other_bringers(other);
      });
      if (better != nullptr) best = better;
    }
    if (clashing_companion(*best) != nullptr)
      best = selector_.best_where(
          request, [&](const Candidate& other) { return clashing_companion(other) == nullptr; });
    return best != nullptr ? std::optional(*best) : std::nullopt;
  }

  bool choose(std::size_t index) {
    const auto request = members_[index].request;
    auto winner = brought(request);
    if (!winner) winner = best_for_the_set(request);
    if (winner && !request.admits_version(winner->copy->version)) winner.reset();
    members_[index].winner = winner;
    return winner.has_value();
  }

  /// The copy of `library` that `opener` is to get when it asks for that by bare name.
  std::optional<Candidate> opened_by_name(const Copy& opener, Library library) {
    const Request request{library};
    if (const auto member = provider(request); member != members_.end()) return member->winner;
    const auto* best = selector_.best(request);
    if (best == nullptr) {
      if (state_.inventory.is_pinned(library)) return std::nullopt;
      for (auto& candidate : state_.inventory.beside(opener, library, Source::known)) {
        if (!selector_.objection(candidate, request)) return std::move(candidate);
      }
      return std::nullopt;
    }
    // It stays loaded, and only the newest nvJitLink is sure to suit what is opened later.
    const auto is_newer = [&](const Candidate& other) {
      return best->copy->version.first(2).older_than(other.copy->version);
    };
    while (const auto* newer = library->stamped_functions.empty()
                                   ? nullptr
                                   : selector_.best_where(request, is_newer))
      best = newer;
    return *best;
  }

  /// cuDNN, for one, opens cuBLAS and NVRTC by bare name, and aborts when it cannot.
  void add_opened_by_name(const Candidate& winner, std::vector<OpenStep>& loads) {
    const auto& found = dependencies(winner);
    const auto& asker = found.parts.empty() ? winner.copy->real : found.parts.front()->real;
    for (const auto library : libraries_opened_by(winner.copy->library(), winner.copy->version)) {
      const auto is_imported = [&](const Need& need) { return need.request.library == library; };
      const auto opened = std::ranges::any_of(found.needs, is_imported)
                              ? std::nullopt
                              : opened_by_name(*winner.copy, library);
      if (!opened || opened->source == Source::loaded) continue;
      const auto name = file_name(library->file, opened->copy->abi, survey_.os);
      if (state_.inventory.system_loader.picks(opened->copy->real, name, asker)) continue;
      for (const Copy* copy : {dependencies(*opened).companion(), opened->copy}) {
        if (copy == nullptr) continue;
        for (const auto& load : state_.judge.dependencies(*copy).loads)
          loads.push_back({load.path, load.alias, true});
      }
    }
  }

  Choice choice_of(const Request& request, const Candidate& winner) {
    const Copy& copy = *winner.copy;
    const auto& found = dependencies(winner);
    Choice choice{copy.real, winner.source, copy.version, {}, {}, {}};
    for (const Copy* part : found.parts) choice.parts.push_back(part->real);
    for (const auto& need : needs_of(request, winner)) {
      const auto member = provider(need.request);
      if (member != members_.end())
        choice.needs.push_back(static_cast<std::size_t>(member - members_.begin()));
    }
    add_opened_by_name(winner, choice.loads);
    const bool is_held = winner.source == Source::loaded;
    if (!is_held || (!copy.flaw && !found.problem))
      std::ranges::copy(found.loads, std::back_inserter(choice.loads));
    // By the name that the system knows it under, which works even if the file has since gone.
    if (is_held) choice.loads.push_back({winner.path});
    if (const Copy* accessory = accessory_of(request, winner))
      std::ranges::copy(state_.judge.dependencies(*accessory).loads,
                        std::back_inserter(choice.loads));
    return choice;
  }

  Problem why_no_winner(const Request& request) {
    const auto* best = selector_.best(request);
    if (best == nullptr) return explain_miss(state_, selector_, request);
    const Copy* companion = clashing_companion(*best);
    if (companion == nullptr) return Problem(Cause::too_old_for_set);
    return Problem(
        Cause::in_file, {.file = best->path},
        Problem(Cause::other_companion_chosen,
                {.file = companion->real, .needed = std::string(companion->library()->title)}));
  }

  Entry entry_of(const Member& member) {
    const auto& [request, winner] = member;
    Entry entry;
    entry.library = request.library;
    entry.file = file_name(request.library->file,
                           winner ? winner->copy->abi : selector_.wanted_abi(request), survey_.os);
    entry.attempts = list_attempts(state_, selector_, request, winner ? &*winner : nullptr);
    if (!winner) {
      entry.miss = why_no_winner(request);
      if (survey_.os == Os::windows && !request.dll.empty()) entry.file = request.dll;
      return entry;
    }
    const bool has_other_names =
        survey_.os == Os::windows && !request.library->file.other_dlls.empty();
    if (entry.file.find('*') != std::string::npos || has_other_names)
      entry.file = survey_.files.name(winner->path);
    entry.choice = choice_of(request, *winner);
    const auto& found = dependencies(*winner);
    entry.warnings = found.warnings;
    if (found.problem && !winner->copy->flaw) entry.warnings.push_back(*found.problem);
    if (auto doubt = selector_.doubt(*winner);
        doubt && doubt != found.doubt && !request.library->suits_any_release)
      entry.warnings.push_back(std::move(*doubt));
    return entry;
  }

  SelectionState& state_;
  Selector& selector_;
  Survey& survey_;
  std::vector<Member> members_;
};

}  // namespace

ChosenSet choose_set(SelectionState& state, Selector& selector,
                     const std::vector<Request>& requests) {
  return SetBuilder(state, selector).build(requests);
}

}  // namespace gpushim::loader
