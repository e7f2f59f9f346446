# Every tests/FOLDER/test_NAME.c or .py is a CTest test called FOLDER/NAME. Other .c files in those
# folders are fixtures, which any C test may use. `--target tests` builds them all.
unskid_glob(fixtures tests/*.c)
list(FILTER fixtures EXCLUDE REGEX "/test_[^/]*$|/tests/(programs|fuzz)/")
add_library(unskid_fixtures STATIC EXCLUDE_FROM_ALL ${fixtures})
target_include_directories(unskid_fixtures PUBLIC tests)
target_compile_definitions(unskid_fixtures PUBLIC TESTS_DIR="${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(unskid_fixtures PUBLIC unskid_core)

add_custom_target(tests DEPENDS unskid)
file(GLOB test_files CONFIGURE_DEPENDS tests/*/test_*.c tests/*/test_*.py)
foreach(file IN LISTS test_files)
  string(REGEX REPLACE ".*/([^/]+)/test_([^/]+)\\.[a-z]+$" "\\1/\\2" name ${file})
  if(NOT UNSKID_CAN_RECORD AND file MATCHES "${recording_only}")
    add_test(NAME ${name} COMMAND sh -c "echo 'skipped: needs an x86-64 host'; exit 77")
  elseif(file MATCHES "\\.py$")
    add_test(NAME ${name} COMMAND /usr/bin/python3 -B -m unittest -v ${file}
             WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  else()
    string(REPLACE "/" "_" target test_${name})
    add_executable(${target} EXCLUDE_FROM_ALL ${file})
    target_link_libraries(${target} PRIVATE unskid_fixtures)
    set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests)
    add_dependencies(tests ${target})
    add_test(NAME ${name} COMMAND ${target})
  endif()
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900
                       ENVIRONMENT "UNSKID=$<TARGET_FILE:unskid>;UNSKID_SANITIZE=${UNSKID_SANITIZE}")
endforeach()
