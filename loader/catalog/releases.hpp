// CUDA releases: which ABI each library has in them, and which driver they need.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "loader/catalog/libraries.hpp"
#include "loader/platform.hpp"

namespace gpushim::loader {

/// A run of CUDA releases whose libraries carry the same file names, identified by the first of
/// them: 10.1 is one release, 11.2 stands for 11.2 to 11.8, and 12.0 for every 12.x.
using Series = Version;

/// The series in the catalog, newest first.
std::span<const Series> known_series();
/// The series of a release, newest first: one for "11.4", three for "11", none for "8.0".
std::vector<Series> series_of_release(const Version& release);
/// The series in which `library` has this ABI, newest first. Past the catalog, the newest naming
/// rule goes on.
std::vector<Series> series_with_abi(Library library, const Version& abi);
/// The CUDA major that these series all belong to. Empty for several majors, or for no series.
Version only_major(std::span<const Series> series);
bool has_abi(const Series& series, Library library, const Version& abi);
bool has_several_releases(const Series& series);

/// "10.1", "11.2 to 11.8", "12".
std::string describe_series(const Series& series);

/// Empty when the library is not in the series, or does not ship with the toolkit.
Version abi_in(const Series& series, Library library);
/// The ABI of a library whose own version is `version`. That needs two fields, unless the library's
/// ABI is apart from its version.
Version abi_of_version(Library library, const Version& version);
/// The ABIs worth asking a directory for by name: all known ones and the next.
std::vector<Version> likely_abis(const Component& component);

/// For a library that ships alone; true for any other, and where the catalog does not say.
bool was_ever_built_for(Library library, const Version& abi, const Series& series);

/// The oldest driver that runs the series.
Version driver_floor(const Series& series, Os os);

/// The part of a release that a driver must support: 10.1 of 10.1, but from CUDA 11 the major.
Version compatibility_family(const Version& release);

/// Whether a driver that says it runs CUDA `newest` runs `release`; true where either is unknown.
bool driver_supports(const Version& newest, const Version& release);

/// 12.4 for __nvJitLinkCreate_12_4; empty for a name with no release at its end.
Version stamp_of_function(std::string_view name);

/// The release that a number in a name means: 12.4 for 124 and for 12.4.1, and 12 for 12.
Version release_in_name(const Version& number);
/// 12.4 for 12040, as CUDART_VERSION and cuDriverGetVersion give it.
Version release_of_packed(std::uint32_t number);

/// The CUDA release of a version that is a year, as CUPTI's are. Any other is given back unchanged.
Version without_year(Library library, const Version& version);

}  // namespace gpushim::loader
