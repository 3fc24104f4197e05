#pragma once

#include <optional>
#include <string>

#include "opencl/device_state.hpp"
#include "support/digest.hpp"

namespace constmem::detail::opencl {

/// Builds programs in one context with one set of options, through the disk cache.
class builder {
 public:
  /// `source` is the user's part of every text to come. The files that it includes are read now.
  builder(cl_context context, std::string source, std::string options);

  /// Throws `build_error` with the log.
  [[nodiscard]] owned<cl_program> build(const device_state& device, const std::string& text) const;

  [[nodiscard]] cl_context context() const { return context_.get(); }
  [[nodiscard]] const std::string& source() const { return source_; }
  /// Of the source, its includes and the options.
  [[nodiscard]] const digest& identity() const { return identity_; }

 private:
  [[nodiscard]] std::optional<digest> read_identity() const;
  [[nodiscard]] owned<cl_program> from_binary(cl_device_id device, const std::string& binary) const;

  owned<cl_context> context_;
  std::string source_;
  std::string options_;
  digest identity_;
  bool cacheable_ = false;
};

}  // namespace constmem::detail::opencl
