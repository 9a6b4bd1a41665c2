include(CMakeFindDependencyMacro)
find_dependency(arrays)
include("${CMAKE_CURRENT_LIST_DIR}/kernels-targets.cmake")
