"""The FLASH compiler: text, syntax tree, typed operators, rewrites, Python source."""
