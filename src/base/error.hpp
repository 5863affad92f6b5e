#pragma once

#include <fmt/format.h>

#include <exception>
#include <string>
#include <utility>

#include "weft/error.hpp"
#include "weft/types.hpp"

namespace weft::detail {

template <class... Values>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<Values...> cause, Values&&... values) {
  throw Error(code, fmt::format(cause, std::forward<Values>(values)...));
}

/// A public call, as errors name it.
struct Call {
  const char* operation = "";
  SourceLocation where;
};

/// The exception being handled, as an Error. It is blamed on `call` unless it names one already.
Error current_error(const Call& call);

/// Set while a user's native task runs, which it does under its context's lock.
inline constinit thread_local bool is_in_native_task = false;
/// Throws if it is set.
inline void refuse_in_native_task() {
  if (is_in_native_task) [[unlikely]]
    throw Error(ErrorCode::invalid_argument, "a native task must not call weft");
}

/// Runs the body of a public call, so that inner layers can throw without knowing their caller.
template <class Body>
decltype(auto) as_call(const Call& call, const Body& body) {
  try {
    refuse_in_native_task();
    return body();
  } catch (...) {
    throw current_error(call);
  }
}

/// a × b for sizes. Refuses a negative one, and a product that no memory could hold.
Index checked_product(Index a, Index b);

/// "512 B", "1.5 GiB".
std::string format_bytes(Index bytes);

}  // namespace weft::detail
