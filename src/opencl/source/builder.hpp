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

  /// Only a program that is built from source can describe its kernels' parameters. Throws
  /// `build_error` with the log, as the next does.
  [[nodiscard]] owned<cl_program> from_source(const device_state& device,
                                              const std::string& text) const;
  [[nodiscard]] owned<cl_program> build_and_store(const device_state& device,
                                                  const std::string& text) const;
  /// Null if it is not there, or the driver no longer takes it.
  [[nodiscard]] owned<cl_program> from_cache(const device_state& device,
                                             const std::string& text) const;
  /// The compiler's log, if the text fails to build.
  [[nodiscard]] std::string errors_of(const device_state& device, const std::string& text) const;
  /// Whether the source has variables in global memory, as OpenCL C 2.0 allows.
  [[nodiscard]] bool has_variables(const device_state& device) const;

  [[nodiscard]] cl_context context() const { return context_.get(); }
  /// Of the source, its includes and the options.
  [[nodiscard]] const digest& identity() const { return identity_; }

 private:
  [[nodiscard]] std::optional<digest> read_identity() const;
  [[nodiscard]] digest key_of(const device_state& device, const std::string& text) const {
    return identity_.with(device.identity).with(text);
  }

  owned<cl_context> context_;
  std::string source_;
  std::string options_;
  digest identity_;
  bool cacheable_ = false;
};

}  // namespace constmem::detail::opencl
