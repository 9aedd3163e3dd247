"""`python -m davy` is the `davy` command."""

from davy.cli import main

if __name__ == "__main__":
    main()
