#include "shim/doctor/needs/cuda_use.hpp"

#include <algorithm>
#include <deque>
#include <set>

#include "loader/catalog/releases.hpp"
#include "loader/formats/contents.hpp"
#include "loader/text/strings.hpp"
#include "shim/doctor/nvidia_facts.hpp"
#include "shim/doctor/releases.hpp"

namespace gpushim::doctor {
namespace {

using namespace loader;

/// One of NVIDIA's names, also with the hash that a wheel's bundled copy has in it:
/// libcudnn-74a4c495.so.9.1.0, libcudart.3eda8113.so.13.
std::optional<FileName> parse_bundled_name(std::string_view name, Os os) {
  constexpr std::size_t shortest_hash = 8;
  if (const auto plain = parse_file_name(name, os)) return plain;
  const auto end = std::min(name.find(os == Os::windows ? ".dll" : ".so"), name.size());
  const auto start = name.substr(0, end).find_last_not_of("0123456789abcdef");
  if (start == std::string_view::npos || end - start <= shortest_hash ||
      !contains("-.", name.substr(start, 1)))
    return std::nullopt;
  return parse_file_name(std::string(name.substr(0, start)).append(name.substr(end)), os);
}

/// 0 for a name that several majors share, or none.
unsigned major_of(const FileName& name) {
  return name.abi.empty() ? 0 : only_major(series_with_abi(name.component->library, name.abi))[0];
}

unsigned major_of(const Binary& binary) {
  unsigned major = 0;
  for (const auto& import : binary.imports) {
    if (const auto name = parse_bundled_name(import, binary.os))
      major = std::max(major, major_of(*name));
  }
  return major;
}

std::string_view framework_of(const Binary& binary) {
  for (const auto& import : binary.imports) {
    const auto stem =
        until(std::string_view(import).substr(import.starts_with("lib") ? 3 : 0), ".");
    if (is_one_of(stem, "torch torch_cpu torch_cuda* torch_python c10 c10_cuda")) return "torch";
    if (is_one_of(stem, "tensorflow_framework tensorflow_cc _pywrap_tensorflow*"))
      return "tensorflow";
  }
  return {};
}

/// dlopen is in libdl, or from glibc 2.34 has that version. A file with no imports may be static.
bool may_open_libraries(const Binary& binary) {
  const auto has_new_dlopen = [](const VersionNeeds& needs) {
    return std::ranges::count(needs.nodes, "GLIBC_2.34") > 0;
  };
  return binary.os == Os::windows || binary.imports.empty() ||
         std::ranges::count(binary.imports, "libdl.so.2") > 0 ||
         std::ranges::any_of(binary.version_needs, has_new_dlopen);
}

bool is_nvidias_own(Survey& survey, const std::string& path) {
  const auto name = survey.files.name(path);
  return parse_bundled_name(name, survey.os) || is_another_nvidia_library(name) ||
         is_one_of(
             until(name, "."),
             "libnvidia-* libnvperf* libnvrtc* libnvvm* libcheckpoint ptxas* nvcc cicc nvlink "
             "nvdisasm cuobjdump fatbinary nvidia-*") ||
         std::ranges::count(words(survey.files.parent(path), "\\/"), "nvidia") > 0;
}

/// These hold the names of NVIDIA's libraries for others' sake.
bool is_gpushims_own(Survey& survey, const std::string& path) {
  return is_one_of(until(survey.files.name(path), "."),
                   "libgpushim libgpushim-* gpushim-* shimctl");
}

/// Such a file's name is all that can be read of it.
bool is_cut_short_gpu_library(Survey& survey, const std::string& path) {
  const auto& damage = survey.binary(path).damage;
  const auto name = survey.files.name(path);
  return damage && damage->cause == Cause::truncated && is_shared_library(name, survey.os) &&
         (contains(name, "cuda") || contains(name, "gpu")) && !is_nvidias_own(survey, path);
}

const Contents& contents_of(Examination& examination, const std::string& path) {
  auto& survey = examination.survey;
  return remembered(examination.results.contents, survey.files.resolve(path).path, [&] {
    constexpr std::uint64_t small_file = 256U << 10U;
    constexpr std::size_t most_names = 64;
    Contents contents;
    const auto bytes = survey.files.open(path);
    const auto& binary = survey.binary(path);
    if (!bytes) return contents;
    contents.has_kernels = has_kernels(*bytes);
    if (bytes->size() > small_file && !may_open_libraries(binary)) return contents;
    visit_strings(*bytes, survey.os == Os::windows ? ".dll" : ".so", [&](std::string_view string) {
      const std::string name(string.substr(string.find_last_of(" \\/") + 1));
      const auto is_it = [&](const std::string& other) {
        return survey.files.same_name(other, name);
      };
      if (contents.names.size() < most_names && parse_file_name(name, survey.os) &&
          std::ranges::none_of(contents.names, is_it) &&
          std::ranges::none_of(binary.imports, is_it))
        contents.names.push_back(name);
    });
    return contents;
  });
}

/// A library is named once, with each of its versions that the binary has and `cuda` allows.
void add_names(CudaUse& cuda_use, const std::string& asker, const std::vector<std::string>& names,
               Os os, const Version& cuda) {
  std::map<Library, std::multimap<Version, std::string, std::greater<>>> by_library;
  for (const auto& name : names) {
    const auto parsed = parse_file_name(name, os);
    if (!parsed || parsed->component->role != Role::main) continue;
    const auto library = parsed->component->library;
    const bool is_other_major =
        !cuda.empty() && major_of(*parsed) != 0 && major_of(*parsed) != cuda[0];
    if (library == Library::driver && !contains(asker, ".libs")) cuda_use.names_driver = true;
    if (library->capability == "video" || (is_needed_to_compute(library) && !is_other_major))
      by_library[library].emplace(parsed->abi, name);
  }
  for (const auto& [library, versions] : by_library) {
    // With no version in it, a name is one of several that are tried.
    if (versions.begin()->first.empty() && has_abi_in_name(library->file, os)) continue;
    NamedByEvidence named{{}, asker, Severity::note, Effect::fails_later, true};
    for (const auto& [abi, name] : versions) named.names.push_back(name);
    const auto is_same = [&](const NamedByEvidence& other) { return other.names == named.names; };
    if (std::ranges::none_of(cuda_use.named, is_same)) cuda_use.named.push_back(std::move(named));
  }
}

/// A wheel may bundle a library's main file alone, which then asks for its parts by their own
/// names.
void add_parts(CudaUse& cuda_use, Survey& survey, const std::string& front, const FileName& name,
               const std::vector<std::string>& files) {
  for (const auto* part : parts_of(name.component->library, name.abi)) {
    const auto is_it = [&](const std::string& file) {
      const auto other = parse_bundled_name(survey.files.name(file), survey.os);
      return other && other->component == part;
    };
    if (part->role == Role::base && std::ranges::none_of(files, is_it))
      cuda_use.named.push_back(
          {{file_name(*part, name.abi, survey.os)}, front, Severity::error, Effect::fails_later});
  }
}

/// `chosen`, and the other files that import those, with importers ahead of what they import.
std::vector<std::string> with_importers(Survey& survey, std::vector<std::string> chosen,
                                        const std::vector<std::string>& files) {
  StringMap<std::vector<const std::string*>> importers;
  for (const auto& file : files) {
    for (const auto& import : survey.binary(file).imports)
      importers[lower(import)].push_back(&file);
  }
  std::set<std::string> seen(chosen.begin(), chosen.end());
  for (std::size_t index = 0; index < chosen.size(); ++index) {
    for (const auto* importer : importers[lower(survey.files.name(chosen[index]))]) {
      if (seen.insert(*importer).second) chosen.push_back(*importer);
    }
  }
  std::ranges::stable_partition(chosen, [&](const std::string& file) {
    return importers[lower(survey.files.name(file))].empty();
  });
  return chosen;
}

/// A binary that imports TensorRT or NCCL, say, where others import only what computes, is for a
/// feature.
void drop_features(Survey& survey, std::vector<std::string>& binaries) {
  const auto count_imports = [&](const std::string& file, bool that_compute) {
    return std::ranges::count_if(survey.binary(file).imports, [&](const std::string& import) {
      const auto name = parse_file_name(import, survey.os);
      return name && name->component->library != Library::driver &&
             is_needed_to_compute(name->component->library) == that_compute;
    });
  };
  const auto is_feature = [&](const std::string& file) { return count_imports(file, false) > 0; };
  const auto is_core = [&](const std::string& file) {
    return !is_feature(file) && count_imports(file, true) > 0;
  };
  if (std::ranges::any_of(binaries, is_core)) std::erase_if(binaries, is_feature);
}

}  // namespace

CudaUse read_cuda_use(Examination& examination, const std::vector<std::string>& files,
                      const Version& cuda, bool reads_strings) {
  auto& survey = examination.survey;
  CudaUse cuda_use;
  std::vector<std::string> sound;
  for (const auto& file : files) {
    const auto& binary = survey.binary(file);
    if (is_cut_short_gpu_library(survey, file)) {
      cuda_use.binaries.push_back(file);
      cuda_use.has_kernels = true;
    }
    if (binary.damage || binary.os != survey.os || binary.arch != survey.machine.arch ||
        is_gpushims_own(survey, file))
      continue;
    const auto name = parse_bundled_name(survey.files.name(file), survey.os);
    if (!name) sound.push_back(file);
    if (name && name->component->role == Role::main &&
        !parse_file_name(survey.files.name(file), survey.os))
      add_parts(cuda_use, survey, file, *name, files);
    if (const auto major = name ? 0 : major_of(binary); major > cuda_use.cuda[0])
      cuda_use.cuda = {major};
  }
  for (const auto& file : sound) {
    const auto& binary = survey.binary(file);
    const auto is_nvidias = [&](const std::string& name) {
      return parse_bundled_name(name, survey.os).has_value();
    };
    const bool imports_cuda = std::ranges::any_of(binary.imports, is_nvidias) ||
                              std::ranges::any_of(binary.delay_imports, is_nvidias) ||
                              !stubs_in(binary).empty();
    const auto framework = framework_of(binary);
    const auto& contents = reads_strings && !is_nvidias_own(survey, file)
                               ? contents_of(examination, file)
                               : Contents{};
    const auto named = cuda_use.named.size();
    add_names(cuda_use, file, contents.names, survey.os,
              cuda_use.cuda.empty() ? cuda : cuda_use.cuda);
    cuda_use.imports_cuda = cuda_use.imports_cuda || imports_cuda;
    cuda_use.has_kernels = cuda_use.has_kernels || contents.has_kernels;
    if (!framework.empty()) cuda_use.framework = framework;
    if (imports_cuda || contents.has_kernels || !framework.empty() || cuda_use.named.size() > named)
      cuda_use.binaries.push_back(file);
  }
  drop_features(survey, cuda_use.binaries);
  if (!cuda_use.binaries.empty())
    cuda_use.binaries = with_importers(survey, std::move(cuda_use.binaries), sound);
  // One that imports some of NVIDIA's libraries opens another by name because it can do without it.
  const bool imports_any = std::ranges::any_of(sound, [&](const std::string& file) {
    return std::ranges::any_of(survey.binary(file).imports, [&](const std::string& import) {
      const auto name = parse_file_name(import, survey.os);
      return name && name->component->library != Library::cudart &&
             is_needed_to_compute(name->component->library);
    });
  });
  for (auto& named : cuda_use.named)
    named.is_likely_needed = named.names.size() == 1 && !imports_any;
  return cuda_use;
}

std::vector<std::vector<std::string>> builds_among(Survey& survey, std::vector<std::string> files) {
  const auto without_digits = [](std::string path) {
    std::erase_if(path, [](char c) { return is_digit(c) || c == '.'; });
    return path;
  };
  StringMap<std::set<unsigned>> majors_of_twins;
  for (const auto& file : files) {
    if (const auto major = major_of(survey.binary(file)); major != 0)
      majors_of_twins[without_digits(file)].insert(major);
  }
  std::set<unsigned, std::greater<>> majors;
  for (const auto& [name, own] : majors_of_twins) {
    if (own.size() > 1) majors.insert(own.begin(), own.end());
  }
  if (majors.empty()) return {std::move(files)};
  std::vector<std::vector<std::string>> builds;
  for (const auto major : majors) {
    std::ranges::copy_if(files, std::back_inserter(builds.emplace_back()),
                         [&](const std::string& file) {
                           const auto own = major_of(survey.binary(file));
                           return own == 0 || own == major;
                         });
  }
  return builds;
}

void weigh_names(Subject& subject, bool is_alone) {
  for (auto& named : subject.named) {
    if (!named.is_guess) continue;
    if (subject.facts->needs_what_it_names) {
      named.is_guess = false;
      named.gravest = Severity::error;
    } else if (is_alone) {
      named.gravest = named.is_likely_needed ? Severity::error : Severity::warning;
    } else {
      named.gravest =
          named.is_likely_needed && subject.is_certain ? Severity::warning : Severity::note;
    }
  }
  for (auto& build : subject.other_builds) weigh_names(build, is_alone);
}

std::vector<std::string> libraries_under(Survey& survey, const std::string& folder, int depth) {
  constexpr std::size_t most_folders = 400;
  std::vector<std::string> found;
  std::deque<std::pair<std::string, int>> waiting{{survey.files.resolve(folder).path, 0}};
  for (std::size_t count = 0; !waiting.empty() && count < most_folders;
       ++count, waiting.pop_front()) {
    const auto& [here, level] = waiting.front();
    const auto* listed = survey.files.list(here);
    auto names = listed != nullptr ? *listed : std::vector<std::string>{};
    std::ranges::sort(names);
    for (const auto& name : names) {
      const auto path = survey.files.join(here, name);
      // OpenCV keeps its extension in cv2/python-3.10.
      const bool may_be_folder =
          !contains(name, ".") || (!name.starts_with('.') && is_digit(name.back()));
      if (is_shared_library(name, survey.os)) {
        found.push_back(path);
      } else if (level < depth && may_be_folder &&
                 !is_one_of(name, "__pycache__ test tests include share") &&
                 survey.files.is_directory(path) && survey.files.resolve(path).path == path) {
        waiting.emplace_back(path, level + 1);
      }
    }
  }
  return found;
}

}  // namespace gpushim::doctor
