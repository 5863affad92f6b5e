#include "backend/network.hpp"

#include <condition_variable>
#include <cstring>
#include <list>
#include <map>
#include <mutex>
#include <thread>

#include "base/error.hpp"
#include "weft/mpi.hpp"

namespace weft {
namespace backend::mpi {
namespace {

using detail::fail;

/// MPI's own waits spin, which would take a core from the work. So a thread looks now and then.
constexpr std::chrono::microseconds shortest_pause{10};
constexpr std::chrono::microseconds longest_pause{200};

MPI_Comm duplicate(MPI_Comm communicator) {
  MPI_Comm copy = MPI_COMM_NULL;
  if (MPI_Comm_dup(communicator, &copy) != MPI_SUCCESS)
    fail(ErrorCode::invalid_argument, "MPI can't duplicate the communicator");
  MPI_Comm_set_errhandler(copy, MPI_ERRORS_ARE_FATAL);
  return copy;
}

void in_pieces(auto bytes, const auto& move) {
  while (!bytes.empty()) {
    const Index size = std::min(std::ssize(bytes), Network::most_bytes);
    move(bytes.data(), static_cast<int>(size));
    bytes = bytes.subspan(size);
  }
}

/// MPI_Finalize first deletes the attributes of MPI_COMM_SELF.
class Finalizer {
 public:
  explicit Finalizer(std::function<void()> close) : close_(std::move(close)) {
    const auto on_delete = [](MPI_Comm, int, void* self, void*) {
      std::exchange(static_cast<Finalizer*>(self)->close_, {})();
      return MPI_SUCCESS;
    };
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key_, nullptr);
    MPI_Comm_set_attr(MPI_COMM_SELF, key_, this);
  }
  Finalizer(const Finalizer&) = delete;
  Finalizer& operator=(const Finalizer&) = delete;
  ~Finalizer() {
    if (!close_) return;
    MPI_Comm_delete_attr(MPI_COMM_SELF, key_);
    MPI_Comm_free_keyval(&key_);
  }

 private:
  std::function<void()> close_;
  int key_ = MPI_KEYVAL_INVALID;
};

class MpiNetwork final : public Network {
 public:
  explicit MpiNetwork(MPI_Comm communicator)
      : for_calls_(duplicate(communicator)), for_messages_(duplicate(communicator)) {
    MPI_Comm_rank(for_calls_, &rank);
    MPI_Comm_size(for_calls_, &size);
    courier_ = std::thread([this] { carry_messages(); });
  }

  ~MpiNetwork() override {
    {
      const std::scoped_lock lock(mutex_);
      is_closing_ = true;
    }
    wake_.notify_one();
    courier_.join();
    MPI_Comm_free(&for_messages_);
    MPI_Comm_free(&for_calls_);
  }

  void check_thread_level() const override {
    int level = 0;
    MPI_Query_thread(&level);
    if (level == MPI_THREAD_MULTIPLE) return;
    fail(ErrorCode::unsupported,
         "MPI gives MPI_THREAD_{}, but weft needs MPI_THREAD_MULTIPLE: ask MPI_Init_thread for it",
         level == MPI_THREAD_SINGLE     ? "SINGLE"
         : level == MPI_THREAD_FUNNELED ? "FUNNELED"
                                        : "SERIALIZED");
  }

