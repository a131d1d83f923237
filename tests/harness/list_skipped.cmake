# Prints the skipped cases, and why, from the GoogleTest reports in the folder REPORTS.
cmake_minimum_required(VERSION 3.25)

file(GLOB reports ${REPORTS}/*.xml)
foreach(report IN LISTS reports)
  cmake_path(GET report STEM suite)
  file(READ ${report} xml)
  # These characters would split or join the items of a CMake list.
  string(REGEX REPLACE "[][;]" "" xml "${xml}")
  string(REGEX MATCHALL "<testcase [^>]*result=\"skipped\"[^>]*>[^<]*<skipped [^>]*><!CDATA[^>]*" cases "${xml}")
  foreach(case IN LISTS cases)
    string(REGEX MATCH "<testcase name=\"([^\"]*)\".* classname=\"([^\"]*)\".*<!CDATA[^\n]*\n?([^\n]*)" _ "${case}")
    message(NOTICE "Skipped in ${suite}: ${CMAKE_MATCH_2}.${CMAKE_MATCH_1}: ${CMAKE_MATCH_3}")
  endforeach()
endforeach()
