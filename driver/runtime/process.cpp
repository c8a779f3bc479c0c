#include "driver/runtime/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include "graph/error.hpp"
#include "graph/interruption.hpp"

namespace exactq::runtime {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kRequests = 3;
constexpr int kReplies = 4;
constexpr int kLifeline = 5;
constexpr size_t kPrintedBytesKept = 4096;

struct Ends {
  Descriptor ours;
  Descriptor theirs;
};

void require(bool succeeded) {
  if (!succeeded) throw BadInput("cannot start a process: {}", std::strerror(errno));
}

// The child's end gets a number above those that it is copied to.
Ends ends_of(Descriptor ours, const Descriptor& theirs) {
  Descriptor moved(fcntl(theirs.number(), F_DUPFD_CLOEXEC, kLifeline + 1));
  require(moved.number() >= 0 && fcntl(ours.number(), F_SETFL, O_NONBLOCK) == 0);
  return {std::move(ours), std::move(moved)};
}

// Unlike a pipe, a socket can be written to without the risk of SIGPIPE.
Ends make_channel() {
  std::array<int, 2> ends{};
  require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0);
  return ends_of(Descriptor(ends[0]), Descriptor(ends[1]));
}

Ends make_pipe(bool we_read) {
  std::array<int, 2> ends{};
  require(pipe2(ends.data(), O_CLOEXEC) == 0);
  return ends_of(Descriptor(ends[we_read ? 0 : 1]), Descriptor(ends[we_read ? 1 : 0]));
}

// Has the kernel kill the group when the pipe's other end closes. That takes no signal handler,
// and works even if this program is killed while the child hangs.
void tie_to(const Descriptor& read_end, pid_t group) {
  fcntl(read_end.number(), F_SETOWN, -group);
  fcntl(read_end.number(), F_SETSIG, SIGKILL);
  fcntl(read_end.number(), F_SETFL, O_ASYNC);
}

// In a process group of its own. `copies` pairs our descriptors with the child's numbers for them.
pid_t spawn(const std::vector<std::string>& command,
            std::initializer_list<std::pair<int, int>> copies) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const auto& [from, to] : copies) posix_spawn_file_actions_adddup2(&actions, from, to);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

  std::vector<char*> arguments;
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  pid_t id = 0;
  const int error =
      posix_spawnp(&id, arguments[0], &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw BadInput("cannot start {}: {}", command[0], std::strerror(error));
  return id;
}

bool should_retry() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

Descriptor& Descriptor::operator=(Descriptor other) noexcept {
  std::swap(number_, other.number_);
  return *this;
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Process::Process(const std::vector<std::string>& command) {
  Ends channel = make_channel();
  Ends printing = make_pipe(true);
  Ends lifeline = make_pipe(false);
  id_ = spawn(command, {{printing.theirs.number(), STDOUT_FILENO},
                        {printing.theirs.number(), STDERR_FILENO},
                        {channel.theirs.number(), kRequests},
                        {channel.theirs.number(), kReplies},
                        {lifeline.theirs.number(), kLifeline}});
  tie_to(lifeline.theirs, id_);
  channel_ = std::move(channel.ours);
  printing_ = std::move(printing.ours);
  lifeline_ = std::move(lifeline.ours);
}

Process::~Process() {
  // Work that is being given up does not wait for a child that may hang.
  if (id_ != 0) finish(Clock::now() + std::chrono::seconds(std::uncaught_exceptions() > 0 ? 0 : 2));
}

void Process::read_printed() {
  std::array<char, 1 << 16> buffer;
  const ssize_t count = read(printing_.number(), buffer.data(), buffer.size());
  if (count == 0) printing_ = Descriptor();
  if (count <= 0) return;
  printed_.append(buffer.data(), count);
  printed_.erase(0, printed_.size() - std::min(printed_.size(), kPrintedBytesKept));
}

bool Process::has_ended() const {
  siginfo_t info{};
  return waitid(P_PID, id_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

void Process::wait_for(short events, Deadline deadline) {
  // A descendant may hold the channel open after the child has died.
  constexpr int kMillisecondsBetweenLooks = 50;
  for (bool ended = false;; ended = has_ended()) {
    std::array<pollfd, 2> watched{{{channel_.number(), events}, {printing_.number(), POLLIN}}};
    poll(watched.data(), watched.size(), kMillisecondsBetweenLooks);
    if (watched[1].revents != 0) read_printed();
    if (watched[0].revents != 0) return;
    if (ended || Clock::now() > deadline) throw Silence{!ended};
    allow_interruption();
  }
}

void Process::send(std::string_view bytes, Deadline deadline) {
  printed_.clear();
  while (!bytes.empty()) {
    wait_for(POLLOUT, deadline);
    const ssize_t count = ::send(channel_.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0 && !should_retry()) throw Silence{false};
    if (count > 0) bytes.remove_prefix(count);
  }
}

void Process::read_more(Deadline deadline) {
  wait_for(POLLIN, deadline);
  std::array<char, 1 << 16> buffer;
  const ssize_t count = read(channel_.number(), buffer.data(), buffer.size());
  if (count == 0 || (count < 0 && !should_retry())) throw Silence{false};
  if (count > 0) received_.append(buffer.data(), count);
}

std::string Process::receive(size_t count, Deadline deadline) {
  while (received_.size() < count) read_more(deadline);
  std::string bytes = std::exchange(received_, received_.substr(count));
  bytes.resize(count);
  return bytes;
}

std::string Process::receive_line(size_t most, Deadline deadline) {
  while (received_.find('\n') == std::string::npos && received_.size() <= most) read_more(deadline);
  std::string line = receive(std::min(received_.find('\n'), most) + 1, deadline);
  line.pop_back();
  return line;
}

std::string Process::finish(Deadline deadline) {
  channel_ = Descriptor();
  while (!has_ended() && Clock::now() < deadline) {
    pollfd watched{printing_.number(), POLLIN};
    if (poll(&watched, 1, 2) > 0) read_printed();
  }
  read_printed();
  const bool ended = has_ended();
  kill(-id_, SIGKILL);
  while (waitpid(id_, &status_, 0) < 0 && errno == EINTR) continue;
  id_ = 0;
  if (!ended) return "stopped answering";
  if (WIFSIGNALED(status_))
    return fmt::format("died of signal {} ({})", WTERMSIG(status_), strsignal(WTERMSIG(status_)));
  return fmt::format("exited with code {}", WEXITSTATUS(status_));
}

bool Process::was_told_to_stop() const {
  const int signal = WIFSIGNALED(status_) ? WTERMSIG(status_) : 0;
  return signal == SIGTERM || signal == SIGINT || signal == SIGHUP;
}

std::string Process::last_words() const {
  const std::string text = printed_.substr(0, printed_.find_last_not_of(" \r\n") + 1);
  return text.substr(text.find_last_of('\n') + 1);
}

}  // namespace exactq::runtime
