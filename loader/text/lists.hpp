#pragma once

#include <algorithm>
#include <type_traits>
#include <vector>

namespace gpushim::loader {

/// Appends `item` unless the list has an equal one. For short lists whose order matters.
template <typename T>
void add_once(std::vector<T>& list, std::type_identity_t<T> item) {
  if (std::ranges::count(list, item) == 0) list.push_back(std::move(item));
}

}  // namespace gpushim::loader
