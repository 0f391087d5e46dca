#include "shim/bundle/contents.hpp"

#include <algorithm>

#include "loader/inventory/link_map.hpp"
#include "loader/resolve.hpp"
#include "loader/text/format.hpp"
#include "loader/text/lists.hpp"
#include "loader/text/strings.hpp"
#include "shim/module_folders.hpp"

namespace gpushim::bundle {
namespace {

using namespace loader;

class Collector {
 public:
  Collector(const Machine& machine, const Settings& settings, const Order& order)
      : order_(order),
        inventory_(machine, settings),
        survey_(inventory_.survey),
        map_(inventory_, machine.process.executable, {}) {}

  Contents run() && {
    const auto program = map_.at(0).real;
    const auto name = survey_.files.name(survey_.machine.process.executable);
    contents_.files.push_back({program, text("bin/{}", name), Origin::program});
    add_imports(0);
    const auto stubs = map_.stubs();
    if (!stubs.requests.empty()) add_back_end();
    if (calls_doctor_) add_module("doctor", "doctor");
    if (order_.with_cuda) {
      add_cuda(stubs);
    } else {
      for (const auto& request : linked_) {
        contents_.notes.push_back(
            text("{} is linked directly, so the program does not start without it. Add "
                 "--with-cuda, or link gpushim's stub in its place.",
                 file_name(request.library->file, request.abi, survey_.os)));
      }
    }
    return std::move(contents_);
  }

 private:
  [[nodiscard]] bool is_windows() const { return survey_.os == Os::windows; }
  [[nodiscard]] const char* library_folder() const { return is_windows() ? "bin" : "lib"; }
  [[nodiscard]] const char* libgpushim() const {
    return is_windows() ? "libgpushim-0.dll" : "libgpushim.so.0";
  }

  /// These must match the kernel module of the machine that they run on.
  [[nodiscard]] bool is_the_drivers(std::string_view name) const {
    const auto known = parse_file_name(name, survey_.os);
    return known ? known->component->library->ships == Ships::with_driver
                 : name.starts_with("libnvidia-") || contains(name, "_nvidia.so");
  }

  /// The entry `index` of the map, and all that it imports.
  void add(int index, const std::string& name, Origin origin, std::string_view folder) {
    const auto source = map_.at(index).real;
    auto file = std::ranges::find(contents_.files, source, &File::source);
    const bool is_new = file == contents_.files.end();
    if (is_new) {
      // The real name keeps the version. Windows has no links to give a file another.
      const auto place = text("{}/{}", folder, is_windows() ? name : survey_.files.name(source));
      if (const auto rival = std::ranges::find(contents_.files, place, &File::place); rival != file)
        contents_.problems.push_back(text("{} and {} have the same name", rival->source, source));
      file = contents_.files.insert(file, {source, place, origin});
    }
    for (const auto& other : {name, survey_.binary(source).own_name}) {
      const bool is_bare_name = !other.empty() && !contains(other, "/");
      if (!is_windows() && is_bare_name && other != survey_.files.name(file->place))
        file->other_names.insert(other);
    }
    if (is_new) add_imports(index, origin == Origin::nvidia);
  }

  void add_imports(int asker, bool is_nvidias = false) {
    const auto importer = map_.at(asker).real;
    const auto& binary = survey_.binary(importer);
    auto names = binary.imports;
    std::ranges::copy(binary.delay_imports, std::back_inserter(names));
    for (const auto& name : names) {
      if (is_windows() ? is_system_library(name, Os::windows) : is_part_of_glibc(name)) continue;
      if (is_the_drivers(name)) {
        if (!is_nvidias) note_driver(name, importer);
      } else if (!parse_file_name(name, survey_.os)) {
        add_import(name, asker);
      } else if (const auto request = parse_request(name).value; request && !is_nvidias) {
        add_once(linked_, *request);
      }
    }
  }

  void note_driver(const std::string& name, const std::string& importer) {
    contents_.notes.push_back(
        text("{} links {}, which comes with NVIDIA's driver and is never copied. It does not start "
             "where there is no driver.",
             survey_.files.name(importer), name));
  }

  void add_import(const std::string& name, int asker) {
    const auto importer = map_.at(asker).real;
    const bool is_gpushim = survey_.files.same_name(name, libgpushim());
    int index = map_.open(name, asker);
    for (const auto& folder : order_.gpushim_folders) {
      if (is_gpushim && map_.at(index).path.empty())
        index = map_.open(survey_.files.join(folder, name), asker);
    }
    const auto found = map_.at(index).real;
    if (contains(name, "/")) {
      contents_.problems.push_back(
          text("{} asks for {} by its path, which cannot follow the bundle; link it by name",
               importer, name));
    } else if (map_.at(index).path.empty()) {
      contents_.problems.push_back(text("{} needs {}, which was not found; add its folder to {}",
                                        importer, name, library_path_variable(survey_.os)));
    } else if (const auto& damage = survey_.binary(found).damage) {
      contents_.problems.push_back(text("{} is damaged: {}", found, describe(*damage)));
    } else if (!is_windows() || is_visual_cpp_runtime(name) ||
               !survey_.is_system_folder(survey_.files.parent(found))) {
      if (is_gpushim) note_gpushim(found, importer);
      add(index, name, is_gpushim ? Origin::gpushim : Origin::other, library_folder());
    }
  }

