"""Asking an atlas. Nothing here loads the compiler, and every look-up's work is bounded.

| Layer, from the top | Modules |
|---|---|
| The commonest answers as plain rows, for a server | `rows` |
| The methods of `Atlas`, which give Arrow tables | `atlas`, `topics`, `exporting`, `answers` |
| Related items, for one, a basket or an unknown text | `relating`, `baskets`, `guessing` |
| From a text to items | `resolving`, `suggesting` |
| Names by their words, n-grams and prefixes | `matching`, `grams`, `names`, `prefixes` |
| The file, and its tables as arrays | `reader`, `columns` |
"""
