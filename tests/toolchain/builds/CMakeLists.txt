# Builds as users have them. Each program only has to link and start.
cmake_minimum_required(VERSION 4.4)
project(builds CXX CUDA)
set(CMAKE_CUDA_STANDARD 17)
add_subdirectory(parts)

# C++ programs that know nothing of the library, or of -rdc.
add_executable(on_one_archive one.cpp)
target_link_libraries(on_one_archive PRIVATE separable_first)

add_executable(on_two_archives two.cpp)
target_link_libraries(on_two_archives PRIVATE separable_first separable_second)

add_executable(on_resolved_archives two.cpp)
target_link_libraries(on_resolved_archives PRIVATE resolved_first resolved_second)
