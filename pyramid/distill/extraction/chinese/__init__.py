"""Reading Chinese, without a word segmenter: clauses, their subjects, and their wording."""
