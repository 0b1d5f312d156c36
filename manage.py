#!/usr/bin/env python
from ironbrain.__main__ import main

if __name__ == "__main__":
    main()
