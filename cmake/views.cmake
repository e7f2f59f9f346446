# What the views need generated: the HTML report's page as bytes, and pprof's messages.
set(generated ${PROJECT_BINARY_DIR}/generated)
set(page_folder ${PROJECT_SOURCE_DIR}/src/view/html/page)

# Sets `variable` to the named files of the page, one after another.
function(unskid_read_page variable)
  set(whole "")
  foreach(name IN LISTS ARGN)
    file(READ ${page_folder}/${name} text)
    string(APPEND whole "${text}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_folder}/${name})
  endforeach()
  set(${variable} "${whole}" PARENT_SCOPE)
endfunction()

unskid_read_page(page page.html)
unskid_read_page(style theme.css page.css code.css flame.css layout.css)
unskid_read_page(script common.js state.js entries.js rows.js arrows.js code.js finding.js
                 hotspot.js card.js flame.js layout.js list.js heading.js main.js)
string(REPLACE "/* @STYLE@ */" "${style}" page "${page}")
string(REPLACE "/* @SCRIPT@ */" "${script}" page "${page}")
string(HEX "${page}" page)
string(REGEX REPLACE "(..)" "0x\\1," page "${page}")
file(CONFIGURE OUTPUT ${generated}/page.html.inc CONTENT "${page}")

find_program(PROTOC_C protoc-c REQUIRED)
add_custom_command(OUTPUT ${generated}/pprof.pb-c.c ${generated}/pprof.pb-c.h
                   COMMAND ${PROTOC_C} --c_out=${generated} pprof.proto
                   WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/src/view/export
                   DEPENDS ${PROJECT_SOURCE_DIR}/src/view/export/pprof.proto)
target_sources(unskid_core PRIVATE ${generated}/pprof.pb-c.c)
target_include_directories(unskid_core SYSTEM PRIVATE ${generated})
