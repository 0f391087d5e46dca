// Where exceptions stop and errors become status codes.
#pragma once

#include <gpushim/gpushim.h>

#include <stdexcept>
#include <string>
#include <string_view>

#include "loader/os/os.hpp"

namespace gpushim::shim {

/// Keeps `message` for gpushim_last_error, and returns `status`.
gpushim_status fail(gpushim_status status, std::string_view message) noexcept;

/// A lack of descriptors or memory. It ends the call before anything is decided or remembered, and
/// so the next call tries again.
struct Shortage : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A copy that lives as long as the process. The same text always has the same address.
const char* kept(std::string_view text);

template <typename Body>
gpushim_status at_boundary(Body body) noexcept {
  const loader::os::HostCall host_call;
  try {
    return body();
  } catch (const std::exception& error) {
    return fail(GPUSHIM_INTERNAL_ERROR, error.what());
  }
}

}  // namespace gpushim::shim
