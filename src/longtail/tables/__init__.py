"""How data comes in, as picklable splits, and how results go out.

From the top down, each line imports only from those below it:

    spark                            DataFrames among a function's arguments, copied to files
    source                           files or an object as one table, cut into splits
    columns                          their columns' names and types
    splits, filling                  what one task reads
    formats, conditions, writing     readers, the option `where`, and results
    derived, nesting                 columns made of others; nested fields, and lists as rows
    files, values                    bytes on their way in and out, and what cells hold
    table, options, names, sql       the interface of a format, and what all parts share
    registry, libraries              the list of formats; telling frames apart
"""
