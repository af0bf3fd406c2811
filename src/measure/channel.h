// Messages between the supervisor and a worker. Both are one program on one machine, so plain
// values travel as their bytes.
#pragma once

#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "support/files.h"

namespace gpuexp::measure {

enum class Topic : char {
  // To the worker.
  modules,
  failure,  // of the task that follows
  task,
  // From it.
  found,  // the devices chosen, before one is opened
  ready,  // the timer
  activity,
  point,
  spoilt,  // by a user's code: the status and the reason

  input_error,
  machine_error,
};

struct Message {
  Topic topic{};
  std::string body;

  template <class T>
  Message& put(const T& value) {
    static_assert(std::is_trivially_copyable_v<T>);
    body.append(reinterpret_cast<const char*>(&value), sizeof value);
    return *this;
  }
  Message& put_text(std::string_view text) {
    body += text;
    return *this;
  }

  // In the order in which they were put; text can only come last, and is what remains.
  template <class T>
  T take() {
    T value;
    std::memcpy(&value, body.data(), sizeof value);
    body.erase(0, sizeof value);
    return value;
  }
};

class Channel {
 public:
  static std::pair<Channel, Channel> make_pair();

  int fd() const { return socket_.get(); }

  // If the other end is gone, `receive` says so.
  void send(const Message& message) const;

  // Waits. Gives nothing once the other end is gone.
  std::optional<Message> receive() const;

 private:
  explicit Channel(int fd) : socket_(fd) {}
  Descriptor socket_;
};

}  // namespace gpuexp::measure
