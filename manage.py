#!/usr/bin/env python
from casekeep.cli import main

if __name__ == "__main__":
    main()
