#!/usr/bin/env python
from project.cli import manage

if __name__ == "__main__":
    manage()
