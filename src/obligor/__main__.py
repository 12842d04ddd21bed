"""``python -m obligor`` is the ``obligor`` command."""

from obligor.cli.main import main

if __name__ == "__main__":
    main()
