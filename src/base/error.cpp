#include "base/error.hpp"

#include <array>
#include <new>

namespace weft {
namespace {

std::string full_message(const std::string& cause, const char* operation, SourceLocation where) {
  if (*operation == '\0') return cause;
  if (where.line == 0) return fmt::format("weft::{}: {}", operation, cause);
  return fmt::format("weft::{} at {}:{}: {}", operation, where.file, where.line, cause);
}

}  // namespace

Error::Error(ErrorCode code, const std::string& cause, const char* operation, SourceLocation where)
    : std::runtime_error(full_message(cause, operation, where)),
      code_(code),
      cause_(cause),
      operation_(operation),
      where_(where) {}

namespace detail {

Error current_error(const Call& call) {
  const auto blamed = [&](ErrorCode code, const char* cause) {
    return Error(code, cause, call.operation, call.where);
  };
  try {
    throw;
  } catch (const Error& error) {
    return *error.operation() != '\0' ? error : blamed(error.code(), error.cause());
  } catch (const std::bad_alloc&) {
    return blamed(ErrorCode::out_of_memory, "the host is out of memory");
  } catch (const std::exception& error) {
    return blamed(ErrorCode::task_failed, error.what());
  } catch (...) {
    return blamed(ErrorCode::task_failed, "an exception of unknown type");
  }
}

Index checked_product(Index a, Index b) {
  constexpr Index limit = Index{1} << 56;
  if (a < 0 || b < 0) fail(ErrorCode::invalid_argument, "the size {} is negative", a < 0 ? a : b);
  if (b != 0 && a > limit / b) fail(ErrorCode::unsupported, "the size {} x {} is too large", a, b);
  return a * b;
}

std::string format_bytes(Index bytes) {
  constexpr std::array units = {"KiB", "MiB", "GiB", "TiB"};
  if (bytes < 1024) return fmt::format("{} B", bytes);
  double amount = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < units.size(); ++unit) amount /= 1024;
  return fmt::format("{:.1f} {}", amount, units[unit]);
}

}  // namespace detail
}  // namespace weft
