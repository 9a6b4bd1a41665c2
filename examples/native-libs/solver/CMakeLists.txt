cmake_minimum_required(VERSION 3.18)
project(solver LANGUAGES CXX)

set(SOLVER_STEPS 1 CACHE STRING "How many steps to take")
find_package(kernels REQUIRED)

add_library(solver solver.cpp)
set_target_properties(solver PROPERTIES PUBLIC_HEADER solver.hpp)
target_compile_definitions(solver PRIVATE SOLVER_STEPS=${SOLVER_STEPS})
target_link_libraries(solver PUBLIC kernels)

install(TARGETS solver EXPORT solver)
install(EXPORT solver FILE solver-targets.cmake DESTINATION lib/cmake/solver)
install(FILES solver-config.cmake DESTINATION lib/cmake/solver)
