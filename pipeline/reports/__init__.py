"""Results and plans as text and pages."""
