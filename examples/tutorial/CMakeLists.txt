cmake_minimum_required(VERSION 4.4)
project(tutorial CXX CUDA)
set(CMAKE_CUDA_STANDARD 17)
find_package(constmem 0.2 REQUIRED COMPONENTS cuda)

add_executable(tutorial main.cu)
target_link_libraries(tutorial PRIVATE constmem::cuda)
constmem_enable_baking(tutorial)
