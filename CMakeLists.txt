cmake_minimum_required(VERSION 3.22)
project(unskid VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Profiler that names the instruction that really costs the time")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

string(COMPARE EQUAL "${CMAKE_SYSTEM_PROCESSOR}" x86_64 host_is_x86)
option(UNSKID_CAN_RECORD "Build the commands that run programs (x86-64 only)" ${host_is_x86})
option(UNSKID_WERROR "Treat compiler warnings as errors" OFF)
set(UNSKID_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBS REQUIRED IMPORTED_TARGET
                  glib-2.0>=2.74 libdw libelf sqlite3 libzstd json-c libprotobuf-c zlib
                  libseccomp)
find_library(ZYDIS Zydis REQUIRED)
find_library(IBERTY iberty REQUIRED)
find_library(CSV csv REQUIRED)

set(UNSKID_WARNINGS -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes
                    $<$<BOOL:${UNSKID_WERROR}>:-Werror>)

# Sets `variable` to the files that match the patterns, less those that need an x86-64 host.
set(recording_only "/(src|tests)/(target|sandbox|count|prove|record)/|/src/cli/(record|run|count|doctor)")
function(unskid_glob variable)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${ARGN})
  if(NOT UNSKID_CAN_RECORD)
    list(FILTER files EXCLUDE REGEX "${recording_only}")
  endif()
  set(${variable} ${files} PARENT_SCOPE)
endfunction()

unskid_glob(sources src/*.c)
list(FILTER sources EXCLUDE REGEX "/src/cli/main\\.c$|/src/sandbox/stub/")
add_library(unskid_core STATIC ${sources})
target_include_directories(unskid_core PUBLIC src)
target_compile_definitions(unskid_core PUBLIC _GNU_SOURCE UNSKID_VERSION="${PROJECT_VERSION}"
                           UNSKID_CAN_RECORD=$<BOOL:${UNSKID_CAN_RECORD}>)
target_compile_options(unskid_core PUBLIC ${UNSKID_WARNINGS})
target_link_libraries(unskid_core PUBLIC PkgConfig::LIBS ${ZYDIS} ${IBERTY} ${CSV} m)
if(UNSKID_SANITIZE)
  target_compile_options(unskid_core PUBLIC -fsanitize=${UNSKID_SANITIZE}
                         -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_link_options(unskid_core PUBLIC -fsanitize=${UNSKID_SANITIZE})
endif()

add_executable(unskid src/cli/main.c)
target_link_libraries(unskid PRIVATE unskid_core)

enable_testing()
file(GLOB parts CONFIGURE_DEPENDS cmake/*.cmake)
foreach(part IN LISTS parts)
  include(${part})
endforeach()
