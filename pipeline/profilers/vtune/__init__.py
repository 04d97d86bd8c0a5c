"""Intel VTune, and amplxe-cl before it."""
