#include "loader/formats/contents.hpp"

#include <algorithm>
#include <vector>

#include "loader/formats/binary.hpp"
#include "loader/formats/elf_layout.hpp"
#include "loader/formats/pe_layout.hpp"

namespace gpushim::loader {
namespace {

constexpr std::uint64_t most_sections = 4096, largest_section = 64U << 20U,
                        largest_table = 32U << 20U;
constexpr std::size_t chunk_size = 128U << 10U, string_reach = 200;

struct Section {
  std::string name;
  std::uint64_t offset, size;
  std::uint32_t link = 0, type = 0;  ///< ELF only.
};

std::vector<Section> elf_sections(Reader& file) {
  using namespace elf;
  const auto header = file.read<Ehdr>(0);
  if (header.e_ident[ei_class] != elfclass64 || header.e_shnum > most_sections) return {};
  const auto at = [&](std::uint64_t index) {
    return file.read<Shdr>(header.e_shoff + index * sizeof(Shdr));
  };
  const auto names = at(header.e_shstrndx).sh_offset;
  std::vector<Section> sections;
  for (std::uint64_t index = 0; index < header.e_shnum && !file.failed(); ++index) {
    const auto section = at(index);
    sections.push_back({file.string(names + section.sh_name), section.sh_offset, section.sh_size,
                        section.sh_link, section.sh_type});
  }
  return sections;
}

std::vector<Section> pe_sections(Reader& file) {
  using namespace pe;
  const std::uint64_t start = file.read<DosHeader>(0).e_lfanew;
  const auto header = file.read<FileHeader>(start);
  if (header.number_of_sections > most_sections) return {};
  const auto table = start + sizeof(FileHeader) + header.size_of_optional_header;
  std::vector<Section> sections;
  for (std::uint64_t index = 0; index < header.number_of_sections && !file.failed(); ++index) {
    const auto section = file.read<SectionHeader>(table + index * sizeof(SectionHeader));
    sections.push_back({std::string(section.name.begin(), std::ranges::find(section.name, '\0')),
                        section.pointer_to_raw_data, section.size_of_raw_data});
  }
  return sections;
}

bool is_pe(Reader& file) { return file.from(0).starts_with("MZ"); }

std::vector<Section> sections_of(const Bytes& bytes) {
  Reader file(bytes);
  if (is_pe(file)) return pe_sections(file);
  return file.from(0).starts_with("\177ELF") ? elf_sections(file) : std::vector<Section>{};
}

/// Up to `size` bytes of a section, from `start` within it.
void read_part(const Bytes& bytes, const Section& section, std::uint64_t start, std::uint64_t size,
               std::string& into) {
  const auto in_file =
      std::min(section.size, bytes.size() - std::min(section.offset, bytes.size()));
  into.resize(std::min(size, in_file - std::min(start, in_file)));
  if (!into.empty()) into.resize(bytes.read(section.offset + start, into));
}

bool visit_elf_symbols(const Bytes& bytes, Linkage linkage,
                       const std::function<void(std::string_view)>& visit) {
  using namespace elf;
  const auto sections = sections_of(bytes);
  const auto table = std::ranges::find(sections, ".dynsym", &Section::name);
  if (table == sections.end() || table->link >= sections.size() ||
      std::max(table->size, sections[table->link].size) > largest_table)
    return false;
  std::string entries, names;
  read_part(bytes, *table, 0, largest_table, entries);
  read_part(bytes, sections[table->link], 0, largest_table, names);
  for (std::size_t at = 0; at + sizeof(Sym) <= entries.size(); at += sizeof(Sym)) {
    Sym symbol{};
    std::memcpy(&symbol, entries.data() + at, sizeof symbol);
    const bool is_wanted = linkage == Linkage::exported
                               ? symbol.st_shndx != shn_undef
                               : symbol.st_shndx == shn_undef && symbol.st_info >> 4U == stb_global;
    constexpr std::size_t longest_name = 4096;
    if (!is_wanted || symbol.st_name >= names.size()) continue;
    const auto name = std::string_view(names).substr(symbol.st_name, longest_name);
    visit(name.substr(0, name.find('\0')));
  }
  return true;
}

}  // namespace

bool has_kernels(const Bytes& bytes) {
  // PE cuts a section's name to eight characters.
  return std::ranges::any_of(sections_of(bytes),
                             [](const Section& one) { return one.name.starts_with(".nv_fatb"); });
}

void visit_strings(const Bytes& bytes, std::string_view piece,
                   const std::function<void(std::string_view)>& visit) {
  const auto sections = sections_of(bytes);
  const auto section = std::ranges::find_if(
      sections, [](const Section& one) { return one.name == ".rodata" || one.name == ".rdata"; });
  if (section == sections.end()) return;
  std::string buffer;
  for (std::uint64_t start = 0; start < largest_section; start += chunk_size) {
    const auto lead = std::min<std::size_t>(start, string_reach);
    read_part(bytes, *section, start - lead, lead + chunk_size + string_reach, buffer);
    if (buffer.size() <= lead) return;
    const std::string_view chunk(buffer);
    for (auto at = chunk.find(piece, lead); at < lead + chunk_size;) {
      const auto first = at - std::min(at, string_reach);
      const auto before = chunk.substr(first, at - first);
      const auto begin = first + before.rfind('\0') + 1;
      const auto rest = chunk.substr(at, string_reach);
      const auto end = at + std::min(rest.find('\0'), rest.size());
      visit(chunk.substr(begin, end - begin));
      at = chunk.find(piece, end + 1);
    }
  }
}

bool elf_strings_hold(const Bytes& bytes, std::initializer_list<std::string_view> pieces) {
  constexpr std::uint64_t most_read = 4U << 20U;
  const auto sections = sections_of(bytes);
  std::string names;
  const auto is_there = [&](std::string_view piece) {
    return names.find(piece) != std::string::npos;
  };
  // From the end: the sections' own names come last, and are all that a stripped file has.
  return std::any_of(sections.rbegin(), sections.rend(), [&](const Section& section) {
    if (section.type != elf::sht_strtab) return false;
    read_part(bytes, section, 0, most_read, names);
    return std::ranges::any_of(pieces, is_there);
  });
}

bool visit_symbols(const Bytes& bytes, Linkage linkage,
                   const std::function<void(std::string_view)>& visit) {
  Reader file(bytes);
  if (!is_pe(file)) return visit_elf_symbols(bytes, linkage, visit);
  const auto binary = read_pe(std::move(file), "?");
  if (binary.damage) return false;
  const std::span all(binary.symbols);
  for (const auto& name : linkage == Linkage::exported ? all.first(binary.exported_symbols)
                                                       : all.subspan(binary.exported_symbols))
    visit(name);
  return true;
}

}  // namespace gpushim::loader
