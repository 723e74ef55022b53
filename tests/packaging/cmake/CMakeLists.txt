cmake_minimum_required(VERSION 3.20)
project(harness CXX)
find_package(kernbench REQUIRED)
add_executable(add_neighbour add_neighbour.cpp)
target_link_libraries(add_neighbour kernbench::kernbench)

# And one with the command line.
add_executable(own_bench own_bench.cpp)
target_link_libraries(own_bench kernbench::cli)
