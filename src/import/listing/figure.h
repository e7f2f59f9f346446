// A number beside an instruction, however its tool and locale spell it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    FIGURE_WHOLE,     // 1874, 912,027,360
    FIGURE_FRACTION,  // 87.29, 87,29, 6.4e-04, 58%
    FIGURE_TIME,      // 30ms, 3.164s
    FIGURE_AMBIGUOUS, // 1,874 or 1.874: its value takes the mark for a decimal point
} FigureKind;

typedef struct {
    double value;      // a time is in seconds
    uint32_t position; // orders the columns of its row
    FigureKind kind;
    bool has_percent_sign;
} Figure;

// Returns the end of the figure that `text` starts with, or NULL if its first word is none.
const char *figure_parse(const char *text, Figure *figure);
