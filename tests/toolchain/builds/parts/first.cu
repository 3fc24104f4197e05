#include "part.cuh"

int first() { return read_constant<1>(); }
