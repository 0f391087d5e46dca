#include "shim/doctor/plan.hpp"

#include <algorithm>

#include "loader/text/lists.hpp"

namespace gpushim::doctor {
namespace {

template <typename T>
void append(std::vector<T>& list, const std::vector<T>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

}  // namespace

void extend(Plan& plan, const Plan& later) {
  append(plan.packages, later.packages);
  append(plan.others, later.others);
  for (const auto& [into, from] : {std::pair(&plan.searched_first, &later.searched_first),
                                   {&plan.no_longer_searched, &later.no_longer_searched},
                                   {&plan.unloaded_modules, &later.unloaded_modules},
                                   {&plan.unset, &later.unset}}) {
    for (const auto& one : *from) loader::add_once(*into, one);
  }
  append(plan.set, later.set);
  append(plan.disk.removed, later.disk.removed);
  append(plan.disk.added, later.disk.added);
  if (plan.after.empty()) plan.after = later.after;
}

}  // namespace gpushim::doctor
