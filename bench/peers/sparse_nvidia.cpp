// cuSOLVER's batched sparse QR, on systems that have been reordered and analysed beforehand.

#include <cusolverSp.h>

#include "peers/device_array.hpp"
#include "sparse.hpp"

namespace bench {
namespace {

#define CUSOLVER_SPARSE(routine)                                                           \
  reference::for_type<T>(cusolverSpS##routine, cusolverSpD##routine, cusolverSpC##routine, \
                         cusolverSpZ##routine)

struct SparseHandles {
  SparseHandles() {
    expect_zero(cusolverSpCreate(&solver), "cusolverSpCreate");
    expect_zero(cusparseCreateMatDescr(&general), "cusparseCreateMatDescr");
    expect_zero(cusolverSpCreateCsrqrInfo(&analysis), "cusolverSpCreateCsrqrInfo");
  }
  SparseHandles(const SparseHandles&) = delete;
  SparseHandles& operator=(const SparseHandles&) = delete;
  ~SparseHandles() {
    cusolverSpDestroyCsrqrInfo(analysis);
    cusparseDestroyMatDescr(general);
    cusolverSpDestroy(solver);
  }

  cusolverSpHandle_t solver = nullptr;
  cusparseMatDescr_t general = nullptr;
  csrqrInfo_t analysis = nullptr;
};

/// Returns its scratch memory, in bytes.
template <class T>
double add_in_order(const char* order, const SparseProblem<T>& problem, Contenders<T>& contenders) {
  const auto handles = std::make_shared<SparseHandles>();
  const auto rows = static_cast<int>(problem.csr.shape.rows);
  const auto cols = static_cast<int>(problem.csr.shape.cols);
  const auto size = static_cast<int>(problem.csr.size());
  const auto count = static_cast<int>(problem.count);
  const DeviceArray starts(problem.csr.starts);
  const DeviceArray columns(problem.csr.columns);
  const DeviceArray values(problem.values);
  const DeviceArray b(problem.b);
  const DeviceArray x(std::vector(problem.count * cols, reference::poison<T>()));
  expect_zero(cusolverSpXcsrqrAnalysisBatched(handles->solver, rows, cols, size, handles->general,
                                              starts.get(), columns.get(), handles->analysis),
              "csrqrAnalysisBatched");
  std::size_t own_bytes = 0;
  std::size_t work_bytes = 0;
  expect_zero(CUSOLVER_SPARSE(csrqrBufferInfoBatched)(
                  handles->solver, rows, cols, size, handles->general, one(values.get()),
                  starts.get(), columns.get(), count, handles->analysis, &own_bytes, &work_bytes),
              "csrqrBufferInfoBatched");
  const DeviceArray work{std::vector<char>(work_bytes)};
  const auto run = [=] {
    expect_zero(CUSOLVER_SPARSE(csrqrsvBatched)(handles->solver, rows, cols, size, handles->general,
                                                one(values.get()), starts.get(), columns.get(),
                                                one(b.get()), one(x.get()), count,
                                                handles->analysis, work.get()),
                "csrqrsvBatched");
    finish();
  };
  contenders.push_back(
      {fmt::format("cuSOLVER ({})", order), [] {}, run,
       [x, pattern = problem.first(1)] { return pattern.result_from(x.to_host()); }});
  return static_cast<double>(own_bytes + work_bytes);
}

/// Of cuSOLVER's own orders for a square matrix: METIS's, or else AMD's.
std::vector<int> symmetric_places(const reference::Csr& csr, bool dissects) {
  const SparseHandles handles;
  const auto order = static_cast<int>(csr.shape.rows);
  const auto size = static_cast<int>(csr.size());
  std::vector<int> sequence(order);
  expect_zero(
      dissects ? cusolverSpXcsrmetisndHost(handles.solver, order, size, handles.general,
                                           csr.starts.data(), csr.columns.data(), nullptr,
                                           sequence.data())
               : cusolverSpXcsrsymamdHost(handles.solver, order, size, handles.general,
                                          csr.starts.data(), csr.columns.data(), sequence.data()),
      "a reordering");
  std::vector<int> places(order);
  for (int at = 0; at < order; ++at) places[sequence[at]] = at;
  return places;
}

}  // namespace

template <class T>
std::vector<double> add_cusolver(const SparseProblem<T>& problem, Contenders<T>& contenders) {
  const reference::Csr& csr = problem.csr;
  const bool is_square = csr.shape.rows == csr.shape.cols;
  std::vector<double> scratch = {
      add_in_order("natural", problem, contenders),
      add_in_order("COLAMD", reordered(problem, colamd_places(csr), is_square), contenders)};
  for (const bool dissects : {false, true}) {
    if (!is_square) continue;
    scratch.push_back(add_in_order(dissects ? "METIS" : "AMD",
                                   reordered(problem, symmetric_places(csr, dissects), true),
                                   contenders));
  }
  return scratch;
}

#define INSTANTIATE_CUSOLVER(T) \
  template std::vector<double> add_cusolver(const SparseProblem<T>&, Contenders<T>&);
FOR_ALL_SCALARS(INSTANTIATE_CUSOLVER)

}  // namespace bench
