"""What the interpreter of a Python program is asked on the machine."""
