#include "shim/cpu/cudnn/onednn/imports.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <span>

// NOLINTBEGIN(performance-no-int-to-ptr): ELF keeps addresses as integers.
namespace gpushim::cpu::cudnn::onednn {
namespace {

std::uintptr_t page_size() { return sysconf(_SC_PAGESIZE); }

std::uintptr_t page_of(std::uintptr_t address) { return address - address % page_size(); }

/// The pages that the system's loader made read-only after it had relocated a library.
struct ProtectedPages {
  const link_map& library;
  std::uintptr_t begin = 0, end = 0;

  explicit ProtectedPages(const link_map& of) : library(of) { dl_iterate_phdr(look_at, this); }

  static int look_at(dl_phdr_info* object, std::size_t /*size*/, void* context) {
    auto& pages = *static_cast<ProtectedPages*>(context);
    if (object->dlpi_addr != pages.library.l_addr) return 0;
    for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      if (segment.p_type != PT_GNU_RELRO) continue;
      pages.begin = page_of(object->dlpi_addr + segment.p_vaddr);
      pages.end = page_of(object->dlpi_addr + segment.p_vaddr + segment.p_memsz);
    }
    return 1;
  }
};

Elf64_Xword dynamic_value(const link_map& library, Elf64_Sxword tag) {
  for (const auto* entry = library.l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) return entry->d_un.d_val;
  }
  return 0;
}

/// glibc has already added the library's base to the addresses in its dynamic section.
template <typename T>
const T* dynamic_table(const link_map& library, Elf64_Sxword tag) {
  return reinterpret_cast<const T*>(dynamic_value(library, tag));
}

}  // namespace

bool all_imports(const void* address, bool (*test)(const Import& import)) {
  Dl_info info;
  link_map* library = nullptr;
  if (dladdr1(address, &info, reinterpret_cast<void**>(&library), RTLD_DL_LINKMAP) == 0)
    return false;
  const ProtectedPages pages(*library);
  const auto* symbols = dynamic_table<Elf64_Sym>(*library, DT_SYMTAB);
  const auto* names = dynamic_table<char>(*library, DT_STRTAB);

  for (const auto& [table, size] : {std::pair(DT_JMPREL, DT_PLTRELSZ), {DT_RELA, DT_RELASZ}}) {
    for (const auto& relocation : std::span(dynamic_table<Elf64_Rela>(*library, table),
                                            dynamic_value(*library, size) / sizeof(Elf64_Rela))) {
      const Elf64_Sym& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
      if (symbol.st_shndx != SHN_UNDEF || ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
      const std::uintptr_t slot = library->l_addr + relocation.r_offset;
      const bool is_protected = pages.begin <= slot && slot < pages.end;
      if (!test({names + symbol.st_name, reinterpret_cast<void**>(slot), is_protected}))
        return false;
    }
  }
  return true;
}

bool redirect(const Import& import, void* function) {
  auto* page = reinterpret_cast<void*>(page_of(reinterpret_cast<std::uintptr_t>(import.slot)));
  if (import.is_protected && mprotect(page, page_size(), PROT_READ | PROT_WRITE) != 0) return false;
  std::atomic_ref(*import.slot) = function;
  if (import.is_protected) mprotect(page, page_size(), PROT_READ);
  return true;
}

}  // namespace gpushim::cpu::cudnn::onednn
// NOLINTEND(performance-no-int-to-ptr)
