#include "backend/opencl/api.hpp"

// After the header above, which sets the OpenCL version.
#include <starpu.h>

#include <cstdlib>

#include "peers/starpu_status.hpp"
#include "placement.hpp"

namespace bench {
namespace {

/// One of the mesh's kernels on every device, with a model that the schedulers calibrate.
class Codelet {
 public:
  Codelet(starpu_opencl_program& program, const char* name, int devices,
          std::initializer_list<int> modes)
      : tasks_run(devices), kernels_(devices), queues_(devices) {
    for (int device = 0; device < devices; ++device)
      check_starpu(
          starpu_opencl_load_kernel(&kernels_[device], &queues_[device], &program, name, device));
    model_.type = STARPU_HISTORY_BASED;
    model_.symbol = name;
    starpu_codelet_init(&codelet_);
    codelet_.opencl_funcs[0] = launch;
    codelet_.opencl_flags[0] = STARPU_OPENCL_ASYNC;
    codelet_.model = &model_;
    for (const int mode : modes)
      codelet_.modes[codelet_.nbuffers++] = static_cast<starpu_data_access_mode>(mode);
  }

  void submit(std::initializer_list<starpu_data_handle_t> handles) {
    starpu_task* task = starpu_task_create();
    task->cl = &codelet_;
    task->cl_arg = this;
    std::ranges::copy(handles, task->handles);
    check_starpu(starpu_task_submit(task));
  }

  std::vector<Index> tasks_run;  ///< On each device.

 private:
  static void launch(void** buffers, void* argument) {
    Codelet& own = *static_cast<Codelet*>(argument);
    const int device = starpu_worker_get_devid(starpu_worker_get_id());
    for (int index = 0; index < own.codelet_.nbuffers; ++index) {
      const std::uintptr_t memory = STARPU_VECTOR_GET_DEV_HANDLE(buffers[index]);
      clSetKernelArg(own.kernels_[device], index, sizeof(cl_mem), &memory);
    }
    const std::size_t words = BlockMesh::words_in_block;
    clEnqueueNDRangeKernel(own.queues_[device], own.kernels_[device], 1, nullptr, &words, &words, 0,
                           nullptr, nullptr);
    ++own.tasks_run[device];
  }

  std::vector<cl_kernel> kernels_;
  std::vector<cl_command_queue> queues_;
  starpu_perfmodel model_{};
  starpu_codelet codelet_{};
};

/// What has reached the devices since the last call.
double bytes_received() {
  double bytes = 0;
  for (int bus = 0; bus < starpu_bus_get_count(); ++bus) {
    starpu_profiling_bus_info traffic{};
    starpu_bus_get_profiling_info(bus, &traffic);
    if (starpu_bus_get_dst(bus) != STARPU_MAIN_RAM)
      bytes += static_cast<double>(traffic.transferred_bytes);
  }
  return bytes;
}

}  // namespace

std::optional<double> starpu_bytes(const BlockMesh& mesh, int devices) {
  setenv("STARPU_SILENT", "1", 1);
  setenv("STARPU_OPENCL_ON_CPUS", "1", 1);
  setenv("STARPU_HOSTNAME", ("weft-bench-" + std::to_string(devices)).c_str(),
         1);  // Keys its calibration.
  starpu_conf settings;
  starpu_conf_init(&settings);
  settings.ncpus = settings.ncuda = 0;
  settings.nopencl = devices;
  check_starpu(starpu_init(&settings));
  starpu_profiling_status_set(STARPU_PROFILING_ENABLE);
  starpu_opencl_program program{};
  check_starpu(starpu_opencl_load_opencl_from_string(mesh_kernels, &program, nullptr));
  const int adds = STARPU_RW | STARPU_COMMUTE;
  Codelet start(program, "start", devices, {STARPU_R, STARPU_W});
  Codelet face(program, "face", devices, {STARPU_R, STARPU_R, adds, adds});
  Codelet finish(program, "finish", devices, {STARPU_R, STARPU_RW});

  std::vector<std::uint32_t> values(2 * BlockMesh::words_in_block * mesh.blocks);
  std::vector<starpu_data_handle_t> handles(values.size() / BlockMesh::words_in_block);
  for (std::size_t number = 0; number < handles.size(); ++number) {
    starpu_vector_data_register(
        &handles[number], STARPU_MAIN_RAM,
        reinterpret_cast<std::uintptr_t>(&values[number * BlockMesh::words_in_block]),
        BlockMesh::words_in_block, sizeof(std::uint32_t));
  }
  const std::span u = std::span(handles).first(mesh.blocks);
  const std::span du = std::span(handles).last(mesh.blocks);
  double bytes = 0;
  for (int step = 0; step < 2; ++step) {  // The last counts, when the data has found its places.
    std::ranges::fill(face.tasks_run, 0);
    for (int b = 0; b < mesh.blocks; ++b) start.submit({u[b], du[b]});
    for (const auto [l, r] : mesh.faces) face.submit({u[l], u[r], du[l], du[r]});
    for (int b = 0; b < mesh.blocks; ++b) finish.submit({du[b], u[b]});
    check_starpu(starpu_task_wait_for_all());
    bytes = bytes_received();
  }
  for (starpu_data_handle_t handle : handles) starpu_data_unregister(handle);
  starpu_shutdown();
  const bool is_shared = 2 * std::ranges::min(face.tasks_run) * devices >= std::ssize(mesh.faces);
  return is_shared ? std::optional(bytes) : std::nullopt;
}

}  // namespace bench
