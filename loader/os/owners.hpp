// The modules on which something that a host registered depends, as a plug-in may be unloaded.
#pragma once

#include <array>
#include <cstddef>

namespace gpushim::loader::os {

struct WatchedModule;

/// Only copying may be done with the state's lock held.
class Owners {
 public:
  static constexpr std::size_t most = 4;

  Owners() = default;
  /// The shared libraries that hold these addresses now. An address may be null, or in none.
  explicit Owners(const std::array<const void*, most>& addresses);

  /// False for good once one has been unloaded, even if it is loaded again at the same address.
  [[nodiscard]] bool are_loaded() const;

  /// While one of these lives, another thread that unloads an owner waits, for two seconds at most.
  class Hold {
   public:
    explicit Hold(const Owners& owners);
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;
    ~Hold();

   private:
    const Owners& owners_;
  };

 private:
  std::array<WatchedModule*, most> modules_{};
};

}  // namespace gpushim::loader::os
