#pragma once

#include <span>
#include <string>
#include <string_view>

#include "opencl/source/signature.hpp"
#include "tuning/candidate.hpp"

namespace constmem::detail::opencl {

/// OpenCL C that uses `CONSTMEM_TABLE`, and the text that it becomes for each candidate.
class table_source {
 public:
  table_source(std::string_view as_saved, std::string_view declarations);

  /// With every table in global memory. The user's text is neither read nor changed for this one.
  [[nodiscard]] std::string plain() const;
  /// For one kernel, and a candidate whose facts hold for `launch`.
  [[nodiscard]] std::string for_candidate(std::string_view kernel,
                                          std::span<const parameter> parameters,
                                          const candidate& wanted,
                                          const described_launch& launch) const;

 private:
  std::string declarations_;
  std::string source_;
};

}  // namespace constmem::detail::opencl
