// Finds an encoding for a mnemonic and its operands. Printed code leaves out much that Zydis's
// encoder must be told, so this tries the likely values in turn.
#pragma once

#include "arch/x86/assemble/assemble.h"
#include "arch/x86/assemble/mnemonic.h"
#include "arch/x86/assemble/operand.h"

// Sets the length and bytes of `result`, or returns false.
bool encode_any_form(const Dialect *dialect, ZydisInstructionAttributes prefixes,
                     MnemonicReading reading, const Operands *operands, Assembled *result);
