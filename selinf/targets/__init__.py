"""What is tested: estimates, and the line along which each one moves the data."""
