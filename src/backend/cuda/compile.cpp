#include "backend/cuda/compile.hpp"

#include <fmt/ranges.h>
#include <nvrtc.h>

#include <algorithm>
#include <array>
#include <memory>
#include <type_traits>
#include <vector>

#include "base/error.hpp"

namespace weft::backend::cuda {
namespace {

/// NVRTC's defaults keep subnormals, and round division and roots correctly.
constexpr std::array options = {"--std=c++17", "--device-as-default-execution-space"};

void check(nvrtcResult result, const char* function) {
  if (result == NVRTC_SUCCESS) return;
  detail::fail(ErrorCode::compile_failed, "{} returned {}", function, nvrtcGetErrorString(result));
}

std::string fetch(nvrtcProgram program, nvrtcResult (*get_size)(nvrtcProgram, std::size_t*),
                  nvrtcResult (*get)(nvrtcProgram, char*)) {
  std::size_t size = 0;
  check(get_size(program, &size), "nvrtcGet...Size");
  std::string bytes(size, '\0');
  check(get(program, bytes.data()), "nvrtcGet...");
  return bytes;
}

}  // namespace

std::string compile(const std::string& source, int arch, std::vector<const char*> arguments) {
  nvrtcProgram program = nullptr;
  check(nvrtcCreateProgram(&program, source.c_str(), "weft.cu", 0, nullptr, nullptr),
        "nvrtcCreateProgram");
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(&program,
                                                                            nvrtcDestroyProgram);
  // Only a card's own target allows over 48 KiB of static shared memory.
  const std::string target = fmt::format("--gpu-architecture=sm_{}{}", arch, arch == 90 ? "a" : "");
  arguments.insert(arguments.end(), options.begin(), options.end());
  arguments.push_back(target.c_str());
  if (nvrtcCompileProgram(program, static_cast<int>(arguments.size()), arguments.data()) !=
      NVRTC_SUCCESS) {
    detail::fail(ErrorCode::compile_failed, "NVRTC says:\n{}",
                 fetch(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog).c_str());
  }
  return fetch(program, nvrtcGetCUBINSize, nvrtcGetCUBIN);
}

bool supports(int arch) {
  int count = 0;
  check(nvrtcGetNumSupportedArchs(&count), "nvrtcGetNumSupportedArchs");
  std::vector<int> archs(count);
  check(nvrtcGetSupportedArchs(archs.data()), "nvrtcGetSupportedArchs");
  return std::ranges::contains(archs, arch);
}

std::string compiler_identity(int arch) {
  int major = 0;
  int minor = 0;
  check(nvrtcVersion(&major, &minor), "nvrtcVersion");
  return fmt::format("NVRTC {}.{} sm_{} {}", major, minor, arch, fmt::join(options, " "));
}

}  // namespace weft::backend::cuda
