#pragma once

namespace weft::cli {

/// Runs a sample of the kernels on each chosen device, and prints what a bug report needs. Returns
/// whether all results were right.
bool check_devices();

}  // namespace weft::cli
