#include "runtime/selection.hpp"

#include "support/testing.hpp"

namespace testing {
namespace {

using weft::DeviceKind;
using weft::detail::Machine;

void add(weft::backend::Discovery& backend, const char* selector, const char* name,
         const char* platform, DeviceKind kind, const char* card = "") {
  weft::backend::Offer offer;
  offer.info.description = {selector, name, platform, kind, 8, 0, true};
  offer.info.card = card;
  offer.max_parts = kind == DeviceKind::cpu ? 8 : 1;
  backend.offers.push_back(offer);
}

Machine workstation() {
  Machine machine;
  add(machine.cuda, "cuda:0", "NVIDIA RTX 4090", "CUDA", DeviceKind::discrete_gpu, "a");
  add(machine.cuda, "cuda:1", "NVIDIA RTX 4090", "CUDA", DeviceKind::discrete_gpu, "b");
  add(machine.opencl, "opencl:0", "Oclgrind Simulator", "Oclgrind", DeviceKind::simulator);
  add(machine.opencl, "opencl:1", "cpu-znver5", "Portable Computing Language (POCL)",
      DeviceKind::cpu);
  add(machine.opencl, "opencl:2", "Intel(R) UHD Graphics", "Intel", DeviceKind::integrated_gpu);
  add(machine.opencl, "opencl:3", "NVIDIA RTX 4090", "NVIDIA CUDA", DeviceKind::discrete_gpu, "b");
  add(machine.opencl, "opencl:4", "Radeon RX 7900", "AMD", DeviceKind::discrete_gpu);
  return machine;
}

std::string chosen(const Machine& machine, std::string_view selectors) {
  std::string list;
  for (const auto& [offer, parts] : choose(machine, selectors)) {
    list += (list.empty() ? "" : " ") + offer->info.description.selector;
    for (const int& units : parts) {
      if (units != 8) list += (&units == parts.data() ? "@" : "+") + std::to_string(units);
    }
  }
  return list;
}

TEST_SUITE("selection") {
  TEST_CASE("by default: discrete GPUs once each, else an integrated one, else the CPU") {
    Machine machine = workstation();
    CHECK(chosen(machine, "") == "cuda:0 cuda:1 opencl:4");
    CHECK(chosen(machine, " , ") == "cuda:0 cuda:1 opencl:4");
    machine.cuda = {};
    CHECK(chosen(machine, "") == "opencl:3 opencl:4");
    machine.opencl.offers.resize(3);
    CHECK(chosen(machine, "") == "opencl:2");
    machine.opencl.offers.resize(2);
    CHECK(chosen(machine, "") == "opencl:1");
    machine.opencl.offers.resize(1);
    check_error(ErrorCode::no_device, {"opencl:0", "simulator", "pocl-opencl-icd"},
                [&] { chosen(machine, ""); });
  }

  TEST_CASE("selectors, however they are typed") {
    const Machine machine = workstation();
    CHECK(chosen(machine, "cuda:1") == "cuda:1");
    CHECK(chosen(machine, "cuda") == "cuda:0 cuda:1");
    CHECK(chosen(machine, "opencl:gpu") == "opencl:3 opencl:4");
    CHECK(chosen(machine, "opencl:pocl,opencl:0") == "opencl:1 opencl:0");
    CHECK(chosen(machine, "opencl:cpu,opencl:cpu") == "opencl:1 opencl:1");
    CHECK(chosen(machine, " OpenCL : CPU / 2 ,\tCUDA:0,\r\n") == "opencl:1@4+4 cuda:0");
    CHECK(chosen(machine, "opencl:cpu @ 2 + 6, opencl:1@3") == "opencl:1@2+6 opencl:1@3");
    CHECK(chosen(machine, "opencl:UHD  graphics") == "opencl:2");
    CHECK(chosen(machine, "opencl:7900") == "opencl:4");
  }

  TEST_CASE("a selector that matches nothing is quoted, with the devices and what to install") {
    Machine machine = workstation();
    check_error(ErrorCode::no_device, {"\"opencl:FPGA\"", "cuda:1", "Radeon RX 7900", "install"},
                [&] { chosen(machine, "cuda:0, opencl:FPGA"); });
    check_error(ErrorCode::no_device, {"\"cuda:2\""}, [&] { chosen(machine, "cuda:2"); });
    check_error(ErrorCode::no_device, {"\"gpu\"", "cuda: or opencl:"},
                [&] { chosen(machine, "gpu"); });
    check_error(ErrorCode::no_device, {"9 parts", "at most 8"},
                [&] { chosen(machine, "opencl:cpu/9"); });
    check_error(ErrorCode::no_device, {"0 parts"}, [&] { chosen(machine, "opencl:cpu/0"); });
    check_error(ErrorCode::no_device, {"4 + 5 compute units", "has 8"},
                [&] { chosen(machine, "opencl:cpu@4+5"); });
    check_error(ErrorCode::no_device, {"can't be split"}, [&] { chosen(machine, "cuda:0@4"); });
    check_error(ErrorCode::no_device, {"@4+12"}, [&] { chosen(machine, "opencl:cpu@4+"); });
    machine.cuda = {{}, "Install a driver."};
    check_error(ErrorCode::no_device, {"\"cuda:0\"", "opencl:4", "Install a driver."},
                [&] { chosen(machine, "cuda:0"); });
  }

  TEST_CASE("a real context refuses too, and splits a real CPU") {
    check_error(ErrorCode::no_device, {"weft::Context", "\"opencl:no such\"", "Devices here"},
                [] { weft::Context context("opencl:no such"); });
    const int units = weft::Context("opencl:cpu").device(0).description().compute_units;
    if (units < 2) return;
    const weft::Context halves("opencl:cpu/2");
    REQUIRE(halves.devices().size() == 2);
    CHECK(halves.device(1).description().compute_units == units / 2);
    const auto a = halves.batch<float>(1, {1, 1}, std::vector{3.F}, {halves.device(0)});
    const auto c = halves.batch<float>(1, {1, 1});
    weft::gemm(1, a, a, 0, c, {halves.device(1)});
    CHECK(c.to_host()[0] == 9);
    CHECK(halves.counters().bytes_between_devices == 4);
  }
}

}  // namespace
}  // namespace testing
