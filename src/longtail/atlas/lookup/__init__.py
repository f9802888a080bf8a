"""Asking an atlas. Nothing here loads the compiler, and every look-up's work is bounded.

| Layer, from the top | Modules |
|---|---|
| Answers as Arrow tables; the commonest as plain rows, for a server | `atlas`, `topics`, `exporting`, on `answers`; `rows` |
| Related items, for one, a basket or an unknown text | `relating`, `baskets`, `guessing` |
| From a text to items | `resolving`, `suggesting` |
| Names by their words, n-grams and prefixes | `matching`, `grams`, `names`, `prefixes` |
| The file, and its tables as arrays | `reader`, `columns` |
"""
