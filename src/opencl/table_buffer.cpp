#include "opencl/table_buffer.hpp"

#include <algorithm>
#include <mutex>

#include "support/trace.hpp"
#include "tables/image.hpp"

namespace constmem::detail::opencl {
namespace {

void count_upload(device_state& device, std::size_t bytes) {
  ++device.uploads;
  device.uploaded_bytes += bytes;
}

}  // namespace

/// An image's buffer in one context. A new version gets a new buffer, unless the table is large and
/// no kernel is reading it: then only the changes are written.
class image_buffer final : public attachment {
 public:
  using attachment::attachment;
  ~image_buffer() override { let_go(); }

  cl_mem get(const queue_info& queue, const image& values) {
    const std::scoped_lock locked{lock_};
    if (buffer_ && version_ == values.version()) return buffer_.get();
    const trace_range traced{"constmem upload"};
    if (!buffer_ || !patch(queue, values)) replace(queue, values);
    version_ = values.version();
    return buffer_.get();
  }

  void note_reader(cl_event launch) noexcept {
    if (!wants_readers_) return;
    const std::scoped_lock locked{lock_};
    knows_readers_ = knows_readers_ && launch != nullptr;
    if (launch == nullptr) return;
    // A small buffer is never patched, and its first reader is enough to count it in the backlog.
    wants_readers_ = bytes_ > small_image_bytes;
    try {
      if (readers_.size() == readers_.capacity()) drop_finished_readers();
      readers_.push_back(retained(launch));
    } catch (...) {
      knows_readers_ = false;
    }
  }

 private:
  bool patch(const queue_info& queue, const image& values) {
    if (!knows_readers_) return false;
    drop_finished_readers();
    const std::vector<byte_range> changes = values.changes_since(version_);
    if (!readers_.empty() || changes.empty()) return false;
    // On a queue of its own, so that the host does not wait for the user's kernels.
    const auto idle = create("creating a queue", clCreateCommandQueue, queue.context,
                             queue.device.id, cl_command_queue_properties{0});
    for (const auto [offset, bytes] : changes) {
      check(clEnqueueWriteBuffer(idle.get(), buffer_.get(), CL_TRUE, offset, bytes,
                                 values.data() + offset, 0, nullptr, nullptr),
            "updating a table");
      count_upload(queue.device, bytes);
    }
    check(clFinish(idle.get()), "updating a table");
    return true;
  }

  void replace(const queue_info& queue, const image& values) {
    const std::size_t bytes = values.padded().size();
    let_go();
    if (bytes >= backlog::least_bytes) queue.device.old_buffers.make_room(bytes);
    buffer_ = create("creating a table's buffer", clCreateBuffer, queue.context,
                     cl_mem_flags{CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR}, bytes, values.data());
    wants_readers_ = bytes >= backlog::least_bytes;
    knows_readers_ = bytes > small_image_bytes;
    charged_ = &queue.device;
    charged_->buffer_bytes += bytes_ = bytes;
    ++queue.device.allocations;
    count_upload(queue.device, bytes);
  }

  void drop_finished_readers() {
    for (owned<cl_event>& each : readers_) {
      if (each && has_ended(each.get())) each = nullptr;
    }
    std::erase(readers_, nullptr);
    readers_.reserve(2 * readers_.size());
  }

  void let_go() noexcept {
    if (!buffer_) return;
    buffer_ = nullptr;
    charged_->buffer_bytes -= bytes_;
    charged_->old_buffers.add(bytes_, std::exchange(readers_, {}));
  }

  std::mutex lock_;
  owned<cl_mem> buffer_;
  std::size_t bytes_ = 0;
  std::uint64_t version_ = 0;
  device_state* charged_ = nullptr;
  std::vector<owned<cl_event>> readers_;
  bool knows_readers_ = false;
  std::atomic<bool> wants_readers_{false};
};

table_buffer::table_buffer(const queue_info& queue, const table_values& values,
                           std::span<const cl_event> wait_for) {
  if (values.bytes == 0) return;
  if (image* source = values.host.get()) {
    // The buffer keeps its context alive, so the handle cannot come to mean another.
    shared_ = &source->attached<image_buffer>(queue.context);
    buffer_ = shared_->get(queue, *source);
    return;
  }
  queue.device.old_buffers.make_room(values.bytes);
  own_ = create("creating a table's buffer", clCreateBuffer, queue.context,
                cl_mem_flags{CL_MEM_READ_ONLY}, round_up(values.bytes, unit_bytes), nullptr);
  buffer_ = own_.get();
  cl_event copied = nullptr;
  check(clEnqueueCopyBuffer(queue.queue, static_cast<cl_mem>(const_cast<void*>(values.device)),
                            buffer_, 0, 0, values.bytes, static_cast<cl_uint>(wait_for.size()),
                            wait_for.empty() ? nullptr : wait_for.data(), &copied),
        "copying a table from a buffer");
  copied_.reset(copied);
  copied_on_ = &queue.device;
  copied_bytes_ = values.bytes;
  ++queue.device.allocations;
  count_upload(queue.device, values.bytes);
}

void table_buffer::note_reader(cl_event launch) const noexcept {
  if (shared_ != nullptr) shared_->note_reader(launch);
  if (copied_bytes_ < backlog::least_bytes || launch == nullptr) return;
  try {
    std::vector<owned<cl_event>> readers;
    readers.push_back(retained(launch));
    copied_on_->old_buffers.add(copied_bytes_, std::move(readers));
  } catch (...) {  // NOLINT(bugprone-empty-catch): the buffer goes uncounted.
  }
}

}  // namespace constmem::detail::opencl
