#include "part.cuh"

int second() { return read_constant<2>(); }
