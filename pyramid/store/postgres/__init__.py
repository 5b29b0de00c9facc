"""The store on PostgreSQL. One database holds a whole home, and the same operations run on it as on SQLite."""
