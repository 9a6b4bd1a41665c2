# A project of its own, since the readers have to be compiled with the sanitizers too.
# tests/fuzz/run builds and runs it.
cmake_minimum_required(VERSION 3.25)
project(stackwright_fuzz LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(source ${PROJECT_SOURCE_DIR}/../../src)
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
add_compile_options(-O1 -g ${sanitizers})
add_compile_definitions(FMT_HEADER_ONLY _GLIBCXX_ASSERTIONS)
add_link_options(${sanitizers})
include_directories(${source})

add_library(readers STATIC ${source}/base/error.cpp ${source}/binary/elf.cpp
            ${source}/binary/elf_symbols.cpp ${source}/binary/fatbin.cpp)
foreach(target elf fatbin)
  add_executable(fuzz_${target} ${target}.cpp)
  target_link_libraries(fuzz_${target} PRIVATE readers)
endforeach()
