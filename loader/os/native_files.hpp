// The running system's own files. One file per OS defines these, and os.hpp's functions that write.
#pragma once

#include <memory>

#include "loader/machine/file_system.hpp"

namespace gpushim::loader::os {

std::shared_ptr<const FileSystem> native_file_system();

/// Whether an errno, or one of Windows' error codes, means that descriptors or memory ran out.
bool is_shortage(int error);

/// Linux only. False unless all was written, and then errno says why. It raises no signal.
bool write_without_signal(int descriptor, std::string_view bytes);

}  // namespace gpushim::loader::os
