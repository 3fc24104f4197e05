#pragma once

#include <string>

namespace constmem::detail::cuda {

/// A library that is opened at run time, and never closed.
class shared_library {
 public:
  /// The last two are the messages if the library, or one of its functions, is not found.
  shared_library(const std::string& path, const std::string& missing, std::string too_old = {});

  template <class Function>
  void find(Function*& function, const char* name, bool is_needed = true) const {
    function = reinterpret_cast<Function*>(address_of(name, is_needed));
  }

 private:
  void* address_of(const char* name, bool is_needed) const;

  std::string path_;
  std::string too_old_;
  void* handle_;
};

#define CONSTMEM_MEMBER(name) decltype(&::name) name;

// Two steps, so that a name which a header has redefined is expanded before it becomes text.
#define CONSTMEM_TEXT(name) #name
#define CONSTMEM_FIND(name) library.find(api.name, CONSTMEM_TEXT(name));
#define CONSTMEM_TRY_FIND(name) library.find(api.name, CONSTMEM_TEXT(name), false);

}  // namespace constmem::detail::cuda
