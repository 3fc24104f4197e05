#pragma once

#include <constmem/detail/export.hpp>

#include <cstddef>
#include <map>
#include <string>
#include <typeinfo>
#include <vector>

namespace constmem::detail::opencl {

/// Writes OpenCL C types whose offsets are the host's.
class CONSTMEM_API declaration_writer {
 public:
  struct type_name {
    std::string base;
    std::string dimensions = {};  ///< Such as "[3][4]".
  };

  struct member {
    std::string name;
    type_name type;
    std::size_t offset;
    std::size_t bytes;
  };

  /// The struct's name in OpenCL C, and whether it is new and must be defined.
  std::pair<std::string, bool> name_struct(const std::type_info& type);
  /// `identity` tells structs of one name apart.
  std::pair<std::string, bool> name_struct(const std::string& unqualified,
                                           const std::string& identity);
  void define_struct(const std::string& name, std::size_t bytes, std::size_t alignment,
                     std::vector<member> members);

  /// These define a type if they have to, and return its name.
  std::string vector_of(const type_name& element);
  std::string string();

  [[nodiscard]] std::string text() const;

 private:
  void define_array(const std::string& name, const std::string& element, const char* count);

  std::map<std::string, std::string> identity_by_name_;
  std::string names_;
  std::string definitions_;
};

}  // namespace constmem::detail::opencl
