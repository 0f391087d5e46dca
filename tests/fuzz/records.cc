#include "loader/formats/records.hpp"

#include "loader/request.hpp"
#include "shim/doctor/python/requirement.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace gpushim::loader;
  const std::string_view input(data, size);
  read_conda_record(input);
  read_toolkit_version(input, "cuda");
  read_wheel_record(input);
  request_of(read_stub_record(input));
  parse_request(input);
  read_dpkg_status(input, {"libcudnn", "cuda-"});
  read_version_macros(input, {"CUDNN_MAJOR", "CUDNN_MINOR", "CUDNN_PATCHLEVEL"});
  for (const auto& requirement : gpushim::doctor::read_requirements(input)) {
    gpushim::doctor::admits(requirement.specifier, "2.5.1+cu124");
    gpushim::doctor::marker_holds(requirement.marker, {Os::gnu_linux, Arch::x86_64, {3, 11}});
  }
  return 0;
}
