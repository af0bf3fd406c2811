#include "measure/copied_buffers.h"

#include <algorithm>
#include <map>

#include "backend/library.h"

namespace gpuexp::measure {
namespace {

class OnCopies final : public backend::LoadedCall {
 public:
  OnCopies(const Call& call, backend::Device& device, Workspace& workspace)
      : call_(call), device_(device), workspace_(workspace) {}

  void enqueue() override {
    std::map<std::size_t, Copy> copies;
    std::vector<void*> addresses = workspace_.buffer_addresses();
    for (const PointerPatch& patch : call_.patches) {
      if (!copies.contains(patch.buffer))
        addresses[patch.buffer] = make(copies[patch.buffer], patch);
    }
    if (call_.kind == CallKind::cpu) {
      truth_ =
          backend::call_in_library(call_.location, backend::Arguments(call_, addresses).pointers());
      workspace_.disown_changed_variables();
    } else {
      device_.load(call_, addresses)->enqueue();
      device_.finish();
    }
    for (const auto& [buffer, copy] : copies) {
      const expr::View whole = workspace_.with_guards(buffer);
      if (!copy.on_host.empty()) {
        device_.transfer(copy.wide ? copy.wide->view.data : whole.data, copy.on_host.data(),
                         std::ssize(copy.on_host));
      }
      if (copy.wide) device_.enqueue(backend::Convert{whole, copy.wide->view});
    }
    device_.finish();
  }

  std::optional<bool> truth() const override { return truth_; }

 private:
  struct Copy {
    std::optional<Array> wide;
    std::vector<unsigned char> on_host;
  };

  // Returns the address of the buffer's first element in the copy.
  void* make(Copy& copy, const PointerPatch& patch) {
    expr::View whole = workspace_.with_guards(patch.buffer);
    if (patch.widened) {
      copy.wide.emplace(device_, expr::View{nullptr, *patch.widened, whole.size});
      device_.enqueue(backend::FillPattern{bytes_of(copy.wide->view), poisons[0]});
      device_.enqueue(backend::Convert{copy.wide->view, whole});
      whole = copy.wide->view;
    }
    if (call_.kind == CallKind::cpu) {
      copy.on_host.resize(whole.size_bytes());
      device_.transfer(copy.on_host.data(), whole.data, whole.size_bytes());
      whole.data = copy.on_host.data();
    }
    const std::int64_t guard = (whole.size - workspace_.live(patch.buffer).size) / 2;
    return bytes_of(whole).data + guard * size_of(whole.type);
  }

  const Call& call_;
  backend::Device& device_;
  Workspace& workspace_;
  std::optional<bool> truth_;
};

}  // namespace

std::unique_ptr<backend::LoadedCall> load_call(const Call& call, backend::Device& device,
                                               Workspace& workspace) {
  const auto is_widened = [](const PointerPatch& patch) { return patch.widened.has_value(); };
  if (call.kind == CallKind::cpu || std::ranges::any_of(call.patches, is_widened))
    return std::make_unique<OnCopies>(call, device, workspace);
  return device.load(call, workspace.buffer_addresses());
}

}  // namespace gpuexp::measure
