#pragma once

#include <cstddef>

namespace gpushim::cpu {

/// Keeps the storage of one type's destroyed objects, so that a stale pointer can still be read and
/// found to be dead. Storage is reused oldest first, and only once 256 others are waiting, so a
/// stale pointer seldom leads to a newer object.
class RetiredStorage {
 public:
  /// `size` is the same in every call.
  void* allocate(std::size_t size);
  void retire(void* storage) noexcept;

 private:
  struct Header;

  Header *oldest_ = nullptr, *newest_ = nullptr;
  std::size_t count_ = 0;
};

}  // namespace gpushim::cpu
