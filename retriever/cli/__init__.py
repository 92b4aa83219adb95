"""The command line: one thin module a command. The engine is imported only when one runs."""
