// What the C API adds to a call.
#include "c/handles.hpp"
#include "graph.hpp"
#include "timing.hpp"

namespace bench {
namespace {

/// One call of the least size, in C++ and in C.
class SmallCalls {
 public:
  explicit SmallCalls(const weft::Context& context)
      : context_(&context),
        a_(context.batch<float>(1, {2, 2}, std::vector<float>{0, 1, 1, 0})),
        x_(context.batch<float>(1, {2, 2}, std::vector<float>{1, 2, 3, 4})),
        y_(context.batch<float>(1, {2, 2}, std::vector<float>(4))),
        kernel_(context.kernel(empty_kernel({}), "nothing")),
        number_(context.buffer<int>(std::vector{0})) {}

  void in_cpp(std::string_view call) const {
    if (call == "launch") {
      context_->launch(kernel_, weft::Range(1).in_groups_of(1), weft::update(number_));
    } else if (call == "gemm") {
      weft::gemm(1, a_, x_, 0, y_);
    } else {
      weft::solve(a_, x_, y_);
    }
  }

  weft_code in_c(std::string_view call) {
    constexpr Index one = 1;
    const weft_argument argument = {&c_number_, WEFT_UPDATE};
    if (call == "launch")
      return weft_launch(&c_context_, &c_kernel_, 1, &one, &one, 1, &argument, WEFT_ANYWHERE);
    if (call == "gemm") return weft_gemm({1, 0}, &c_a_, &c_x_, {0, 0}, &c_y_, WEFT_ANYWHERE);
    return weft_solve(&c_a_, &c_x_, &c_y_, WEFT_ANYWHERE, nullptr);
  }

 private:
  const weft::Context* context_;
  weft::Batch<float> a_, x_, y_;
  weft::Kernel kernel_;
  weft::Buffer<int> number_;
  weft_context c_context_{context_->runtime().shared_from_this()};
  weft_batch c_a_{a_.view()}, c_x_{x_.view()}, c_y_{y_.view()};
  weft_kernel c_kernel_{kernel_};
  weft_buffer c_number_{number_.view()};
};

}  // namespace

Measurement measure_c_call(const Case& task, const weft::Context& context) {
  constexpr Index calls_in_round = 200;
  const std::string_view call = std::string_view(task.type).substr(2);
  SmallCalls calls(context);
  const auto time = [&](const auto& make_call) {
    return microseconds([&] {
             for (Index turn = 0; turn < calls_in_round; ++turn) make_call();
             context.wait();
           }) /
           calls_in_round;
  };
  calls.in_cpp(call);
  std::vector<double> in_c;
  std::vector<double> in_cpp;
  std::vector<double> ratios;
  for (int round = 0; round < 501; ++round) {
    in_cpp.push_back(time([&] { calls.in_cpp(call); }));
    in_c.push_back(time([&] {
      if (calls.in_c(call) != WEFT_OK) throw std::runtime_error(weft_last_error());
    }));
    ratios.push_back(in_c.back() / in_cpp.back());
  }
  Measurement row{task.name, "", median(in_c), median(in_cpp)};
  row.remark = fmt::format("{:+.1f}% on C++", 100 * (median(ratios) - 1));
  return row;
}

}  // namespace bench
