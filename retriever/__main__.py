"""`python -m retriever`."""

from retriever.cli.main import main

main()
