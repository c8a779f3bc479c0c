#pragma once

#include "engine/tiling.hpp"
#include "kernels/isa.hpp"

namespace exactq::engine {

// An engine's kernels and memory, and the changes of layout and encoding that all steps share.
class Workspace {
 public:
  explicit Workspace(Isa isa) : isa_(isa), kernels_(kernels::kernels_for(isa)) {}

  Isa isa() const { return isa_; }
  const kernels::Kernels& kernels() const { return kernels_; }

  Memory take(int64_t bytes) { return pool_.take(bytes); }
  View allocate(Encoding encoding, const Dims& shape, const Order& order);

  // The two have the same shape.
  void copy(const View& from, const View& to);
  View copy_of(const View& view, Encoding encoding, const Order& order);

  // These copy only if they must.
  View dense(const View& view, Encoding encoding, const Order& order);
  View reshape(const View& view, const Dims& shape);
  // As UInt8 with slack. The view must hold bytes, or its range fit them.
  View as_bytes(const View& view, Range range);
  // A view of bytes as UInt8 with slack, dense and channels-last.
  View pixels_of(const View& bytes);
  // A view of bytes as UInt8, with or without slack.
  View as_unsigned(const View& bytes);
  // Broadcast to the result's shape, with a stride of 0 or 1 on the result's innermost axis.
  View align_with(const View& result, const View& operand);

  // A row-major tensor, which may share the view's memory.
  Tensor to_tensor(const View& view, Encoding encoding, const Shape& shape);

 private:
  void copy_tile(const Tile& tile, const View& from, const View& to) const;

  Isa isa_;
  const kernels::Kernels& kernels_;
  MemoryPool pool_;
};

// The encoding as UInt8 of a view that holds bytes.
Encoding unsigned_encoding(const View& bytes);

// The order of the first operand that is not broadcast, else row-major.
Order order_for(const Dims& shape, std::span<const View> operands);

}  // namespace exactq::engine
