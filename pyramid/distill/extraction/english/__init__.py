"""Reading English: clauses, their subjects, and their wording in the third person."""
