include(CMakeFindDependencyMacro)
find_dependency(kernels)
include("${CMAKE_CURRENT_LIST_DIR}/solver-targets.cmake")