  Seat seat_on_node(std::string_view key) override {
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm alike = MPI_COMM_NULL;
    MPI_Comm_split_type(for_calls_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_split(node, static_cast<int>(std::hash<std::string_view>{}(key) >> 33), 0, &alike);
    Seat seat;
    MPI_Comm_rank(alike, &seat.number);
    MPI_Comm_size(alike, &seat.count);
    MPI_Comm_free(&alike);
    MPI_Comm_free(&node);
    return seat;
  }

  std::shared_ptr<void> before_finalize(std::function<void()> close) override {
    return std::make_shared<Finalizer>(std::move(close));
  }

  void take_least(std::span<Index> numbers) override {
    MPI_Allreduce(MPI_IN_PLACE, numbers.data(), static_cast<int>(numbers.size()), MPI_INT64_T,
                  MPI_MIN, for_calls_);
  }

  void broadcast(std::string& text, int root) override {
    auto length = static_cast<int>(text.size());
    MPI_Bcast(&length, 1, MPI_INT, root, for_calls_);
    text.resize(length);
    MPI_Bcast(text.data(), length, MPI_CHAR, root, for_calls_);
  }

  void put(std::span<const std::byte> bytes, int to) override {
    in_pieces(bytes, [&](const void* piece, int length) {
      MPI_Send(piece, length, MPI_BYTE, to, 0, for_calls_);
    });
  }

  void get(std::span<std::byte> bytes, int from) override {
    in_pieces(bytes, [&](void* piece, int length) {
      MPI_Recv(piece, length, MPI_BYTE, from, 0, for_calls_, MPI_STATUS_IGNORE);
    });
  }

  void send(int to, Index number, std::string note, std::span<const std::byte> bytes,
            Done done) override {
    // MPI only reads them.
    const std::span writable(const_cast<std::byte*>(bytes.data()), bytes.size());
    order({true, {to, number}, writable, std::move(done), std::move(note)});
  }

  void receive(int from, Index number, std::span<std::byte> bytes, Done done) override {
    order({false, {from, number}, bytes, std::move(done)});
  }

 private:
  /// The other rank, and a message's number.
  using Address = std::pair<int, Index>;

  /// A message is a header, with its note and number, and then its bytes. MPI keeps the order
  /// within each tag, and promises too few tags to number messages by.
  static constexpr int header_tag = 0;
  static constexpr int bytes_tag = 1;

  struct Transfer {
    bool is_outgoing = false;
    Address address;
    std::span<std::byte> bytes;
    Done done;
    std::string note;
    std::string held;  ///< The header that goes out, or bytes that are dropped.
    std::array<MPI_Request, 2> requests = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  };

  /// A message whose bytes are still with MPI.
  struct Arrival {
    std::string note;
    MPI_Message bytes = MPI_MESSAGE_NULL;
    int size = 0;
  };

  void order(Transfer transfer) {
    const std::scoped_lock lock(mutex_);
    ordered_.push_back(std::move(transfer));
    wake_.notify_one();
  }

  void carry_messages() {
    const auto has_work = [&] {
      return !ordered_.empty() || !waiting_.empty() || !moving_.empty();
    };
    std::unique_lock lock(mutex_);
    for (auto pause = shortest_pause;;) {
      wake_.wait(lock, [&] { return is_closing_ || has_work(); });
      if (!has_work()) return;
      waiting_.splice(waiting_.end(), ordered_);
      lock.unlock();
      pause = move_on() ? shortest_pause : std::min(2 * pause, longest_pause);
      lock.lock();
      if (ordered_.empty()) wake_.wait_for(lock, pause);
    }
  }

  /// Returns whether any transfer has started.
  bool move_on() {
    take_headers();
    const std::size_t before = moving_.size();
    for (auto next = waiting_.begin(); next != waiting_.end();) {
      const auto transfer = next++;
      if (start(*transfer)) moving_.splice(moving_.end(), waiting_, transfer);
    }
    const bool has_started = moving_.size() > before;
    moving_.remove_if([](Transfer& transfer) {
      int has_ended = 0;
      MPI_Testall(2, transfer.requests.data(), &has_ended, MPI_STATUSES_IGNORE);
      if (has_ended != 0) transfer.done(transfer.note);
      return has_ended != 0;
    });
    return has_started;
  }

  void take_headers() {
    for (;;) {
      int has_arrived = 0;
      MPI_Message header = MPI_MESSAGE_NULL;
      MPI_Status status;
      MPI_Improbe(MPI_ANY_SOURCE, header_tag, for_messages_, &has_arrived, &header, &status);
      if (has_arrived == 0) return;
      int length = 0;
      MPI_Get_count(&status, MPI_BYTE, &length);
      std::string text(length, '\0');
      MPI_Mrecv(text.data(), length, MPI_BYTE, &header, MPI_STATUS_IGNORE);
      Address address{status.MPI_SOURCE, 0};
      std::memcpy(&address.second, text.data(), sizeof(Index));
      Arrival& arrival = arrivals_[address] = {text.substr(sizeof(Index))};
      MPI_Mprobe(address.first, bytes_tag, for_messages_, &arrival.bytes, &status);
      MPI_Get_count(&status, MPI_BYTE, &arrival.size);
    }
  }

  bool start(Transfer& transfer) {
    auto& [is_outgoing, address, bytes, done, note, held, requests] = transfer;
    if (is_outgoing) {
      held.assign(reinterpret_cast<const char*>(&address.second), sizeof(Index)).append(note);
      MPI_Isend(held.data(), static_cast<int>(held.size()), MPI_BYTE, address.first, header_tag,
                for_messages_, &requests.front());
      MPI_Isend(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, address.first, bytes_tag,
                for_messages_, &requests.back());
      return true;
    }
    const auto found = arrivals_.extract(address);
    if (!found) return false;
    Arrival& arrival = found.mapped();
    note = std::move(arrival.note);
    if (arrival.size != std::ssize(bytes)) {
      held.resize(arrival.size);
      bytes = std::as_writable_bytes(std::span(held));
    }
    MPI_Imrecv(bytes.data(), arrival.size, MPI_BYTE, &arrival.bytes, &requests.back());
    return true;
  }

  MPI_Comm for_calls_;
  MPI_Comm for_messages_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::list<Transfer> ordered_;
  bool is_closing_ = false;
  // The courier's own.
  std::list<Transfer> waiting_;
  std::list<Transfer> moving_;
  std::map<Address, Arrival> arrivals_;
  std::thread courier_;
};

/// Collective. It works on duplicates of the communicator, whose errors are fatal.
std::unique_ptr<Network> open_network(MPI_Comm communicator) {
  int has_started = 0;
  int has_ended = 0;
  MPI_Initialized(&has_started);
  MPI_Finalized(&has_ended);
  if (has_started == 0 || has_ended != 0) {
    fail(ErrorCode::invalid_argument,
         "MPI is not running: make a cluster after MPI_Init_thread, and before MPI_Finalize");
  }
  int has_two_groups = 0;
  if (communicator != MPI_COMM_NULL) MPI_Comm_test_inter(communicator, &has_two_groups);
  if (communicator == MPI_COMM_NULL || has_two_groups != 0)
    fail(ErrorCode::invalid_argument, "the communicator is null, or between two groups");
  return std::make_unique<MpiNetwork>(communicator);
}

}  // namespace
}  // namespace backend::mpi

Cluster::Cluster(MPI_Comm communicator, SourceLocation where)
    : ClusterBase([=] { return backend::mpi::open_network(communicator); }, nullptr, where) {}

Cluster::Cluster(MPI_Comm communicator, const Context& context, SourceLocation where)
    : ClusterBase([=] { return backend::mpi::open_network(communicator); }, &context, where) {}

}  // namespace weft
