# Built by tests/fuzz/run, with the preset `fuzz`. The unit tests run the same targets unguided.
file(GLOB targets CONFIGURE_DEPENDS targets/*.cpp)
add_executable(fuzz main.cpp ${targets})
target_link_libraries(fuzz PRIVATE sw_check sw_env sw_resolve)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)

# Most parsers are here. The other rooms would take longer to optimise than they run.
foreach(room base model binary)
  target_compile_options(sw_${room} PRIVATE -O1)
endforeach()