  void note_gpushim(const std::string& library, const std::string& host) {
    gpushim_folder_ = survey_.files.parent(library);
    const auto bytes = survey_.files.open(host);
    calls_doctor_ =
        calls_doctor_ || (bytes && !read_binary(*bytes, "gpushim_diagnose").symbols.empty());
  }

  /// `stem` is in the module's name, and `family` in that of its folder in a build directory.
  bool add_module(const char* stem, const char* family) {
    const auto name = text("gpushim-{}.{}", stem, is_windows() ? "dll" : "so");
    const bool is_static = gpushim_folder_.empty();
    // Modules are looked for from the file that holds libgpushim's code.
    const auto* place = is_static ? "bin/gpushim" : "lib/gpushim";
    for (const auto& home : is_static ? order_.gpushim_folders : std::vector{gpushim_folder_}) {
      for (const char* folder : shim::module_folders(family)) {
        const auto path = survey_.files.join(survey_.files.join(home, folder), name);
        if (!survey_.files.is_file(path)) continue;
        if (const auto& damage = survey_.binary(path).damage)
          contents_.problems.push_back(text("{} is damaged: {}", path, describe(*damage)));
        add(map_.open(path, 0), name, Origin::gpushim, is_windows() ? "bin" : place);
        return true;
      }
    }
    return false;
  }

  void add_back_end() {
    if (add_module("cpu", "cpu")) {
      add_module("onednn", "cpu");
      return;
    }
    contents_.notes.emplace_back(
        "This gpushim has no CPU back end, so with no GPU the program will see no device.");
  }

  void add_cuda(const LinkedStubs& stubs) {
    auto machine = survey_.machine;
    machine.process.embedder = map_.host_of_stubs();
    for (const auto& link : map_.links()) {
      if (parse_file_name(link.name, machine.os))
        std::ranges::copy(map_.bundled_folders(link),
                          std::back_inserter(machine.process.own_folders));
    }
    Query query{.requests = linked_, .stubs = stubs};
    std::ranges::copy_if(stubs.requests, std::back_inserter(query.requests),
                         [](const Request& it) { return it.library->ships != Ships::with_driver; });
    if (query.requests.empty()) {
      contents_.problems.emplace_back(
          "--with-cuda: the program links no stub and none of NVIDIA's libraries, so there is "
          "nothing to say which ones it needs");
      return;
    }
    auto resolution = resolve(machine, inventory_.settings, query);
    for (const auto& entry : resolution.entries) {
      if (entry.miss && entry.library->ships != Ships::with_driver)
        contents_.problems.push_back(text("{}: {}", entry.file, describe(*entry.miss)));
    }
    if (!contents_.problems.empty()) return;
    query.release = resolution.release.first(1);
    while (ask_for_what_is_opened_later(resolution, query.requests))
      resolution = resolve(machine, inventory_.settings, query);
    for (const auto& entry : resolution.entries) add_entry(entry);
  }

  /// cuDNN, for one, opens cuBLAS and NVRTC only when it comes to use them. False for nothing new.
  static bool ask_for_what_is_opened_later(const Resolution& resolution,
                                           std::vector<Request>& requests) {
    const auto before = requests.size();
    for (const auto& entry : resolution.entries) {
      if (!entry.choice) continue;
      for (const auto library : libraries_opened_by(entry.library, entry.choice->version)) {
        if (std::ranges::count(requests, library, &Request::library) == 0)
          requests.push_back({library});
      }
    }
    return requests.size() > before;
  }

  void add_entry(const Entry& entry) {
    if (entry.library->ships == Ships::with_driver) return;
    if (!entry.choice) {
      contents_.notes.push_back(
          text("{} is left out, although another of NVIDIA's libraries may open it: {}", entry.file,
               entry.miss ? describe(*entry.miss) : ""));
      return;
    }
    for (const auto& warning : entry.warnings) contents_.notes.push_back(describe(warning));
    // First, so that the map knows those dependencies that the system's loader would miss.
    for (const auto& step : entry.choice->loads) map_.open(step.path, 0);
    auto paths = entry.choice->parts;
    paths.push_back(entry.choice->path);
    const auto& copy = inventory_.inspector.inspect(entry.library->file, entry.choice->path);
    for (const auto* component : parts_of(entry.library, copy.abi)) {
      const auto* part =
          component->role == Role::helper ? inventory_.own_part(copy, *component) : nullptr;
      if (part != nullptr && !part->flaw) paths.push_back(part->real);
    }
    for (const auto& path : paths)
      add(map_.open(path, 0), std::string(survey_.files.name(path)), Origin::nvidia,
          library_folder());
  }

  const Order& order_;
  Inventory inventory_;
  Survey& survey_;
  LinkMap map_;
  Contents contents_;
  std::vector<Request> linked_;  ///< NVIDIA's libraries that are imported, and not through a stub.
  std::string gpushim_folder_;   ///< Empty where libgpushim is linked statically, or not at all.
  bool calls_doctor_ = false;
};

}  // namespace

Contents list_contents(const Machine& machine, const Settings& settings, const Order& order) {
  return Collector(machine, settings, order).run();
}

}  // namespace gpushim::bundle
