#pragma once

/// Marks what a shared library of constmem exports. Everything else is hidden.
#define CONSTMEM_API __attribute__((visibility("default")))
