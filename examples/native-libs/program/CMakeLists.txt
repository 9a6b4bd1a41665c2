# A user of the prefix: cmake -S program -B /tmp/program -DCMAKE_PREFIX_PATH=$PWD/out
cmake_minimum_required(VERSION 3.18)
project(program LANGUAGES CXX)

find_package(solver REQUIRED)
add_executable(program main.cpp)
target_link_libraries(program PRIVATE solver)
