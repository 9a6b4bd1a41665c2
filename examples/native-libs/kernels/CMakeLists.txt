cmake_minimum_required(VERSION 3.18)
project(kernels LANGUAGES CXX)

option(USE_CUDA "Use a GPU where there is one" OFF)
find_package(arrays REQUIRED)

add_library(kernels kernels.cpp)
set_target_properties(kernels PROPERTIES PUBLIC_HEADER kernels.hpp)
target_link_libraries(kernels PUBLIC arrays)
if(USE_CUDA)
  enable_language(CUDA)
  target_sources(kernels PRIVATE blend.cu)
  target_compile_definitions(kernels PRIVATE USE_CUDA)
  set_target_properties(kernels PROPERTIES CUDA_RUNTIME_LIBRARY Shared)
endif()

install(TARGETS kernels EXPORT kernels)
install(EXPORT kernels FILE kernels-targets.cmake DESTINATION lib/cmake/kernels)
install(FILES kernels-config.cmake DESTINATION lib/cmake/kernels)
