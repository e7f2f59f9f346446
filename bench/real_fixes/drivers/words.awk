# Counts the words of a text by their first two letters and their length.
{
    for (i = 1; i <= NF; i++)
        count[tolower(substr($i, 1, 2)) "-" length($i)]++
}
END {
    for (kind in count)
        kinds++
    print kinds
}
