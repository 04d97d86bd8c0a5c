"""What the tools print when something is wrong, with its cause and its fix."""
