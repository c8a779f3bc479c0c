#pragma once

#include <sys/types.h>

#include <chrono>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace exactq::runtime {

using Deadline = std::chrono::steady_clock::time_point;

// Thrown when a process cannot go on with the conversation.
struct Silence {
  bool timed_out;  // Else it has ended, or closed its side.
};

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept;
  ~Descriptor();

  int number() const { return number_; }

 private:
  int number_;
};

// A child that reads from descriptor 3 and writes to 4, so that nothing it prints can get in the
// way. It and its descendants end with this object, or with this program, however that ends.
class Process {
 public:
  // The program is looked up on PATH. Throws BadInput if it cannot be started.
  explicit Process(const std::vector<std::string>& command);
  Process(const Process&) = delete;
  ~Process();

  void send(std::string_view bytes, Deadline deadline);
  std::string receive(size_t count, Deadline deadline);
  // Without its newline. A line that is longer than `most` is cut there.
  std::string receive_line(size_t most, Deadline deadline);

  // Gives it until the deadline to exit, and says how it ended: "exited with code 1".
  std::string finish(Deadline deadline);
  // After finish(): whether it ended by a signal that asks for that, such as SIGTERM.
  bool was_told_to_stop() const;

  // The last line that it printed since the previous send.
  std::string last_words() const;

 private:
  void wait_for(short events, Deadline deadline);
  void read_more(Deadline deadline);
  void read_printed();
  bool has_ended() const;

  pid_t id_ = 0;
  int status_ = 0;
  Descriptor channel_;
  Descriptor printing_;
  Descriptor lifeline_;
  std::string received_;
  std::string printed_;
};

}  // namespace exactq::runtime
