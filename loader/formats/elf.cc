// ELF, read as ld.so reads it: through the program headers.
#include <algorithm>
#include <functional>

#include "loader/formats/address_map.hpp"
#include "loader/formats/binary.hpp"
#include "loader/formats/elf_layout.hpp"

namespace gpushim::loader {
namespace {

using namespace elf;

constexpr std::uint64_t most_entries = 4096, most_string_bytes = 4U << 20U;
constexpr std::string_view stub_note_owner = "gpushim";
constexpr std::uint32_t stub_note_type = 1;

Arch arch_of(const Ehdr& header) {
  const bool is_64_bit = header.e_ident[ei_class] == elfclass64;
  if (header.e_ident[ei_data] != elfdata2lsb) return Arch::other;
  switch (header.e_machine) {
    case em_386: return is_64_bit ? Arch::other : Arch::x86;
    case em_ppc64: return is_64_bit ? Arch::ppc64le : Arch::other;
    case em_arm: return is_64_bit ? Arch::other : Arch::arm;
    case em_x86_64: return is_64_bit ? Arch::x86_64 : Arch::other;
    case em_aarch64: return is_64_bit ? Arch::aarch64 : Arch::other;
    default: return Arch::other;
  }
}

/// The values of the dynamic section that we use.
struct DynamicValues {
  std::vector<std::uint64_t> needed;
  std::optional<std::uint64_t> strtab, soname, rpath, runpath, verdef, verneed;
  std::uint64_t strsz = 0, flags_1 = 0;

  void add(const Dyn& entry) {
    switch (entry.d_tag) {
      case dt_needed: needed.push_back(entry.d_val); break;
      case dt_strtab: strtab = entry.d_val; break;
      case dt_strsz: strsz = entry.d_val; break;
      case dt_soname: soname = entry.d_val; break;
      case dt_rpath: rpath = entry.d_val; break;
      case dt_runpath: runpath = entry.d_val; break;
      case dt_flags_1: flags_1 = entry.d_val; break;
      case dt_verdef: verdef = entry.d_val; break;
      case dt_verneed: verneed = entry.d_val; break;
      default: break;
    }
  }
};

class ElfReader {
 public:
  explicit ElfReader(Reader file) : file_(std::move(file)) {}

  Binary read(std::string_view symbol_prefix) {
    map_.require(0, sizeof(Ehdr));
    if (is_whole()) {
      const auto header = file_.read<Ehdr>(0);
      binary_.arch = arch_of(header);
      binary_.is_library = header.e_type == et_dyn;
      // gpushim runs only in 64-bit, little-endian processes. Of other files, the architecture is
      // enough.
      if (header.e_ident[ei_class] != elfclass64 || header.e_ident[ei_data] != elfdata2lsb)
        return std::move(binary_);
      read_segments(header);
    }
    if (!is_whole()) {
      binary_.damage = truncated(file_.size(), map_.extent());
      return std::move(binary_);
    }
    if (dynamic_) read_dynamic(*dynamic_, symbol_prefix);
    if (file_.failed() || (binary_.is_library && !dynamic_))
      binary_.damage = Problem(Cause::corrupt_headers, {.found = "ELF"});
    return std::move(binary_);
  }

 private:
  [[nodiscard]] bool is_whole() const { return map_.extent() <= file_.size(); }

  void read_segments(const Ehdr& header) {
    if (header.e_phentsize != sizeof(Phdr) || header.e_phnum > most_entries) return file_.fail();
    map_.require(header.e_phoff, header.e_phnum * sizeof(Phdr));
    if (!is_whole()) return;
    // The section table comes last: a file without all of it was cut, wherever the cut fell.
    map_.require(header.e_shoff, std::uint64_t{header.e_shentsize} * header.e_shnum);
    for (std::uint64_t i = 0; i < header.e_phnum; ++i) {
      const auto segment = file_.read<Phdr>(header.e_phoff + i * sizeof(Phdr));
      if (segment.p_type == pt_load) map_.add(segment.p_vaddr, segment.p_offset, segment.p_filesz);
      if (segment.p_type == pt_dynamic) dynamic_ = segment.p_vaddr;
      if (segment.p_type == pt_note) read_notes(segment);
    }
  }

