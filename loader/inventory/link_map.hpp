// What a program's own loader will load: ld.so's search order, or Windows'.
#pragma once

#include "loader/inventory/inventory.hpp"

namespace gpushim::loader {

/// Where a program looks beyond what its binaries say.
struct SearchOrder {
  /// Searched first: by the program's own code, or for the RPATH of a binary that we cannot read.
  std::vector<std::string> presumed;
  /// Added by the program's own code: PyTorch's wheels, os.add_dll_directory.
  std::vector<std::string> added;
  /// Python 3.8 and later load extensions so on Windows.
  bool ignores_path = false;
  /// When such a load fails, PyTorch tries it again in the usual way.
  bool retries_with_path = false;
};

struct MapEntry {
  std::string name;  ///< As it was asked for.
  std::string path;  ///< As it was found; empty when it was not.
  std::string real;
  Via via = Via::none;
  int asker = -1;          ///< The entry that asked for it.
  bool is_opened = false;  ///< By dlopen or LoadLibrary, not as a dependency.
  bool is_preloaded = false;
};

class LinkMap {
 public:
  /// `executable` may be empty. The machine's modules count as loaded.
  LinkMap(Inventory& inventory, const std::string& executable, SearchOrder search_order);

  /// As dlopen or LoadLibrary from the entry `asker`, with all dependencies. Returns its entry.
  int open(const std::string& name, int asker);
  /// Whether `open` would find a file.
  bool would_find(const std::string& name, int asker);
  /// Opens a file that the gpushim inside the program has chosen, under the name inside it.
  void open_for_stub(const std::string& path);
  /// Opens what the NVIDIA libraries loaded so far will open at their first use.
  void open_lazy_parts();

  /// The first entry, as the asker of what the program itself opens; -1 while there is none.
  [[nodiscard]] int program() const { return links_.empty() ? -1 : 0; }
  [[nodiscard]] const std::vector<MapEntry>& links() const { return links_; }
  [[nodiscard]] const MapEntry& at(int index) const {
    return links_[static_cast<std::size_t>(index)];
  }
  /// The folders in which the asker of `link` keeps its own copies, whichever came first.
  [[nodiscard]] std::vector<std::string> bundled_folders(const MapEntry& link) const;

  /// What the stubs in the binaries loaded so far ask for.
  [[nodiscard]] LinkedStubs stubs() const;
  /// The first of those binaries that has a stub; empty for none.
  [[nodiscard]] std::string host_of_stubs() const;

 private:
  void preload(int program);
  int add(const std::string& written, int asker, bool is_opened);
  void load_dependencies();
  [[nodiscard]] int loaded(const std::string& name) const;
  MapEntry search(const std::string& name, int asker, bool is_opened);
  [[nodiscard]] std::vector<SearchStep> steps_on_linux(int asker) const;
  [[nodiscard]] std::vector<SearchStep> steps_on_windows(int asker, bool is_opened) const;
  int under_name(int index, const std::string& name, int asker, bool is_opened);
  void remember(const std::string& name, int index);

  Inventory* inventory_;
  Survey* survey_;
  SearchOrder search_order_;
  std::string executable_;
  std::vector<MapEntry> links_;
  StringMap<int> names_;
  std::size_t scanned_ = 0;
};

/// The stubs in a binary. Those in gpushim's drop-ins do not count, as a drop-in stands in for a
/// library that is known to be missing.
std::vector<StubRecord> stubs_in(const Binary& binary);

}  // namespace gpushim::loader
