import os
import sys

if __name__ == "__main__":
    # `python -m` searches the working folder first, where a random.py would hide Python's own.
    if sys.path[0] == os.getcwd() and not os.path.isdir("jhmc"):  # noqa: PTH109, PTH112
        del sys.path[0]

    from jhmc.cli.app import main

    main()
