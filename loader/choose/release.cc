#include "loader/choose/release.hpp"

#include <algorithm>
#include <set>

namespace gpushim::loader {
namespace {

using SeriesList = std::vector<Series>;

bool in_toolkit(Library library) { return library->ships == Ships::with_toolkit; }

/// Narrows the possible series, unless that would leave none: the earlier condition then wins.
void narrow(std::optional<SeriesList>& allowed, const SeriesList& condition) {
  SeriesList both;
  std::ranges::copy_if(condition, std::back_inserter(both), [&](const Series& series) {
    return !allowed || std::ranges::count(*allowed, series) > 0;
  });
  if (!both.empty()) allowed = both;
}

SeriesList series_of_request(const Request& request) {
  if (!in_toolkit(request.library)) return {};
  if (!request.abi.empty()) return series_with_abi(request.library, request.abi);
  if (request.at_least.empty()) return {};
  SeriesList all(known_series().begin(), known_series().end());
  std::erase_if(
      all, [&](const Series& s) { return abi_in(s, request.library)[0] != request.at_least[0]; });
  return all.empty() ? series_with_abi(request.library, request.at_least) : all;
}

class Chooser {
 public:
  Chooser(SelectionState& state, const std::vector<Request>& requests, bool is_listing)
      : state_(state), inventory_(state.inventory), requests_(requests), is_listing_(is_listing) {}

  Selector choose() && {
    constrain();
    if (allowed_ && allowed_->size() == 1) return {state_, allowed_->front()};
    // NOLINTBEGIN(bugprone-unchecked-optional-access): a try that succeeds has set it.
    const auto& query = state_.query;
    if (try_each(series_of_release(query.preferred.empty() ? query.stubs.cuda.first(1)
                                                           : query.preferred)))
      return std::move(*best_);
    for (const auto source : inventory_.sources()) {
      if (try_each(witnessed_in(source))) return std::move(*best_);
    }
    suggest_own_builds();
    // The series that were only possible, not likely, for the files that we saw.
    if (try_each({possible_.rbegin(), possible_.rend()}, true)) return std::move(*best_);
    // NOLINTEND(bugprone-unchecked-optional-access)
    if (best_) return std::move(*best_);
    if (!allowed_) return {state_, {}};
    const auto runs =
        std::ranges::find_if(*allowed_, [&](const Series& s) { return state_.machine_runs(s); });
    return {state_, runs != allowed_->end() ? *runs : allowed_->back()};
  }

 private:
  /// In order of strength: the caller, the requests, the stubs, what is pinned or loaded,
  /// GPUSHIM_CUDA.
  void constrain() {
    narrow(allowed_, series_of_release(state_.query.release));
    auto agreed = allowed_;
    bool requests_agree = true;
    for (const auto& request : requests_) {
      const auto condition = series_of_request(request);
      narrow(agreed, condition);
      if (!condition.empty() && agreed && std::ranges::count(condition, agreed->front()) == 0)
        requests_agree = false;
    }
    if (requests_agree) allowed_ = agreed;
    for (const auto& stub : state_.query.stubs.requests) narrow(allowed_, series_of_request(stub));
    std::vector<Library> fixed;
    std::ranges::copy_if(libraries(), std::back_inserter(fixed), [&](Library library) {
      return in_toolkit(library) && !library->suits_any_release &&
             inventory_.search.is_fixed(library);
    });
    for (const auto source : {Source::pin, Source::loaded}) {
      for (const auto library : fixed) {
        SeriesList held;
        for (const auto& candidate : inventory_.of(library, source)) {
          std::ranges::copy(series_of(*candidate.copy), std::back_inserter(held));
        }
        narrow(allowed_, held);
      }
    }
    narrow(allowed_, series_of_release(inventory_.settings.cuda));
  }

  SeriesList series_of(const Copy& copy) {
    if (copy.flaw) return {};
    auto all = series_with_abi(copy.library(), copy.abi);
    if (all.size() > 1)
      std::erase_if(all, [&](const Series& s) { return state_.misfit(copy, s).has_value(); });
    return all;
  }