  /// ld.so loads a file whatever its notes hold, so a corrupt one is no damage.
  void read_notes(const Phdr& segment) {
    if (!file_.holds(segment.p_offset, segment.p_filesz)) return;
    const std::uint64_t alignment = segment.p_align == 8 ? 8 : 4;
    const auto padded = [&](std::uint64_t size) {
      return (size + alignment - 1) / alignment * alignment;
    };
    for (std::uint64_t at = 0; at + sizeof(Nhdr) <= segment.p_filesz && ++notes_ <= most_entries;) {
      const auto note = file_.read<Nhdr>(segment.p_offset + at);
      const auto name = at + sizeof(Nhdr);
      const auto descriptor = padded(name + note.n_namesz);
      if (descriptor + note.n_descsz > segment.p_filesz) return;
      if (note.n_type == stub_note_type && note.n_namesz == stub_note_owner.size() + 1 &&
          note.n_descsz <= longest_stub_record &&
          file_.block(segment.p_offset + name, stub_note_owner.size()) == stub_note_owner) {
        const auto record = file_.block(segment.p_offset + descriptor, note.n_descsz);
        binary_.stub_records.push_back(record.substr(0, record.find('\0')));
      }
      at = padded(descriptor + note.n_descsz);
    }
  }

  void read_dynamic(std::uint64_t address, std::string_view symbol_prefix) {
    DynamicValues values;
    const auto start = map_.offset_of(address, file_);
    for (std::uint64_t i = 0;; ++i) {
      const auto entry = file_.read<Dyn>(start + i * sizeof(Dyn));
      if (entry.d_tag == dt_null) break;
      if (i > most_entries) return file_.fail();
      values.add(entry);
    }
    if (!values.strtab) return file_.fail();
    strings_ = map_.offset_of(*values.strtab, file_);
    strings_size_ = values.strsz;

    if ((values.flags_1 & df_1_pie) != 0) binary_.is_library = false;
    binary_.imports.reserve(values.needed.size());
    for (const auto index : values.needed) binary_.imports.push_back(string(index));
    if (values.soname) binary_.own_name = string(*values.soname);
    if (values.rpath) binary_.rpath = string(*values.rpath);
    if (values.runpath) binary_.runpath = string(*values.runpath);
    if (values.verneed) read_needs(map_.offset_of(*values.verneed, file_));
    if (values.verdef) read_nodes(map_.offset_of(*values.verdef, file_));
    if (!symbol_prefix.empty()) read_symbols(symbol_prefix);
  }

  /// Visits a chain of records, each of which holds in `next` the distance to the one after it.
  template <typename Record, typename Visit>
  void walk(std::uint64_t at, std::uint32_t Record::* next, Visit visit) {
    for (std::uint64_t step = 1; step != 0 && !file_.failed(); at += step) {
      if (++records_ > most_entries) return file_.fail();
      const auto record = file_.read<Record>(at);
      visit(record, at);
      step = record.*next;
    }
  }

  void read_needs(std::uint64_t first) {
    walk(first, &Verneed::vn_next, [&](const Verneed& need, std::uint64_t at) {
      auto& needs = binary_.version_needs.emplace_back(VersionNeeds{string(need.vn_file), {}});
      needs.nodes.reserve(std::min<std::size_t>(need.vn_cnt, 32));
      walk(at + need.vn_aux, &Vernaux::vna_next, [&](const Vernaux& node, std::uint64_t /*at*/) {
        if ((node.vna_flags & ver_flg_weak) == 0) needs.nodes.push_back(string(node.vna_name));
      });
    });
  }

  void read_nodes(std::uint64_t first) {
    walk(first, &Verdef::vd_next, [&](const Verdef& node, std::uint64_t at) {
      binary_.version_nodes.push_back(string(file_.read<Verdaux>(at + node.vd_aux).vda_name));
    });
  }

  void read_symbols(std::string_view prefix) {
    const auto table = file_.block(strings_, std::min(strings_size_, most_string_bytes));
    // Skipping ahead pays: nearly every name has the prefix's first character somewhere.
    const std::boyer_moore_horspool_searcher finder(prefix.begin(), prefix.end());
    for (auto at = finder(table.begin(), table.end()).first; at != table.end();) {
      const auto end = std::find(at, table.end(), '\0');
      binary_.symbols.emplace_back(at, end);
      at = finder(end, table.end()).first;
    }
  }

  std::string string(std::uint64_t index) {
    if (index >= strings_size_) file_.fail();
    return file_.string(strings_ + index);
  }

  Reader file_;
  AddressMap map_;
  Binary binary_;
  std::optional<std::uint64_t> dynamic_;
  std::uint64_t strings_ = 0, strings_size_ = 0, records_ = 0, notes_ = 0;
};

}  // namespace

Binary read_elf(Reader file, std::string_view symbol_prefix) {
  return ElfReader(std::move(file)).read(symbol_prefix);
}

}  // namespace gpushim::loader
