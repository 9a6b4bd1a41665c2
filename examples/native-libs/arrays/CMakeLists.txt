cmake_minimum_required(VERSION 3.18)
project(arrays VERSION 1.0 LANGUAGES CXX)

add_library(arrays arrays.cpp)
set_target_properties(arrays PROPERTIES SOVERSION 1 PUBLIC_HEADER arrays.hpp)
target_include_directories(arrays PUBLIC $<INSTALL_INTERFACE:include>)

install(TARGETS arrays EXPORT arrays)
install(EXPORT arrays FILE arrays-config.cmake DESTINATION lib/cmake/arrays)
configure_file(arrays.pc.in arrays.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/arrays.pc DESTINATION lib/pkgconfig)
