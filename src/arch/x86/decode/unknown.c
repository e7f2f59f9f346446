// The length of an instruction that is newer than Zydis, from the rules that all of its encoding
// share (Intel SDM volume 2, chapter 2, and the APX architecture specification).
#include "arch/insn.h"

#include <string.h>

enum { ESCAPE = 0x0f, VEX3 = 0xc4, VEX2 = 0xc5, EVEX = 0x62, REX = 0x40, REX2 = 0xd5 };
enum { MAP_0F = 1, MAP_0F38 = 2, MAP_0F3A = 3, MAP_APX = 4, MAP_MSR = 7 };

// An instruction up to its ModRM byte, which every new one has.
typedef struct {
    unsigned length; // with the opcode; 0 if the bytes have no such form
    unsigned map;
    bool is_16_bit;
} Opening;

// `list` holds no zero.
static bool is_among(uint8_t byte, const char *list)
{
    return byte && strchr(list, byte);
}

static Opening opening_of(const uint8_t *at)
{
    switch (at[0]) {
    case VEX2:
        return (Opening){ .length = 3, .map = MAP_0F };
    case VEX3:
        return (Opening){ .length = (at[1] & 0x1f) <= MAP_MSR ? 4 : 0, .map = at[1] & 0x1f };
    case EVEX: // pp is 1 for the 66 prefix, and W overrides it
        return (Opening){ 5, at[1] & 7, (at[2] & 0x83) == 1 };
    case ESCAPE:
        return (Opening){ .length = at[1] == 0x38 || at[1] == 0x3a ? 3 : 0,
                          .map = at[1] == 0x38 ? MAP_0F38 : MAP_0F3A };
    default:
        return (Opening){ 0 };
    }
}

// With its SIB byte and displacement.
static unsigned modrm_length(const uint8_t *at)
{
    unsigned mod = at[0] >> 6, has_sib = (at[0] & 7) == 4, base = at[has_sib] & 7;

    if (mod == 3)
        return 1;
    return 1 + has_sib + (mod == 1 ? 1 : mod == 2 || base == 5 ? 4 : 0);
}

// APX's map holds the old integer instructions, with the immediates that they always had.
static unsigned immediate_length(Opening opening, uint8_t opcode, uint8_t modrm)
{
    bool is_test = (modrm >> 3 & 7) < 2;

    if (opening.map == MAP_0F)
        return is_among(opcode, "\x70\x71\x72\x73\xc2\xc4\xc5\xc6");
    if (opening.map != MAP_APX)
        return opening.map == MAP_0F3A ? 1 : opening.map == MAP_MSR ? 4 : 0;
    if (is_among(opcode, "\x69\x81") || (opcode == 0xf7 && is_test))
        return opening.is_16_bit ? 2 : 4;
    return is_among(opcode, "\x24\x2c\x6b\x80\x83\xc0\xc1") || (opcode == 0xf6 && is_test);
}

// REX2 only widens REX and stands for the 0F escape, so Zydis can measure the older form.
static unsigned rex2_length(const uint8_t *bytes, unsigned prefixes)
{
    uint8_t older[INSN_MAX_BYTES], payload = bytes[prefixes + 1];
    unsigned escapes = payload >> 7;

    memcpy(older, bytes, prefixes);
    older[prefixes] = REX | (payload & 0xf);
    older[prefixes + 1] = ESCAPE;
    memcpy(older + prefixes + 1 + escapes, bytes + prefixes + 2,
           sizeof older - prefixes - 1 - escapes);
    unsigned length = insn_length(older, sizeof older, 64);
    return length ? length + 1 - escapes : 0;
}

static unsigned unknown_length(const uint8_t *bytes)
{
    unsigned prefixes = 0;

    // Operand size, address size, lock, repeat and segments: at most one of each kind.
    while (prefixes < 4 && is_among(bytes[prefixes], "\x66\x67\xf0\xf2\xf3\x2e\x3e\x64\x65"))
        prefixes++;
    if (bytes[prefixes] == REX2)
        return rex2_length(bytes, prefixes);
    prefixes += (bytes[prefixes] & 0xf0) == REX && bytes[prefixes + 1] == ESCAPE;

    Opening opening = opening_of(bytes + prefixes);
    if (!opening.length || !opening.map)
        return 0;
    const uint8_t *modrm = bytes + prefixes + opening.length;
    return prefixes + opening.length + modrm_length(modrm) +
           immediate_length(opening, modrm[-1], *modrm);
}

unsigned insn_likely_length(const uint8_t *bytes, size_t size, unsigned bits)
{
    uint8_t padded[2 * INSN_MAX_BYTES] = { 0 };
    unsigned length = insn_length(bytes, size, bits);

    if (length || !size || bits != 64)
        return length;
    size = size < INSN_MAX_BYTES ? size : INSN_MAX_BYTES;
    length = unknown_length(memcpy(padded, bytes, size));
    return length <= size ? length : 0;
}
