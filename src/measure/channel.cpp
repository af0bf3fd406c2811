#include "measure/channel.h"

#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "support/error.h"

namespace gpuexp::measure {
namespace {

// Calls `move` with the bytes done so far, until all are.
template <class Move>
bool move_all(std::size_t size, const Move& move) {
  for (std::size_t done = 0; done < size;) {
    const ssize_t count = move(done);
    if (count == 0 || (count < 0 && errno != EINTR)) return false;
    if (count > 0) done += count;
  }
  return true;
}

}  // namespace

std::pair<Channel, Channel> Channel::make_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_errno("cannot connect to a worker process");
  }
  return {Channel(ends[0]), Channel(ends[1])};
}

void Channel::send(const Message& message) const {
  const std::string bytes =
      Message().put(message.topic).put(message.body.size()).put_text(message.body).body;
  move_all(bytes.size(), [&](std::size_t done) {
    return ::send(fd(), &bytes[done], bytes.size() - done, MSG_NOSIGNAL);
  });
}

std::optional<Message> Channel::receive() const {
  const auto read = [&](std::string& bytes, std::size_t size) {
    bytes.resize(size);
    return move_all(size,
                    [&](std::size_t done) { return recv(fd(), &bytes[done], size - done, 0); });
  };
  Message head;
  if (!read(head.body, sizeof(Topic) + sizeof(std::size_t))) return std::nullopt;
  Message message{head.take<Topic>()};
  if (!read(message.body, head.take<std::size_t>())) return std::nullopt;
  return message;
}

}  // namespace gpuexp::measure
