// The stubs in the process, of every executable and shared library that links one.
#pragma once

#include <functional>
#include <vector>

#include "loader/request.hpp"
#include "shim/stub_interface.h"

namespace gpushim::shim {

/// `visit` runs under the state's lock.
void for_each_stub(const std::function<void(gpushim_stub&)>& visit);

/// The ABI that a stub's headers describe. As with a direct link there is no minimum version, but
/// for the minor release that nvJitLink's functions are stamped with.
loader::Request request_of(const gpushim_stub& stub);

struct LinkedStubs {
  std::vector<loader::Request> requests;
  loader::Version cuda;  ///< The newest release that any was built from; empty for none.
};
LinkedStubs linked_stubs();

}  // namespace gpushim::shim
