"""The languages that are read, by the ending of a file's name."""

from __future__ import annotations

# The language's family, its grammar's package, and the function there that gives the grammar.
_JAVASCRIPT = ("script", "tree_sitter_javascript", "language")
_TYPESCRIPT = ("script", "tree_sitter_typescript", "language_typescript")
LANGUAGES = {
    ".py": ("python", "tree_sitter_python", "language"),
    ".go": ("go", "tree_sitter_go", "language"),
    **dict.fromkeys((".ts", ".mts", ".cts"), _TYPESCRIPT),
    ".tsx": ("script", "tree_sitter_typescript", "language_tsx"),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), _JAVASCRIPT),
}
