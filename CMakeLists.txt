cmake_minimum_required(VERSION 3.25)
project(stackwright VERSION 0.1.0 LANGUAGES CXX)

option(STACKWRIGHT_TESTS "Build the unit tests" OFF)
option(STACKWRIGHT_FUZZ "Build the coverage-guided fuzzer" OFF)
option(STACKWRIGHT_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${STACKWRIGHT_WERROR})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
# GCC 12 reports overlaps and unset values inside its own std::string and std::optional.
add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-maybe-uninitialized>")

# Clang 19 reports a deprecated call inside the same library's std::stable_sort.
add_compile_options("$<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>")

include(cmake/libraries.cmake)
include(cmake/rooms.cmake)

# A room may use only the rooms that it lists, and the ones that those list.
add_room(base LIBRARIES OpenSSL::Crypto Threads::Threads ${CMAKE_DL_LIBS})
add_room(model USES base)
add_room(binary USES base)
add_room(host USES model binary)
add_room(store USES model LIBRARIES isal zstd)
add_room(uv USES model)
add_room(check USES host store)
add_room(env USES host store)
add_room(toolchain USES host store)
add_room(sdk USES store)
add_room(resolve USES sdk uv)
add_room(build USES check env sdk toolchain uv)
add_room(export USES build)
add_room(workflow USES export resolve)
add_room(cli USES workflow)

# These wait on uv and the network, so optimising them hard would only lengthen the build.
foreach(room host uv toolchain sdk resolve build workflow cli)
  target_compile_options(sw_${room} PRIVATE $<$<CONFIG:Release>:-Og>)
endforeach()

add_executable(stackwright src/main.cpp)
target_link_libraries(stackwright PRIVATE sw_cli)
install(TARGETS stackwright DESTINATION "$<IF:$<BOOL:${SKBUILD}>,${SKBUILD_SCRIPTS_DIR},bin>")

if(STACKWRIGHT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(STACKWRIGHT_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