  /// The series that a source's files stand for: in rank order, and within a rank the newest first.
  SeriesList witnessed_in(Source source) {
    // The runtime speaks for an install. The others are asked when named, or where it is absent.
    const bool has_runtime = !inventory_.of(Library::cudart, source).empty();
    std::set<Library> witnesses;
    for (const auto library : libraries()) {
      if (has_runtime ? library == Library::cudart : library->stands_for_runtime)
        witnesses.insert(library);
    }
    for (const auto& request : requests_) {
      if (in_toolkit(request.library) && !(is_listing_ && has_runtime))
        witnesses.insert(request.library);
    }
    std::map<unsigned, std::set<Series>> by_rank;
    for (const auto library : witnesses) {
      for (const auto& candidate : inventory_.of(library, source)) {
        auto all = series_of(*candidate.copy);
        possible_.insert(all.begin(), all.end());
        if (all.size() > 1) {
          std::optional likely = all;
          narrow(likely, series_of_release(inventory_.home_of(*candidate.copy)));
          all = *likely;
        }
        // A name that several majors share, with no neighbours, points to none of them.
        if (!only_major(all).empty()) by_rank[candidate.rank].insert(all.front());
      }
    }
    for (const auto& request : requests_) {
      if (is_listing_ || request.library->ships != Ships::alone) continue;
      // A cuDNN that says which CUDA it is for speaks for that release, if the release is here.
      for (const auto& candidate : inventory_.of(request.library, source)) {
        if (!request.admits_abi(candidate.copy->abi) || by_rank.contains(candidate.rank)) continue;
        for (const auto& series :
             series_of_release(inventory_.build_of(*candidate.copy).first(1))) {
          const auto* runtime = Selector(state_, series).best({Library::cudart});
          if (runtime != nullptr &&
              std::ranges::count(series_of_release(inventory_.home_of(*runtime->copy)), series) > 0)
            by_rank[candidate.rank].insert(series);
        }
      }
    }
    SeriesList ordered;
    for (const auto& [rank, series] : by_rank)
      ordered.insert(ordered.end(), series.rbegin(), series.rend());
    return ordered;
  }

  /// A library that needs no runtime, as NCCL does not, may be of a release that is not installed.
  /// That counts only where nothing speaks for another release.
  void suggest_own_builds() {
    const auto stands_alone = [](const Request& request) {
      const auto opened = libraries_opened_by(request.library, {});
      return !in_toolkit(request.library) && std::ranges::none_of(opened, in_toolkit);
    };
    const auto& query = state_.query;
    if (!query.preferred.empty() || !query.stubs.requests.empty() ||
        !std::ranges::all_of(requests_, stands_alone))
      return;
    for (const auto& request : requests_) {
      if (request.library->ships != Ships::alone) continue;
      for (const auto source : inventory_.sources()) {
        for (const auto& candidate : inventory_.of(request.library, source)) {
          for (const auto& series :
               series_of_release(inventory_.build_of(*candidate.copy).first(1)))
            possible_.insert(series);
        }
      }
    }
  }

  /// How many requests a series meets, then how many of those with no doubt.
  using Score = std::pair<std::size_t, std::size_t>;

  Score score_of(Selector& selector) {
    if (is_listing_ && selector.best({Library::cudart}) != nullptr)
      return {requests_.size(), requests_.size()};
    Score score;
    for (const auto& request : requests_) {
      const auto* winner = selector.best(request);
      score.first += winner != nullptr ? 1 : 0;
      score.second += winner != nullptr && !selector.doubt(*winner) ? 1 : 0;
    }
    return score;
  }

  /// Whether another series could do better. It cannot for a library of the driver, nor for one of
  /// which there is no copy at all.
  bool may_be_bettered(Selector& selector) {
    return std::ranges::any_of(requests_, [&](const Request& request) {
      if (request.library->ships == Ships::with_driver) return false;
      if (const auto* winner = selector.best(request)) return selector.doubt(*winner).has_value();
      const auto has_copy = [&](Source source) {
        return !inventory_.of(request.library, source).empty();
      };
      return std::ranges::any_of(inventory_.sources(), has_copy) ||
             !inventory_.beside_fixed(request.library).empty();
    });
  }

  /// True as soon as one series is good enough. A mere guess must meet something to count at all.
  bool try_each(const SeriesList& list, bool are_guesses = false) {
    for (const auto& series : list) {
      const bool is_allowed = !allowed_ || std::ranges::count(*allowed_, series) > 0;
      if (!is_allowed || !state_.machine_runs(series) || !tried_.insert(series).second) continue;
      Selector selector(state_, series);
      const auto score = score_of(selector);
      if (score > best_score_ || (!best_ && !are_guesses)) {
        best_score_ = score;
        best_ = std::move(selector);
        if (score.second == requests_.size() || !may_be_bettered(*best_)) return true;
      }
    }
    return false;
  }

  SelectionState& state_;
  Inventory& inventory_;
  const std::vector<Request>& requests_;
  bool is_listing_;
  std::optional<SeriesList> allowed_;
  std::set<Series> possible_, tried_;
  std::optional<Selector> best_;
  Score best_score_;
};

}  // namespace

Selector choose_release(SelectionState& state, const std::vector<Request>& requests,
                        bool is_listing) {
  return Chooser(state, requests, is_listing).choose();
}

}  // namespace gpushim::loader
