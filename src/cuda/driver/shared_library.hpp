#pragma once

#include <string>

namespace constmem::detail::cuda {

/// A library that is opened at run time, and never closed.
class shared_library {
 public:
  /// `missing` begins the error's message.
  shared_library(const std::string& path, const std::string& missing);

  template <class Function>
  void find(Function*& function, const char* name) const {
    function = reinterpret_cast<Function*>(address_of(name));
  }

 private:
  void* address_of(const char* name) const;

  std::string path_;
  void* handle_;
};

#define CONSTMEM_MEMBER(name) decltype(&::name) name;

// Two steps, so that a name which a header has redefined is expanded before it becomes text.
#define CONSTMEM_TEXT(name) #name
#define CONSTMEM_FIND(name) library.find(api.name, CONSTMEM_TEXT(name));

}  // namespace constmem::detail::cuda
