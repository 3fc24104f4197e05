#include "stand_in/file.hpp"

/// The size of the global array, as this plugin's kernels would see it.
extern "C" std::size_t numbers_in_plugin() { return numbers.count; }
