#include "backend/opencl/api.hpp"

// After the header above, which sets the OpenCL version.
#include <sched.h>
#include <starpu.h>

#include <cstdlib>
#include <limits>

#include "graph.hpp"
#include "peers/starpu_status.hpp"
#include "timing.hpp"

namespace bench {
namespace {

/// What a task's function needs; loaded once, not for each task as StarPU's examples do.
struct Launcher {
  cl_kernel kernel = nullptr;
  cl_command_queue queue = nullptr;
  int buffers = 1;
};

void launch(void** buffers, void* argument) {
  const Launcher& launcher = *static_cast<Launcher*>(argument);
  for (int index = 0; index < launcher.buffers; ++index) {
    const std::uintptr_t memory = STARPU_VECTOR_GET_DEV_HANDLE(buffers[index]);
    clSetKernelArg(launcher.kernel, index, sizeof(cl_mem), &memory);
  }
  const std::size_t one = 1;
  clEnqueueNDRangeKernel(launcher.queue, launcher.kernel, 1, nullptr, &one, &one, 0, nullptr,
                         nullptr);
}

void count_call(void** buffers, void* /*argument*/) {
  ++*reinterpret_cast<int*>(STARPU_VECTOR_GET_PTR(buffers[0]));
}

double time_tasks(const Tasks& tasks, starpu_codelet& codelet, Launcher& launcher) {
  std::vector<int> values(tasks.buffers + 1);
  std::vector<starpu_data_handle_t> handles(values.size());
  for (std::size_t index = 0; index < values.size(); ++index) {
    starpu_vector_data_register(&handles[index], STARPU_MAIN_RAM,
                                reinterpret_cast<std::uintptr_t>(&values[index]), 1, sizeof(int));
  }
  const auto run = [&] {
    for (Index number = 0; number < tasks.count; ++number) {
      starpu_task* task = starpu_task_create();
      task->cl = &codelet;
      task->cl_arg = &launcher;
      task->handles[0] = handles.back();
      task->handles[launcher.buffers - 1] = handles[number % tasks.buffers];
      check_starpu(starpu_task_submit(task));
    }
    check_starpu(starpu_task_wait_for_all());
  };
  run();
  std::vector<double> times(5);
  for (double& time : times) time = microseconds(run) / static_cast<double>(tasks.count);
  for (starpu_data_handle_t handle : handles) starpu_data_unregister(handle);
  return median(times);
}

double time_with_pipeline(const Tasks& tasks, const char* depth) {
  setenv("STARPU_SILENT", "1", 1);
  setenv("STARPU_OPENCL_ON_CPUS", "1", 1);
  setenv("STARPU_OPENCL_PIPELINE", depth, 1);
  starpu_conf settings;
  starpu_conf_init(&settings);
  settings.ncpus = tasks.on_host ? 1 : 0;
  settings.nopencl = tasks.on_host ? 0 : 1;
  settings.ncuda = 0;
  check_starpu(starpu_init(&settings));

  Launcher launcher{.buffers = tasks.read_table ? 2 : 1};
  starpu_codelet codelet;
  starpu_codelet_init(&codelet);
  codelet.nbuffers = launcher.buffers;
  codelet.modes[0] = STARPU_R;
  codelet.modes[launcher.buffers - 1] = STARPU_RW;
  double time = 0;
  if (tasks.on_host) {
    codelet.cpu_funcs[0] = count_call;
    time = time_tasks(tasks, codelet, launcher);
  } else {
    codelet.opencl_funcs[0] = launch;
    codelet.opencl_flags[0] = STARPU_OPENCL_ASYNC;
    starpu_opencl_program program{};
    check_starpu(
        starpu_opencl_load_opencl_from_string(empty_kernel(tasks).c_str(), &program, nullptr));
    check_starpu(starpu_opencl_load_kernel(&launcher.kernel, &launcher.queue, &program, "nothing",
                                           starpu_worker_get_devid(0)));
    time = time_tasks(tasks, codelet, launcher);
    starpu_opencl_release_kernel(launcher.kernel);
    starpu_opencl_unload_opencl(&program);
  }
  starpu_shutdown();
  return time;
}

}  // namespace

double time_starpu(const Tasks& tasks) {
  // StarPU may bind this thread to a core, which the peers of later rows would inherit.
  cpu_set_t cores;
  sched_getaffinity(0, sizeof cores, &cores);
  double best = std::numeric_limits<double>::infinity();
  for (const char* depth : {"0", "1", "2", "4"})
    best = std::min(best, time_with_pipeline(tasks, depth));
  sched_setaffinity(0, sizeof cores, &cores);
  return best;
}

}  // namespace bench
