"""``python -m simsvc``."""

from simsvc.cli import main

if __name__ == "__main__":
    main(prog_name="simsvc")
