// The stub's ways in and out: start-up, system calls, and translated blocks.
#include "sandbox/protocol.h"

#include <asm/unistd.h>

// Field `index` of StubRegisters.
#define SAVED(index) (__ehdr_start + STUB_SHARED_OFFSET + 8 * index)(%rip)
#define RFLAGS_INDEX 16
#define GENERAL_REGISTERS rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15

.macro function name
    .globl \name
    .hidden \name
\name:
.endm

    .hidden __ehdr_start
    .text

function _start
    lea stack_top(%rip), %rsp
    call stub_main

function stub_syscall
    mov %rdi, %rax
    mov %rsi, %rdi
    mov %rdx, %rsi
    mov %rcx, %rdx
    mov %r8, %r10
    mov %r9, %r8
    mov 8(%rsp), %r9
    syscall
function stub_syscall_end
    ret

function stub_return_from_signal
    mov $__NR_rt_sigreturn, %eax
    syscall

function stub_return_from_target
    mov caller_stack(%rip), %rsp
    cld
    .irp register, r15, r14, r13, r12, rbp, rbx
    pop %\register
    .endr
    ret

function stub_call_target
    .irp register, rbx, rbp, r12, r13, r14, r15
    push %\register
    .endr
    mov %rsp, caller_stack(%rip)
    // Falls through.
function stub_enter_block
    mov %rdi, block_code(%rip)
    push SAVED(RFLAGS_INDEX)
    popf
    .set index, 0
    .irp register, GENERAL_REGISTERS
    mov SAVED(index), %\register
    .set index, index + 1
    .endr
    jmp *block_code(%rip)

function stub_leave_block
    .set index, 0
    .irp register, GENERAL_REGISTERS
    mov %\register, SAVED(index)
    .set index, index + 1
    .endr
    lea stack_top(%rip), %rsp
    pushf
    pop SAVED(RFLAGS_INDEX)
    cld
    call stub_block_done

    .bss
    .balign 16
    .skip 16384
stack_top:
block_code:
    .skip 8
caller_stack:
    .skip 8

    .section .note.GNU-stack, "", @progbits
