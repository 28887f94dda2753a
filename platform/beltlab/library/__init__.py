"""What `import beltlab` offers, and the commands `estimate`, `train` and `read-lab` call.

It runs in other people's processes: it never prints, exits or configures anything.
"""
