"""`python -m mixfit`."""

from .cli import main

main()
