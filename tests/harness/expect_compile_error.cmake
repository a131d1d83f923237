# Passes if COMPILER with FLAGS rejects SOURCE with one error, which holds the text that its first line gives.
cmake_minimum_required(VERSION 3.25)

file(READ ${SOURCE} text)
if(NOT text MATCHES "^// error: ([^\n]+)")
  message(FATAL_ERROR "${SOURCE} must begin with the line `// error: TEXT`.")
endif()
set(expected "${CMAKE_MATCH_1}")

set(ENV{LC_ALL} C)
execute_process(COMMAND ${COMPILER} ${FLAGS} -fdiagnostics-color=never ${SOURCE} ERROR_VARIABLE output)

# A diagnostic starts in the first column; the source lines that the compiler quotes are indented.
set(error_line "\n[^ \n][^\n]*: (fatal )?error: [^\n]*")
string(REGEX REPLACE "${error_line}" "\n<error line>" marked "\n${output}")
string(REGEX MATCHALL "<error line>" errors "${marked}")
list(LENGTH errors count)
string(REGEX MATCH "${error_line}" first "\n${output}")
string(FIND "${first}" "${expected}" position)

if(NOT count EQUAL 1 OR position EQUAL -1)
  message(NOTICE "${output}")
  message(FATAL_ERROR "Expected one error, containing `${expected}`. The compiler gave ${count}.")
endif()
