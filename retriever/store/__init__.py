"""The SQLite file. This is the only package with SQL; index/README.md gives the format."""
