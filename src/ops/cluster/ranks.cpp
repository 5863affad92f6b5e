#include "ops/cluster/ranks.hpp"

#include <limits>

namespace weft::detail {
namespace {

/// What all ranks reduce to the least of each field.
struct Verdict {
  static constexpr Index none = std::numeric_limits<Index>::max();

  Index closed = none;  ///< A rank.
  Index failed = none;  ///< A rank.
  Index subject = none;
  Index negated_subject = none;
  Index number = none;
};

Verdict verdict_of_all(backend::Network& network, const Verdict& own) {
  auto fields = std::bit_cast<std::array<Index, sizeof(Verdict) / sizeof(Index)>>(own);
  network.take_least(fields);
  return std::bit_cast<Verdict>(fields);
}

/// An error as text: its code, and then its cause with the rank that it began on.
std::string failure_note(ErrorCode code, std::string_view cause, int rank) {
  constexpr std::string_view opening = "on rank ";
  return static_cast<char>(code) +
         (cause.starts_with(opening) ? "" : fmt::format("{}{}: ", opening, rank)) +
         std::string(cause);
}

Error error_in(const std::string& note, const Call& call) {
  return {static_cast<ErrorCode>(note.front()), note.substr(1), call.operation, call.where};
}

/// Starts a transfer exactly once, so that the other rank never waits in vain.
class Starter final : public HostBody {
 public:
  /// It gets the array, or else a failure's note.
  using Start = std::function<void(std::span<std::byte> array, std::string note)>;

  Starter(int rank, Start start) : rank_(rank), start_(std::move(start)) {}
  ~Starter() override {
    if (start_) start_({}, failure_note(ErrorCode::task_failed, "its values were lost", rank_));
  }

  void run(HostArrays arrays) override { std::exchange(start_, {})(arrays.front(), {}); }
  void skip(const Error& cause) override {
    std::exchange(start_, {})({}, failure_note(cause.code(), cause.cause(), rank_));
  }

 private:
  int rank_;
  Start start_;
};

}  // namespace

void Ranks::check_is_open() const {
  if (closed_by_) fail(ErrorCode::task_failed, "rank {} has closed the cluster", *closed_by_);
}

Index Ranks::agree(const Call& call, const std::function<Proposal()>& propose) {
  check_is_open();
  Proposal proposal;
  std::string failure;
  try {
    if (runtime && runtime->is_recording())
      fail(ErrorCode::unsupported, "a call that other ranks take part in can't be recorded");
    proposal = propose();
  } catch (...) {
    const Error error = current_error(call);
    failure = failure_note(error.code(), error.cause(), rank);
  }
  const std::string subject = fmt::format("{} ({})", call.operation, proposal.subject);
  const auto hash = static_cast<Index>(std::hash<std::string>{}(subject) >> 2);
  Verdict verdict = verdict_of_all(
      *network_,
      {Verdict::none, failure.empty() ? Verdict::none : rank, hash, -hash, proposal.number});
  if (verdict.closed != Verdict::none) closed_by_ = verdict.closed;
  check_is_open();

  if (verdict.failed == Verdict::none && verdict.subject != -verdict.negated_subject) {
    std::string first = subject;
    network_->broadcast(first, 0);
    failure =
        failure_note(ErrorCode::shape_mismatch,
                     fmt::format("the call is {}, but on rank 0 it is {}", subject, first), rank);
    verdict = verdict_of_all(*network_, {.failed = subject == first ? Verdict::none : rank});
  }
  if (verdict.failed != Verdict::none) {
    network_->broadcast(failure, static_cast<int>(verdict.failed));
    throw error_in(failure, call);
  }
  return verdict.number;
}

void Ranks::close() {
  if (runtime) runtime->drain();
  if (!closed_by_) closed_by_ = verdict_of_all(*network_, {.closed = rank}).closed;
  network_.reset();
}

Task Ranks::sending(int to, Use values) {
  ++messages_sent;
  bytes_sent += values.bytes();
  Task task{.device = host, .completion = std::make_shared<Completion>()};
  const auto done = [this, completion = task.completion](const std::string&) {
    runtime->complete(*completion, nullptr);
  };
  task.body = std::make_shared<Starter>(rank, [network = network_.get(), to, number = sent_[to]++,
                                               done](auto array, std::string note) {
    network->send(to, number, std::move(note), array, done);
  });
  task.add(std::move(values));
  return task;
}

Task Ranks::receiving(int from, Use values, const Call& call) {
  Task task{.device = host, .completion = std::make_shared<Completion>()};
  const auto done = [this, completion = task.completion, call](const std::string& note) {
    runtime->complete(*completion,
                      note.empty() ? nullptr : std::make_shared<Failure>(error_in(note, call)));
  };
  task.body = std::make_shared<Starter>(
      rank, [network = network_.get(), from, number = received_[from]++, done](
                auto array, const std::string&) { network->receive(from, number, array, done); });
  task.add(std::move(values));
  return task;
}

}  // namespace weft::detail
