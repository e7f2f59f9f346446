# `--target unskid-static` links the same code with every library in it, the C library too, so that
# it runs on older distributions. Where the system has no libZydis.a, a script builds one.
find_library(ZYDIS_ARCHIVE libZydis.a)
set(zydis_archive ${ZYDIS_ARCHIVE})
if(NOT ZYDIS_ARCHIVE)
  set(zydis_archive ${PROJECT_BINARY_DIR}/zydis/libZydis.a)
  add_custom_command(OUTPUT ${zydis_archive}
                     COMMAND ${PROJECT_SOURCE_DIR}/scripts/static-zydis ${PROJECT_BINARY_DIR}/zydis
                     COMMENT "Building Zydis from its source package")
endif()

# The core is named as a file, because the target would bring its shared libraries along.
add_executable(unskid-static EXCLUDE_FROM_ALL src/cli/main.c ${zydis_archive})
add_dependencies(unskid-static unskid_core)
foreach(property INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_OPTIONS)
  set_property(TARGET unskid-static
               PROPERTY ${property} $<TARGET_PROPERTY:unskid_core,INTERFACE_${property}>)
endforeach()
set_property(TARGET unskid-static PROPERTY LINK_DEPENDS $<TARGET_FILE:unskid_core>)
target_link_options(unskid-static PRIVATE -static-pie -s -Wl,--gc-sections)
target_link_libraries(unskid-static PRIVATE $<TARGET_FILE:unskid_core> ${zydis_archive} -liberty
                      -lcsv ${LIBS_STATIC_LDFLAGS} -lm)
