#include "support/demangle.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace constmem::detail {

std::string demangle(const std::string& name) {
  const std::size_t start = name.find("_Z");  // Under -rdc, a private name has a prefix.
  return start == std::string::npos ? name : demangle_type(name.substr(start));
}

std::string demangle_type(const std::string& name) {
  const std::unique_ptr<char, decltype([](char* text) { std::free(text); })> readable{
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr)};
  return readable ? readable.get() : name;
}

}  // namespace constmem::detail
