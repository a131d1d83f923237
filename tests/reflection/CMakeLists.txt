# A host that uses C++26 with the library built as C++20.
add_executable(reflection_test reflection_test.cpp)
target_link_libraries(reflection_test PRIVATE libagent::core)
# CMake cannot name C++26 before 3.30. With extensions on, it adds no -std of its own.
set_target_properties(reflection_test PROPERTIES CXX_EXTENSIONS ON)
target_compile_options(reflection_test PRIVATE -std=c++26 -freflection -fsanitize=address)
target_link_options(reflection_test PRIVATE -fsanitize=address)
libagent_add_test(reflection unit 60 $<TARGET_FILE:reflection_test>)
