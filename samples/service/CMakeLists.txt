# The page is compiled in, so that the program is one file.
file(READ page.html page_html)
file(READ page.js page_script)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.html page.js)
file(CONFIGURE OUTPUT generated/service_page.hpp @ONLY CONTENT [[
#pragma once
inline constexpr const char* page_html = R"page(@page_html@)page";
inline constexpr const char* page_script = R"page(@page_script@)page";
]])

add_library(service_parts STATIC routes.cpp shop.cpp)
target_include_directories(service_parts SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(service_parts PUBLIC samples_support PRIVATE OpenSSL::Crypto)

libagent_add_program(sample_service main.cpp)
target_compile_definitions(sample_service PRIVATE LIBAGENT_VERSION="${PROJECT_VERSION}")
target_link_libraries(sample_service PRIVATE service_parts)
