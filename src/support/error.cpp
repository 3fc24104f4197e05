#include <constmem/error.hpp>

#include <fmt/core.h>

namespace constmem {

error::error(const std::string& message, int status)
    : std::runtime_error{"constmem: " + message}, status_{status} {}

capacity_error::capacity_error(const std::string& where, std::size_t requested,
                               std::size_t available)
    : error{fmt::format("{} bytes do not fit in {}, which has {} bytes of room left", requested,
                        where, available)},
      requested_{requested},
      available_{available} {}

}  // namespace constmem
