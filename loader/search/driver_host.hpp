// What the Linux kernel says about the driver and the GPUs.
#pragma once

#include "loader/catalog/gpus.hpp"
#include "loader/machine/survey.hpp"

namespace gpushim::loader {

/// Empty when no module is loaded, or when that cannot be told.
Version kernel_module_version(Survey& survey);
/// The kernel gives only each model's name, so the capabilities are the catalog's.
std::vector<Gpu> listed_gpus(Survey& survey);
bool is_wsl(Survey& survey);

}  // namespace gpushim::loader
