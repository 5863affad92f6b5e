#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "weft/buffer.hpp"
#include "weft/event.hpp"

namespace weft {

namespace detail {
class Check;
}

/// How each entry of a factorisation or a solve ended:
///
///      0   well
///      k   pivot k, counted from 1, is exactly zero; the entry's solution is NaN
///     -k   pivot k is lost in rounding; the entry's solution is as computed (solves only)
///
/// While any entry is not 0 and this status has not been taken, reading the call's outputs, or
/// anything computed from them, throws `ErrorCode::singular` and names the entry.
class Status {
 public:
  Status() = default;
  Status(Buffer<std::int32_t> codes, std::shared_ptr<detail::Check> check, Event event)
      : codes_(std::move(codes)), check_(std::move(check)), event_(std::move(event)) {}

  /// Takes the status without waiting, and gives its codes for kernels to read.
  WEFT_API const Buffer<std::int32_t>& take() const;
  /// Takes the status, and waits for its codes.
  std::vector<std::int32_t> to_host(SourceLocation where = SourceLocation::current()) const {
    return take().to_host(where);
  }

  /// The work of the call. Waiting for it does not take the status.
  const Event& event() const { return event_; }
  const std::shared_ptr<detail::Check>& check() const { return check_; }
  /// For weft's own kernels: the codes, without taking them.
  const Buffer<std::int32_t>& untaken_codes() const { return codes_; }

 private:
  Buffer<std::int32_t> codes_;
  std::shared_ptr<detail::Check> check_;
  Event event_;
};

}  // namespace weft
