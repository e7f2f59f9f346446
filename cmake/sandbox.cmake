# The sandbox's stub is a program of its own, which sandbox/image.c embeds. It is built by a plain
# command so that no sanitizer, coverage or hardening flag reaches it: each of those needs libc.
if(NOT UNSKID_CAN_RECORD)
  return()
endif()

set(stub ${PROJECT_BINARY_DIR}/unskid-sandbox)
file(GLOB stub_sources CONFIGURE_DEPENDS src/sandbox/stub/*.c src/sandbox/stub/*.S)
add_custom_command(
  OUTPUT ${stub}
  COMMAND ${CMAKE_C_COMPILER} -std=gnu11 -O2 -D_GNU_SOURCE -I${PROJECT_SOURCE_DIR}/src
          ${UNSKID_WARNINGS} -ffreestanding -U_FORTIFY_SOURCE
          -mgeneral-regs-only -fno-stack-protector -fcf-protection=none
          -fno-asynchronous-unwind-tables -fPIE -static-pie -nostdlib -s
          -o ${stub} ${stub_sources}
  DEPENDS ${stub_sources} src/sandbox/stub/stub.h src/sandbox/protocol.h src/arch/x86/translate/log_slots.h
          src/sandbox/replay_protocol.h
  COMMENT "Building the sandbox's stub"
  COMMAND_EXPAND_LISTS VERBATIM)
target_sources(unskid_core PRIVATE ${stub})
set_source_files_properties(src/sandbox/image.c PROPERTIES OBJECT_DEPENDS ${stub}
                            COMPILE_DEFINITIONS STUB_PATH="${stub}")
